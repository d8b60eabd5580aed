//! A variant as a reader would build it: its sources and its commands.

use std::collections::BTreeSet;

use itertools::Itertools;

use base::support::shell_line;
use suite::pipeline::DEFAULT_SM;
use suite::pipeline::plan::{NamedLane, StandIn, Tools};
use suite::scenario::{RunSpec, Source, Step, StepKind, Variant};

/// A larger source is data, which nobody reads in a page.
const MOST_SOURCE_BYTES: usize = 64 << 10;

fn run_words(variant: &Variant, run: &RunSpec, tools: &Tools<'_>) -> Vec<String> {
    let folders = tools.folders(tools.toolkit);
    let expand = |word: &String| folders.expand(word, tools.sm);
    let path = run.loader_path(&folders, tools.sm).join(":");
    let mut words = vec!["env".to_owned(), format!("LD_LIBRARY_PATH={path}")];
    let settings = run.env.iter();
    words.extend(settings.map(|(name, value)| format!("{name}={}", expand(value))));
    words.push(run.program_word(&variant.requires));
    words.extend(run.args.iter().map(expand));
    words
}

/// The default lane, unless the variant requires another.
pub fn own_lane(variant: &Variant) -> NamedLane {
    NamedLane::default().fitted_to(variant)
}

pub fn stand_in(variant: &Variant) -> StandIn {
    StandIn::usual(variant, own_lane(variant))
}

/// The planner's own commands, then the program's.
pub fn commands(variant: &Variant) -> Vec<String> {
    let stand_in = stand_in(variant);
    let tools = stand_in.tools(DEFAULT_SM);
    let build = variant.steps.iter().flat_map(|step| tools.commands(step));
    let run = variant.run.iter().map(|it| run_words(variant, it, &tools));
    build.chain(run).map(shell_line).collect()
}

/// What must stand before a step's commands to give them the variables that the harness does.
fn settings(step: &Step, tools: &Tools<'_>) -> String {
    let mut words = Vec::new();
    if step.kind == StepKind::Cmake {
        // CMake compiles from folders of its own, where `-I.` would not lead to linkpit.h.
        words.push("CPATH=\"$PWD\"".to_owned());
    }
    if let Some(bin) = tools.first_on_path(step) {
        let bin = shell_line([bin.to_string_lossy()]);
        words.push(format!("PATH={bin}:\"$PATH\""));
    }
    let variables = tools.variables(step).into_iter();
    words.extend(variables.map(|(name, value)| shell_line([format!("{name}={value}")])));
    match words.is_empty() {
        true => String::new(),
        false => format!("env {} ", words.join(" ")),
    }
}

/// [`commands`] with the folders and the variables that they need in a shell.
pub fn shell_commands(variant: &Variant, lane: NamedLane) -> Vec<String> {
    let stand_in = StandIn::usual(variant, lane);
    let tools = stand_in.tools(DEFAULT_SM);
    let outputs = variant.steps.iter().map(|step| &step.name);
    let folders: BTreeSet<&str> = outputs.filter_map(|it| it.folders().last()).collect();
    let mut lines = Vec::new();
    if !folders.is_empty() {
        lines.push(format!("mkdir -p -- {}", shell_line(folders)));
    }
    for step in &variant.steps {
        let (settings, commands) = (settings(step, &tools), tools.commands(step));
        lines.extend(commands.iter().map(|it| settings.clone() + &shell_line(it)));
    }
    let run = variant.run.iter().map(|it| run_words(variant, it, &tools));
    lines.extend(run.map(shell_line));
    lines
}

/// `None` for what a page leaves out: data, and what an ignore file names.
pub fn shown_text(source: &Source) -> Option<String> {
    let is_shown = !source.ignored && source.bytes.len() <= MOST_SOURCE_BYTES;
    let text = std::str::from_utf8(&source.bytes).ok().filter(|_| is_shown);
    text.map(|text| text.replace("\r\n", "\n"))
}

/// The text, or a line that stands for it.
pub fn text_of(source: &Source) -> String {
    let (size, digest) = (source.bytes.len(), &source.digest);
    shown_text(source).unwrap_or_else(|| match source.ignored {
        true => "[an ignore file names it]\n".to_owned(),
        false => format!("[{size} bytes, digest {digest:.8}]\n"),
    })
}

pub fn sources(variant: &Variant) -> impl Iterator<Item = (&str, String)> {
    let sources = variant.sources.iter();
    sources.map(|(name, source)| (name.as_str(), text_of(source)))
}

/// The two texts of each source that differs between the variants. One that is absent is empty.
pub fn differing_sources(variants: [&Variant; 2]) -> impl Iterator<Item = (&str, [String; 2])> {
    let names = variants.into_iter().flat_map(|it| it.sources.names());
    names.sorted().dedup().filter_map(move |name| {
        let both = variants.map(|it| it.sources.get(name));
        let is_same = both.iter().map(|it| it.map(|it| &it.digest)).all_equal();
        (!is_same).then(|| (name, both.map(|it| it.map(text_of).unwrap_or_default())))
    })
}
