//! The start of a reduction that has real headers in it. There one compile takes seconds, so each
//! candidate must take thousands of lines away.

use itertools::{Itertools, chain, iproduct};

use super::candidate::{Candidate, set_text};
use super::cuts::{Cutter, defines, is_cxx};
use super::flatten::flattened;
use super::passes::Manner::{Plain, Safe};
use super::passes::{LINK_INPUTS, Pass, STEPS, UNNAMED_FILES, pass};
use super::progress::{Aid, Progress};
use super::sweep::Sweeper;
use super::{direct, macros};
use base::cxx;
use base::support::Result;
use suite::scenario::{FileName, Variant};

/// Sources of fewer lines go to the fine passes at once, which keep their files apart.
const LARGE: usize = 1000;
/// From here on, those passes are quick enough.
const SMALL: usize = 60;
/// Each source gets its own copy of a header. With more of them than this, cutting the copies apart
/// costs more than it saves.
const MOST_UNITS: usize = 6;
const MOST_REPAIRS: usize = 8;
/// How many kernels that use what the failure names are tried, one after another.
const MOST_SHORT_CUTS: usize = 4;

const COARSE: &[Pass] = &[
    pass("function bodies", Plain, |it| {
        Cutter::new(it).function_bodies(true)
    }),
    pass("assertions", Safe, |it| {
        Cutter::new(it).starting_with(&["static_assert", "pragma", "_Pragma"])
    }),
    pass("entry points", Plain, |it| Cutter::new(it).entries(&[])),
    pass("statements", Plain, |it| Cutter::new(it).outer_statements()),
    pass("class bodies", Plain, |it| Cutter::new(it).class_bodies()),
    pass("includes", Safe, |it| {
        Cutter::new(it).starting_with(&["include"])
    }),
    pass("members and overloads", Plain, |it| {
        Cutter::new(it).members_and_overloads()
    }),
    pass("bodies of constant functions", Plain, |it| {
        Cutter::new(it).function_bodies(false)
    }),
    pass("bases", Plain, |it| Cutter::new(it).bases()),
    STEPS,
];

/// Puts the headers into the sources that include them, and if it can, expands their macros.
fn flatten(progress: &mut Progress<'_>) -> Result<()> {
    let start = progress.best.clone();
    let Variant { steps, sources, .. } = &start.failing;
    let inputs = steps
        .iter()
        .flat_map(|it| chain(&it.inputs, &it.command))
        .unique();
    let units = inputs.filter_map(|it| sources.0.get_key_value(it.as_str()));
    if units.filter(|it| is_cxx(it.0)).count() > MOST_UNITS {
        return Ok(());
    }
    let readings = progress.bench().readings(&start)?;
    for expands in [true, false].into_iter().filter(|_| !readings.is_empty()) {
        let mut next = start.clone();
        for (before, after) in start.variants().zip(next.variants_mut()) {
            for (name, text) in flattened(before, &readings) {
                let expanded = expands.then(|| macros::expanded(&text)).flatten();
                set_text(after, name, &expanded.unwrap_or(text));
            }
        }
        let next = next
            .with(&(UNNAMED_FILES.propose)(&next))
            .filter(|it| it.identity() != start.identity());
        if next.map_or(Ok(false), |it| {
            progress.offer(&it, "putting the headers in place")
        })? {
            break;
        }
    }
    Ok(())
}

/// Offers what `make` gives, swept, and again with what the compiler then misses.
fn sweep(
    progress: &mut Progress<'_>,
    names: &[String],
    what: &str,
    make: impl Fn(&Sweeper) -> Option<Candidate>,
) -> Result<Option<Sweeper>> {
    let mut sweeper = Sweeper::keeping(names);
    for _ in 0..MOST_REPAIRS {
        let Some(swept) = make(&sweeper).map(|it| sweeper.swept(&it)) else {
            break;
        };
        if progress.offer(&swept, what)? {
            return Ok(Some(sweeper));
        }
        if !sweeper.learn(&progress.bench().compile_errors(&swept)) {
            break;
        }
    }
    Ok(None)
}

fn append(variant: &mut Variant, file: &FileName, more: &str) {
    let text = variant.sources.0.get(file).and_then(|it| it.text());
    let text = format!("{}\n{more}", text.unwrap_or_default());
    set_text(variant, file, &text);
}

/// Tries to keep only what a failed build names. It is tried by itself, and then with a kernel
/// that uses it.
fn short_cut(progress: &mut Progress<'_>, names: &[String]) -> Result<Option<Sweeper>> {
    let start = progress.best.clone();
    if names.is_empty() || start.failing.run.is_some() {
        return Ok(None);
    }
    let (cutter, words) = (
        Cutter::new(&start),
        Vec::from_iter(names.iter().map(String::as_str)),
    );
    let (rest, what) = (
        cutter.entries(names),
        "dropping all that the error does not name",
    );
    let kernels = progress
        .terms()
        .failure
        .symbols()
        .into_iter()
        .flat_map(|it| direct::kernels_using(&it));
    let has_it = |text: &str| cxx::names(text).any(|it| words.contains(&&text[it]));
    // A source that only declares it is the likelier one to lack it.
    let users = start.texts().filter(|it| is_cxx(it.0) && has_it(it.1));
    let users = users.sorted_by_cached_key(|it| words.iter().any(|name| defines(it.1, name)));
    let uses = iproduct!(users.collect_vec(), kernels.collect_vec()).take(MOST_SHORT_CUTS);
    for added in chain([None], uses.map(Some)) {
        let bare = |sweeper: &Sweeper| {
            let bodies = cutter.all_bodies(&words, |it| sweeper.has_learnt(it));
            let mut bare = start.with(&[&rest[..], &bodies].concat())?;
            if let Some(((file, _), kernel)) = &added {
                bare.variants_mut().for_each(|it| append(it, file, kernel));
            }
            Some(bare)
        };
        if let Some(sweeper) = sweep(progress, names, what, bare)? {
            return Ok(Some(sweeper));
        }
    }
    Ok(None)
}

pub fn shrink(progress: &mut Progress<'_>) -> Result<()> {
    if progress.best.size().lines < LARGE {
        return Ok(());
    }
    // These compile nothing again.
    for pass in [STEPS, LINK_INPUTS, UNNAMED_FILES] {
        progress.run(&pass, false, Aid::None)?;
    }
    flatten(progress)?;
    let names = progress.terms().failure.names();
    let start = progress.best.clone();
    let sweeper = match short_cut(progress, &names)? {
        None => sweep(progress, &names, "dropping unused declarations", |_| {
            Some(start.clone())
        })?,
        found => found,
    };
    let aid = sweeper.as_ref().map_or(Aid::Screen, Aid::Sweep);
    let mut idle = 0;
    for pass in COARSE.iter().cycle() {
        if idle == COARSE.len() || progress.best.size().lines <= SMALL {
            break;
        }
        idle = if progress.run(pass, false, aid)? {
            0
        } else {
            idle + 1
        };
    }
    Ok(())
}
