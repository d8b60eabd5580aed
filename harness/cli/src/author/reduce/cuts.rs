//! Proposes what to cut from the sources.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use super::loops::{self, Guards};
use super::outline::{Outline, Unit, directive};
use super::trial::{Cut, Edit, Trial};
use base::support::pattern;
use suite::scenario::FileName;

pattern!(IS_CXX = r"\.(cu|cuh|c|cc|cpp|cxx|C|h|hh|hpp|hxx|inl|inc|ipp|tpp)$");
pattern!(BLANK_LINES = r"\n([ \t\r]*\n)+");

/// One source.
pub struct Document<'a> {
    pub name: &'a FileName,
    pub outline: Outline<'a>,
    guards: Guards,
    is_cxx: bool,
}

pub struct Cutter<'a> {
    documents: Vec<Document<'a>>,
}

/// Whether a source that is compiled, or any header, defines `name`.
pub fn is_defined(trial: &Trial, name: &str) -> bool {
    let mut texts = trial
        .failing_texts()
        .filter(|(_, text)| text.contains(name));
    texts.any(|(_, text)| {
        let outline = Outline::new(text);
        outline.units.iter().any(|it| outline.defines(it, name))
    })
}

impl Document<'_> {
    pub fn cuts(&self, ranges: Vec<Range<usize>>) -> Option<Vec<Cut>> {
        let cut = |range| Cut::of(self.name, range);
        self.guards
            .allow(&ranges)
            .then(|| ranges.into_iter().map(cut).collect())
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
        outline
            .units
            .iter()
            .filter(move |it| self.is_cxx && !is_result(it))
    }

    fn bytes(&self, unit: &Unit) -> Range<usize> {
        self.outline.bytes(&unit.tokens)
    }
}

impl<'a> Cutter<'a> {
    pub fn new(trial: &'a Trial) -> Self {
        let outlines = Vec::from_iter(trial.texts().map(|(name, text)| (name, Outline::new(text))));
        let all = || outlines.iter().map(|(_, outline)| outline);
        let declared: HashSet<&str> = all()
            .flat_map(|it| {
                it.units
                    .iter()
                    .filter(|it| it.depth == 0)
                    .filter_map(|unit| it.declared(unit))
            })
            .collect();
        let awaited = BTreeSet::from_iter(
            all()
                .flat_map(loops::awaited)
                .filter(|it| declared.contains(it)),
        );
        let document = |(name, outline): (&'a FileName, Outline<'a>)| Document {
            guards: Guards::new(&outline, &awaited),
            is_cxx: IS_CXX.is_match(name.as_str()),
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

    /// The comments and the blank lines of each file.
    pub fn comments(&self) -> Vec<Edit> {
        let edit = |it: &Document<'_>| {
            let blank = BLANK_LINES
                .find_iter(it.outline.text)
                .map(|it| it.start() + 1..it.end());
            let ranges = it.outline.comments.iter().cloned().chain(blank);
            let cuts = Vec::from_iter(ranges.map(|range| Cut::of(it.name, range)));
            (!cuts.is_empty()).then_some(Edit::Cut(cuts))
        };
        self.cxx().filter_map(edit).collect()
    }

    /// The statements of `main`, on which it depends what else can go.
    pub fn statements_of_main(&self) -> Vec<Edit> {
        self.units_where(|outline, unit| {
            unit.depth == 1
                && unit
                    .function
                    .is_some_and(|it| outline.declared(&outline.units[it]) == Some("main"))
        })
    }

    pub fn units_at(&self, depth: Range<usize>) -> Vec<Edit> {
        self.units_where(|_, unit| depth.contains(&unit.depth))
    }

    fn units_where(&self, wanted: impl Fn(&Outline<'_>, &Unit) -> bool) -> Vec<Edit> {
        let units = self
            .cxx()
            .flat_map(|it| it.units().map(move |unit| (it, unit)));
        let units = units.filter(|(it, unit)| wanted(&it.outline, unit));
        units
            .filter_map(|(it, unit)| it.edit(vec![it.bytes(unit)]))
            .collect()
    }

    /// For each name, its declarations with the innermost units that use it. The first list has the
    /// names that nothing uses, and the second the rest.
    pub fn names(&self) -> [Vec<Edit>; 2] {
        type Ranges = BTreeMap<usize, Vec<Range<usize>>>;
        let mut found: BTreeMap<&str, (Ranges, usize)> = BTreeMap::new();
        for (at, document) in self.documents.iter().enumerate() {
            for unit in document.units().filter(|it| it.depth == 0) {
                if let Some(name) = document.outline.declared(unit).filter(|it| *it != "main") {
                    let (ranges, _) = found.entry(name).or_default();
                    ranges.entry(at).or_default().push(document.bytes(unit));
                }
            }
        }
        for (at, document) in self
            .documents
            .iter()
            .enumerate()
            .filter(|(_, it)| it.is_cxx)
        {
            let outline = &document.outline;
            let mut innermost = vec![None; outline.tokens.len()];
            for unit in document.units() {
                innermost[unit.tokens.clone()].fill(Some(unit));
            }
            for (token, unit) in innermost.into_iter().enumerate() {
                let words = outline
                    .word(token)
                    .split(|c: char| !c.is_alphanumeric() && c != '_');
                for (word, unit) in words.filter_map(|word| Some((word, unit?))) {
                    if let Some((ranges, uses)) = found
                        .get_mut(word)
                        .filter(|_| outline.declared(unit) != Some(word))
                    {
                        ranges.entry(at).or_default().push(document.bytes(unit));
                        *uses += 1;
                    }
                }
            }
        }
        let mut names = Vec::from_iter(found.into_values());
        names.sort_by_key(|(_, uses)| *uses);
        let mut edits = [Vec::new(), Vec::new()];
        for (ranges, uses) in names {
            let cuts = ranges
                .into_iter()
                .map(|(at, it)| self.documents[at].cuts(it));
            let cuts: Option<Vec<Vec<Cut>>> = cuts.collect();
            edits[uses.min(1)].extend(cuts.map(|it| Edit::Cut(it.concat())));
        }
        edits
    }

    /// For each `#if`, all but one of its branches, or all of it.
    pub fn conditionals(&self) -> Vec<Edit> {
        let mut edits = Vec::new();
        for document in self.cxx() {
            let (outline, mut open) = (&document.outline, Vec::<Vec<Range<usize>>>::new());
            for (at, line) in outline.tokens.iter().cloned().enumerate() {
                match directive(outline.word(at)) {
                    Some("if") => open.push(vec![line]),
                    Some("elif" | "else") => open
                        .last_mut()
                        .into_iter()
                        .for_each(|it| it.push(line.clone())),
                    Some("endif") => {
                        let mut lines = open.pop().unwrap_or_default();
                        let whole = lines.first().map_or(line.start, |it| it.start)..line.end;
                        lines.push(line);
                        let branches = lines
                            .windows(2)
                            .map(|it| vec![whole.start..it[0].end, it[1].start..whole.end]);
                        let choices = [vec![whole.clone()]].into_iter().chain(branches);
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
        for document in self.cxx() {
            let outline = &document.outline;
            for unit in document.units().filter(|it| outline.is_group(it)) {
                let (head, end) = (outline.head(unit), unit.tokens.end);
                let braces = [head.start..head.end + 1, end - 1..end];
                all.entry(outline.word(head.end - 1))
                    .or_default()
                    .extend(braces.map(|it| cut(document, it)));
            }
        }
        for document in self.cxx() {
            let outline = &document.outline;
            for at in 0..outline.tokens.len() {
                let tokens = match [outline.word(at.wrapping_sub(2)), outline.word(at + 1)] {
                    [_, "::"] => at..at + 2,
                    ["using", ";"] => at - 2..at + 2,
                    _ => continue,
                };
                all.get_mut(outline.word(at))
                    .into_iter()
                    .for_each(|it| it.push(cut(document, tokens.clone())));
            }
        }
        all.into_values().map(Edit::Cut).collect()
    }

    /// The lines that are no unit, as of a long call, a macro, or a file that is not C++.
    pub fn lines(&self) -> Vec<Edit> {
        let mut edits = Vec::new();
        for document in &self.documents {
            let units = document.outline.units.iter().filter(|_| document.is_cxx);
            let ends: BTreeSet<usize> = units
                .map(|it| document.bytes(it))
                .flat_map(|it| [it.start, it.end - 1])
                .collect();
            let mut start = 0;
            for line in document.outline.text.split_inclusive('\n') {
                let range = start..start + line.trim_end().len();
                start += line.len();
                let balance = line.matches(['(', '{']).count() == line.matches([')', '}']).count();
                let is_directive = document.is_cxx && line.trim_start().starts_with('#');
                if balance
                    && !is_directive
                    && !range.is_empty()
                    && ends.range(range.clone()).next().is_none()
                {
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
    use suite::scenario::testing::scenario;

    /// What each proposed edit leaves of `text`.
    fn all_left(text: &str) -> Vec<String> {
        let yaml = format!(
            "title: t\nsources: {{ a.cu: {} }}\nbuild: {{ app: {{ kind: executable, inputs: a.cu }} }}\nexpect: exit",
            serde_json::json!(text)
        );
        let trial = Trial::new(scenario(&yaml).variants.remove(0), None, None);
        let cutter = Cutter::new(&trial);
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
            let next = trial.with(std::slice::from_ref(edit))?;
            Some(next.texts().next()?.1.to_owned())
        };
        edits.iter().filter_map(left).collect()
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
                assert!(
                    !text.contains(the_loop) || needs.iter().all(|it| text.contains(it)),
                    "{text}"
                );
            }
        }
        for gone in ["p[9] = 1", "p[i] = 2", "for (i", "while", "for (;;)"] {
            assert!(
                left.iter()
                    .any(|it| !it.contains(gone) && it.contains("void k(")),
                "{gone}"
            );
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
            assert!(
                left.iter()
                    .any(|it| !it.contains(gone) && it.contains(come)),
                "{come}"
            );
        }
    }

    #[test]
    fn a_name_goes_with_its_uses_and_a_function_keeps_its_return() {
        let left = all_left("int f();\nint f() {\n  return 1;\n}\nint main() {\n  f(); g();\n}\n");
        assert_eq!(left[0], "int main() {\n  g();\n}\n");
        assert!(
            left.iter()
                .all(|it| !it.contains("f() {") || it.contains("return"))
        );
    }
}
