//! Writes a translation unit as one text: with the project's headers in it, and without comments and
//! the branches that no compile took. The system's headers are still included.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use super::probe::Reading;
use base::cxx::{self, Branching, Directive};
use suite::scenario::{FileName, Variant};

/// gcc's own limit.
const MOST_DEPTH: usize = 200;
/// Headers with no guard can multiply a text.
const MOST_BYTES: usize = 32 << 20;

struct Flattener<'a> {
    sources: HashMap<&'a str, (&'a FileName, &'a str)>,
    reading: &'a Reading,
    /// The headers with `#pragma once` that every compile has read by now.
    done: HashSet<&'a str>,
    /// The include guards that every compile has passed by now, by their source and their start.
    passed: HashSet<(&'a str, usize)>,
    /// How many of the conditionals around this place are still there.
    undecided: usize,
    text: String,
}

/// A conditional that has begun.
struct Open {
    is_decided: bool,
    was_hidden: bool,
    /// Whether it is a guard that is met again, so that nothing in it counts.
    is_shut: bool,
    start: usize,
}

/// For each `#if`, where its directives start, with its `#endif` last.
fn conditionals(directives: &[(Range<usize>, Directive<'_>)]) -> HashMap<usize, Vec<usize>> {
    let (mut all, mut open) = (HashMap::new(), Vec::<Vec<usize>>::new());
    for (line, directive) in directives {
        let Some(part) = directive.branching() else {
            continue;
        };
        open.extend((part == Branching::If).then(Vec::new));
        open.last_mut()
            .into_iter()
            .for_each(|it| it.push(line.start));
        all.extend(
            open.pop_if(|_| part == Branching::End)
                .map(|it| (it[0], it)),
        );
    }
    all
}

impl<'a> Flattener<'a> {
    fn add_code(&mut self, code: &str) {
        let mut from = 0;
        for comment in cxx::pieces(code).filter(|it| cxx::is_comment(&code[it.clone()])) {
            self.text += &code[from..comment.start];
            self.text.push(' ');
            from = comment.end;
        }
        self.text += &code[from..];
    }

    fn add_include(&mut self, found: Option<&'a String>, line: &str, depth: usize) -> Option<()> {
        let header = Directive::parse(line)
            .and_then(Directive::header)
            .unwrap_or("");
        let is_named = |digest: &&str| {
            let name = self.sources.get(digest).map(|it| Path::new(it.0.as_str()));
            name.is_some_and(|it| it.ends_with(header.trim_start_matches(['.', '/'])))
        };
        match found {
            Some(digest) if self.done.contains(&**digest) => {}
            Some(digest) => self.add_source(digest, depth + 1)?,
            // `#pragma once` kept it from being read again.
            None if !header.is_empty() && self.done.iter().any(is_named) => {}
            None => self.add_code(line),
        }
        Some(())
    }

    fn add_source(&mut self, digest: &'a str, depth: usize) -> Option<()> {
        let (_, text) = *self
            .sources
            .get(digest)
            .filter(|_| depth < MOST_DEPTH && self.text.len() < MOST_BYTES)?;
        let directives = Vec::from_iter(cxx::directives(text));
        let (conditionals, reading) = (conditionals(&directives), self.reading);
        let is_taken = |at: usize| reading.taken.contains(&(digest.to_owned(), at));
        let subject = |rank: usize, name| directives.get(rank)?.1.subject_of(name);
        let is_guard = |rank: usize| {
            let (line, first) = &directives[rank];
            let tests = |name| cxx::words(first.operand).any(|it| it == name);
            let is_plain = conditionals
                .get(&line.start)
                .is_some_and(|it| it.len() == 2);
            is_plain
                && is_taken(line.start)
                && subject(rank + 1, "define").is_some_and(tests)
                && (first.name == "ifndef" || first.operand.starts_with('!'))
        };
        let is_once = (0..directives.len()).any(|it| subject(it, "pragma") == Some("once"));
        self.done.extend(is_once.then_some(digest));

        let mut from = text.len() - text.trim_start_matches('\u{feff}').len();
        let (mut open, mut is_hidden) = (Vec::<Open>::new(), false);
        for (rank, (line, directive)) in directives.iter().enumerate() {
            if !is_hidden {
                self.add_code(text.get(from..line.start)?);
            }
            from = line.end;
            let (own, part) = (&text[line.clone()], directive.branching());
            if part == Some(Branching::If) {
                let ways = conditionals
                    .get(&line.start)?
                    .iter()
                    .filter(|it| is_taken(**it));
                let is_guard = !is_hidden && is_guard(rank);
                let is_shut = is_guard && !self.passed.insert((digest, line.start));
                let is_decided =
                    is_hidden || is_shut || is_guard && self.undecided == 0 || ways.count() <= 1;
                self.undecided += usize::from(!is_decided);
                open.push(Open {
                    is_decided,
                    was_hidden: is_hidden,
                    is_shut,
                    start: line.start,
                });
            }
            match part {
                Some(part) => {
                    let Open {
                        is_decided,
                        was_hidden,
                        is_shut,
                        start,
                    } = *open.last()?;
                    if !is_decided {
                        self.add_code(own);
                    }
                    is_hidden =
                        was_hidden || part != Branching::End && (is_shut || !is_taken(line.start));
                    if part == Branching::End {
                        self.undecided -= usize::from(!is_decided);
                        open.pop();
                        // Another compile may not come this way.
                        if !is_decided {
                            self.passed.remove(&(digest, start));
                        }
                    }
                }
                None if is_hidden || directive.subject_of("pragma") == Some("once") => {}
                None if directive.name == "include" => {
                    self.add_include(
                        reading.included.get(&(digest.to_owned(), line.start)),
                        own,
                        depth,
                    )?;
                }
                None => self.add_code(own),
            }
            self.text
                .extend((!self.text.ends_with('\n')).then_some('\n'));
        }
        self.add_code(&text[from..]);
        self.text.push('\n');
        Some(())
    }
}

/// Each translation unit of `variant` that was read, with its new text.
pub fn flattened<'a>(
    variant: &'a Variant,
    readings: &'a HashMap<String, Reading>,
) -> Vec<(&'a FileName, String)> {
    let texts = variant
        .sources
        .0
        .iter()
        .filter_map(|(name, it)| Some((&it.digest[..16], (name, it.text()?))));
    let flatten = |(digest, (name, _)): (&'a str, (&'a FileName, _))| {
        let reading = readings.get(digest)?;
        let mut flattener = Flattener {
            sources: texts.clone().collect(),
            done: reading.forced.iter().map(String::as_str).collect(),
            undecided: 0,
            passed: HashSet::new(),
            text: String::new(),
            reading,
        };
        flattener.add_source(digest, 0)?;
        Some((name, flattener.text))
    };
    texts.clone().filter_map(flatten).collect()
}
