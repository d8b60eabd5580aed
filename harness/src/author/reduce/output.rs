//! The scenario that a reduction leaves.

use std::io::Read;
use std::path::Path;

use super::failure::Failure;
use super::trial::Trial;
use super::{ReduceError, Reduction};
use crate::author::save::{folder_beside, save};
use crate::model::{Axis, Outcome};
use crate::scenario::{BASE, Clause, Condition, Layout, Step, Variant};
use crate::store::suite;
use crate::support::{Error, Result, files};

/// The first line of every output, by which a later one knows that it may replace the file.
const MARK: &str = "Made by `linkpit reduce`, which replaces it unless this line is removed.";
const MOST_INLINE_BYTES: usize = 4 << 20;

/// Fails unless writing `output` loses nothing.
pub fn check_output<'a>(output: &Path, mut inputs: impl Iterator<Item = &'a Path>) -> Result<()> {
    let mut start = String::new();
    let read = |file: std::fs::File| file.take(MARK.len() as u64 + 2).read_to_string(&mut start);
    let is_earlier = output.is_file()
        && std::fs::File::open(output).and_then(read).is_ok()
        && start.ends_with(MARK);
    let taken = [output.to_owned(), folder_beside(output)]
        .into_iter()
        .find(|it| it.exists());
    let fault = if output.exists()
        && inputs.any(|it| it.canonicalize().ok() == output.canonicalize().ok())
    {
        ReduceError::IsInput(output.to_owned())
    } else if suite::yaml_stem(files::name_of(output)).is_none() {
        ReduceError::NotYaml(output.to_owned())
    } else if let Some(path) = taken.filter(|_| !is_earlier) {
        ReduceError::InTheWay(path)
    } else {
        return Ok(());
    };
    Err(fault.into())
}

/// Without the libraries that no step names any longer.
fn prune_requirements(variant: &mut Variant) {
    let words = variant.steps.iter().flat_map(Step::words);
    let texts = variant
        .sources
        .iter()
        .map(|(_, it)| String::from_utf8_lossy(&it.bytes));
    let texts = Vec::from_iter(texts.chain(words.map(Into::into)));
    variant
        .requires
        .libraries
        .retain(|name| texts.iter().any(|it| it.contains(name.as_str())));
}

/// `is_proved` is whether the fix has shown a right result, which it must to be called one.
pub fn write(
    reduction: &Reduction<'_>,
    trial: &Trial,
    failure: &Failure,
    is_proved: bool,
) -> Result<()> {
    let mut variants = Vec::from_iter(trial.variants().cloned());
    let mut comments = vec![("title", MARK)];
    // The program is there for `check`, and has not been run since the first cut.
    let is_unrun = failure.sought.is_some() && trial.failing.run.is_some();
    let good = |variant: &Variant| Clause::from(Outcome::good(variant.run.is_some()));
    let mut clause = failure.clause(trial.at.as_deref());
    if is_unrun {
        let given = trial.failing.expect.last().cloned().unwrap_or_default();
        (clause.words, clause.outcomes) = (given.words, given.outcomes);
        comments.push((
            "expect",
            "Only `finds` was measured. The outcome is that of the whole scenario.",
        ));
    }
    let on_good = reduction.bench.good_toolchain.map(|it| {
        let range = format!("={}", it.toolkit.version.release())
            .parse()
            .map_err(Error::input)?;
        let mut clause = good(&trial.failing);
        clause.when.axes.insert(
            Axis::Toolkit,
            Condition {
                family: None,
                range: Some(range),
            },
        );
        Ok::<_, Error>(clause)
    });
    variants[0].expect = on_good.transpose()?.into_iter().chain([clause]).collect();
    if let Some(fixed) = variants.get_mut(1) {
        fixed.expect = vec![good(fixed)];
        fixed.fix = fixed.fix.take().filter(|_| is_proved && !is_unrun);
        if fixed.name == BASE {
            fixed.name = "fixed".to_owned();
        }
    }
    variants.iter_mut().for_each(prune_requirements);
    let scenario = reduction.scenario;
    let layout = Layout {
        title: &scenario.title,
        why: scenario.why.as_deref(),
        references: &scenario.references,
        comments: &comments,
        ..Layout::default()
    };
    save(reduction.output, &variants, &layout, MOST_INLINE_BYTES)
}
