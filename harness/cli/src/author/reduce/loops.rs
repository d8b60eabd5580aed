//! Keeps cuts from taking away what ends a loop in device code.

use std::collections::BTreeSet;
use std::ops::Range;

use super::outline::{Outline, Unit, is_name};
use base::support::pattern;

// A macro in capitals may stand for `__device__`.
pattern!(DEVICE_QUALIFIER = r"^(__global__|__device__|[A-Z_][A-Z0-9_]{2,})$");
pattern!(DEVICE_WORD = r"^(__device__|threadIdx|blockIdx)$");
pattern!(
    KEYWORD = r"^(for|while|do|if|else|int|unsigned|long|auto|const|size_t|float|double|bool|true|false|void|return)$"
);

/// Text that may be cut only together with a loop.
struct Guard {
    kept: Range<usize>,
    /// `None` for a loop in another function.
    of_loop: Option<Range<usize>>,
}

struct Loop<'a> {
    function: usize,
    tokens: Range<usize>,
    /// What is in the brackets after `for`, if that has a condition and a step.
    counter: Option<Range<usize>>,
    /// The names on which its end depends.
    names: BTreeSet<&'a str>,
}

pub struct Guards(Vec<Guard>);

fn loops<'a>(outline: &Outline<'a>) -> Vec<Loop<'a>> {
    let mut all = Vec::new();
    for (function, unit) in outline.units.iter().enumerate() {
        let is_function = outline
            .units
            .get(function + 1)
            .is_some_and(|it| it.function == Some(function));
        if !is_function
            || !outline
                .words(outline.head(unit))
                .any(|it| DEVICE_QUALIFIER.is_match(it))
                && !outline
                    .words(unit.tokens.clone())
                    .any(|it| DEVICE_WORD.is_match(it))
        {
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
                outline.word(at) == "for"
                    && words
                        .split(|it| *it == ";")
                        .skip(1)
                        .all(|it| !it.is_empty())
            };
            let counter = header.filter(is_counted);
            let words = outline.words(counter.clone().unwrap_or(tokens.clone()));
            all.push(Loop {
                names: words
                    .filter(|it| is_name(it) && !KEYWORD.is_match(it))
                    .collect(),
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

impl Guards {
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
            let own = found
                .counter
                .as_ref()
                .filter(|it| !it.is_empty())
                .map_or(whole.clone(), |it| outline.bytes(it));
            guards.extend(elsewhere.chain([own]).map(|kept| Guard {
                kept,
                of_loop: Some(whole.clone()),
            }));
        }
        let is_awaited =
            |unit: &&Unit| outline.declared(unit).is_some_and(|it| global.contains(it));
        let bodies = outline.units.iter().filter(is_awaited);
        let bodies = bodies.filter_map(|it| Some(outline.bytes(&(it.body?..it.tokens.end))));
        let uses = (0..outline.tokens.len()).filter(|at| global.contains(outline.word(*at)));
        guards.extend(uses.map(token).chain(bodies).map(|kept| Guard {
            kept,
            of_loop: None,
        }));
        Self(guards)
    }

    /// Whether cutting all of `cuts` leaves every loop as bounded as it was. A name that a loop
    /// awaits may go with a cut that has such a loop in it.
    pub fn allow(&self, cuts: &[Range<usize>]) -> bool {
        let is_cut = |it: &Range<usize>| {
            cuts.iter()
                .any(|cut| cut.start <= it.start && it.end <= cut.end)
        };
        cuts.iter().all(|cut| {
            let touched = self
                .0
                .iter()
                .filter(|it| it.kept.start < cut.end && cut.start < it.kept.end);
            let loops = touched.clone().filter_map(|it| it.of_loop.as_ref());
            loops.clone().all(is_cut) && (loops.count() > 0 || touched.count() == 0)
        })
    }
}
