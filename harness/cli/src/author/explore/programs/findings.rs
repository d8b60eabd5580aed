//! Says what each result of a generated program shows, and groups the like. Starts no process.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{Itertools, chain};

use super::bench::LAYOUT;
use super::model::{Check, Entity, Linkage, Program, Role, Space, Value};
use super::seed_of;
use super::statements::SUBJECTS;
use super::ways::Way;
use base::support::pattern;
use diagnosis::error_text::complaints;
use suite::model::{Measurement, Observed, Outcome, Stop};

pattern!(FAILED_CHECK = r"wrong failed_check: got (\d+)");
// What tells one generated name or file from another.
pattern!(NAME = r#"'[^']*'|"[^"]*"|\d+"#);

/// The results that have one cause.
#[derive(Default)]
pub struct Group {
    pub cause: String,
    /// For each seed, the first toolchain and way that show it.
    pub seeds: BTreeMap<u64, (String, Way)>,
    /// For each toolchain, the names of the ways.
    pub ways: BTreeMap<String, BTreeSet<&'static str>>,
}

/// Of one toolchain, in programs.
#[derive(Default)]
pub struct Tally {
    pub programs: usize,
    pub with_findings: usize,
    /// Those with no finding that ran in every way.
    pub passed: usize,
    /// Each reason that a way was left out, with the ways.
    pub skipped: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Default)]
pub struct Findings {
    /// The largest first.
    pub groups: Vec<Group>,
    pub tallies: BTreeMap<String, Tally>,
}

fn failure(observed: &Observed) -> String {
    let text = &observed.diagnostic;
    let subject = || {
        SUBJECTS.get(
            FAILED_CHECK.captures(text)?[1]
                .parse::<usize>()
                .ok()?
                .checked_sub(1)?,
        )
    };
    let said = || {
        let first = complaints(text).first().cloned();
        let line =
            first.or_else(|| Some(text.lines().find(|it| !it.trim().is_empty())?.to_owned()));
        Some(NAME.replace_all(&line?, "N").into_owned())
    };
    let detail = match observed.outcome.is_build_failure() {
        true => said(),
        false => subject().map(|it| (*it).to_owned()).or(observed
            .at
            .as_ref()
            .and_then(|it| Some(it.split('(').next()?.to_owned()))),
    };
    chain([observed.outcome.to_string()], detail).join(", ")
}

/// `None` if it shows nothing wrong.
pub fn cause(measured: &Measurement) -> Option<String> {
    let observed = measured
        .last_phase()?
        .observed
        .iter()
        .find_or_first(|it| !it.outcome.is_good())?;
    let facts = measured.build.iter().flat_map(|it| &it.facts);
    let mut flaws = facts.filter(|it| it.about.as_deref() == Some(LAYOUT));
    match (
        flaws.next().and_then(|it| it.detail.split(':').next()),
        &observed.outcome,
    ) {
        (Some(flaw), Outcome::Built) => Some(flaw.to_owned()),
        (Some(flaw), Outcome::Success) => Some(format!("{flaw}; success")),
        (Some(flaw), _) => Some(format!("{flaw}; {}", failure(observed))),
        (None, outcome) => (!outcome.is_good()).then(|| failure(observed)),
    }
}

impl Findings {
    pub fn of<'a>(results: impl Iterator<Item = &'a Measurement>) -> Self {
        let (mut groups, mut findings) = (BTreeMap::<String, Group>::new(), Self::default());
        let seeded =
            results.filter_map(|it| Some(((seed_of(&it.scenario)?, it.environment.lane()), it)));
        for ((seed, lane), results) in base::support::grouped(seeded) {
            let tally = findings.tallies.entry(lane.clone()).or_default();
            let mut has_finding = false;
            for measured in &results {
                if let Some(Stop::Skipped(why)) = &measured.stop {
                    tally
                        .skipped
                        .entry(why.clone())
                        .or_default()
                        .insert(measured.variant.clone());
                }
                if let Some((cause, way)) = cause(measured).zip(Way::named(&measured.variant)) {
                    let group = groups.entry(cause).or_default();
                    group.seeds.entry(seed).or_insert((lane.clone(), way));
                    group
                        .ways
                        .entry(lane.clone())
                        .or_default()
                        .insert(way.name());
                    has_finding = true;
                }
            }
            let ran = results
                .iter()
                .filter(|it| it.run.is_some())
                .unique_by(|it| &it.variant);
            tally.programs += 1;
            tally.with_findings += usize::from(has_finding);
            tally.passed += usize::from(!has_finding && ran.count() == Way::ALL.len());
        }
        let groups = groups.into_iter().map(|(cause, it)| Group { cause, ..it });
        findings.groups = groups
            .sorted_by_key(|it| std::cmp::Reverse(it.seeds.len()))
            .collect();
        findings
    }
}

fn traits(entity: &Entity) -> Vec<String> {
    let linkage = match entity.linkage {
        Linkage::External => "",
        Linkage::Static | Linkage::Anonymous | Linkage::Header => "static ",
        Linkage::Inline => "inline ",
        Linkage::Template => "template ",
        Linkage::Local => "local static ",
        Linkage::Weak => "weak ",
        Linkage::Overriding(_) => "overridden weak ",
    };
    let mut all = Vec::new();
    if let Some(variable) = entity.variable() {
        let aligned = variable.alignment.map_or("", |_| "aligned ");
        let space = match variable.space {
            Space::Global => "__device__",
            Space::ReadOnly => "const __device__",
            Space::Constant => "__constant__",
            Space::Managed => "__managed__",
            Space::Shared => "__shared__",
        };
        let kind = match variable.value {
            Value::Addresses(_) => "pointer",
            Value::Functions(_) => "function pointer",
            _ => "variable",
        };
        all.push(format!("{aligned}{linkage}{space} {kind}"));
    }
    if let Some(function) = entity.function() {
        let of_check = |check: &Check| match check {
            Check::Barrier(_) => Some("named barrier"),
            Check::Literal(_) => Some("literal"),
            Check::DynamicShared(_) => Some("dynamic shared memory"),
            Check::Stack(..) => Some("local array"),
            Check::Registers(_) => Some("many registers"),
            _ => None,
        };
        let own = [
            (function.role == Role::Spare, "unused kernel"),
            (
                function.role != Role::Device && function.is_marked,
                "launch bounds",
            ),
            (function.recurs, "recursion"),
            (
                function.takes.is_some() || function.gives.is_some(),
                "struct by value",
            ),
        ];
        let own = own.into_iter().filter(|it| it.0).map(|it| it.1);
        all.extend(chain(own, function.checks.iter().filter_map(of_check)).map(str::to_owned));
        all.extend(
            (function.role == Role::Device && !linkage.is_empty())
                .then(|| format!("{linkage}function")),
        );
    }
    all
}

/// What a reduced program still has, which tells two bugs with one symptom apart.
pub fn ingredients(program: &Program) -> String {
    let options = &program.options;
    let options = [
        (options.has_archives, "archive"),
        (
            options.has_both_codes,
            "machine and intermediate code together",
        ),
        (options.has_objects, "host objects"),
        (options.drops_unused, "removal of unused code"),
        (options.most_registers.is_some(), "register limit"),
    ];
    let options = options
        .into_iter()
        .filter(|it| it.0)
        .map(|it| it.1.to_owned());
    let own = program.entities.values().flat_map(traits).sorted().dedup();
    let all = chain(own, options).join(", ");
    if all.is_empty() {
        "plain functions".to_owned()
    } else {
        all
    }
}
