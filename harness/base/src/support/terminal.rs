//! Colour and wrapping for [`Styled`] text, and what keeps users' text from giving orders to a
//! terminal or a CI runner.

use std::io::{Write, stderr, stdout};
use std::sync::LazyLock;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use regex::Captures;
use terminal_size::{Height, Width, terminal_size_of};
use textwrap::{Options, WordSplitter, core::display_width};

use super::styled::{Line, Role, Styled, Wrap};
use super::{pattern, printable, unbroken};

/// Longer lines are hard to read, however wide the window is.
const WIDEST: usize = 120;
/// The least room in which a column's text is wrapped under itself.
const NARROWEST_COLUMN: usize = 32;

// What GitHub's runner obeys at the start of a line, and its older form and Azure's, anywhere in one.
pattern!(
    WORKFLOW_COMMAND = r"(?imx)(^(?:[^\S\n]|\x1b\[[0-9;]*m)*:|\#)((?::|\#\[)
        (?:error|warning|notice|debug|group|endgroup|echo|(?:add|remove|set|save|stop|internal)-)
        | \#vso\[)"
);
// What a JSON string may have, and a terminal or a runner would obey.
pattern!(OBEYED_IN_JSON = r"(?i)[\x7f-\x9f]|##(?:vso)?\[");

/// The arguments that have a line break in them, as a name from a shell's pattern may.
static BROKEN_ARGUMENTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let arguments = std::env::args_os().map(|it| it.to_string_lossy().into_owned());
    let is_broken = |it: &String| {
        it.trim().contains('\n') || it.contains('\n') && std::path::Path::new(it).exists()
    };
    arguments.filter(is_broken).collect()
});

impl Role {
    pub fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Heading => Style::new().bold(),
            Self::Label => AnsiColor::Cyan.on_default().bold(),
            Self::Good => AnsiColor::Green.on_default().bold(),
            Self::Doubtful => AnsiColor::Yellow.on_default().bold(),
            Self::Bad => AnsiColor::Red.on_default().bold(),
            Self::Added => AnsiColor::Green.on_default(),
            Self::Removed => AnsiColor::Red.on_default(),
        }
    }
}

/// What a stream can show.
#[derive(Clone, Copy)]
pub struct Screen {
    colour: bool,
    /// `None` for a pipe or a file.
    width: Option<usize>,
}

pub static STDOUT: LazyLock<Screen> =
    LazyLock::new(|| Screen::new(AutoStream::choice(&stdout()), terminal_size_of(stdout())));
static STDERR: LazyLock<Screen> =
    LazyLock::new(|| Screen::new(AutoStream::choice(&stderr()), terminal_size_of(stderr())));

impl Screen {
    fn new(choice: ColorChoice, size: Option<(Width, Height)>) -> Self {
        Self {
            colour: choice != ColorChoice::Never,
            width: size.map(|(width, _)| usize::from(width.0).clamp(NARROWEST_COLUMN, WIDEST)),
        }
    }

    /// Each line with its line break. Only these colours reach the terminal, and nothing is left for
    /// a CI runner to obey.
    pub fn show(self, text: &Styled) -> String {
        let lines = text.0.iter().map(|line| self.line(line) + "\n");
        inert(&String::from_iter(lines))
    }

    fn paint(self, role: Role, text: &str) -> String {
        let style = if self.colour { role } else { Role::Plain }.style();
        let (indent, text) = text.split_at(indent_of(text));
        match text {
            "" => indent.to_owned(),
            _ => format!("{indent}{style}{text}{style:#}"),
        }
    }

    /// No word is broken, since a path or a symbol has to survive being copied.
    fn line(self, Line { lead, text, wrap }: &Line) -> String {
        let lead = lead.iter().map(|it| self.paint(it.0, &spelled_out(&it.1)));
        let mut lead = String::from_iter(lead);
        let row = |row: &str| {
            let (lead, row) = (std::mem::take(&mut lead), self.paint(text.0, row));
            let whole = format!("{lead}{row}");
            let can_wrap = *wrap != Wrap::Never && !row.trim().is_empty();
            let too_narrow = |width: &usize| can_wrap && *width < display_width(&whole);
            let Some(width) = self.width.filter(too_narrow) else {
                return whole;
            };
            let (start, rest) = whole.split_at(lead.len() + indent_of(&row));
            let indent = " ".repeat(match (wrap, display_width(start)) {
                (Wrap::UnderText, column) if column + NARROWEST_COLUMN <= width => column,
                _ => indent_of(&whole) + 2,
            });
            let options = Options::new(width).break_words(false);
            let options = options.word_splitter(WordSplitter::NoHyphenation);
            let options = options.initial_indent(start).subsequent_indent(&indent);
            textwrap::fill(rest, options)
        };
        spelled_out(&text.1).split('\n').map(row).join("\n")
    }
}

fn indent_of(text: &str) -> usize {
    text.len() - text.trim_start_matches(' ').len()
}

/// With no control character, and no line that a quoted argument starts.
fn spelled_out(text: &str) -> String {
    let mend = |text: String, argument: &String| text.replace(argument, &unbroken(argument));
    printable(&BROKEN_ARGUMENTS.iter().fold(text.to_owned(), mend))
}

/// With a space in the mark that starts each workflow command.
pub fn inert(text: &str) -> String {
    WORKFLOW_COMMAND.replace_all(text, "$1 $2").into_owned()
}

/// The same for JSON, where an escape keeps the value as it is.
pub fn inert_json(json: &str) -> std::borrow::Cow<'_, str> {
    OBEYED_IN_JSON.replace_all(json, |found: &Captures<'_>| {
        let mut start = found[0].chars();
        let last = start.next_back().map_or(0, u32::from);
        format!("{}\\u{last:04x}", start.as_str())
    })
}

/// Writes to standard error. Unlike `eprintln!`, it survives a full disk or a closed pipe.
pub fn tell(text: &Styled) {
    stderr().write_all(STDERR.show(text).as_bytes()).ok();
}

pub fn notice(text: &str) {
    tell(&message(Role::Label, "linkpit: ", text));
}

pub fn complain(error: &impl ToString) {
    tell(&message(Role::Bad, "error: ", &error.to_string()));
}

/// What follows a message's first line is quoted: a source, a list, or a tool's output.
fn message(role: Role, label: &str, text: &str) -> Styled {
    let (text, mut message) = (spelled_out(text), Styled::new());
    let mut lines = text.split('\n');
    message.marked(role, label, lines.next().unwrap_or_default());
    lines.fold(&mut message, |message, line| message.line(line).whole());
    message
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::support::without_colour;

    fn narrow(text: &Styled) -> String {
        let (colour, width) = (false, Some(44));
        Screen { colour, width }.show(text).trim_end().to_owned()
    }

    #[test]
    fn no_workflow_command_is_left() {
        let shown = |text| narrow(Styled::new().line(text));
        let at_start = shown("::error::x\n \t::Stop-Commands::y");
        assert_eq!(at_start, ": :error::x\n \t: :Stop-Commands::y");
        let anywhere = shown("a##[add-mask]b ###vso[task.complete]");
        assert_eq!(anywhere, "a# #[add-mask]b ## #vso[task.complete]");
        let harmless = "::cuda::f(a::error) ${x##[a-z]}";
        assert_eq!(shown(harmless), harmless);
        let wrapped = shown(&format!("{} ::error::x", "a".repeat(40)));
        assert!(wrapped.ends_with("\n  : :error::x"), "{wrapped}");
        let in_two_pieces = narrow(Styled::new().marked(Role::Bad, ":", ":error::x"));
        assert_eq!(in_two_pieces, ": :error::x");
    }

    #[test]
    fn prose_is_wrapped_under_its_label() {
        let (fix, mut inner) = ("Link with nvcc, or run nvcc -dlink on them.", Styled::new());
        inner.field("fix: ", fix);
        assert_eq!(
            narrow(Styled::new().nest("on ", &inner)),
            "on fix: Link with nvcc, or run nvcc -dlink\n        on them."
        );
    }

    #[test]
    fn what_is_copied_or_quoted_stays_whole() {
        let long = "one two three four five six seven eight nine ten";
        let command = narrow(
            Styled::new()
                .field("note: ", format!("{long}\n{long}"))
                .whole(),
        );
        assert_eq!(command, format!("note: {long}\n{long}"));
        let quoting = narrow(&message(Role::Bad, "error: ", &format!("a\n12 | {long}")));
        assert_eq!(quoting, format!("error: a\n12 | {long}"));
    }

    #[test]
    fn the_role_decides_the_colour_and_the_words_do_not() {
        let (colour, width, mut text) = (true, None, Styled::new());
        text.line("error: a").marked(Role::Added, " b ", "passed");
        let shown = Screen { colour, width }.show(&text);
        assert_eq!(shown, "error: a\n \x1b[32mb \x1b[0mpassed\n");
    }

    proptest! {
        #![proptest_config(crate::support::testing::seeded())]

        #[test]
        fn only_colours_and_spaces_are_added(
            label in r" {0,5}([a-zé]{1,50}: |\x1b\[2J )?",
            rest in r"( {0,5}(é|\x1b\[2J)?([a-zé]{1,40} {1,2}){0,6}\n){0,5}",
            width in 32..100usize,
        ) {
            let mut text = Styled::new();
            text.field(label, &rest).styled(Role::Bad, &rest).paragraph(&rest);
            let shown = Screen { colour: true, width: Some(width) }.show(&text);
            let (shown, plain) = (without_colour(&shown), printable(&text.to_string()));
            prop_assert_eq!(shown.split_whitespace().collect_vec(), plain.split_whitespace().collect_vec());
        }

        #[test]
        fn json_keeps_its_value_and_starts_no_command(text in r"(#|##\[|vso\[|\\|\x9b|a){0,8}") {
            let json = serde_json::to_string(&text).unwrap();
            let json = inert_json(&json);
            prop_assert!(["##[", "##vso[", "\u{9b}"].iter().all(|it| !json.contains(it)), "{}", json);
            prop_assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
        }
    }
}
