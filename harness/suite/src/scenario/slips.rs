//! Values that are good YAML, and not what their author meant.

use std::path::Path;

use super::reader::Reader;
use base::cxx::Directive;
use base::support::pattern;
use base::support::yaml::{Entry, Node, scalar};

pub const BLOCK_HELP: &str =
    "write `|` after the source's name, and indent its text on the lines below";

pattern!(SOURCE_PATH = r"(?i)^[\w./+-]+\.(cu|cuh|c|cc|cpp|cxx|h|hh|hpp|ptx|txt|py)$");

pattern!(USUAL_DIRECTIVE = r"^(include|define|pragma|if|ifdef|ifndef|endif)$");
pattern!(SHELL_OPERATOR = r"(^|\s)(&&|\|\|?|\d?>>?|<)(\s|$)|[^\s\\];(\s|$)");
pattern!(QUOTED = r#"'[^']*'|"(\\.|[^"\\])*""#);

/// To YAML it is a comment.
fn is_directive(line: &str) -> bool {
    Directive::parse(line).is_some_and(|it| USUAL_DIRECTIVE.is_match(it.name))
}

/// Whether the lines below a source's name are code that YAML has taken for a comment.
pub fn lost_directive(reader: &Reader<'_>, entry: &Entry) -> bool {
    let (text, key) = (reader.source, &entry.key_span);
    let line_start = text.get(..key.start).and_then(|it| it.rfind('\n'));
    let indent = key.start - line_start.map_or(0, |at| at + 1);
    let mut lines = text.get(key.end..).unwrap_or("").lines();
    let first = lines.next().unwrap_or("").trim_start_matches([':', ' ']);
    let is_below =
        |line: &&str| line.len() - line.trim_start().len() > indent || line.trim().is_empty();
    !first.starts_with(['|', '>', '"', '\'', '{', '&', '*'])
        && (is_directive(first) || lines.take_while(is_below).any(is_directive))
}

/// Reports a source that is a file's path, or whose lines YAML has joined.
pub fn in_source(reader: &mut Reader<'_>, name: &str, entry: &Entry, text: &str) {
    let span = &entry.node.span;
    let written = reader.source.get(span.clone()).unwrap_or("");
    let between = entry.key_span.end..span.start;
    let before = reader.source.get(between).unwrap_or("|");
    let header = before.split(['\n', '#']).next().unwrap_or("");
    let is_plain = !header.contains(['|', '>']) && !written.starts_with(['"', '\'', '|', '>']);
    let beside = reader.path.parent().unwrap_or(Path::new("")).join(text);
    let is_code = SOURCE_PATH.is_match(name) && !name.ends_with(".txt");
    let is_folder = is_plain && text.contains('/') && !name.contains('.') && beside.is_dir();
    if is_code && SOURCE_PATH.is_match(text) || is_folder {
        let help = format!("to use that file, write `{{ file: {} }}`", scalar(text));
        let message = format!("`{name}` would contain this path as its text");
        reader.advise(span, message, help);
    } else if is_plain && (lost_directive(reader, entry) || written.trim().contains('\n')) {
        let message = format!(
            "without `|`, YAML joins the lines of `{name}` and drops those that start with `#`"
        );
        match lost_directive(reader, entry) || text.contains("//") {
            true => reader.advise(&entry.key_span, message, BLOCK_HELP),
            // Such a source may well build.
            false => reader.warn(&entry.key_span, message, BLOCK_HELP),
        }
    }
}

/// Reports a `command` that only a shell would understand.
pub fn in_command(reader: &mut Reader<'_>, node: &Node, words: &[String]) {
    let is_operator = |word: &String| ["&&", "||", "|", ">"].contains(&word.as_str());
    let needs_shell = match node.as_text() {
        Some(line) => SHELL_OPERATOR.is_match(&QUOTED.replace_all(line, "x")),
        None => words.iter().any(is_operator) && !words.iter().any(|it| it == "-c"),
    };
    if needs_shell || words.first().is_some_and(|it| it == "cd") {
        let line = scalar(node.as_text().map_or(&words.join(" "), str::trim));
        let help = format!("for `cd`, `&&`, pipes and redirection, write `[sh, -c, {line}]`");
        reader.advise(&node.span, "a `command` is run with no shell", help);
    }
}
