//! Puts users' text into Markdown so that it stays text.

use crate::support::{is_web_address, one_line, printable};

/// For a paragraph, a heading or a table's cell.
pub fn text(text: &str) -> String {
    let line = printable(&one_line(text));
    let digits = line.len() - line.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    let mut escaped = String::with_capacity(line.len());
    for (at, c) in line.char_indices() {
        let starts_block = at == digits && "-+=.)".contains(c);
        if starts_block || "\\`*_[]<>&|~#$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// More backticks than `text` has in a row, and at least `least`.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

pub fn code(text: &str) -> String {
    let text = printable(&one_line(text));
    let fence = fence(&text, 1);
    let gap = if text.contains('`') { " " } else { "" };
    format!("{fence}{gap}{text}{gap}{fence}")
}

pub fn block(language: &str, text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}{language}\n{}\n{fence}", printable(text.trim_end()))
}

/// A link if `address` is a web address, and otherwise text.
pub fn address(address: &str) -> String {
    let ends_link = |c: char| c.is_whitespace() || c.is_control() || "<>".contains(c);
    match is_web_address(address) && !address.contains(ends_link) {
        true => format!("<{address}>"),
        false => text(address),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_stays_text() {
        assert_eq!(text("- a\n<b> __c__ | d"), r"\- a \<b\> \_\_c\_\_ \| d");
        assert_eq!(text("1. a-b."), r"1\. a-b.");
        assert_eq!(code("to `f()'"), "`` to `f()' ``");
        assert_eq!(block("", "```\n"), "````\n```\n````");
        assert_eq!(address("javascript:<x>"), r"javascript:\<x\>");
    }
}
