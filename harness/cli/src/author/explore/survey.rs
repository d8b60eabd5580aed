//! Sorts the results of an exploration by cause. Starts no process.

use std::collections::{BTreeMap, BTreeSet};

use super::program::TRYING;
use super::seed_of;
use base::support::{join, pattern};
use suite::model::{Measurement, Observed, Outcome, Severity};
use suite::pipeline::classify::complaints;

// What tells one generated name from another of its kind.
pattern!(NUMBER = r"\d+");

pub struct Group {
    pub cause: String,
    pub seeds: BTreeSet<u64>,
}

/// How `check` did on one toolchain.
#[derive(Default)]
pub struct Tally {
    pub unbuilt: usize,
    /// Those that built and were not run, or were skipped.
    pub unrun: usize,
    /// Of those that ran, how many drew no finding, only a warning, and an error.
    pub failed: [usize; 3],
    pub worked: [usize; 3],
}

#[derive(Default)]
pub struct Survey {
    pub differences: Vec<Group>,
    /// Failures at run time, by the rules that fired.
    pub predicted: Vec<Group>,
    /// Those with no finding.
    pub unpredicted: Vec<Group>,
    /// Findings on programs that worked.
    pub false_alarms: Vec<Group>,
    /// Builds that failed on every toolchain.
    pub unbuilt: Vec<Group>,
    /// Findings on programs that were not run.
    pub unconfirmed: Vec<Group>,
    pub tallies: BTreeMap<String, Tally>,
}

type Causes = BTreeMap<String, BTreeSet<u64>>;

fn groups(causes: Causes) -> Vec<Group> {
    let mut groups = Vec::from_iter(
        causes
            .into_iter()
            .map(|(cause, seeds)| Group { cause, seeds }),
    );
    groups.sort_by_key(|it| std::cmp::Reverse(it.seeds.len()));
    groups
}

/// The first that is no success, if any is.
fn result(measured: &Measurement) -> Option<&Observed> {
    let all = &measured.last_phase()?.observed;
    all.iter()
        .find(|it| it.outcome != Outcome::Success)
        .or(all.first())
}

/// What the program was trying, or what the tool said.
fn place(observed: &Observed) -> String {
    let trying = observed
        .diagnostic
        .lines()
        .rev()
        .find_map(|it| it.strip_prefix(TRYING));
    let said = || {
        Some(
            NUMBER
                .replace_all(complaints(&observed.diagnostic).first()?, "N")
                .into_owned(),
        )
    };
    trying
        .map(|it| format!("trying {it}"))
        .or_else(said)
        .unwrap_or_default()
}

/// Such as `wrong-result on 12.4; success on 13.0`, and why. `None` if the results are alike.
fn difference(results: &[&Measurement]) -> Option<String> {
    let outcomes = results
        .iter()
        .filter_map(|it| Some((it.environment.lane(), result(it)?)));
    let outcomes = Vec::from_iter(outcomes);
    let runs = Vec::from_iter(outcomes.chunk_by(|a, b| a.1.outcome == b.1.outcome));
    let run = |same: &&[(String, &Observed)]| {
        format!(
            "{} on {}",
            same[0].1.outcome,
            join(same.iter().map(|it| &it.0), ", ")
        )
    };
    let failures = results
        .iter()
        .copied()
        .filter(|it| result(it).is_some_and(|it| it.outcome != Outcome::Success));
    let unbuilt = outcomes
        .iter()
        .find(|(_, it)| it.outcome.is_build_failure());
    let failure = outcomes
        .iter()
        .find(|(_, it)| it.outcome != Outcome::Success && it.outcome != Outcome::Built);
    // The first of the gravest findings stands for the rest, so that one cause is one group.
    let findings = failures.flat_map(|it| &it.findings);
    let why = match (unbuilt, findings.map(|it| (it.severity, &it.rule)).min()) {
        (None, Some((_, rule))) => rule.to_string(),
        _ => place(unbuilt.or(failure)?.1),
    };
    (runs.len() > 1).then(|| format!("{} ({why})", join(runs.iter().map(run), "; ")))
}

impl Survey {
    pub fn of<'a>(results: impl Iterator<Item = &'a Measurement>) -> Self {
        let mut by_seed: BTreeMap<u64, Vec<&Measurement>> = BTreeMap::new();
        for (seed, measured) in results.filter_map(|it| Some((seed_of(&it.scenario)?, it))) {
            by_seed.entry(seed).or_default().push(measured);
        }
        let mut tallies: BTreeMap<String, Tally> = BTreeMap::new();
        let [
            mut differences,
            mut predicted,
            mut unpredicted,
            mut false_alarms,
            mut unbuilt,
            mut unconfirmed,
        ] = [const { Causes::new() }; 6];
        for (seed, mut results) in by_seed {
            results.sort_by_key(|it| &it.environment);
            let note =
                |causes: &mut Causes, cause: String| causes.entry(cause).or_default().insert(seed);
            let differs = difference(&results)
                .map(|it| note(&mut differences, it))
                .is_some();
            for measured in results {
                let tally = tallies.entry(measured.environment.lane()).or_default();
                let worst = measured.findings.iter().map(|it| it.severity).min();
                let level = worst.map_or(0, |it| if it == Severity::Error { 2 } else { 1 });
                let findings = measured
                    .findings
                    .iter()
                    .map(|it| format!("{}[{}]", it.severity, it.rule));
                match result(measured).filter(|it| it.outcome != Outcome::Built) {
                    None => {
                        tally.unrun += 1;
                        findings.for_each(|it| _ = note(&mut unconfirmed, it));
                    }
                    Some(it) if it.outcome == Outcome::Success => {
                        tally.worked[level] += 1;
                        findings.for_each(|it| _ = note(&mut false_alarms, it));
                    }
                    Some(it) => {
                        let seen = format!("{}, {}", it.outcome, place(it));
                        if it.outcome.is_build_failure() {
                            tally.unbuilt += 1;
                            if !differs {
                                note(&mut unbuilt, seen);
                            }
                            continue;
                        }
                        tally.failed[level] += 1;
                        let gravest = measured
                            .findings
                            .iter()
                            .filter(|it| Some(it.severity) == worst);
                        gravest.for_each(|it| _ = note(&mut predicted, it.rule.to_string()));
                        if worst.is_none() {
                            note(&mut unpredicted, seen);
                        }
                    }
                }
            }
        }
        Self {
            differences: groups(differences),
            predicted: groups(predicted),
            unpredicted: groups(unpredicted),
            false_alarms: groups(false_alarms),
            unbuilt: groups(unbuilt),
            unconfirmed: groups(unconfirmed),
            tallies,
        }
    }

    /// Each list of groups under its heading.
    pub fn sections(&self) -> [(&'static str, &[Group]); 6] {
        [
            ("Results that differ between toolchains", &self.differences),
            ("Failures that `check` did not predict", &self.unpredicted),
            ("Findings on programs that worked", &self.false_alarms),
            ("Failures that `check` predicted", &self.predicted),
            ("Builds that fail on every toolchain", &self.unbuilt),
            ("Findings on programs that were not run", &self.unconfirmed),
        ]
    }
}
