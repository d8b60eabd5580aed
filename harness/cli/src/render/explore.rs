//! An exploration in words.

use itertools::Itertools;

use crate::author::explore::programs::{Findings, Reduced};
use crate::author::explore::{Group, Survey};
use base::support::{Role, Styled, count, grouped};

/// Of one group. The JSON has them all.
const MOST_SEEDS: usize = 8;

fn share(part: usize, all: usize) -> String {
    match all {
        0 => part.to_string(),
        _ => format!("{part} ({:.1}%)", 100.0 * part as f64 / all as f64),
    }
}

pub fn text(survey: &Survey) -> Styled {
    let (sections, mut text) = (survey.sections(), Styled::new());
    for (heading, groups) in sections.into_iter().filter(|(_, it)| !it.is_empty()) {
        text.heading(format!("{heading}:"));
        for Group { cause, seeds } in groups {
            let (first, all) = (seeds.iter().take(1).join(""), count(seeds.len(), "seed"));
            text.marked(Role::Plain, format!("  seed {first:<7} {all:>9}  "), cause);
        }
        text.gap();
    }
    for (lane, tally) in &survey.tallies {
        let (unbuilt, unrun) = (tally.unbuilt, tally.unrun);
        text.line(format!(
            "{lane}: {unbuilt} did not build, {unrun} were not run"
        ));
        if let all @ 1.. = tally.cured + tally.uncured {
            text.line(format!(
                "  the first advice was tried on {all}, and cured {}",
                share(tally.cured, all)
            ));
        }
        if [tally.failed, tally.worked] == [[0; 3]; 2] {
            continue;
        }
        for (what, [silent, warned, errors]) in [("failed", tally.failed), ("worked", tally.worked)]
        {
            let all = silent + warned + errors;
            let (flagged, errors) = (share(warned + errors, all), share(errors, all));
            text.line(format!(
                "  {all} {what}: {flagged} with a finding, {errors} with an error"
            ));
        }
    }
    text
}

pub fn programs(findings: &Findings, reduced: &[Reduced]) -> Styled {
    let mut text = Styled::new();
    for group in &findings.groups {
        let all = count(group.seeds.len(), "program");
        text.heading(format!("{} ({all})", group.cause));
        for (lane, ways) in &group.ways {
            text.field(format!("  {lane:<9} "), ways.iter().join(", "));
        }
        let more = if group.seeds.len() > MOST_SEEDS {
            ", ..."
        } else {
            ""
        };
        text.field(
            "  seeds     ",
            group.seeds.keys().take(MOST_SEEDS).join(", ") + more,
        );
        let own = reduced.iter().filter(|it| it.cause == group.cause);
        for (ingredients, seeds) in grouped(own.map(|it| (&it.ingredients, it.seed))) {
            text.field(
                "  reduced   ",
                format!("{}: {ingredients}", seeds.iter().join(", ")),
            );
        }
        text.gap();
    }
    for (lane, tally) in &findings.tallies {
        let (all, found, passed) = (
            count(tally.programs, "program"),
            tally.with_findings,
            tally.passed,
        );
        let rest = tally.programs - found - passed;
        text.line(format!(
            "{lane}: {all}: {found} with a finding, {passed} passed in every way, {rest} not run in every way"
        ));
        for (why, ways) in &tally.skipped {
            text.field(format!("  {} skipped: ", ways.iter().join(", ")), why);
        }
    }
    text
}
