//! Proposes what to cut from the sources.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use itertools::Itertools;

use super::candidate::{Candidate, Cut, Edit};
use super::loops::{self, LoopGuards};
use super::outline::{Outline, Unit};
use base::cxx::{Branching, Directive};
use base::support::pattern;
use suite::scenario::FileName;

pattern!(IS_CXX = r"\.(cu|cuh|c|cc|cpp|cxx|C|h|hh|hpp|hxx|inl|inc|ipp|tpp)$");
pattern!(BLANK_LINES = r"\n([ \t\r]*\n)+");

/// One source.
pub struct Document<'a> {
    pub name: &'a FileName,
    pub outline: Outline<'a>,
    guards: LoopGuards,
    is_cxx: bool,
    /// Whether a program is made of it and run, so that no edit may make it loop for ever.
    pub is_run: bool,
}

pub struct Cutter<'a> {
    documents: Vec<Document<'a>>,
}

pub fn is_cxx(name: &FileName) -> bool {
    IS_CXX.is_match(name.as_str())
}

/// Whether a source that is compiled, or any header, defines `name`.
pub fn is_defined(candidate: &Candidate, name: &str) -> bool {
    candidate
        .failing
        .sources
        .texts()
        .any(|(_, text)| defines(text, name))
}

pub fn defines(text: &str, name: &str) -> bool {
    let outline = text.contains(name).then(|| Outline::new(text));
    outline.is_some_and(|outline| outline.units.iter().any(|it| outline.defines(it, name)))
}

impl<'a> Document<'a> {
    pub fn cuts(&self, ranges: Vec<Range<usize>>) -> Option<Vec<Cut>> {
        let cut = |range| Cut::of(self.name, range);
        let is_allowed = self.guards.allow(&ranges);
        is_allowed.then(|| ranges.into_iter().map(cut).collect())
    }

    fn edit(&self, ranges: Vec<Range<usize>>) -> Option<Edit> {
        self.cuts(ranges).filter(|it| !it.is_empty()).map(Edit::Cut)
    }

    /// Without its `return`, a function may run on into whatever follows it.
    pub fn units(&self) -> impl Iterator<Item = &Unit> {
        let outline = &self.outline;
        let is_result = |unit: &Unit| {
            let function = unit.function.map(|at| &outline.units[at]);
            outline.word(unit.tokens.start) == "return"
                && function.is_some_and(|it| {
                    it.depth + 1 == unit.depth && outline.declared(it) != Some("main")
                })
        };
        let all = outline.units.iter();
        all.filter(move |it| self.is_cxx && !is_result(it))
    }

    /// The units outside any block that declare a name other than `main`, each with that name.
    pub fn globals(&self) -> impl Iterator<Item = (&'a str, &Unit)> {
        let outer = self.units().filter(|it| it.depth == 0);
        let named = outer.filter_map(|it| Some((self.outline.declared(it)?, it)));
        named.filter(|(name, _)| *name != "main")
    }

    fn bytes(&self, unit: &Unit) -> Range<usize> {
        self.outline.bytes(&unit.tokens)
    }
}

impl<'a> Cutter<'a> {
    pub fn new(candidate: &'a Candidate) -> Self {
        let outlines = Vec::from_iter(
            candidate
                .texts()
                .map(|(name, text)| (name, Outline::new(text))),
        );
        let (mut declared, mut awaited) = (HashSet::new(), BTreeSet::new());
        let is_run = candidate.variants().any(|it| it.run.is_some());
        for (_, outline) in outlines.iter().filter(|_| is_run) {
            let outer = outline.units.iter().filter(|it| it.depth == 0);
            declared.extend(outer.filter_map(|it| outline.declared(it)));
            awaited.extend(loops::awaited(outline));
        }
        awaited.retain(|it| declared.contains(it));
        let document = |(name, outline): (&'a FileName, Outline<'a>)| Document {
            guards: if is_run {
                LoopGuards::new(&outline, &awaited)
            } else {
                LoopGuards::default()
            },
            is_cxx: is_cxx(name),
            is_run,
            name,
            outline,
        };
        Self {
            documents: outlines.into_iter().map(document).collect(),
        }
    }

    pub fn cxx(&self) -> impl Iterator<Item = &Document<'a>> {
        self.documents.iter().filter(|it| it.is_cxx)
    }

    pub fn units(&self) -> impl Iterator<Item = (&Document<'a>, &Unit)> {
        let all = self.cxx();
        all.flat_map(|it| it.units().map(move |unit| (it, unit)))
    }

    /// The comments and the blank lines of each file.
    pub fn comments(&self) -> Vec<Edit> {
        let edit = |it: &Document<'_>| {
            let blank = BLANK_LINES.find_iter(it.outline.text);
            let blank = blank.map(|it| it.start() + 1..it.end());
            let ranges = it.outline.comments.iter().cloned().chain(blank);
            let cuts = Vec::from_iter(ranges.map(|range| Cut::of(it.name, range)));
            (!cuts.is_empty()).then_some(Edit::Cut(cuts))
        };
        self.cxx().filter_map(edit).collect()
    }

    /// The statements of `main`, on which it depends what else can go.
    pub fn statements_of_main(&self) -> Vec<Edit> {
        self.units_where(|outline, unit| {
            let function = unit.function.map(|it| &outline.units[it]);
            unit.depth == 1 && function.and_then(|it| outline.declared(it)) == Some("main")
        })
    }

    /// The statements that are in no block but their function's.
    pub fn outer_statements(&self) -> Vec<Edit> {
        self.units_where(|outline, unit| {
            unit.function
                .is_some_and(|it| outline.units[it].depth + 1 == unit.depth)
        })
    }

    pub fn units_at(&self, depth: Range<usize>) -> Vec<Edit> {
        self.units_where(|_, unit| depth.contains(&unit.depth))
    }

    fn units_where(&self, wanted: impl Fn(&Outline<'_>, &Unit) -> bool) -> Vec<Edit> {
        let units = self.units().filter(|(it, unit)| wanted(&it.outline, unit));
        Vec::from_iter(
            units.filter_map(|(it, unit)| it.edit(it.outline.balanced(unit.tokens.clone()))),
        )
    }

    /// For each name, its declarations with the innermost units that use it. The first list has the
    /// names that nothing uses, and the second the rest.
    pub fn names(&self) -> [Vec<Edit>; 2] {
        type Ranges = BTreeMap<usize, Vec<Range<usize>>>;
        let mut found: BTreeMap<&str, (Ranges, usize)> = BTreeMap::new();
        let documents = self.cxx().collect_vec();
        for (at, document) in documents.iter().enumerate() {
            for (name, unit) in document.globals() {
                let (ranges, _) = found.entry(name).or_default();
                ranges.entry(at).or_default().push(document.bytes(unit));
            }
        }
        for (at, document) in documents.iter().enumerate() {
            let outline = &document.outline;
            let mut innermost = vec![None; outline.tokens.len()];
            for unit in document.units() {
                innermost[unit.tokens.clone()].fill(Some(unit));
            }
            for (token, unit) in innermost.into_iter().enumerate() {
                // A string may name it too, as for `dlsym`.
                for word in outline
                    .word(token)
                    .split(|c: char| !c.is_alphanumeric() && c != '_')
                {
                    if let Some(((ranges, uses), unit)) = found.get_mut(word).zip(unit)
                        && outline.declared(unit) != Some(word)
                    {
                        ranges.entry(at).or_default().push(document.bytes(unit));
                        *uses += 1;
                    }
                }
            }
        }
        let mut edits = [Vec::new(), Vec::new()];
        for (ranges, uses) in found.into_values().sorted_by_key(|(_, uses)| *uses) {
            let cuts = ranges.into_iter().map(|(at, it)| documents[at].cuts(it));
            edits[uses.min(1)].extend(Edit::all_of(cuts));
        }
        edits
    }

    /// For each `#if`, all but one of its branches, or all of it.
    pub fn conditionals(&self) -> Vec<Edit> {
        let mut edits = Vec::new();
        for document in self.cxx() {
            let (outline, mut open) = (&document.outline, Vec::<Vec<Range<usize>>>::new());
            for (at, line) in outline.tokens.iter().cloned().enumerate() {
                match (
                    outline.directive(at).and_then(Directive::branching),
                    open.last_mut(),
                ) {
                    (Some(Branching::If), _) => open.push(vec![line]),
                    (Some(Branching::Else), Some(lines)) => lines.push(line),
                    (Some(Branching::End), _) => {
                        let lines = [open.pop().unwrap_or_default(), vec![line.clone()]].concat();
                        let whole @ Range { start, end } = lines[0].start..line.end;
                        let branches = lines.iter().tuple_windows();
                        let branches = branches.map(|(a, b)| vec![start..a.end, b.start..end]);
                        let choices = [vec![whole]].into_iter().chain(branches);
                        edits.extend(choices.filter_map(|it| document.edit(it)));
                    }
                    _ => {}
                }
            }
        }
        edits
    }

    /// For each namespace, its braces and its name in all files.
    pub fn namespaces(&self) -> Vec<Edit> {
        let mut all: BTreeMap<&str, Vec<Cut>> = BTreeMap::new();
        let cut = |it: &Document<'_>, tokens| Cut::of(it.name, it.outline.bytes(&tokens));
        for (it, unit) in self.units().filter(|(it, unit)| it.outline.is_group(unit)) {
            let (head, end) = (it.outline.head(unit), unit.tokens.end);
            let cuts = all.entry(it.outline.word(head.end - 1)).or_default();
            cuts.extend([cut(it, head.start..head.end + 1), cut(it, end - 1..end)]);
        }
        for document in self.cxx() {
            let outline = &document.outline;
            for at in 0..outline.tokens.len() {
                let tokens = match [outline.word(at.wrapping_sub(2)), outline.word(at + 1)] {
                    [_, "::"] => at..at + 2,
                    ["using", ";"] => at - 2..at + 2,
                    _ => continue,
                };
                if let Some(cuts) = all.get_mut(outline.word(at)) {
                    cuts.push(cut(document, tokens));
                }
            }
        }
        all.into_values().map(Edit::Cut).collect()
    }

    /// The lines that are no unit, as of a long call, a macro, or a file that is not C++.
    pub fn lines(&self) -> Vec<Edit> {
        let mut edits = Vec::new();
        for document in &self.documents {
            let units = document.outline.units.iter().filter(|_| document.is_cxx);
            let units = units.map(|it| document.bytes(it));
            let ends = BTreeSet::from_iter(units.flat_map(|it| [it.start, it.end - 1]));
            let mut start = 0;
            for line in document.outline.text.split_inclusive('\n') {
                let range = start..start + line.trim_end().len();
                start += line.len();
                let balance = line.matches(['(', '{']).count() == line.matches([')', '}']).count();
                let is_directive = document.is_cxx && Directive::parse(line).is_some();
                let has_end = ends.range(range.clone()).next().is_some();
                if balance && !is_directive && !range.is_empty() && !has_end {
                    edits.extend(document.edit(vec![range]));
                }
            }
        }
        edits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What each proposed edit leaves of `text`.
    fn all_left(text: &str) -> Vec<String> {
        let candidate = Candidate::of_sources(&[("a.cu", text)]);
        let cutter = Cutter::new(&candidate);
        let edits = [
            cutter.names().concat(),
            cutter.units_at(0..9),
            cutter.conditionals(),
            cutter.lines(),
            cutter.locals(),
            cutter.globals(),
        ]
        .concat();
        let left = |edit: &Edit| {
            let next = candidate.with(std::slice::from_ref(edit))?;
            Some(next.texts().next()?.1.to_owned())
        };
        edits.iter().filter_map(left).collect()
    }

    fn one_has(texts: &[String], part: &str, without: &str) -> bool {
        let mut texts = texts.iter();
        texts.any(|it| it.contains(part) && !it.contains(without))
    }

    #[test]
    fn a_device_loop_goes_whole_or_keeps_what_ends_it() {
        let text = "__device__ int ready;\n\
            __device__ void step(int& at) {\n  at += 2;\n}\n\
            __global__ void k(int* p) {\n  int i, stride;\n  stride = 4;\n  p[9] = 1;\n\
              for (i = 0;\n i < 8;\n i += stride) {\n    p[i] = 2;\n  }\n\
              int at;\n  at = 0;\n  while (at != 8) {\n#if 1\n    step(at);\n#endif\n  }\n\
              for (;;) {\n    if (ready) break;\n  }\n}\n\
            __global__ void go() {\n  ready = 1;\n}\n";
        let left = all_left(text);
        for text in &left {
            for (the_loop, needs) in [
                ("for (i", &["stride = 4", "i < 8", "i += stride"][..]),
                ("while", &["at = 0", "step(at);", "at += 2"]),
                ("for (;;)", &["break", "ready = 1"]),
            ] {
                let is_whole = needs.iter().all(|it| text.contains(it));
                assert!(!text.contains(the_loop) || is_whole, "{text}");
            }
        }
        for gone in ["p[9] = 1", "p[i] = 2", "for (i", "while", "for (;;)"] {
            assert!(one_has(&left, "void k(", gone), "{gone}");
        }
    }

    #[test]
    fn what_a_statement_only_mentions_can_go() {
        let left = all_left(
            "const int N = 9;\nint f(int);\nvoid g(int* p) {\n  int s = 0;\n  s += p[N];\n  int t = s + 1;\n  for (int i = 0; i < 2; i++) {\n    p[i] = f(t);\n  }\n}\n",
        );
        for (gone, come) in [
            ("N", "p[1]"),
            ("f(", "p[i] = t;"),
            ("+=", "int s = p[N];"),
            ("int t", "f(s + 1)"),
            ("for", "  p[0] = f(t);\n}"),
        ] {
            assert!(one_has(&left, come, gone), "{come}");
        }
    }

    #[test]
    fn a_name_goes_with_its_uses_and_a_function_keeps_its_return() {
        let left = all_left("int f();\nint f() {\n  return 1;\n}\nint main() {\n  f(); g();\n}\n");
        assert_eq!(left[0], "int main() {\n  g();\n}\n");
        assert!(!one_has(&left, "f() {", "return"));
    }
}
