//! The declarations and statements of a C++ source, found by its brackets alone.
//!
//! It need not be right: a wrong guess makes a candidate that does not build.

use std::ops::Range;

use itertools::chain;

use super::declaration::Kind;
use base::cxx::{self, Branching, Directive};

/// Blocks nested deeper than this are not looked into.
const MAX_DEPTH: usize = 40;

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

impl<'a> Outline<'a> {
    pub fn new(text: &'a str) -> Self {
        let (comments, tokens): (Vec<_>, Vec<_>) =
            cxx::tokens(text).partition(|it| cxx::is_comment(&text[it.clone()]));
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
        outline.add_block(0..outline.tokens.len(), 0, 0, None);
        outline
    }

    /// Empty past the end.
    pub fn word(&self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |it| &self.text[it.clone()])
    }

    pub fn words(&self, tokens: Range<usize>) -> impl Iterator<Item = &'a str> + Clone {
        tokens.map(|at| self.word(at))
    }

    pub fn directive(&self, at: usize) -> Option<Directive<'a>> {
        Directive::parse(self.word(at))
    }

    /// Whether any of `tokens` is one of `words`.
    pub fn has(&self, tokens: Range<usize>, words: &[&str]) -> bool {
        self.words(tokens).any(|it| words.contains(&it))
    }

    pub fn closer(&self, at: usize) -> Option<usize> {
        self.closers.get(at).copied().flatten()
    }

    /// The text of some tokens, of which there is at least one.
    pub fn bytes(&self, tokens: &Range<usize>) -> Range<usize> {
        self.tokens[tokens.start].start..self.tokens[tokens.end - 1].end
    }

    /// The text of some tokens, but for any conditional's directives that belong to one outside them.
    pub fn balanced(&self, tokens: Range<usize>) -> Vec<Range<usize>> {
        let (mut open, mut outer) = (Vec::<Vec<usize>>::new(), Vec::new());
        for at in tokens.clone() {
            match (
                self.directive(at).and_then(Directive::branching),
                open.last_mut(),
            ) {
                (None, _) => {}
                (Some(Branching::If), _) => open.push(vec![at]),
                (Some(_), None) => outer.push(at),
                (Some(Branching::Else), Some(own)) => own.push(at),
                (Some(Branching::End), _) => drop(open.pop()),
            }
        }
        outer.extend(open.concat());
        let starts = chain([tokens.start], outer.iter().map(|it| it + 1));
        let parts = starts
            .zip(chain(outer.clone(), [tokens.end]))
            .filter(|(start, end)| start < end);
        parts
            .map(|(start, end)| self.bytes(&(start..end)))
            .collect()
    }

    /// Whether it only groups what is in it, as a namespace and `extern "C"` do.
    pub fn is_group(&self, unit: &Unit) -> bool {
        let start = unit.tokens.start;
        unit.body.is_some()
            && (self.has(start..start + 2, &["namespace"])
                || self.word(start) == "extern" && unit.body == Some(start + 2))
    }

    /// Whether `public:` or its like begins there.
    pub fn is_label(&self, at: usize) -> bool {
        matches!(self.word(at), "public" | "private" | "protected") && self.word(at + 1) == ":"
    }

    /// The tokens before its first block, or all.
    pub fn head(&self, unit: &Unit) -> Range<usize> {
        unit.tokens.start..unit.body.unwrap_or(unit.tokens.end)
    }

    /// The name that it declares, if it is outside any function.
    pub fn declared(&self, unit: &Unit) -> Option<&'a str> {
        if let Some(directive) = self.directive(unit.tokens.start) {
            return directive.subject_of("define");
        }
        if unit.function.is_some() || self.is_group(unit) {
            return None;
        }
        self.declaration(&unit.tokens).name.map(|it| self.word(it))
    }

    /// Whether it gives `name` a body or storage.
    pub fn defines(&self, unit: &Unit, name: &str) -> bool {
        let has = |words| self.has(self.head(unit), words);
        self.declared(unit) == Some(name)
            && (unit.body.is_some() || has(&["="]) || !has(&["extern", "("]))
    }

    /// `depth` is the units' own, `nest` how many blocks they are in, and `of` their function.
    fn add_block(&mut self, tokens: Range<usize>, depth: usize, nest: usize, of: Option<usize>) {
        let mut start = tokens.start;
        while start < tokens.end && nest <= MAX_DEPTH {
            let end = self.end_of_unit(start, tokens.end);
            let (mut blocks, mut at) = (Vec::new(), start);
            while let Some(open) = (at..end).find(|it| self.word(*it) == "{") {
                let closer = self.closer(open).filter(|it| *it < end);
                blocks.extend(closer.map(|it| open + 1..it));
                at = closer.unwrap_or(open) + 1;
            }
            let unit = Unit {
                tokens: start..end,
                body: blocks.first().map(|it| it.start - 1),
                depth,
                function: of,
            };
            let inner_depth = depth + usize::from(!self.is_group(&unit));
            let is_function = of.is_none()
                && match self.declaration(&unit.tokens).kind {
                    Kind::Function => true,
                    Kind::Class | Kind::Enum => false,
                    Kind::Other => self.has(self.head(&unit), &["("]),
                };
            let function = of.or(is_function.then_some(self.units.len()));
            if self
                .directive(start)
                .and_then(Directive::branching)
                .is_none()
            {
                self.units.push(unit);
            }
            for block in blocks {
                self.add_block(block, inner_depth, nest + 1, function);
            }
            start = end;
        }
    }

    /// The token after the statement or declaration that begins at `start`.
    pub fn end_of_unit(&self, start: usize, limit: usize) -> usize {
        if self.directive(start).is_some() {
            return start + 1;
        }
        if self.is_label(start) {
            return limit.min(start + 2);
        }
        if let Some(close) = self
            .closer(start + 1)
            .filter(|_| self.word(start) == "_Pragma")
        {
            return limit.min(close + 1);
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
                "{" => !is_type && !matches!(next, ";" | "," | "{" | "(" | "." | ">" | "&" | "|"),
                // What stands before it is a macro.
                _ => next == "namespace" && !matches!(word, "using" | "inline"),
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
        let start = |it: &Unit| &text[outline.bytes(&it.tokens)][..4];
        let show = |it: &Unit| (it.depth, start(it), outline.declared(it));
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
