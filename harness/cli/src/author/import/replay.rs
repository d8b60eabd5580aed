//! Builds and runs an imported variant, and compares that with what the user's own build did.

use base::support::{Result, abridge};
use diagnosis::error_text::complaints;
use suite::model::{Observed, Outcome, Stage, Stop};
use suite::pipeline::Machine;
use suite::scenario::{Clause, Variant};
use suite::toolchain::Toolchain;

const MOST_OUTPUT_LINES: usize = 12;

pub enum Replay {
    Same,
    /// It built, and was not run, for this reason.
    Built(String),
    Differs {
        /// With the command and its output, where there is one.
        why: String,
    },
}

/// What expects `happened`.
pub fn clause(happened: &Observed, message: Option<String>) -> Clause {
    Clause {
        at: happened.summary().at,
        message,
        ..happened.outcome.clone().into()
    }
}

/// A complaint without its paths and its punctuation, which depend on the folder and the locale.
fn gist(complaint: &str) -> String {
    let words = complaint.split_whitespace();
    let mut gist = String::from_iter(words.filter_map(|it| it.rsplit('/').next()));
    gist.retain(char::is_alphanumeric);
    gist
}

/// Where the replay agrees, `variant` then expects its message too.
pub fn replay(
    machine: &Machine,
    toolchain: &Toolchain,
    id: &str,
    variant: &mut Variant,
    happened: &Observed,
) -> Result<Replay> {
    machine.warm(id, variant, toolchain);
    let case = machine.measure(id, variant, toolchain, Stage::Run)?;
    case.trouble.map_or(Ok(()), Err)?;
    let (measured, differs) = (&case.measured, |why| Ok(Replay::Differs { why }));
    let phase = measured.last_phase();
    let got = match (&measured.stop, phase.and_then(|it| it.observed.first())) {
        (Some(Stop::NotRun(why)), _) => return Ok(Replay::Built(why.clone())),
        (Some(Stop::Skipped(why)), _) => return differs(format!("it was skipped: {why}")),
        (None, None) => return differs("it gave no result".to_owned()),
        (None, Some(got)) => got,
    };
    let shown = match phase.and_then(|it| it.commands.last()) {
        Some(last) if got.outcome != Outcome::Built => {
            let output = abridge(&last.output, MOST_OUTPUT_LINES);
            format!("\n$ {}\n{output}", last.command)
        }
        _ => String::new(),
    };
    if got.summary() != happened.summary() {
        return differs(format!(
            "the build gave {happened}, and the replay {got}{shown}"
        ));
    }
    if got.outcome.is_build_failure() || got.outcome == Outcome::LoadError {
        let said = Vec::from_iter(complaints(&happened.diagnostic).iter().map(|it| gist(it)));
        let message = complaints(&got.diagnostic).shift_remove_index(0);
        // A build may keep its tools' output to itself.
        if !said.is_empty() && message.as_ref().is_some_and(|it| !said.contains(&gist(it))) {
            return differs(format!("both gave {got}, but with different errors{shown}"));
        }
        variant.expect = vec![clause(happened, message)];
    }
    Ok(Replay::Same)
}
