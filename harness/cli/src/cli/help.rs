//! The commands by job: the shared settings that each takes, and an example for `--help`.

use clap::builder::styling::Styles;
use clap::error::{Error, ErrorKind};
use clap::parser::ValueSource;
use clap::{Arg, ArgGroup, ArgMatches, Args, Command, FromArgMatches};

use base::support::Role;
use suite::frontend::{Places, Settings};

/// A command, lists of the flags of [`Settings`] that it takes, and an example.
type CommandRow = (&'static str, &'static [&'static str], &'static str);

const SUITE: &str = "suite catalogue cache";
const INSTALLING: &str = "cache install-dir offline";
const BUILDING: &str = "toolkit jobs host-compiler compiler linker opt-level arch";
const KEEPING: &str = "keep no-cache cache-size";
const RUNNING: &str = "driver require-gpu repeat fast-start allow-faults";
const JUDGING: &str = "no-skips strict";

/// The first example of a job stands for it.
#[rustfmt::skip]
const JOBS: [(&str, &[CommandRow]); 6] = [
    ("Diagnose your own program", &[
        ("trace", &["cache"], "trace -- python train.py"),
        ("explain", &[SUITE], "explain \"invalid device function\""),
        ("check", &[], "check dist/ --sm 80,90,120"),
        ("inspect", &[], "inspect .venv --sm 120"),
    ]),
    ("Test a toolchain", &[
        ("run", &[SUITE, INSTALLING, BUILDING, KEEPING, JUDGING, RUNNING, "sanitize"], "run device-link/ --toolkit 12.4,13.0"),
        ("build", &[SUITE, INSTALLING, BUILDING, KEEPING, JUDGING], "build --toolkit all --bundle programs.lpb"),
        ("accept", &[SUITE], "accept gpu.json"),
        ("explore", &[INSTALLING, BUILDING, KEEPING, RUNNING, "sanitize"], "explore --seeds 0..100"),
        ("list", &[SUITE], "list visibility/"),
    ]),
    ("See what changed", &[
        ("diff", &[SUITE], "diff 12.9 13.0"),
        ("bisect", &[SUITE, INSTALLING, KEEPING, RUNNING, "host-compiler compiler linker opt-level arch sanitize"], "bisect cxx-runtime-left-out --from 12.0 --to 13.5"),
        ("history", &[SUITE], "history --changed"),
        ("report", &[SUITE], "report --output report.html"),
    ]),
    ("Report a bug", &[
        ("import", &[INSTALLING, "suite"], "import my-bug -- make"),
        ("fix", &[SUITE, INSTALLING, BUILDING, RUNNING, "cache-size"], "fix my-bug --output fixed.yaml"),
        ("reduce", &[SUITE, INSTALLING, BUILDING, RUNNING, "cache-size"], "reduce my-bug --output small.yaml"),
        ("export", &[SUITE, INSTALLING, "arch"], "export small.yaml --output bug"),
    ]),
    ("Write scenarios", &[
        ("new", &["suite"], "new my-bug main.cu kernel.cu"),
        ("validate", &[SUITE], "validate my-bug.yaml"),
        ("schema", &[], "schema > scenario.schema.json"),
        ("cmake", &[], "cmake > cmake/Linkpit.cmake"),
        ("merge", &[SUITE], "merge --install"),
    ]),
    ("Set up", &[
        ("doctor", &[SUITE, BUILDING, RUNNING, "install-dir no-cache sanitize"], "doctor --toolkit all"),
        ("toolkit", &[INSTALLING], "toolkit install 12.4"),
        ("cache", &["cache"], "cache info"),
        ("completions", &[], "completions bash"),
    ]),
];

const ENDING: &str =
    "`linkpit COMMAND --help` has a command's flags, and `linkpit --version` the version.

Exit codes: 0 all passed; 1 a result or finding is bad; 2 bad input, or nothing matched; \
3 the environment is unusable, or everything was skipped.";

fn flags_of<T: Args>() -> Vec<Arg> {
    let command = T::augment_args(Command::new(""));
    command.get_arguments().cloned().collect()
}

/// `cli` with each command's settings and help in place.
pub fn added_to(mut cli: Command) -> Command {
    let (title, literal) = (Role::Good.style(), Role::Label.style());
    let (settings, mut listing) = (flags_of::<Settings>(), String::new());
    for (job, entries) in JOBS {
        listing += &format!("{title}{job}:{title:#}\n");
        for &(name, takes, example) in entries {
            cli = cli.mut_subcommand(name, |command| {
                let about = command.get_about().cloned().unwrap_or_default();
                listing += &format!("  {literal}{name:<12}{literal:#} {about}\n");
                let own = command.get_after_help().map(|it| format!("{it}\n\n"));
                let example = format!("{title}Example:{title:#}\n  $ linkpit {example}");
                let command = command.after_help(own.unwrap_or_default() + &example);
                settings
                    .iter()
                    .fold(command, |it, flag| offered(it, flag, takes))
            });
        }
        listing += &format!("  $ linkpit {}\n\n", entries[0].2);
    }
    // A place may also be named before the command, whose own flag then takes the value.
    let places = flags_of::<Places>().into_iter().map(|it| it.env(None));
    cli.args(places)
        .styles(Styles::styled().header(title).usage(title).literal(literal))
        .help_template("{about-with-newline}\n{usage-heading} {usage}{after-help}")
        .after_help(listing + ENDING)
}

fn offered(command: Command, flag: &Arg, takes: &[&str]) -> Command {
    let mut taken = takes.iter().flat_map(|it| it.split(' '));
    match taken.any(|it| flag.get_long() == Some(it)) {
        true => command.arg(flag.clone().global(true).display_order(None)),
        // clap can say that a setting is absent only if it knows the name.
        false => command.group(ArgGroup::new(flag.get_id())),
    }
}

/// The settings that were given to the command. Those that it does not take keep their defaults.
pub fn settings(cli: &Command, matches: &ArgMatches) -> Result<Settings, Error> {
    let mut settings = Settings::default();
    let Some((name, own)) = matches.subcommand() else {
        return Ok(settings);
    };
    for flag in cli.get_arguments() {
        let (id, long) = (flag.get_id().as_str(), flag.get_long().unwrap_or_default());
        if matches.value_source(id) == Some(ValueSource::CommandLine) && !own.contains_id(id) {
            let message = format!("`{name}` takes no --{long}\n");
            return Err(Error::raw(ErrorKind::UnknownArgument, message));
        }
    }
    settings.update_from_arg_matches(own).map(|()| settings)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;
    use itertools::{Itertools, assert_equal};

    use super::*;

    #[test]
    fn every_command_has_one_job_known_settings_and_an_example_that_parses() {
        let entries = || JOBS.iter().flat_map(|(_, entries)| entries.iter());
        let cli = added_to(crate::cli::Cli::command());
        let all = cli.get_subcommands().map(Command::get_name);
        assert_equal(all.sorted(), entries().map(|it| it.0).sorted());
        for (name, _, example) in entries() {
            let line = format!("linkpit {}", example.split(" >").next().unwrap());
            let parsed = cli.clone().get_matches_from(shlex::split(&line).unwrap());
            assert_eq!(parsed.subcommand_name(), Some(*name));
            settings(&cli, &parsed).unwrap();
        }
        let taken = entries().flat_map(|it| it.1).flat_map(|it| it.split(' '));
        let flags = flags_of::<Settings>();
        assert_equal(
            taken.unique().sorted(),
            flags.iter().filter_map(Arg::get_long).sorted(),
        );
    }
}
