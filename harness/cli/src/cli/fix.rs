//! `fix`.

use std::path::PathBuf;

use serde_json::json;

use super::JsonFlag;
use super::export::{only_scenario, variant_of};
use super::reduce::only_toolchain;
use crate::author::fix::{Search, Searched, Workshop};
use crate::author::save::output_at;
use base::support::{Result, Role, Styled, count, process, shell_line};
use suite::frontend::{Exit, Settings};
use suite::model::Stage;
use suite::scenario::BASE;
use suite::store::{OutputKind, keep_apart};

#[derive(clap::Args)]
pub struct Args {
    /// A scenario's id, a part of it that no other has, or its file
    #[arg(value_name = "ID|FILE")]
    scenario: String,
    /// The scenario to write, with the best cure so far as its fix
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// The variant that fails
    #[arg(long, default_value = BASE, value_name = "NAME")]
    variant: String,
    /// Give up after trying so many changes
    #[arg(long, default_value_t = 100, value_name = "N")]
    max_candidates: usize,
    #[command(flatten)]
    json: JsonFlag,
}

fn text(searched: &Searched, file: &str) -> Styled {
    let (tried, mut text) = (count(searched.candidates, "change"), Styled::new());
    match &searched.cure {
        Some(cure) if cure.unrun => text.styled(Role::Doubtful, format!("This may fix it: {}", cure.summary)),
        Some(cure) => text.styled(Role::Good, format!("This fixes it: {}", cure.summary)),
        None if searched.stopped.is_some() => text.line(format!("No cure was found in the {tried} tried so far.")),
        None if searched.is_cut_short => text.line(format!("No cure was found in {tried}; --max-candidates allows more.")),
        None => text.line(format!("No change to the build that linkpit knows cures it ({tried} tried). The sources may have to change.")),
    };
    text.field("failure: ", &searched.failure);
    let Some(cure) = &searched.cure else {
        if searched.commands > 0 {
            let steps = count(searched.commands, "`command` step");
            text.field(
                "   note: ",
                format!("the options and inputs of {steps} were not varied"),
            );
        }
        if let Some(pitfall) = searched.suspect {
            text.field(" advice: ", pitfall.fix);
            text.field("    see: ", format!("linkpit explain {pitfall}"))
                .whole();
        }
        return text;
    };
    for change in &cure.changes {
        text.field(" change: ", change).whole();
    }
    for effect in &cure.side_effects {
        text.field("besides: ", effect);
    }
    let proved = match (cure.ran, cure.unrun) {
        (true, _) => "it was built, and ran",
        (_, true) => "it was built, and `check` finds no error; with no GPU it was not run",
        _ => "it was built; the scenario runs nothing",
    };
    text.field(" proved: ", format!("{proved} ({tried} tried)"));
    text.field("   next: ", shell_line(["linkpit", "run", file]))
        .whole();
    text
}

pub fn main(settings: &Settings, args: &Args) -> Result<Exit> {
    process::catch_interrupts()?;
    let scenario = only_scenario(&settings.places.suite()?, &args.scenario)?;
    let failing = variant_of(&scenario, &args.variant)?;
    let output = output_at(OutputKind::Fixed, &args.output, &[&scenario.path])?;
    keep_apart([Some(&output), args.json.file()])?;

    let mut machine = settings.open_machine(Stage::Run)?;
    machine.require_gpu()?;
    let toolchain = only_toolchain(&mut machine)?;
    let search = Search {
        workshop: Workshop {
            machine: &machine,
            id: &scenario.id,
            toolchain: &toolchain,
        },
        scenario: &scenario,
        output: &output,
        most_candidates: args.max_candidates,
    };
    let searched = search.perform(failing)?;
    let trimmed = machine.cache.trim(settings.cache_size);

    let file = args.output.display().to_string();
    let fields = json!({
        "file": searched.cure.as_ref().map(|_| &file), "failure": searched.failure, "cure": searched.cure,
        "candidates": searched.candidates, "finished": searched.stopped.is_none(),
    });
    args.json.show(&text(&searched, &file), fields)?;
    let exit = if searched.cure.is_some() {
        Exit::Success
    } else {
        Exit::BadResult
    };
    searched.stopped.map_or(trimmed, Err).map(|()| exit)
}
