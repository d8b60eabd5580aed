//! The Markdown report of an exported scenario.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::{Itertools, chain};

use super::{Export, homes, script};
use base::support::markdown::{address, block, code, text};
use base::support::{abridge, join, shell_line};
use suite::pipeline::plan::NamedLane;
use suite::scenario::Variant;
use suite::store::{Row, ScenarioRows};

const MOST_OUTPUT_LINES: usize = 60;
const MOST_DIAGNOSTICS: usize = 12;

pub fn render(export: &Export<'_>) -> String {
    let scenario = export.scenario;
    let mut parts = vec![format!("# {}", text(&scenario.title))];
    parts.extend(scenario.why.iter().flat_map(|why| why.lines()).map(text));
    let Some((base, others)) = scenario.variants.split_first() else {
        return parts.join("\n\n");
    };
    parts.extend([
        "## To reproduce".to_owned(),
        block("sh", &commands(export, base)),
    ]);
    parts.push(format!(
        "The sources are in `src/`, and are compiled for sm_{}. Set `CUDA_HOME` to choose the \
         toolkit, and `CXX` to choose the host compiler.",
        export.builder.sm
    ));
    parts.extend(needs(base));
    parts.extend(["## Environment".to_owned(), environment(export, base)]);
    parts.extend(["## Expected".to_owned(), expected(base)]);
    parts.push("## Got".to_owned());
    parts.extend(got(export, base));
    parts.push("## Where it changes".to_owned());
    parts.push(changes(export.recorded, base));

    if !others.is_empty() {
        parts.push("## Variants".to_owned());
    }
    for variant in others {
        parts.push(format!("### {}", text(&variant.name)));
        parts.extend(variant.fix.iter().map(|fix| format!("Fix: {}", text(fix))));
        parts.push(block("sh", &commands(export, variant)));
        parts.extend(needs(variant));
        parts.push(expectation(variant));
        parts.push(table(export.recorded, variant).unwrap_or("No result is recorded.".to_owned()));
    }
    if !scenario.references.is_empty() {
        parts.push("## References".to_owned());
        parts.push(list(scenario.references.iter().map(|it| address(it))));
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n") + "\n"
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    join(items.into_iter().map(|item| format!("- {item}")), "\n")
}

fn commands(export: &Export<'_>, variant: &Variant) -> String {
    let scripts = ["build.sh"].into_iter();
    let scripts = scripts.chain(variant.run.as_ref().map(|_| "run.sh"));
    let command = |name| {
        shell_line([
            "sh",
            &export.folder_of(variant).join(name).to_string_lossy(),
        ])
    };
    join(scripts.map(command), " && ")
}

fn needs(variant: &Variant) -> Option<String> {
    let requires = &variant.requires;
    let named = |(key, condition): (&str, String)| match key {
        "driver-cuda" => format!("a driver for CUDA {}", code(&condition)),
        _ => format!("{key} {}", code(&condition)),
    };
    let mut needs = Vec::from_iter(requires.when.entries().map(named));
    let libraries = requires.libraries.iter();
    needs.extend(libraries.map(|name| code(&format!("lib{name}"))));
    needs.extend(chain(&requires.programs, &requires.python).map(|it| code(it)));
    needs.extend(variant.uses_cmake().then(|| code("cmake")));
    needs.extend(variant.second_toolkits().iter().map(|version| {
        let prefix = script::prefix(Some(version));
        format!("toolkit {version} too, named by `{prefix}_HOME`")
    }));
    (!needs.is_empty()).then(|| format!("It needs {}.", needs.join("; ")))
}

fn environment(export: &Export<'_>, base: &Variant) -> String {
    let ran = export.latest.iter();
    let ran = ran.map(|result| format!("Last tried with {}.", result.environment));
    let exported = export.environment(base);
    let exported = exported.map(|it| format!("The scripts' default is {it}."));
    let lane = Some(export.lane(base)).filter(|it| *it != NamedLane::default());
    let lane =
        lane.map(|it| format!("They build with {it}. clang and a linker are taken from PATH."));
    let system = format!("Exported on Linux, {}.", std::env::consts::ARCH);
    list(chain!(ran, exported, lane, [system]).map(|line| text(&line)))
}

fn expected(base: &Variant) -> String {
    let lines = base.run.as_ref().map(|run| &run.stdout[..]);
    let right = match lines {
        None => "A right build ends with no error.".to_owned(),
        Some([]) => "A right program builds, raises no CUDA error and exits with 0.".to_owned(),
        Some(lines) => format!(
            "A right program builds, raises no CUDA error, exits with 0 and prints:\n\n{}",
            block("text", &lines.join("\n"))
        ),
    };
    format!("{right}\n\n{}", expectation(base))
}

fn expectation(variant: &Variant) -> String {
    let several = variant.expect.len() > 1;
    let clauses = variant.expect.iter().map(|clause| {
        let outcome = code(&clause.to_string());
        match clause.when.to_string().as_str() {
            "" if several => format!("otherwise {outcome}"),
            "" => outcome,
            when => format!("{outcome} with {}", code(when)),
        }
    });
    format!("This case is expected to give {}.", join(clauses, "; "))
}

fn got(export: &Export<'_>, base: &Variant) -> Vec<String> {
    let mut parts = Vec::from_iter(table(export.recorded, base));
    for result in export.latest {
        let Some(phase) = result.last_phase() else {
            continue;
        };
        let shown = code(&phase.observation().to_string());
        let toolkit = &result.environment.toolkit;
        let unrun = result.run.is_none() && result.stop.is_some();
        parts.push(match unrun {
            true => format!("With toolkit {toolkit}, it built and was not run."),
            false => format!("With toolkit {toolkit}, the result was {shown}."),
        });
        let logs = phase.commands.iter().filter(|log| !log.output.is_empty());
        let shown = match result.run {
            Some(_) => join(logs.map(|log| &log.output), "\n"),
            None => join(logs.rev().take(1).map(|log| &log.output), ""),
        };
        let installed = &export.builder.inventory.installer.folder;
        let shown = shown.replace(&format!("{}/", installed.display()), "TOOLKITS/");
        let shown = shown.replace(&format!("{}/", export.cache.display()), "CACHE/");
        let shown = homes().fold(shown, |shown, home| {
            shown.replace(&format!("{}/", home.display()), "~/")
        });
        if !shown.is_empty() && !unrun {
            parts.push(block("text", &abridge(&shown, MOST_OUTPUT_LINES)));
        }
    }
    if export.latest.is_empty() {
        let said = export.recorded.diagnostics(base);
        let said = join(said.iter().take(MOST_DIAGNOSTICS), "\n");
        if !said.is_empty() {
            parts.extend(["The tools said:".to_owned(), block("text", &said)]);
        }
    }
    if parts.is_empty() {
        parts.push("No result is recorded.".to_owned());
    }
    parts
}

fn is_unrun(variant: &Variant, (_, observation): &Row<'_>) -> bool {
    variant.run.is_some() && observation.is_built()
}

fn table(recorded: &ScenarioRows, variant: &Variant) -> Option<String> {
    let mut groups: IndexMap<(String, String), Vec<String>> = IndexMap::new();
    for row @ (on, observation) in recorded.rows(variant) {
        let result = match is_unrun(variant, &row) {
            true => "built, not run".to_owned(),
            false => text(&observation.to_string()),
        };
        let toolkits = groups.entry((result, text(&on.platform()))).or_default();
        toolkits.push(on.toolkit.to_string());
    }
    let rows = groups.iter().map(|((result, platform), toolkits)| {
        format!("| {result} | {} | {platform} |", toolkits.join(", "))
    });
    let heading = "| Result | Toolkits | Platform |\n|---|---|---|";
    (!groups.is_empty()).then(|| format!("{heading}\n{}", join(rows, "\n")))
}

/// Neighbouring toolkits on one platform, and neighbouring drivers under one toolkit, that differ.
fn changes(recorded: &ScenarioRows, variant: &Variant) -> String {
    let rows = recorded.rows(variant);
    let mut series: BTreeMap<String, Vec<(String, Row<'_>)>> = BTreeMap::new();
    for row @ (on, _) in &rows {
        let toolkits = series.entry(on.platform()).or_default();
        toolkits.push((format!("toolkit {}", on.toolkit), *row));
        if let Some(driver) = &on.driver {
            let drivers = series.entry(on.for_build().to_string()).or_default();
            drivers.push((format!("driver {driver}"), *row));
        }
    }
    let mut lines = Vec::new();
    for (fixed, steps) in &series {
        for ((from, (_, old)), (to, (_, new))) in steps.iter().tuple_windows() {
            let line = format!("From {from} to {to} ({fixed}): {old} becomes {new}.");
            lines.extend((old.results != new.results).then(|| text(&line)));
        }
    }
    let is_same = rows.iter().map(|(_, it)| &it.results).all_equal();
    match rows.len() {
        _ if !lines.is_empty() => list(lines),
        0 | 1 => "Too few environments are recorded to tell.".to_owned(),
        _ if rows.iter().all(|it| is_unrun(variant, it)) => {
            "No run is recorded, so that is not known.".to_owned()
        }
        all if is_same => format!("It is the same in all {all} recorded environments."),
        _ => "No change of the toolkit or the driver alone changes it.".to_owned(),
    }
}
