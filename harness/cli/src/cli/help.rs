//! `--help`: the commands by job, an example of each, and only the flags that each uses.

use clap::builder::styling::Styles;
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};

use base::support::terminal::{GOOD, LABEL};

/// A command, the flags that it shares with others and has no use for, and an example.
type Entry = (
    &'static str,
    &'static [&'static [&'static str]],
    &'static str,
);

const SUITE: &[&str] = &["suite", "catalogue"];
const INSTALLING: &[&str] = &["install_dir", "offline"];
const PLACES: &[&[&str]] = &[SUITE, INSTALLING, &["cache"]];
/// For a command that compares nothing with the snapshots.
const JUDGING: &[&str] = &["no_skips", "strict"];

/// The first example of a job stands for it.
#[rustfmt::skip]
const JOBS: [(&str, &[Entry]); 6] = [
    ("Diagnose your own program", &[
        ("trace", &[SUITE, INSTALLING], "trace -- python train.py"),
        ("explain", &[INSTALLING], "explain \"invalid device function\""),
        ("check", PLACES, "check dist/ --sm 80,90,120"),
        ("inspect", PLACES, "inspect .venv --sm 120"),
    ]),
    ("Test a toolchain", &[
        ("run", &[], "run device-link/ --toolkit 12.4,13.0"),
        ("build", &[], "build --toolkit all --bundle programs.lpb"),
        ("accept", &[INSTALLING], "accept gpu.json"),
        ("explore", &[SUITE, JUDGING], "explore --seeds 0..100"),
        ("list", &[INSTALLING], "list visibility/"),
    ]),
    ("See what changed", &[
        ("diff", &[INSTALLING], "diff 12.9 13.0"),
        ("bisect", &[JUDGING, &["toolkits", "jobs"]], "bisect cxx-runtime-left-out --from 12.0 --to 13.5"),
        ("history", &[INSTALLING], "history --changed"),
        ("report", &[INSTALLING], "report --output report.html"),
    ]),
    ("Report a bug", &[
        ("import", &[&["catalogue"]], "import my-bug -- make"),
        ("reduce", &[JUDGING, &["keep", "no_cache", "sanitize"]], "reduce my-bug --output small.yaml"),
        ("export", &[], "export small.yaml --output bug"),
    ]),
    ("Write scenarios", &[
        ("new", &[INSTALLING, &["catalogue", "cache"]], "new my-bug main.cu kernel.cu"),
        ("validate", &[INSTALLING], "validate my-bug.yaml"),
        ("schema", PLACES, "schema > scenario.schema.json"),
        ("merge", &[INSTALLING], "merge --install"),
    ]),
    ("Set up", &[
        ("doctor", &[JUDGING, &["keep", "cache_size", "offline"]], "doctor --toolkit all"),
        ("toolkit", &[SUITE], "toolkit install 12.4"),
        ("cache", &[SUITE, INSTALLING], "cache info"),
        ("completions", PLACES, "completions bash"),
    ]),
];

const ENDING: &str =
    "`linkpit COMMAND --help` has a command's flags, and `linkpit --version` the version.

Exit codes: 0 all passed; 1 a result or finding is bad; 2 bad input, or nothing matched; \
3 the environment is unusable, or everything was skipped.";

/// `cli` with its help in place.
pub fn added_to(mut cli: Command) -> Command {
    let styles = Styles::styled().header(GOOD).usage(GOOD).literal(LABEL);
    let global = Vec::from_iter(cli.get_arguments().filter(|it| it.is_global_set()).cloned());
    let mut listing = String::new();
    for (job, entries) in JOBS {
        listing += &format!("{GOOD}{job}:{GOOD:#}\n");
        for &(name, unused, example) in entries {
            let about = cli.find_subcommand(name).and_then(Command::get_about);
            let about = about.map(ToString::to_string).unwrap_or_default();
            listing += &format!("  {LABEL}{name:<12}{LABEL:#} {about}\n");
            let describe = |command| described(command, &global, &unused.concat(), example);
            cli = cli.mut_subcommand(name, describe);
        }
        listing.extend(
            entries
                .first()
                .map(|it| format!("  $ linkpit {}\n\n", it.2)),
        );
    }
    let template = "{about-with-newline}\n{usage-heading} {usage}{after-help}";
    let cli = cli.styles(styles).help_template(template);
    cli.after_help(listing + ENDING)
}

/// `cli`'s matches, unless a flag was typed that the command has no use for. The global ones go with
/// any command, and a `LINKPIT_*` variable may be meant for another.
pub fn matches(mut cli: Command) -> Result<ArgMatches, clap::Error> {
    let matches = cli.try_get_matches_from_mut(std::env::args_os())?;
    if let Some((name, own)) = matches.subcommand()
        && let Some(command) = cli.find_subcommand(name)
    {
        let mut unused = command
            .get_arguments()
            .filter(|it| it.is_hide_set() && !it.is_global_set());
        let is_typed =
            |it: &&Arg| own.value_source(it.get_id().as_str()) == Some(ValueSource::CommandLine);
        if let Some(flag) = unused.find(is_typed).and_then(Arg::get_long) {
            let message = format!("`{name}` has no use for --{flag}; leave it out\n");
            return Err(clap::Error::raw(ErrorKind::UnknownArgument, message));
        }
    }
    Ok(matches)
}

fn described(command: Command, global: &[Arg], unused: &[&str], example: &str) -> Command {
    let is_unused = |arg: &Arg| unused.contains(&arg.get_id().as_str());
    let own = command.get_after_help().map(|it| format!("{it}\n\n"));
    let example = format!("{GOOD}Example:{GOOD:#}\n  $ linkpit {example}");
    // A command's own copy of a global flag takes the place of the one that it would inherit.
    let command = command.args(global.iter().filter(|it| is_unused(it)));
    let command = command.mut_args(|arg| match is_unused(&arg) {
        true => arg.hide(true),
        false => arg,
    });
    command.after_help(own.unwrap_or_default() + &example)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn every_command_has_one_job_and_an_example_that_parses() {
        let entries = || JOBS.iter().flat_map(|(_, entries)| entries.iter());
        let mut cli = added_to(Cli::command());
        let mut all = Vec::from_iter(cli.get_subcommands().map(|it| it.get_name().to_owned()));
        let mut listed = Vec::from_iter(entries().map(|it| it.0));
        all.sort();
        listed.sort_unstable();
        assert_eq!(all, listed);
        for (name, unused, example) in entries() {
            let line = format!("linkpit {}", example.split(" >").next().unwrap());
            let parsed = cli.try_get_matches_from_mut(shlex::split(&line).unwrap());
            assert_eq!(parsed.unwrap().subcommand_name(), Some(*name));
            let flags = cli.find_subcommand(name).unwrap().get_arguments();
            let hidden = Vec::from_iter(flags.filter(|it| it.is_hide_set()).map(Arg::get_id));
            for id in unused.concat() {
                assert!(hidden.iter().any(|it| *it == id), "{name} has no {id}");
            }
        }
    }
}
