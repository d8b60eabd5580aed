//! Colour and wrapping. Commands make plain lines, which is what a pipe gets. For a terminal, the
//! words that a line starts with decide its colour, and where its later parts are indented to.

use std::io::{Stderr, Stdout, Write, stderr, stdout};
use std::sync::LazyLock;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use regex::Regex;
use terminal_size::terminal_size_of;
use textwrap::{Options, WordSplitter};

use super::{pattern, printable, unbroken};

/// Longer lines are hard to read, however wide the window is.
const WIDEST: usize = 120;
/// The least room in which a column's text is wrapped under itself.
const NARROWEST_COLUMN: usize = 32;

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const LABEL: Style = AnsiColor::Cyan.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
const HEADING: Style = Style::new().bold();

/// The first that matches a line colours its one group.
#[rustfmt::skip]
static STARTS: LazyLock<Vec<(Regex, Style)>> = LazyLock::new(|| {
    let starts = [
        (r"^(?:\S+: )?(error(?:\[[\w-]+\])?):", BAD),
        (r"^(?:\S+: )?(warning(?:\[[\w-]+\])?):", DOUBTFUL),
        (r"^(FAILED|failed|problem|Broke) ", BAD),
        (r"^(skipped|not-run|Fails differently) ", DOUBTFUL),
        (r"^(passed|Cured) ", GOOD),
        (r"^(Likely cause|Cause, found in the files|Usually no link problem):", GOOD),
        (r"^(\d+ \w+, (?:no problems|0 failed).*|0 errors and 0 warnings)", GOOD),
        (r"^(\d+ passed, .*|[1-9]\d* errors? and \d+ warnings?|\d+ \w+, \d+ problems? .*)", BAD),
        (r"^(0 errors and \d+ warnings?)", DOUBTFUL),
        (r"^ *\d* \| *(\^+)$", BAD),
        (r"^ *(\d* \||-->|= help:)", AnsiColor::Blue.on_default().bold()),
        (r"^ {4,}(\+ .*)", AnsiColor::Green.on_default()),
        (r"^ {4,}(- .*)", AnsiColor::Red.on_default()),
        (r"^(#+ .*|\d+\. \S+|In .*:|[A-Z][^.]* \(\d+\)|File  .*|Architecture  .*)$", HEADING),
        (r"^-  (.*)", HEADING),
        (r"^(note|linkpit|sm_\d+):", LABEL),
        (r"^ +([a-z]+(?: of)?):(?: |$)", LABEL),
        (r"^([\w./-]+)  ", AnsiColor::Cyan.on_default()),
        (r"^  ([\w.-]+/[\w./-]+)", HEADING),
    ];
    let compiled = starts.map(|(pattern, style)| Some((Regex::new(pattern).ok()?, style)));
    compiled.into_iter().flatten().collect()
});

// A label, a bullet or a first column, under whose end the rest of the line is wrapped.
pattern!(LEAD = r"^ *(?:[\w./-]+  +|(?:[a-z]+(?: of)?:|= help:|[-+>]|\d+\.) +)?");
// What may be copied, and what is aligned: commands, quoted sources, and tables.
pattern!(WHOLE = r"^(?:linkpit [a-z]|\d* ?\||-->|To record )|\S  +\S");
// A field that has such text, on its own line and on those that are indented under it.
pattern!(WHOLE_FIELD = r"^ +(?:command|output|rerun|accept|files?): ");

// What GitHub's runner obeys at the start of a line, and its older form and Azure's, anywhere in one.
pattern!(
    WORKFLOW_COMMAND = r"(?imx)(^[^\S\n]*:|\#)((?::|\#\[)
        (?:error|warning|notice|debug|group|endgroup|echo|(?:add|remove|set|save|stop|internal)-)
        | \#vso\[)"
);

/// The arguments that have a line break in them, as a name from a shell's pattern may.
static BROKEN_ARGUMENTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let arguments = std::env::args_os().map(|it| it.to_string_lossy().into_owned());
    let is_broken = |it: &String| {
        it.trim().contains('\n') || it.contains('\n') && std::path::Path::new(it).exists()
    };
    arguments.filter(is_broken).collect()
});

#[derive(Clone, Copy)]
pub struct Look {
    pub colour: bool,
    /// `None` for a pipe or a file.
    pub width: Option<usize>,
}

pub static STDOUT: LazyLock<Look> = LazyLock::new(|| {
    let choice = AutoStream::<Stdout>::choice(&stdout());
    Look::new(choice, terminal_size_of(stdout()))
});

static STDERR: LazyLock<Look> = LazyLock::new(|| {
    let choice = AutoStream::<Stderr>::choice(&stderr());
    Look::new(choice, terminal_size_of(stderr()))
});

impl Look {
    pub const PLAIN: Self = Self {
        colour: false,
        width: None,
    };

    fn new(
        choice: ColorChoice,
        size: Option<(terminal_size::Width, terminal_size::Height)>,
    ) -> Self {
        Self {
            colour: choice != ColorChoice::Never,
            width: size.map(|(width, _)| usize::from(width.0).clamp(NARROWEST_COLUMN, WIDEST)),
        }
    }

    /// Control characters in `text` are spelled out, so that only these colours reach the terminal,
    /// and nothing in it is left for a CI runner to obey.
    pub fn apply(self, text: &str) -> String {
        let text = printable(text);
        if !self.colour && self.width.is_none() {
            return inert(&text);
        }
        let (mut shown, mut fence, mut field) = (Vec::new(), None, None);
        for line in text.split('\n') {
            let indent = line.len() - line.trim_start_matches(' ').len();
            let is_in_field = field.is_some_and(|own| indent > own + 2);
            if !is_in_field {
                field = WHOLE_FIELD.is_match(line).then_some(indent);
            }
            if line.starts_with("```") {
                fence = fence.xor(Some(line));
            }
            let is_whole = field.is_some() || fence.is_some();
            let wrapped = self.width.filter(|_| !is_whole).map(|it| wrap(line, it));
            let wrapped = inert(wrapped.as_deref().unwrap_or(line));
            shown.push(match fence {
                _ if !self.colour || is_in_field => wrapped,
                Some("```diff") => paint_change(&wrapped),
                Some(_) => wrapped,
                None => paint(&wrapped),
            });
        }
        shown.join("\n")
    }

    /// The same for text that people read, in which an argument that is quoted starts no line.
    pub fn for_people(self, text: &str) -> String {
        let arguments = BROKEN_ARGUMENTS.iter();
        self.apply(&arguments.fold(text.to_owned(), |text, it| text.replace(it, &unbroken(it))))
    }
}

/// With a space in the mark that starts each workflow command.
fn inert(text: &str) -> String {
    WORKFLOW_COMMAND.replace_all(text, "$1 $2").into_owned()
}

/// No word is broken, since a path or a symbol has to survive being copied.
fn wrap(line: &str, width: usize) -> String {
    let (lead, rest) = line.split_at(LEAD.find(line).map_or(0, |it| it.end()));
    if line.chars().count() <= width || rest.trim().is_empty() || WHOLE.is_match(rest) {
        return line.to_owned();
    }
    let own = line.len() - line.trim_start_matches(' ').len();
    let is_sentence = lead.len() == own && rest.starts_with(char::is_uppercase);
    let indent = match lead.chars().count() {
        _ if is_sentence => own,
        column if column > own && column + NARROWEST_COLUMN <= width => column,
        _ => own + 2,
    };
    let indent = " ".repeat(indent);
    let options = Options::new(width).break_words(false);
    let options = options.word_splitter(WordSplitter::NoHyphenation);
    textwrap::fill(
        rest,
        options.initial_indent(lead).subsequent_indent(&indent),
    )
}

fn paint(lines: &str) -> String {
    let first = lines.split('\n').next().unwrap_or_default();
    let mut starts = STARTS.iter();
    let found = starts.find_map(|(start, style)| Some((start.captures(first)?.get(1)?, style)));
    found.map_or(lines.to_owned(), |(part, style)| {
        // A line that is coloured to its end is so on its later parts too.
        let is_whole = part.end() == first.len() && part.as_str().contains(' ');
        let end = if is_whole { lines.len() } else { part.end() };
        let (before, after) = (&lines[..part.start()], &lines[end..]);
        format!(
            "{before}{style}{}{style:#}{after}",
            &lines[part.start()..end]
        )
    })
}

fn paint_change(line: &str) -> String {
    let style = match line.chars().next() {
        Some('+') => AnsiColor::Green.on_default(),
        Some('-') => AnsiColor::Red.on_default(),
        Some('@') => AnsiColor::Cyan.on_default(),
        _ => Style::new(),
    };
    format!("{style}{line}{style:#}")
}

/// Writes a line to standard error. Unlike `eprintln!`, it survives a full disk or a closed pipe.
pub fn tell(line: &str) {
    writeln!(stderr(), "{}", STDERR.for_people(line)).ok();
}

pub fn notice(text: &str) {
    tell(&format!("linkpit: {text}"));
}

pub fn complain(error: &impl ToString) {
    tell(&format!("error: {}", error.to_string()));
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::support::without_colour;

    fn narrow(text: &str) -> String {
        let (colour, width) = (false, Some(44));
        Look { colour, width }.apply(text)
    }

    #[test]
    fn every_start_is_a_valid_pattern() {
        assert_eq!(STARTS.len(), 19);
    }

    #[test]
    fn no_workflow_command_is_left() {
        for (text, shown) in [
            (
                "::error::x\n \t::Stop-Commands::y",
                ": :error::x\n \t: :Stop-Commands::y",
            ),
            (
                "a##[add-mask]b ###vso[task.complete]",
                "a# #[add-mask]b ## #vso[task.complete]",
            ),
            (
                "::cuda::f(a::error) ${x##[a-z]}",
                "::cuda::f(a::error) ${x##[a-z]}",
            ),
        ] {
            assert_eq!(Look::PLAIN.apply(text), shown);
        }
        let wrapped = narrow(&format!("{} ::error::x", "a".repeat(40)));
        assert!(wrapped.ends_with("\n  : :error::x"), "{wrapped}");
    }

    #[test]
    fn prose_is_wrapped_under_its_label() {
        assert_eq!(
            narrow("   fix: Link with nvcc, or run nvcc -dlink on the objects."),
            "   fix: Link with nvcc, or run nvcc -dlink\n        on the objects."
        );
        assert_eq!(
            narrow("GPU      no NVIDIA driver (libcuda.so.1) was found"),
            "GPU      no NVIDIA driver (libcuda.so.1) was\n         found"
        );
    }

    #[test]
    fn what_is_copied_or_aligned_stays_whole() {
        let long = "one two three four five six seven eight nine ten";
        for text in [
            format!("   see: linkpit explain {long}"),
            format!("  command:  nvcc {long}\n            {long}"),
            format!("12 | {long}"),
            format!("libk.so  13.0  static  {long}"),
            format!("```sh\n{long}\n```"),
        ] {
            assert_eq!(narrow(&text), text);
        }
    }

    proptest! {
        #![proptest_config(crate::support::testing::seeded())]

        #[test]
        fn only_colours_and_spaces_are_added(
            text in r"( {0,5}(error: |fix: |passed  |\+ |```diff|output: |é|\x1b\[2J)?([a-zé]{1,40} {1,2}){0,6}\n){0,5}",
            width in 32..100usize,
        ) {
            let shown = Look { colour: true, width: Some(width) }.apply(&text);
            let (shown, plain) = (without_colour(&shown), printable(&text));
            prop_assert_eq!(Vec::from_iter(shown.split_whitespace()), Vec::from_iter(plain.split_whitespace()));
        }
    }
}
