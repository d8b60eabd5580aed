//! An exploration in words.

use crate::author::explore::{Group, Survey};
use base::support::{count, join};

fn share(part: usize, all: usize) -> String {
    match all {
        0 => part.to_string(),
        _ => format!("{part} ({:.1}%)", 100.0 * part as f64 / all as f64),
    }
}

pub fn lines(survey: &Survey) -> Vec<String> {
    let mut lines = Vec::new();
    for (heading, groups) in survey
        .sections()
        .into_iter()
        .filter(|(_, it)| !it.is_empty())
    {
        let line = |Group { cause, seeds }: &Group| {
            format!(
                "  seed {:<7} {:>9}  {cause}",
                join(seeds.first(), ""),
                count(seeds.len(), "seed")
            )
        };
        lines.push(format!(
            "{heading}:\n{}\n",
            join(groups.iter().map(line), "\n")
        ));
    }
    for (lane, tally) in &survey.tallies {
        let ran = [("failed", tally.failed), ("worked", tally.worked)].map(
            |(what, [silent, warned, errors])| {
                let all = silent + warned + errors;
                let (flagged, errors) = (share(warned + errors, all), share(errors, all));
                format!("  {all} {what}: {flagged} with a finding, {errors} with an error")
            },
        );
        let has_run = tally.failed.iter().chain(&tally.worked).any(|it| *it > 0);
        lines.push(format!(
            "{lane}: {} did not build, {} were not run",
            tally.unbuilt, tally.unrun
        ));
        lines.extend(ran.into_iter().filter(|_| has_run));
    }
    lines
}
