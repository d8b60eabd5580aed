use super::prelude::*;
use crate::check::{Package, installed::Need as Requirement};

pub const PITFALL: Pitfall = Pitfall {
    summary: "A package that another requires is absent, or is at another version.",
    explanation: "\
A framework is built against exact versions of NVIDIA's wheels, and an extension against
one of its framework. Installing one more package can replace any of them, and pip only
warns.

It fires on a `Requires-Dist`, or one of conda's `depends`, that is not met, if it
concerns CUDA or a file does not load for it. It is an error if a module lacks a library
or a symbol for it, and otherwise a warning. Of two packages that disagree, the one at
fault is the one whose change upsets fewer others.",
    unshown: OF_PACKAGES,
    fix: "Install the versions that are required.",
    installed_fix: "",
    is_of_installation: true,
    can_give: &[Import],
    worst: Severity::Error,
    detectors: &[Detector::Installed(check)],
    ..DEFAULT
};

fn check(mistake: &Mistake) -> Option<Hit> {
    let change = mistake.change.as_ref()?;
    let first = change.unmet.first()?;
    let asker = mistake.record(first.by);
    let absent = || Package {
        name: first.requirement.name.clone(),
        version: None,
        installer: asker.package.installer,
    };
    let culprit = change
        .culprit
        .map_or_else(absent, |it| mistake.package(it).clone());
    let told = |needs: &Vec<&Requirement>| {
        // One of the ranges that a package misses stands for the rest.
        let texts = needs.iter().counts_by(|it| it.requirement.to_string());
        let first = needs
            .iter()
            .max_by_key(|it| texts[&it.requirement.to_string()])?;
        let needs = needs
            .iter()
            .filter(|it| it.requirement.versions == first.requirement.versions);
        let askers = Mistake::some(needs.map(|it| mistake.package(it.by)));
        let there = first.installed.map(|it| mistake.record(it));
        let there = there.map_or("it is not installed".to_owned(), |it| {
            format!(
                "{} is installed",
                [it.version(), &it.build].join(" ").trim_end()
            )
        });
        Some(format!(
            "{} is required by {askers}, and {there}.",
            first.requirement
        ))
    };
    let by_name = grouped(change.unmet.iter().map(|it| (&it.requirement.name, it)));
    let mut sentences = by_name.values().filter_map(told).collect_vec();
    if sentences.len() > 3 {
        let more = sentences.drain(2..).count();
        sentences.push(format!("{more} more requirements are not met."));
    }
    // An extension in C++ loads only with the release that it was built with, which is the least that it admits.
    let as_built = |text: &String| {
        let mut open = change
            .unmet
            .iter()
            .filter(|it| !it.requirement.is_capped() && mistake.lacks_cxx_symbols(it));
        let own = &open
            .find(|it| it.requirement.to_string() == *text)?
            .requirement;
        Some(format!("{}=={}", own.name, own.examples().next()?))
    };
    let wanted = change
        .wanted
        .iter()
        .map(|it| as_built(it).unwrap_or(it.clone()))
        .collect();
    let cure = mistake.command(asker, &[Step::Install(wanted)]);
    let record = [mistake
        .record(change.culprit.unwrap_or(first.by))
        .place
        .as_path()];
    let listed = if mistake.breaks.is_empty() {
        &record[..]
    } else {
        &[]
    };
    Some(mistake.hit(culprit, sentences.join(" "), listed, cure))
}
