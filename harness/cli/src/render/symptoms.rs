//! The index of scenarios by symptom, as a Markdown page for `docs/`.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use base::support::markdown::{code, text};
use suite::model::Outcome;
use suite::scenario::{BASE, Clause, Scenario};

const INTRODUCTION: &str = "# Pitfalls by symptom

Each mistake is listed under all that its `expect` allows, since the symptom may depend on the
toolkit. A name in brackets is the variant that shows it. To search with a pasted error, use
`linkpit explain`.

`linkpit list --by-symptom > docs/symptoms.md` writes this page.";

/// In the order in which a program meets them.
const PARTS: [&str; 4] = [
    "The build fails",
    "The program does not start",
    "A CUDA call returns an error",
    "There is no error message",
];

/// The part, and the heading within it.
fn heading(outcome: &Outcome, clause: &Clause) -> Option<(usize, String)> {
    let (part, heading) = match outcome {
        Outcome::Success => return None,
        Outcome::Built if clause.message.is_none() => return None,
        Outcome::Built => (3, "The build only warns"),
        Outcome::CompileError => (0, "In the compiler"),
        Outcome::DeviceLinkError => (0, "In the device linker"),
        Outcome::HostLinkError => (0, "In the host linker"),
        Outcome::LoadError => (1, "The dynamic loader refuses"),
        Outcome::WrongResult => (3, "A wrong result"),
        Outcome::Signal => (3, "A crash"),
        Outcome::Exit => (3, "An exit code"),
        Outcome::Timeout => (3, "A hang"),
        Outcome::Cuda(_) if outcome.may_harm_gpu() => (
            2,
            "A device fault: illegal instruction, illegal address, invalid program counter",
        ),
        Outcome::Cuda(name) => {
            let message = outcome.code().and_then(|code| code.messages.first());
            let message = message.map(|it| format!(": {}", text(it)));
            return Some((2, code(name) + &message.unwrap_or_default()));
        }
    };
    Some((part, heading.to_owned()))
}

pub fn index(scenarios: &[Scenario]) -> String {
    let mut sections: BTreeMap<(usize, String), Vec<String>> = BTreeMap::new();
    for scenario in scenarios {
        let mut found: BTreeMap<_, (BTreeSet<&str>, BTreeSet<String>)> = BTreeMap::new();
        for variant in scenario.variants.iter().filter(|it| it.fix.is_none()) {
            for clause in &variant.expect {
                for key in clause.outcomes.iter().filter_map(|it| heading(it, clause)) {
                    let (variants, messages) = found.entry(key).or_default();
                    variants.insert(&variant.name);
                    messages.extend(clause.message.as_deref().map(code));
                }
            }
        }
        let extension = scenario.path.extension().unwrap_or_default();
        let file = super::address(&format!("{}.{}", scenario.id, extension.to_string_lossy()));
        for (key, (variants, messages)) in found {
            let mut line = format!("- [{}](../scenarios/{file})", text(&scenario.title));
            if !variants.contains(BASE) {
                line += &format!(" ({})", text(&variants.iter().join(", ")));
            }
            if !messages.is_empty() {
                line += &format!(": {}", messages.iter().join(", "));
            }
            sections.entry(key).or_default().push(line);
        }
    }
    let mut page = INTRODUCTION.to_owned();
    let mut last = None;
    for ((part, heading), lines) in sections {
        if last.replace(part) != Some(part) {
            page += &format!("\n\n## {}", PARTS[part]);
        }
        page += &format!("\n\n### {heading}\n\n{}", lines.join("\n"));
    }
    page
}
