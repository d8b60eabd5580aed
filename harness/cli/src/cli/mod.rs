//! The command line.

mod accept;
mod bisect;
mod cache;
mod check;
mod diff;
mod doctor;
mod dry_run;
mod error;
mod explain;
mod explore;
mod export;
mod fix;
mod help;
mod history;
mod import;
mod inspect;
mod list;
mod merge;
mod new;
mod output;
mod progress;
mod reduce;
mod report;
mod rule_page;
mod run;
mod toolkit;
mod trace;
mod validate;

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::OnceLock;

use clap::{CommandFactory, FromArgMatches, Parser};

use base::support::terminal::{STDOUT, inert};
use base::support::{Error, IoContext, Result, Styled, complain, printable};
use error::UsageError;
use output::JsonFlag;
use suite::frontend::{Exit, Settings};

const CMAKE_MODULE: &str =
    include_str!("../../../runners/data/data/share/cmake/Linkpit/LinkpitConfig.cmake");

/// Finds, explains and reproduces CUDA linking mistakes, and tests toolchains against them.
#[derive(Parser)]
#[command(name = "linkpit", version, max_term_width = 100)]
enum Cli {
    /// Build scenarios, run them, and compare with the snapshots
    Run(run::Args),
    /// Build scenarios without running them
    Build(run::BuildArgs),
    /// Write the last run, or result files, into the snapshots
    Accept(accept::Args),
    /// Merge two branches' snapshots, as a git merge driver
    Merge(merge::Args),
    /// List scenarios
    List(list::Args),
    /// Start a scenario, from an example or from existing sources
    New(new::Args),
    /// Watch your own build, and write it as a scenario
    Import(import::Args),
    /// Search for a change to the build that cures a scenario, and try it
    Fix(fix::Args),
    /// Shrink a scenario while it fails in the same way
    Reduce(reduce::Args),
    /// Build and run random link graphs, to find toolchain bugs
    Explore(explore::Args),
    /// Report every problem in scenarios and snapshots, with no toolkit
    Validate(validate::Args),
    /// Say what causes an error message, or what a rule finds
    Explain(explain::Args),
    /// Write a scenario as sources, shell scripts and a bug report
    Export(export::Args),
    /// Show what differs between two toolkits, drivers or runs
    Diff(diff::Args),
    /// Find the first toolkit at which a result changes
    Bisect(bisect::Args),
    /// Show when each result was first and last seen
    History(history::Args),
    /// Write the snapshots as one HTML page
    Report(report::Args),
    /// Find link mistakes in binaries or packages, with no GPU
    Check(Box<check::Args>),
    /// Say what CUDA is inside binaries, and which GPUs run it
    Inspect(inspect::Args),
    /// Run your own command, and say why it fails
    Trace(trace::Args),
    /// Find and install toolkits
    #[command(subcommand)]
    Toolkit(toolkit::Command),
    /// Check the toolchains and the GPU
    Doctor(JsonFlag),
    /// Show or empty the build cache
    #[command(subcommand)]
    Cache(cache::Command),
    /// Print the JSON Schema of scenario files, for editors
    Schema,
    /// Print the CMake module that runs scenarios and `check` from CTest
    Cmake,
    /// Print a shell's completion script
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

fn parse() -> Result<(Cli, Settings), clap::Error> {
    let cli = help::added_to(Cli::command());
    let matches = cli.clone().try_get_matches()?;
    let settings = help::settings(&cli, &matches)?;
    Ok((Cli::from_arg_matches(&matches)?, settings))
}

pub fn main() -> ExitCode {
    let (cli, settings) = match parse() {
        Ok(parsed) => parsed,
        // It quotes the arguments.
        Err(error) if error.context().next().is_some() => {
            complain(&error.to_string().trim_start_matches("error: ").trim_end());
            return Exit::BadInput.into();
        }
        Err(error) => error.exit(),
    };
    // Their exit code is the verdict, whether or not anyone can read the rest.
    let gives_verdict = matches!(cli, Cli::Run(_) | Cli::Build(_));
    let exit = dispatch(cli, settings).unwrap_or_else(|error| conclude(Exit::Success, &[error]));
    // A full disk, say. What was to be read there is lost.
    let unsaid = UNSAID.get().inspect(complain).filter(|_| !gives_verdict);
    exit.max(unsaid.map_or(exit, Exit::of)).into()
}

static UNSAID: OnceLock<Error> = OnceLock::new();

fn dispatch(cli: Cli, settings: Settings) -> Result<Exit> {
    let places = &settings.places;
    match cli {
        Cli::Run(args) => run::run(&settings, &args),
        Cli::Build(args) => run::build(&settings, &args),
        Cli::Accept(args) => accept::main(places, &args),
        Cli::Merge(args) => merge::main(places, &args),
        Cli::List(args) => list::main(places, args),
        Cli::New(args) => new::main(places, &args),
        Cli::Import(args) => import::main(&settings, &args),
        Cli::Fix(args) => fix::main(&settings, &args),
        Cli::Reduce(args) => reduce::main(&settings, &args),
        Cli::Explore(args) => explore::main(&settings, &args),
        Cli::Validate(args) => validate::main(places, args),
        Cli::Explain(args) => explain::main(places, &args),
        Cli::Export(args) => export::main(&settings, &args),
        Cli::Diff(args) => diff::main(places, &args),
        Cli::Bisect(args) => bisect::main(settings, &args),
        Cli::History(args) => history::main(places, &args),
        Cli::Report(args) => report::main(places, args),
        Cli::Check(args) => check::main(*args),
        Cli::Inspect(args) => inspect::main(args),
        Cli::Trace(args) => trace::main(places, &args),
        Cli::Toolkit(command) => toolkit::main(places, command),
        Cli::Doctor(args) => doctor::main(settings, &args),
        Cli::Cache(command) => cache::main(places, &command),
        Cli::Schema => {
            say_verbatim(format!("{:#}", suite::scenario::schema()));
            Ok(Exit::Success)
        }
        Cli::Cmake => {
            say_verbatim(CMAKE_MODULE.trim_end());
            Ok(Exit::Success)
        }
        Cli::Completions { shell } => {
            // Not straight to standard output: the generator panics on a closed pipe.
            let (mut cli, mut script) = (help::added_to(Cli::command()), Vec::new());
            clap_complete::generate(shell, &mut cli, "linkpit", &mut script);
            say_verbatim(String::from_utf8_lossy(&script));
            Ok(Exit::Success)
        }
    }
}

fn say(text: &Styled) {
    print(&STDOUT.show(text));
}

fn say_line(line: impl ToString) {
    say(Styled::new().line(line));
}

/// For a script, JSON or Markdown, which no terminal's colours or width may change.
fn say_verbatim(text: impl AsRef<str>) {
    print(&(inert(&printable(text.as_ref())) + "\n"));
}

/// A closed pipe is no error.
fn print(text: &str) {
    let written = match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => return,
        written => written,
    };
    if let Err(error) = written.doing("write to", Path::new("standard output")) {
        UNSAID.get_or_init(|| error);
    }
}

/// Shows the errors that a command went on after, and returns the worst of their exits and `exit`.
fn conclude(exit: Exit, errors: &[Error]) -> Exit {
    errors.iter().for_each(complain);
    exit.after(errors)
}
