//! Finds the shards that a set of result files lacks, or has only part of.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::store::{ResultFile, Shard};
use base::support::{Version, join};

/// What one run tried, and whether it got to its end.
pub struct Extent {
    /// A run that was not split is the one shard of one.
    shard: Shard,
    tried: BTreeSet<(String, Option<Version>)>,
    error: Option<String>,
}

impl Extent {
    pub fn of(run: &ResultFile) -> Self {
        let shard = run.shard.as_deref().and_then(|text| text.parse().ok());
        let tried = run.measurements().map(|it| &it.environment);
        Self {
            shard: shard.unwrap_or(Shard { index: 1, count: 1 }),
            tried: tried.map(|on| (on.lane(), on.driver.clone())).collect(),
            error: run.errors.first().map(|it| it.lines().take(1).collect()),
        }
    }

    /// Whether this is a whole run of all that `other` began.
    fn completes(&self, other: &Self) -> bool {
        let has = |(lane, driver): &(String, Option<Version>)| {
            let mut tried = self.tried.iter();
            tried.any(|own| own.0 == *lane && (driver.is_none() || own.1 == *driver))
        };
        self.error.is_none() && self.shard == other.shard && other.tried.iter().all(has)
    }
}

/// A sentence for each shard or run that stopped early and was not run again, and for what is missing.
pub fn gaps(runs: &[Extent]) -> Vec<String> {
    let unfinished = runs.iter().filter_map(|run| {
        let error = run.error.as_ref()?;
        if runs.iter().any(|it| it.completes(run)) {
            return None;
        }
        Some(match run.shard.count {
            1 => format!("a run is unfinished: {error}"),
            _ => format!("shard {} is unfinished: {error}", run.shard),
        })
    });
    unfinished.sorted().dedup().chain(missing(runs)).collect()
}

/// A sentence for each set of shards that `runs` have only part of.
///
/// A suite may be split once for each toolkit, or for each driver, so one toolkit's shard does not
/// stand in for another's. But a cluster's machines may differ, so drivers are told apart only
/// where one shard was run under several.
fn missing(runs: &[Extent]) -> Vec<String> {
    /// The drivers that ran each shard.
    type Present<'a> = BTreeMap<u64, BTreeSet<&'a Version>>;
    let mut sets: BTreeMap<(u64, Option<&String>), Present<'_>> = BTreeMap::new();
    let mut empty = Vec::new();
    for run @ Extent { shard, .. } in runs.iter().filter(|run| run.shard.count > 1) {
        if run.tried.is_empty() {
            // With an error, it is empty because it failed and not because nothing fell to it.
            empty.push((shard, run.error.is_none()));
        }
        for (toolkit, driver) in &run.tried {
            let set = sets.entry((shard.count, Some(toolkit))).or_default();
            set.entry(shard.index).or_default().extend(driver);
        }
    }
    for (shard, sound) in empty {
        if !sets.keys().any(|(count, _)| *count == shard.count) {
            sets.insert((shard.count, None), Present::new());
        }
        for ((count, _), present) in &mut sets {
            if sound && *count == shard.count {
                present.entry(shard.index).or_default();
            }
        }
    }

    let mut gaps: BTreeMap<_, Vec<&String>> = BTreeMap::new();
    for ((count, toolkit), present) in &sets {
        let drivers: BTreeSet<Option<&Version>> = match present.values().any(|ran| ran.len() > 1) {
            true => present.values().flatten().copied().map(Some).collect(),
            false => [None].into(),
        };
        for driver in drivers {
            let has = |ran: &BTreeSet<_>| ran.is_empty() || driver.is_none_or(|d| ran.contains(d));
            let lacking: Vec<String> = (1..=*count)
                .filter(|index| !present.get(index).is_some_and(has))
                .map(|index| format!("{index}/{count}"))
                .collect();
            if !lacking.is_empty() {
                gaps.entry((lacking, driver)).or_default().extend(toolkit);
            }
        }
    }
    let sentence = |((lacking, driver), toolkits): ((Vec<String>, Option<_>), Vec<_>)| {
        let mut text = match &lacking[..] {
            [one] => format!("shard {one} is missing"),
            several => format!("shards {} are missing", several.join(", ")),
        };
        if !toolkits.is_empty() {
            text += &format!(" for toolkit {}", join(toolkits, ", "));
        }
        text + &driver.map_or_else(String::new, |driver| format!(" on driver {driver}"))
    };
    gaps.into_iter().map(sentence).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{environment, result};

    /// Each file is `SHARD [TOOLKIT DRIVER]`.
    fn lacking(files: &[&str]) -> Vec<String> {
        let run = |file: &&str| {
            let words: Vec<&str> = file.split(' ').collect();
            let mut run = ResultFile::start();
            run.shard = Some(words[0].to_owned());
            match words[1..] {
                [toolkit, driver] => run.results.push(result(environment(toolkit, Some(driver)))),
                [error] => run.errors.push(error.to_owned()),
                _ => {}
            }
            Extent::of(&run)
        };
        missing(&files.iter().map(run).collect::<Vec<_>>())
    }

    #[test]
    fn a_whole_set_may_have_empty_shards_and_unlike_machines() {
        assert!(lacking(&["1/3 13.0 580", "2/3", "3/3 13.0 595"]).is_empty());
    }

    #[test]
    fn a_shard_that_failed_before_any_result_is_missing() {
        assert_eq!(
            lacking(&["1/3 13.0 580", "2/3 interrupted"]),
            ["shards 2/3, 3/3 are missing for toolkit 13.0"]
        );
        assert_eq!(lacking(&["1/2"]), ["shard 2/2 is missing"]);
    }

    #[test]
    fn one_toolkits_or_drivers_shard_does_not_stand_in_for_anothers() {
        assert_eq!(
            lacking(&["1/2 13.0 580", "2/2 13.0 580", "2/2 12.9 580"]),
            ["shard 1/2 is missing for toolkit 12.9"]
        );
        assert_eq!(
            lacking(&["1/2 13.0 580", "2/2 13.0 580", "1/2 13.0 595"]),
            ["shard 2/2 is missing for toolkit 13.0 on driver 595"]
        );
    }
}
