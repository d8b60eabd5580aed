//! What a variant's `-D` switches do to the sources. The switch alone does not show the change.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::diff::{DiffLine, LineKind};
use super::recipe;
use base::command_line::{BuildTool, CommandLine};
use base::cxx::{self, Branching, Directive};
use base::support::pattern;
use suite::pipeline::DEFAULT_SM;
use suite::scenario::{Step, StepKind, Variant};

const CONTEXT: usize = 2;

// A name as CMake expands it, or as it stands.
pattern!(CMAKE_NAME = r"\$\{\w+\}|\w+");

/// The macros that differ, each with its value in the base and in the variant.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct MacroChanges {
    macros: BTreeMap<String, [Option<String>; 2]>,
    for_cmake: bool,
}

/// An open `#if`, as the base and the variant each see it. What is not known counts as compiled.
#[derive(Default)]
struct Branch {
    is_affected: bool,
    skipped: [bool; 2],
    /// Whether this branch or an earlier one is known to be the one that is compiled.
    settled: [bool; 2],
}

fn defined_by(variant: &Variant, step: &Step) -> BTreeMap<String, String> {
    let stand_in = recipe::stand_in(variant);
    let tools = stand_in.tools(DEFAULT_SM);
    let folders = tools.folders(tools.toolkit_of(step));
    let define = |definition: &str| {
        let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
        (name.to_owned(), folders.expand(value, DEFAULT_SM))
    };
    // CMake and the host compiler spell `-D` as nvcc does.
    let flags = CommandLine::plain(BuildTool::Nvcc, &step.flags);
    flags.values("-D").map(define).collect()
}

impl MacroChanges {
    fn new(sides: [BTreeMap<String, String>; 2], for_cmake: bool) -> Self {
        let names = sides.iter().flat_map(BTreeMap::keys);
        let values = |name| sides.each_ref().map(|side| side.get(name).cloned());
        let macros = names.map(|name| (name.clone(), values(name)));
        Self {
            macros: macros.filter(|(_, [old, new])| old != new).collect(),
            for_cmake,
        }
    }

    /// A line with each use of a macro marked, and replaced by its value on `side` if that is given.
    fn expand<'a>(&'a self, line: &'a str, side: Option<usize>) -> Vec<(&'a str, bool)> {
        let names = match self.for_cmake {
            true => CMAKE_NAME.find_iter(line).map(|it| it.range()).collect(),
            false => cxx::names(line).collect_vec(),
        };
        let (mut parts, mut done) = (Vec::new(), 0);
        for place in names {
            let used = &line[place.clone()];
            if let Some(values) = self.macros.get(used.trim_matches(['$', '{', '}'])) {
                let side = side.filter(|_| !self.for_cmake || used.starts_with('$'));
                let value = side.and_then(|side| values[side].as_deref());
                parts.extend([
                    (&line[done..place.start], false),
                    (value.unwrap_or(used), true),
                ]);
                done = place.end;
            }
        }
        parts.push((&line[done..], false));
        parts
    }

    fn is_used_in(&self, line: &str) -> bool {
        self.expand(line, None).len() > 1
    }

    /// `None` unless the condition asks only whether one of these macros is defined.
    fn is_true(&self, directive: Directive<'_>, side: usize) -> Option<bool> {
        let words = cxx::words(directive.operand).filter(|it| !matches!(*it, "(" | ")"));
        let (negated, name) = match (directive.name, &words.collect_vec()[..]) {
            ("else", _) => return Some(true),
            ("ifdef" | "elifdef", [name]) | (_, ["defined", name]) => (false, *name),
            ("ifndef" | "elifndef", [name]) | (_, ["!", "defined", name]) => (true, *name),
            _ => return None,
        };
        Some(self.macros.get(name)?[side].is_some() != negated)
    }

    /// Applies `line` to the open conditionals, and says whether it is a directive of one.
    fn follow(&self, line: &str, open: &mut Vec<Branch>) -> bool {
        let directive = Directive::parse(line).filter(|_| !self.for_cmake);
        let Some((directive, part)) = directive.and_then(|it| Some((it, it.branching()?))) else {
            return false;
        };
        open.extend((part == Branching::If).then(Branch::default));
        if part == Branching::End {
            open.pop();
        } else if let Some(branch) = open.last_mut() {
            branch.is_affected |= self.is_used_in(directive.operand);
            for side in 0..2 {
                let is_true = self.is_true(directive, side);
                branch.skipped[side] = branch.settled[side] || is_true == Some(false);
                branch.settled[side] |= is_true == Some(true);
            }
        }
        true
    }

    /// What each line of `text` becomes, and whether the macros bear on it.
    fn apply(&self, text: &str) -> Vec<(Vec<DiffLine>, bool)> {
        let mut open: Vec<Branch> = Vec::new();
        let apply = |line| {
            let is_directive = self.follow(line, &mut open);
            let skipped = [0, 1].map(|side| open.iter().any(|branch| branch.skipped[side]));
            let as_written = |kind| vec![DiffLine::new(kind, self.expand(line, None))];
            let [old, new] = [0, 1].map(|side| self.expand(line, Some(side)));
            let lines = match skipped {
                _ if is_directive => as_written(LineKind::Same),
                [false, true] => as_written(LineKind::Removed),
                [true, false] => as_written(LineKind::Added),
                [false, false] if old != new => vec![
                    DiffLine::new(LineKind::Removed, old),
                    DiffLine::new(LineKind::Added, new),
                ],
                _ => as_written(LineKind::Same),
            };
            let is_inside = open.iter().any(|branch| branch.is_affected);
            (lines, is_inside || self.is_used_in(line))
        };
        text.lines().map(apply).collect()
    }

    /// The lines of a file that the macros bear on, with a few around them.
    fn excerpt(&self, file: &str, text: &str) -> Vec<DiffLine> {
        let applied = self.apply(text);
        let affected = applied.iter().positions(|(_, is_affected)| *is_affected);
        let around = affected.flat_map(|at| at.saturating_sub(CONTEXT)..=at + CONTEXT);
        let shown: BTreeSet<usize> = around.collect();
        let mut excerpt = Vec::new();
        for (at, (lines, _)) in applied.into_iter().enumerate() {
            if !shown.contains(&at) {
                continue;
            } else if excerpt.is_empty() {
                let heading = format!("{file}, {}", self.describe());
                excerpt.push(DiffLine::plain(LineKind::Heading, &heading));
            } else if !shown.contains(&(at - 1)) {
                excerpt.push(DiffLine::plain(LineKind::Heading, "…"));
            }
            excerpt.extend(lines);
        }
        excerpt
    }

    fn describe(&self) -> String {
        let one = |(name, values): (&String, &[Option<String>; 2])| match values {
            [_, None] => format!("without {name}"),
            [_, Some(value)] if value.is_empty() => format!("with {name} empty"),
            [None, Some(value)] if value == "1" => format!("with {name} defined"),
            [_, Some(value)] => format!("with {name} as {value}"),
        };
        self.macros.iter().map(one).join(" and ")
    }
}

/// The sources that a step is given, and those that they name, as `#include` does.
fn read_by<'a>(variant: &'a Variant, step: &Step) -> Vec<(&'a str, String)> {
    let is_input = |(name, _): &(&str, String)| step.inputs.iter().any(|input| input == name);
    let (mut read, mut others): (Vec<_>, Vec<_>) = recipe::sources(variant).partition(is_input);
    let mut next = 0;
    while let Some((_, text)) = read.get(next) {
        let is_named = |name: &str| text.contains(name.rsplit('/').next().unwrap_or(name));
        let named = Vec::from_iter(others.extract_if(.., |(name, _)| is_named(name)));
        read.extend(named);
        next += 1;
    }
    read
}

/// For each step whose macros differ from the base's, the lines of its sources that use them.
pub fn effects(base: &Variant, variant: &Variant) -> Vec<DiffLine> {
    let mut files = BTreeSet::new();
    for step in &variant.steps {
        if let Some(old) = base.step(step.name.as_str()) {
            let sides = [defined_by(base, old), defined_by(variant, step)];
            let changes = MacroChanges::new(sides, step.kind == StepKind::Cmake);
            if !changes.macros.is_empty() {
                let read = read_by(variant, step).into_iter();
                files.extend(read.map(|file| (file, changes.clone())));
            }
        }
    }
    let files = files.iter();
    let excerpts = files.flat_map(|((name, text), changes)| changes.excerpt(name, text));
    excerpts.collect()
}

#[cfg(test)]
mod tests {
    use super::super::diff::spelled;
    use super::*;
    use suite::scenario::testing::scenario;

    fn effect(text: &str, before: &str, after: &str) -> Vec<String> {
        let scenario = scenario(&format!(
            "title: t\nsources: {{ a.cu: '#include <a.h>', a.h: {text:?}, unread.h: {text:?} }}
build: {{ app: {{ kind: executable, inputs: [a.cu], flags: {before} }} }}\nexpect: success
variants: {{ v: {{ build: {{ app: {{ flags: {after} }} }}, expect: success }} }}"
        ));
        spelled(&effects(&scenario.variants[0], &scenario.variants[1]))
    }

    #[test]
    fn a_value_is_put_in_place_of_its_macro() {
        let lines = effect(
            "a\nb\nc\nKIND f(KINDS, \"KIND\");",
            "-DKIND=int",
            "-D KIND=long",
        );
        let expected = [
            "@a.h, with KIND as long",
            " b",
            " c",
            "-[int] f(KINDS, \"KIND\");",
            "+[long] f(KINDS, \"KIND\");",
        ];
        assert_eq!(lines, expected);
    }

    #[test]
    fn a_branch_that_is_switched_on_is_added_and_one_switched_off_is_removed() {
        let lines = effect(
            "#if A\na\n#elif defined(B)\nb\n#else\nc\n#endif",
            "-g",
            "-DB",
        );
        let expected = [
            "@a.h, with B defined",
            " #if A",
            " a",
            " #elif defined([B])",
            "+b",
            " #else",
            "-c",
            " #endif",
        ];
        assert_eq!(lines, expected);
    }

    #[test]
    fn a_condition_that_is_not_understood_is_shown_without_a_guess() {
        let lines = effect("#endif\n#if N > M\na\n#endif", "-DN=1", "-DN=2");
        let expected = [
            "@a.h, with N as 2",
            " #endif",
            " #if [N] > M",
            " a",
            " #endif",
        ];
        assert_eq!(lines, expected);
    }
}
