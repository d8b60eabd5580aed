//! Removes what cuts leave empty.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::outline::Outline;
use super::splice::without;
use base::cxx::{Branching, Directive};

/// `text` without blank lines, repeated includes, and the conditionals and namespaces that hold nothing.
pub fn tidied(text: &str) -> String {
    let outline = Outline::new(text);
    let word = |at| outline.word(at);
    let mentions = outline.words(0..outline.tokens.len()).tuple_windows();
    let mut named = HashSet::<&str>::from_iter(mentions.filter_map(|it| match it {
        ("using", "namespace", name) | (_, name, "::") | ("::", name, ";") => Some(name),
        _ => None,
    }));
    let groups = outline.units.iter().filter(|it| outline.is_group(it));
    let groups = HashMap::<usize, usize>::from_iter(
        groups.filter_map(|it| Some((outline.closer(it.body?)?, it.tokens.start))),
    );
    let (mut kept, mut cuts, mut included, mut depth) =
        (Vec::<usize>::new(), Vec::new(), HashSet::new(), 0);
    for at in 0..outline.tokens.len() {
        let part = |at: usize| outline.directive(at).and_then(Directive::branching);
        let last = kept
            .iter()
            .copied()
            .rfind(|it| part(*it) != Some(Branching::Else));
        depth += i32::from(part(at) == Some(Branching::If))
            - i32::from(part(at) == Some(Branching::End));
        let empty_from = match groups.get(&at) {
            // A namespace that is named must be declared once.
            Some(start) => last
                .filter(|it| {
                    outline.closer(*it) == Some(at) && !named.remove(word(it.wrapping_sub(1)))
                })
                .map(|_| *start),
            None if part(at) == Some(Branching::End) => {
                last.filter(|it| part(*it) == Some(Branching::If))
            }
            None => {
                let header = outline
                    .directive(at)
                    .and_then(Directive::header)
                    .filter(|_| depth == 0);
                header.filter(|it| !included.insert(*it)).map(|_| at)
            }
        };
        if let (Some(open), None) = (groups.get(&at), empty_from) {
            (*open..at)
                .take_while(|it| word(*it) != "{")
                .for_each(|it| _ = named.remove(word(it)));
        }
        match empty_from {
            Some(start) => {
                kept.truncate(kept.partition_point(|it| *it < start));
                cuts.push((outline.bytes(&(start..at + 1)), ""));
            }
            None => kept.push(at),
        }
    }
    let left = without(text, cuts);
    let lines = left.lines().map(str::trim_end).filter(|it| !it.is_empty());
    lines.flat_map(|it| [it, "\n"]).collect()
}
