//! Keeps cuts from taking away what ends a loop in device code.

use std::collections::BTreeSet;
use std::ops::Range;

use super::outline::{Outline, Unit};
use base::cxx::is_name;
use base::support::pattern;

// A macro in capitals may stand for `__device__`.
pattern!(DEVICE_QUALIFIER = r"^(__global__|__device__|[A-Z_][A-Z0-9_]{2,})$");

pattern!(
    KEYWORD = r"^(for|while|do|if|else|int|unsigned|long|auto|const|size_t|float|double|bool|true|false|void|return)$"
);

struct Loop<'a> {
    function: usize,
    tokens: Range<usize>,
    /// What is in the brackets after `for`, if that has a condition and a step.
    counter: Option<Range<usize>>,
    /// The names on which its end depends.
    names: BTreeSet<&'a str>,
}

/// Each text that may be cut only together with a loop, and that loop unless it is in another function.
#[derive(Default)]
pub struct LoopGuards(Vec<(Range<usize>, Option<Range<usize>>)>);

fn loops<'a>(outline: &Outline<'a>) -> Vec<Loop<'a>> {
    let mut all = Vec::new();
    for (function, unit) in outline.units.iter().enumerate() {
        let next = outline.units.get(function + 1);
        let is_function = next.is_some_and(|it| it.function == Some(function));
        let mut head = outline.words(outline.head(unit));
        let mut is_device = || {
            head.any(|it| DEVICE_QUALIFIER.is_match(it))
                || outline.has(
                    unit.tokens.clone(),
                    &["__device__", "threadIdx", "blockIdx"],
                )
        };
        if !is_function || !is_device() {
            continue;
        }
        for at in unit.tokens.clone() {
            let tokens = match outline.word(at) {
                "for" | "while" | "do" => at..outline.end_of_unit(at, unit.tokens.end),
                "goto" => unit.tokens.clone(),
                _ => continue,
            };
            let header = outline.closer(at + 1).map(|end| at + 2..end);
            let is_counted = |it: &Range<usize>| {
                let words = Vec::from_iter(outline.words(it.clone()));
                let mut parts = words.split(|it| *it == ";").skip(1);
                outline.word(at) == "for" && parts.all(|it| !it.is_empty())
            };
            let counter = header.filter(is_counted);
            let words = outline.words(counter.clone().unwrap_or(tokens.clone()));
            let names = words.filter(|it| is_name(it) && !KEYWORD.is_match(it));
            all.push(Loop {
                names: names.collect(),
                function,
                tokens,
                counter,
            });
        }
    }
    all
}

/// The names that loops with no counter depend on. Those may be set, or defined, anywhere.
pub fn awaited<'a>(outline: &Outline<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let open = loops(outline).into_iter().filter(|it| it.counter.is_none());
    open.flat_map(|it| it.names)
}

/// Whether the token at `at` is assigned to, stepped, or has its address taken.
fn is_written(outline: &Outline<'_>, at: usize) -> bool {
    let (before, after) = (outline.word(at.wrapping_sub(1)), outline.word(at + 1));
    let assigns = after.ends_with('=') && !["==", "!=", "<=", ">="].contains(&after);
    assigns
        || matches!(after, "++" | "--" | "<" | ">")
            && (after.len() == 2 || outline.word(at + 2).ends_with('='))
        || matches!(before, "++" | "--" | "&")
}

impl LoopGuards {
    /// `global` are the awaited names that some source declares outside a function.
    pub fn new(outline: &Outline<'_>, global: &BTreeSet<&str>) -> Self {
        let token = |at: usize| outline.tokens[at].clone();
        let mut guards = Vec::new();
        for found in loops(outline) {
            let whole = outline.bytes(&found.tokens);
            let matters = |at: &usize| {
                let word = outline.word(*at);
                let leaves = matches!(word, "break" | "return") && found.tokens.contains(at);
                leaves
                    || found.names.contains(word)
                        && (found.counter.is_none() || is_written(outline, *at))
            };
            let function = outline.units[found.function].tokens.clone();
            let to_its_end = |at: usize| {
                let end = (at..function.end).find(|it| matches!(outline.word(*it), ";" | "{"));
                outline.bytes(&(at..end.unwrap_or(at).max(at + 1)))
            };
            let elsewhere = function.clone().filter(matters).map(to_its_end);
            let counter = found.counter.as_ref().filter(|it| !it.is_empty());
            let own = counter.map_or(whole.clone(), |it| outline.bytes(it));
            guards.extend(elsewhere.chain([own]).map(|it| (it, Some(whole.clone()))));
        }
        let is_awaited =
            |unit: &&Unit| outline.declared(unit).is_some_and(|it| global.contains(it));
        let bodies = outline.units.iter().filter(is_awaited);
        let bodies = bodies.filter_map(|it| Some(outline.bytes(&(it.body?..it.tokens.end))));
        let uses = (0..outline.tokens.len()).filter(|at| global.contains(outline.word(*at)));
        guards.extend(uses.map(token).chain(bodies).map(|it| (it, None)));
        Self(guards)
    }

    /// Whether cutting all of `cuts` leaves every loop as bounded as it was. A name that a loop
    /// awaits may go with a cut that has such a loop in it.
    pub fn allow(&self, cuts: &[Range<usize>]) -> bool {
        let is_in =
            |it: &Range<usize>, cut: &Range<usize>| cut.start <= it.start && it.end <= cut.end;
        cuts.iter().all(|cut| {
            let all = self.0.iter();
            let touched = all.filter(|(kept, _)| kept.start < cut.end && cut.start < kept.end);
            let mut loops = touched.clone().flat_map(|(_, own)| own).peekable();
            (loops.peek().is_some() || touched.count() == 0)
                && loops.all(|it| cuts.iter().any(|cut| is_in(it, cut)))
        })
    }
}
