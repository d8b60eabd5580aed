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

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use base::support::terminal::{Look, STDOUT};
use base::support::{Error, IoContext, Result, complain, tell};
use suite::frontend::{Exit, Places};

/// Finds, explains and reproduces CUDA linking mistakes, and tests toolchains against them.
#[derive(Parser)]
#[command(name = "linkpit", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    places: Places,
}

#[derive(Subcommand)]
enum Command {
    /// Build scenarios, run them, and compare with the snapshots
    Run(run::RunArgs),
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
    Doctor(doctor::Args),
    /// Show or empty the build cache
    #[command(subcommand)]
    Cache(cache::Command),
    /// Print the JSON Schema of scenario files, for editors
    Schema,
    /// Print a shell's completion script
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

pub fn main() -> ExitCode {
    let matches = match help::matches(help::added_to(Cli::command())) {
        Ok(matches) => matches,
        // It quotes the arguments.
        Err(error) if error.context().next().is_some() => {
            tell(error.render().to_string().trim_end());
            return Exit::BadInput.into();
        }
        Err(error) => error.exit(),
    };
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    // Their exit code is the verdict, whether or not anyone can read the rest.
    let gives_verdict = matches!(cli.command, Command::Run(_) | Command::Build(_));
    let exit = dispatch(cli).unwrap_or_else(|error| {
        complain(&error);
        Exit::of(&error)
    });
    // A full disk, say. What was to be read there is lost.
    let unsaid = UNSAID.get().inspect(complain).filter(|_| !gives_verdict);
    unsaid
        .map_or(exit, |error| exit.max(Exit::of(error)))
        .into()
}

static UNSAID: OnceLock<Error> = OnceLock::new();

fn dispatch(Cli { command, places }: Cli) -> Result<Exit> {
    match command {
        Command::Run(args) => run::run(&places, args),
        Command::Build(args) => run::build(&places, args),
        Command::Accept(args) => accept::main(&places, &args),
        Command::Merge(args) => merge::main(&places, &args),
        Command::List(args) => list::main(&places, args),
        Command::New(args) => new::main(&places, &args),
        Command::Import(args) => import::main(&places, &args),
        Command::Reduce(args) => reduce::main(&places, args),
        Command::Explore(args) => explore::main(&places, &args),
        Command::Validate(args) => validate::main(&places, args),
        Command::Explain(args) => explain::main(&places, &args),
        Command::Export(args) => export::main(&places, &args),
        Command::Diff(args) => diff::main(&places, &args),
        Command::Bisect(args) => bisect::main(&places, args),
        Command::History(args) => history::main(&places, &args),
        Command::Report(args) => report::main(&places, args),
        Command::Check(args) => check::main(*args),
        Command::Inspect(args) => inspect::main(args),
        Command::Trace(args) => trace::main(&places, &args),
        Command::Toolkit(command) => toolkit::main(&places, command),
        Command::Doctor(args) => doctor::main(&places, &args),
        Command::Cache(command) => cache::main(&places, &command),
        Command::Schema => {
            say_verbatim(format!("{:#}", suite::scenario::schema()));
            Ok(Exit::Success)
        }
        Command::Completions { shell } => {
            // Not straight to standard output: the generator panics on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "linkpit", &mut script);
            say_verbatim(String::from_utf8_lossy(&script));
            Ok(Exit::Success)
        }
    }
}

fn say(text: impl AsRef<str>) {
    print(&STDOUT.for_people(text.as_ref()));
}

/// For a script, JSON or Markdown, which no terminal's colours or width may change.
fn say_verbatim(text: impl AsRef<str>) {
    print(&Look::PLAIN.apply(text.as_ref()));
}

/// A closed pipe is no error.
fn print(line: &str) {
    let written = writeln!(std::io::stdout(), "{line}");
    let is_closed = written
        .as_ref()
        .is_err_and(|it| it.kind() == ErrorKind::BrokenPipe);
    if let (Err(error), false) = (
        written.doing("write to", Path::new("standard output")),
        is_closed,
    ) {
        UNSAID.get_or_init(|| error);
    }
}

/// Shows the errors that a command went on after, and returns the worst of their exits and `exit`.
fn conclude(exit: Exit, errors: &[Error]) -> Exit {
    errors.iter().for_each(complain);
    exit.after(errors)
}
