//! The declarations and statements of a C++ source, found by its brackets alone.
//!
//! It need not be right: a wrong guess makes a candidate that does not build.

use std::ops::Range;

use base::support::pattern;

/// Blocks nested deeper than this are not looked into.
const MAX_DEPTH: usize = 40;

pattern!(
    TOKEN = r#"(?x)
    (?P<comment> //(?:\\\r?\n|[^\n])* | /\*(?s:.*?)(?:\*/|\z) )
    | \#(?:\\\r?\n|/\*(?s:.*?)\*/|[^\n])*
    | R"\((?s:.*?)\)"
    | "(?:\\(?s:.)|[^"\\\n])*"
    | '(?:\\.|[^'\\\n])*'
    | [0-9][\w.']* | \w+ | :: | \+\+ | -- | -> | [-+*/%&|^=!<>]= | \S"#
);
// What may stand before a `(` without being the name that is declared.
pattern!(
    NOT_A_NAME = r"^(__attribute__|__declspec|__launch_bounds__|__align__|alignas|decltype|noexcept|static_assert|operator|void|int|float|double|char)$"
);

/// A declaration, a statement or a directive.
#[derive(Debug)]
pub struct Unit {
    pub tokens: Range<usize>,
    /// Namespaces do not count.
    pub depth: usize,
    /// The token that opens its first block.
    pub body: Option<usize>,
    /// The outermost function that it is a part of, as a place among the units.
    pub function: Option<usize>,
}

pub struct Outline<'a> {
    pub text: &'a str,
    /// Without comments. A directive is one token.
    pub tokens: Vec<Range<usize>>,
    pub comments: Vec<Range<usize>>,
    /// Each before those inside it.
    pub units: Vec<Unit>,
    /// For each opening bracket, the token that closes it.
    closers: Vec<Option<usize>>,
}

pub fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_alphabetic() || c == '_') && !word.contains('"')
}

/// `if` for `#  ifdef X`, and so on.
pub fn directive(word: &str) -> Option<&str> {
    let rest = word.strip_prefix('#')?.trim_start();
    let name = rest.split(|c: char| !c.is_alphabetic()).next()?;
    Some(
        ["if", "elif"]
            .into_iter()
            .find(|it| name.starts_with(it))
            .unwrap_or(name),
    )
}

impl<'a> Outline<'a> {
    pub fn new(text: &'a str) -> Self {
        let all = TOKEN.find_iter(text).map(|found| found.range());
        let (comments, tokens): (Vec<_>, Vec<_>) = all.partition(|it| {
            ["//", "/*"]
                .iter()
                .any(|mark| text[it.clone()].starts_with(mark))
        });
        let (mut closers, mut open) = (vec![None; tokens.len()], Vec::new());
        for (at, token) in tokens.iter().enumerate() {
            match &text[token.clone()] {
                "(" | "[" | "{" => open.push(at),
                ")" | "]" | "}" => open.pop().into_iter().for_each(|it| closers[it] = Some(at)),
                _ => {}
            }
        }
        let mut outline = Self {
            text,
            tokens,
            comments,
            units: Vec::new(),
            closers,
        };
        outline.add_block(0..outline.tokens.len(), (0, 0), None);
        outline
    }

    /// Empty past the end.
    pub fn word(&self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |it| &self.text[it.clone()])
    }

    pub fn words(&self, tokens: Range<usize>) -> impl Iterator<Item = &'a str> + Clone {
        tokens.map(|at| self.word(at))
    }

    pub fn closer(&self, at: usize) -> Option<usize> {
        self.closers.get(at).copied().flatten()
    }

    /// The text of some tokens, of which there is at least one.
    pub fn bytes(&self, tokens: &Range<usize>) -> Range<usize> {
        self.tokens[tokens.start].start..self.tokens[tokens.end - 1].end
    }

    /// Whether it only groups what is in it, as a namespace and `extern "C"` do.
    pub fn is_group(&self, unit: &Unit) -> bool {
        let start = unit.tokens.start;
        unit.body.is_some()
            && (self.words(start..start + 2).any(|it| it == "namespace")
                || self.word(start) == "extern" && unit.body == Some(start + 2))
    }

    /// The tokens before its first block, or all.
    pub fn head(&self, unit: &Unit) -> Range<usize> {
        unit.tokens.start..unit.body.unwrap_or(unit.tokens.end)
    }

    /// The name that it declares, if it is outside any function.
    pub fn declared(&self, unit: &Unit) -> Option<&'a str> {
        let first = self.word(unit.tokens.start);
        if let Some(directive) = directive(first) {
            let name = first
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .filter(|it| !it.is_empty())
                .nth(1);
            return name.filter(|_| directive == "define");
        }
        if unit.function.is_some() || self.is_group(unit) {
            return None;
        }
        let (mut name, mut at, mut angles) = (None, unit.tokens.start, 0);
        while at < unit.tokens.end {
            match self.word(at) {
                "<" => angles += 1,
                ">" => angles -= 1,
                "(" if name.is_some_and(|it| NOT_A_NAME.is_match(it)) => at = self.closer(at)?,
                "(" | "[" | "{" | "=" | ";" | ":" | "," if angles <= 0 => break,
                word if is_name(word) && angles <= 0 => name = Some(word),
                _ => {}
            }
            at += 1;
        }
        name.filter(|it| !NOT_A_NAME.is_match(it))
    }

    /// Whether it gives `name` a body or storage.
    pub fn defines(&self, unit: &Unit, name: &str) -> bool {
        let mut head = self.words(self.head(unit));
        self.declared(unit) == Some(name)
            && (unit.body.is_some()
                || head.clone().any(|it| it == "=")
                || head.all(|it| it != "extern" && it != "("))
    }

    /// `depths` are the units' own, and how many blocks they are in.
    fn add_block(
        &mut self,
        tokens: Range<usize>,
        (depth, nesting): (usize, usize),
        function: Option<usize>,
    ) {
        let mut start = tokens.start;
        while start < tokens.end && nesting <= MAX_DEPTH {
            let end = self.end_of_unit(start, tokens.end);
            let mut blocks = Vec::new();
            let mut at = start;
            while at < end {
                if let Some(closer) = self
                    .closer(at)
                    .filter(|it| self.word(at) == "{" && *it < end)
                {
                    blocks.push(at + 1..closer);
                    at = closer;
                }
                at += 1;
            }
            let unit = Unit {
                tokens: start..end,
                body: blocks.first().map(|it| it.start - 1),
                depth,
                function,
            };
            let inner_depth = depth + usize::from(!self.is_group(&unit));
            let is_function = self.words(self.head(&unit)).any(|it| it == "(");
            let function = function.or(is_function.then_some(self.units.len()));
            if !matches!(
                directive(self.word(start)),
                Some("if" | "elif" | "else" | "endif")
            ) {
                self.units.push(unit);
            }
            for block in blocks {
                self.add_block(block, (inner_depth, nesting + 1), function);
            }
            start = end;
        }
    }

    /// The token after the statement or declaration that begins at `start`.
    pub fn end_of_unit(&self, start: usize, limit: usize) -> usize {
        if directive(self.word(start)).is_some() {
            return start + 1;
        }
        let (mut at, mut is_type, mut open_dos) = (start, false, 0);
        while at < limit {
            let word = self.word(at);
            is_type =
                (is_type || matches!(word, "struct" | "class" | "union" | "enum")) && word != "(";
            open_dos += i32::from(word == "do") - i32::from(word == "while" && open_dos > 0);
            at = self.closer(at).filter(|it| *it < limit).unwrap_or(at) + 1;
            let next = if at < limit { self.word(at) } else { "" };
            let goes_on = matches!(next, "else" | "catch") || next == "while" && open_dos > 0;
            let is_end = match word {
                ";" => true,
                "{" => !is_type && !matches!(next, ";" | "," | "{" | "(" | "."),
                _ => false,
            };
            if is_end && !goes_on {
                break;
            }
        }
        at
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn units_end_where_a_reader_would_end_them() {
        let text = "#define N 3 // ; }\nnamespace a { struct S { int x; } s; }\n\
            template <class T, int M = 2> __global__ void __launch_bounds__(N) k(T* p) {\n\
            for (int i = 0; i < N; i++) p[i] = '}'; if (p) { f(\";\"); } else g(); do h(); while (0); }\n\
            extern int t[] = {1, 2};";
        let outline = Outline::new(text);
        let show = |it: &Unit| {
            (
                it.depth,
                &text[outline.bytes(&it.tokens)][..4],
                outline.declared(it),
            )
        };
        assert_eq!(
            Vec::from_iter(outline.units.iter().map(show)),
            [
                (0, "#def", Some("N")),
                (0, "name", None),
                (0, "stru", Some("S")),
                (1, "int ", Some("x")),
                (0, "temp", Some("k")),
                (1, "for ", None),
                (1, "if (", None),
                (2, "f(\";", None),
                (1, "do h", None),
                (0, "exte", Some("t")),
                (1, "1, 2", None),
            ]
        );
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn any_two_units_are_apart_or_one_is_inside_the_other(
            text in r#"([{}()\[\];"'\n\\é]|/\*|\*/|//|#if|#define |do |while|else |struct |namespace |x| ){0,60}"#,
        ) {
            let outline = Outline::new(&text);
            let ranges = Vec::from_iter(outline.units.iter().map(|it| outline.bytes(&it.tokens)));
            for (at, (unit, outer)) in outline.units.iter().zip(&ranges).enumerate() {
                outline.declared(unit);
                for later in &ranges[at + 1..] {
                    prop_assert!(later.start >= outer.end || later.start > outer.start && later.end < outer.end);
                }
            }
        }
    }
}
