//! The reader of C++ and CUDA sources: their tokens and their directives. It expands nothing.

mod definitions;
mod dependence;

use std::ops::Range;

use itertools::Itertools;

pub use definitions::{Definition, count_parameters, definitions};
pub use dependence::{Dependence, STRING_ABI};

use crate::support::pattern;

// As for a compiler, a literal that is not closed ends with its line. Of a raw string this is only
// the start.
pattern!(
    PIECE = r#"(?x)
    //(?:\\\r?\n|[^\n])* | /\*(?s:.*?)(?:\*/|\z)
    | (?:u8|[uUL])?R"[^\s()\\"]{0,16}\(
    | "(?:\\\r?\n|\\.|[^"\\\n])*"? | '(?:\\.|[^'\\\n])*'?
    | [0-9][\w.']* | \w+ | :: | \+\+ | -- | -> | [-+*/%&|^=!<>]=
    | \\\r?\n | \n | [^\s\x{feff}]"#
);

pub fn is_comment(token: &str) -> bool {
    token.starts_with("//") || token.starts_with("/*")
}

/// Whether a token is an identifier or a keyword.
pub fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_') && !token.contains('"')
}

/// The tokens, those inside directives too, and the line breaks that no backslash takes away.
pub fn pieces(text: &str) -> impl Iterator<Item = Range<usize>> {
    let next = |from: usize| {
        let found = PIECE.find_at(text, from)?;
        let raw = found.as_str().split_once("R\"");
        let raw = raw.filter(|(prefix, _)| prefix.chars().all(char::is_alphanumeric));
        let Some((_, opening)) = raw else {
            return Some(found.range());
        };
        let closing = format!("){}\"", opening.trim_end_matches('('));
        let length = text[found.end()..].find(&closing);
        Some(found.start()..length.map_or(text.len(), |it| found.end() + it + closing.len()))
    };
    let all = std::iter::successors(next(0), move |last| next(last.end));
    all.filter(|it| !matches!(&text[it.clone()], "\\\n" | "\\\r\n"))
}

/// Where each token is. A comment is one token, and so is a directive with the comments in it.
pub fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_filled = |it: &Range<usize>| &text[it.clone()] != "\n";
    pieces(text).batching(move |rest| {
        let first = rest.find(is_filled)?;
        let is_directive = &text[first.clone()] == "#";
        let last = is_directive.then(|| rest.take_while(is_filled).last());
        Some(first.start..last.flatten().unwrap_or(first).end)
    })
}

/// Where each name is, outside of comments and literals. Those in directives count.
pub fn names(text: &str) -> impl Iterator<Item = Range<usize>> {
    pieces(text).filter(|it| is_name(&text[it.clone()]))
}

/// The text of each token but the comments.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let all = tokens(text).map(|it| &text[it]);
    all.filter(|it| !is_comment(it))
}

#[derive(Clone, Copy)]
pub struct Directive<'a> {
    /// Such as `ifdef`.
    pub name: &'a str,
    pub operand: &'a str,
}

/// The part that a directive has in a conditional.
#[derive(Clone, Copy, PartialEq)]
pub enum Branching {
    If,
    Else,
    End,
}

impl<'a> Directive<'a> {
    /// `None` for any other token or line.
    pub fn parse(token: &'a str) -> Option<Self> {
        let rest = token.trim_start().strip_prefix('#')?.trim_start();
        let operand = rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        let (name, operand) = (&rest[..rest.len() - operand.len()], operand.trim_start());
        Some(Self { name, operand })
    }

    pub fn branching(self) -> Option<Branching> {
        match self.name {
            "if" | "ifdef" | "ifndef" => Some(Branching::If),
            "elif" | "elifdef" | "elifndef" | "else" => Some(Branching::Else),
            "endif" => Some(Branching::End),
            _ => None,
        }
    }

    /// The first word after its name, if that name is `name`.
    pub fn subject_of(self, name: &str) -> Option<&'a str> {
        words(self.operand).next().filter(|_| self.name == name)
    }

    /// The header that an `#include` names, unless a macro stands for it.
    pub fn header(self) -> Option<&'a str> {
        let name = self.operand.strip_prefix(['"', '<'])?;
        Some(name.split_once(['"', '>'])?.0).filter(|_| self.name == "include")
    }
}

/// Each directive, with its place up to the start of the next line.
pub fn directives(text: &str) -> impl Iterator<Item = (Range<usize>, Directive<'_>)> {
    tokens(text).filter_map(|token| {
        let directive = Directive::parse(&text[token.clone()])?;
        let rest = text[token.end..].split_inclusive('\n').next().unwrap_or("");
        Some((token.start..token.end + rest.len(), directive))
    })
}

#[derive(Debug, PartialEq)]
pub struct Include<'a> {
    pub header: &'a str,
    pub is_quoted: bool,
    /// Under no condition but an include guard.
    pub is_certain: bool,
    pub line: Range<usize>,
}

pub fn includes(text: &str) -> Vec<Include<'_>> {
    let all = directives(text).collect_vec();
    let subject = |at: usize, name| all.get(at)?.1.subject_of(name);
    let is_guarded = subject(0, "ifndef").is_some_and(|it| subject(1, "define") == Some(it));
    let (mut depth, mut found) = (0_usize, Vec::new());
    for (line, directive) in all.into_iter().skip(usize::from(is_guarded)) {
        match directive.branching() {
            Some(Branching::If) => depth += 1,
            Some(Branching::End) => depth = depth.saturating_sub(1),
            _ => found.extend(directive.header().map(|header| Include {
                header,
                is_quoted: directive.operand.starts_with('"'),
                is_certain: depth == 0,
                line,
            })),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TOKEN: &str = r##"é1|::|\+=|1'000|'\\''|"//\\""|u8R"x\(\)"\n/\*\)x"|/\*"\n#if\*/|//'\\\n#a|#define A "/\*" \\\n/\*\n\*/ 1"##;

    proptest! {
        #![proptest_config(crate::support::testing::seeded())]

        #[test]
        fn tokens_read_back(all in prop::collection::vec(TOKEN, 0..8), gap in " ?\n[ \n]?") {
            let text = all.join(&gap);
            prop_assert_eq!(tokens(&text).map(|it| text[it].trim_end()).collect_vec(), all);
        }

        #[test]
        fn the_tokens_of_any_text_have_all_of_it_once(text in r#"([#"'()\\\n\r/*é R]|R"\(){0,30}"#) {
            let filled = |it: &str| it.replace(['\\', ' ', '\r', '\n'], "");
            prop_assert_eq!(filled(&tokens(&text).map(|it| &text[it]).join("")), filled(&text));
        }

        #[test]
        fn only_a_condition_makes_an_include_doubtful(
            start in "\u{feff}?(#ifndef G\r?\n#define G\n)?",
            noise in "(// #if A\n|/\\*\n#include <no.h>\\*/\n|R\"\\(\n#if\\)\"\n|#if A\n#endif\r\n|int é;\n){0,4}",
            is_quoted: bool, is_certain: bool, header in "[a-z][a-z é.]{0,6}",
        ) {
            let before = format!("{start}{noise}{} ", if is_certain { "" } else { "#ifdef B\n" });
            let own = if is_quoted { format!("# include \"{header}\"\r\n") } else { format!("#include<{header}>\n") };
            let (line, text) = (before.len()..before.len() + own.len(), before + &own + &noise);
            prop_assert_eq!(includes(&text), [Include { header: &header, is_quoted, is_certain, line }]);
        }
    }
}
