//! Reads typed values out of the YAML tree, collecting problems instead of stopping at the first.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

use itertools::Itertools;

use super::problem::{Invalid, Problem};
use super::sources::SourceCache;
use super::uses::Library;
use super::{BASE, placeholder, slips};
use base::support::yaml::{self, Map, Node, Span};
use base::support::{nearest, pattern};

/// Past this many problems, no time is spent on suggestions that will not be shown.
const MOST_SUGGESTIONS: usize = 50;
const COMMA_HELP: &str =
    "inside [ ] or { }, YAML splits at every comma: put the argument in quotes";

pattern!(UNQUOTED_RANGE = r":\s+(>|!=)[=\d\s]*\d");
pattern!(PROSE_WITH_COLON = r#"^\s*(title|why|fix|message|at):\s+([^\s"'|>].*:(\s.*)?)$"#);
// A source's name, and then only the lines of its text.
pattern!(
    SOURCE_WITHOUT_BAR = r"(?m)^ {1,4}\S+\.(cu|cuh|c|cc|cpp|h|hpp):[ \t\r]*(\n( {3,}.*|\s*))+\z"
);
pattern!(NO_BREAK_SPACE = r"^ *([a-zA-Z0-9_.-]+:|-)?\u{a0}");

pub struct Reader<'a> {
    pub id: &'a str,
    pub path: &'a Path,
    pub library: &'a mut Library,
    /// Of the whole file.
    pub source: &'a str,
    /// The variant being read.
    pub variant: String,
    pub earlier: SourceCache,
    pub warnings: Vec<String>,
    problems: Vec<Problem>,
    reported: HashSet<(Span, String)>,
}

/// A map's values by key, where a null counts as absent.
pub struct Fields<'n> {
    pub span: &'n Span,
    map: &'n Map,
}

impl<'n> Fields<'n> {
    pub fn unchecked(node: &'n Node) -> Option<Self> {
        let span = &node.span;
        node.as_map().map(|map| Self { span, map })
    }

    /// There are few fields, and most that are asked for are absent, so a search beats a hash.
    fn find(&self, key: &str) -> Option<&'n Node> {
        let mut entries = self.map.iter();
        entries.find_map(|(own, entry)| (**own == *key).then_some(&entry.node))
    }

    pub fn get(&self, key: &str) -> Option<&'n Node> {
        self.find(key).filter(|node| !node.is_null())
    }

    pub fn is_null(&self, key: &str) -> bool {
        self.find(key).is_some_and(Node::is_null)
    }
}

impl<'a> Reader<'a> {
    pub fn new(id: &'a str, path: &'a Path, text: &'a str, library: &'a mut Library) -> Self {
        Self {
            id,
            library,
            path,
            source: text,
            variant: BASE.to_owned(),
            earlier: SourceCache::default(),
            warnings: Vec::new(),
            problems: Vec::new(),
            reported: HashSet::new(),
        }
    }

    pub fn finish<T>(self, value: Option<T>) -> Result<T, Invalid> {
        let mut problems = self.problems;
        problems.sort_by_key(|it| it.span.as_ref().map(|span| span.start));
        value
            .filter(|_| problems.is_empty())
            .ok_or_else(|| Invalid {
                path: self.path.to_owned(),
                text: self.source.to_owned(),
                problems,
            })
    }

    /// Reports once what every variant inherits.
    pub fn add(&mut self, span: &Span, mut message: String, help: Option<String>) {
        if self.reported.insert((span.clone(), message.clone())) {
            if self.variant != BASE {
                message += &format!(" (in variant `{}`)", self.variant);
            }
            self.problems.push(Problem {
                message,
                help,
                span: Some(span.clone()),
            });
        }
    }

    pub fn warn(&mut self, span: &Span, message: String, help: &str) {
        if self.warnings.len() < MOST_SUGGESTIONS
            && self.reported.insert((span.clone(), message.clone()))
        {
            let before = self.source.get(..span.start).unwrap_or("");
            let (path, line) = (self.path.display(), before.split('\n').count());
            self.warnings
                .push(format!("{path}:{line}: {message}; {help}"));
        }
    }

    pub fn report(&mut self, span: &Span, message: impl Into<String>) {
        self.add(span, message.into(), None);
    }

    pub fn advise(&mut self, span: &Span, message: impl Into<String>, help: impl Into<String>) {
        self.add(span, message.into(), Some(help.into()));
    }

    /// The value, or else its error is reported.
    pub fn checked<T>(&mut self, span: &Span, result: Result<T, impl Display>) -> Option<T> {
        result.map_or_else(|error| self.fail(span, error.to_string()), Some)
    }

    pub fn fail<T>(&mut self, span: &Span, message: impl Into<String>) -> Option<T> {
        self.report(span, message);
        None
    }

    pub fn has_room_for_help(&self) -> bool {
        self.problems.len() < MOST_SUGGESTIONS
    }

    /// Reports a `word` that is not one of `known`, with the nearest or, if they are few, all.
    pub fn unknown(&mut self, span: &Span, what: &str, word: &str, known: &[&str]) {
        let help = || match nearest(word, known.iter().copied()) {
            _ if self.follows_bare_comma(span) => Some(COMMA_HELP.to_owned()),
            Some(near) => Some(format!("did you mean `{near}`?")),
            None => matches!(known.len(), 1..=14).then(|| format!("known: {}", known.join(", "))),
        };
        let help = self.has_room_for_help().then(help).flatten();
        self.add(span, format!("unknown {what} `{word}`"), help);
    }

    fn follows_bare_comma(&self, span: &Span) -> bool {
        let before = self.source.get(..span.start).unwrap_or("");
        let word = before.rsplit([' ', '\n', '[']).next().unwrap_or("");
        word.starts_with('-') && word.ends_with(',')
    }

    pub fn syntax_error<T>(&mut self, error: yaml::YamlError) -> Option<T> {
        let before = self.source.get(..error.span.start).unwrap_or("");
        let start = before.rfind('\n').map_or(0, |at| at + 1);
        let line = self.source[start..].lines().next().unwrap_or("");
        let above = &self.source[..start + line.len()];
        let help = if UNQUOTED_RANGE.is_match(line) {
            Some("YAML gives `>` and `!` a meaning: put the range in quotes, as \">=12.8\"".into())
        } else if let Some(found) = PROSE_WITH_COLON.captures(line) {
            let (key, value) = (&found[1], yaml::scalar(found[2].trim_end()));
            Some(format!(
                "YAML takes `: ` for a new key: put the text in quotes, as {key}: {value}"
            ))
        } else if SOURCE_WITHOUT_BAR.is_match(above) {
            Some(slips::BLOCK_HELP.to_owned())
        } else if line.starts_with("```") {
            Some("this is a Markdown fence: remove it, and the one that closes it".into())
        } else {
            // Text from a web page has these, and the parser stumbles only on a later line.
            let mut lines = (1..).zip(self.source.lines());
            let found = lines.find(|(_, line)| NO_BREAK_SPACE.is_match(line));
            found.map(|(at, _)| format!("line {at} has a no-break space where YAML needs a space"))
        };
        self.add(&error.span, error.message, help);
        None
    }

    pub fn map<'n>(&mut self, node: &'n Node) -> Option<&'n Map> {
        node.as_map()
            .or_else(|| self.fail(&node.span, "expected a map of `key: value`"))
    }

    pub fn limited<'n>(&mut self, node: &'n Node, most: usize, what: &str) -> Option<&'n Map> {
        let map = self.map(node)?;
        if map.len() > most {
            return self.fail(&node.span, format!("more than {most} {what}"));
        }
        Some(map)
    }

    pub fn fields<'n>(&mut self, node: &'n Node, keys: &[&str]) -> Option<Fields<'n>> {
        let map = self.map(node)?;
        for (key, entry) in map.iter().filter(|(key, _)| !keys.contains(&&***key)) {
            self.unknown(&entry.key_span, "key", key, keys);
        }
        Fields::unchecked(node)
    }

    pub fn required<'n>(&mut self, fields: &Fields<'n>, key: &str) -> Option<&'n Node> {
        let missing = || self.fail(fields.span, format!("`{key}` is missing"));
        fields.get(key).or_else(missing)
    }

    /// What `read` makes of the value of `key`. If that is left out it is `None`, or empty.
    pub fn optional<T: Default>(
        &mut self,
        fields: &Fields<'_>,
        key: &str,
        read: impl FnOnce(&mut Self, &Node) -> T,
    ) -> T {
        fields.get(key).map_or_else(T::default, |it| read(self, it))
    }

    /// What `read` makes of each item of a list, or of a lone value.
    pub fn each<T>(&mut self, node: &Node, read: fn(&mut Self, &Node) -> Option<T>) -> Vec<T> {
        Vec::from_iter(node.items().iter().filter_map(|it| read(self, it)))
    }

    pub fn trimmed(&mut self, node: &Node) -> Option<String> {
        Some(self.text(node)?.trim().to_owned())
    }

    pub fn text(&mut self, node: &Node) -> Option<String> {
        match node.as_text() {
            Some(text) if text.contains('\0') => self.fail(&node.span, "a NUL character"),
            Some(text) => Some(text.to_owned()),
            None => self.fail(&node.span, "expected text"),
        }
    }

    pub fn texts(&mut self, node: &Node) -> Vec<String> {
        self.each(node, Self::text)
    }

    pub fn parsed<T: FromStr<Err: Display>>(&mut self, node: &Node) -> Option<T> {
        let parsed = self.trimmed(node)?.parse::<T>();
        self.checked(&node.span, parsed)
    }

    pub fn number<T: FromStr>(&mut self, node: &Node) -> Option<T> {
        let text = self.text(node)?;
        let unfit = |_| format!("`{text}` is not a fitting number");
        self.checked(&node.span, text.parse().map_err(unfit))
    }

    /// One of `choices`, in any letter case.
    pub fn choice<T: Copy>(&mut self, node: &Node, what: &str, choices: &[(&str, T)]) -> Option<T> {
        let word = self.text(node)?;
        let names = choices.iter().map(|(name, _)| *name).collect_vec();
        let chosen = names.iter().position(|it| it.eq_ignore_ascii_case(&word));
        if chosen.is_none() {
            self.unknown(&node.span, what, &word, &names);
        }
        chosen.map(|at| choices[at].1)
    }

    pub fn switch(&mut self, node: &Node) -> Option<bool> {
        self.choice(node, "truth value", &[("true", true), ("false", false)])
    }

    /// Text in which placeholders expand.
    pub fn word(&mut self, node: &Node) -> Option<String> {
        let word = self.text(node)?;
        for (slip, meant) in placeholder::slips_in(&word) {
            let help = format!("did you mean `$({meant})`?");
            self.advise(&node.span, format!("unknown placeholder `$({slip})`"), help);
        }
        Some(word)
    }

    /// Arguments, each with its place: a list, or one string split as a shell would.
    pub fn spanned_words(&mut self, node: &Node) -> Vec<(String, Span)> {
        if node.as_text().is_some() {
            let words = self.word(node).and_then(|line| {
                shlex::split(&line).or_else(|| self.fail(&node.span, "a quote is not closed"))
            });
            let words = words.into_iter().flatten();
            return words.map(|word| (word, node.span.clone())).collect();
        }
        for (first, second) in node.items().iter().tuple_windows() {
            if self.split_at_comma(first, second) {
                let span = first.span.start..second.span.end;
                self.advise(&span, "this is read as two arguments", COMMA_HELP);
            }
        }
        self.each(node, |own, item| Some((own.word(item)?, item.span.clone())))
    }

    pub fn words(&mut self, node: &Node) -> Vec<String> {
        let words = self.spanned_words(node).into_iter();
        words.map(|(word, _)| word).collect()
    }

    /// Whether two list items look like the halves of `-Wl,x` or `-gencode=arch=a,code=b`.
    fn split_at_comma(&self, first: &Node, second: &Node) -> bool {
        let (Some(before), Some(after)) = (first.as_text(), second.as_text()) else {
            return false;
        };
        let bare_comma = self.source.get(first.span.end..second.span.start) == Some(",");
        let takes_list = before.starts_with("-X") && before.contains('=');
        ["-Wl", "-Wa", "-Wp"].contains(&before)
            || before.contains("arch=compute_") && after.starts_with("code=")
            || bare_comma && takes_list
    }
}
