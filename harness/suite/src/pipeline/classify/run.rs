//! Reads a finished program: the lines of `linkpit.h`, or failing those whatever it printed.

use super::printed;
use base::support::process::SoughtLine;
use std::collections::HashSet;

use regex::Regex;

use crate::model::{ErrorCode, Observed, Outcome};
use base::support::pattern;
use base::support::process::{Ending, Finished};

pattern!(CHECK = r"linkpit: error (?:enum )?(.+?) (-?\d+) at (.*)");
pattern!(WRONG = r"linkpit: wrong (.*): got ");
pattern!(RIGHT = "linkpit: right ");
// The loader has ended a process.
pattern!(LOADER_FATAL = r"error while loading shared libraries: |symbol lookup error: ");
// What `dlerror` says too, which a program may print and go on after.
pattern!(
    LOADER = r": cannot open shared object file|: undefined symbol: |: version [`'].*' not found|: invalid ELF header|: wrong ELF class|cannot allocate memory in static TLS block|cannot dynamically load"
);
pattern!(FAILURE = r"(?i)\b(error|fail|fatal)");
pattern!(SANITIZER = r"(?m)^========= +(.*)$");

pub fn is_load_error(output: &str) -> bool {
    LOADER_FATAL.is_match(output) || LOADER.is_match(output)
}

/// `stdout` contains the lines that a right result prints.
pub fn classify_run(finished: &Finished, stdout: &[String]) -> Observed {
    let output = finished.output();
    let printed: HashSet<&str> = finished.stdout.lines().map(str::trim_end).collect();
    let missing = stdout.iter().find(|it| !printed.contains(it.trim_end()));
    let right = RIGHT.is_match(&output);
    let proved = right || !stdout.is_empty() && missing.is_none();
    let clean = finished.succeeded() && proved;
    let printed_error = match clean && right {
        true => error_despite_proof(finished),
        false => output.lines().find_map(printed::error_in),
    };

    let wrong_at = |at| Observed {
        at: Some(at),
        ..Observed::new(Outcome::WrongResult)
    };
    let mut observed = if finished.ending == Ending::Timeout {
        Observed::new(Outcome::Timeout)
    } else if LOADER_FATAL.is_match(&output) {
        Observed::new(Outcome::LoadError)
    } else if let Some(error) = failed_check(&output).or(printed_error.map(Observed::new)) {
        error
    } else if !clean && LOADER.is_match(&output) {
        Observed::new(Outcome::LoadError)
    } else if let Some(wrong) = WRONG.captures(&output) {
        wrong_at(wrong[1].to_owned())
    } else {
        let ended = |outcome| Observed {
            detail: finished.ending.detail(),
            ..Observed::new(outcome)
        };
        match (missing, finished.ending) {
            (Some(line), _) => wrong_at(format!("stdout lacks `{line}`")),
            (None, Ending::Signal(_)) => ended(Outcome::Signal),
            (None, Ending::Exit(code)) if code != 0 => ended(Outcome::Exit),
            (None, _) => Observed::new(Outcome::Success),
        }
    };
    let messages = observed
        .outcome
        .code()
        .into_iter()
        .flat_map(|it| &it.messages);
    observed.diagnostic = messages.fold(output, |text, message| text + message + "\n");
    observed.proved = proved;
    observed.ending = Some(finished.ending);
    observed
}

/// A failed `LP_CHECK` is exact, so it outranks whatever else the program said.
fn failed_check(output: &str) -> Option<Observed> {
    let check = CHECK.captures(output)?;
    let code = ErrorCode::numbered(&check[1], check[2].parse().unwrap_or(0));
    let unlisted = || Outcome::Cuda(format!("{}({})", &check[1], &check[2]));
    Some(Observed {
        at: Some(check[3].trim_end().to_owned()),
        ..Observed::new(code.map_or_else(unlisted, ErrorCode::outcome))
    })
}

/// A program that goes on to prove its result has handled the errors before that, unless it fell
/// back: then the result is not the GPU's. Standard output has no order against the proof, so there
/// an error counts if it is called one.
fn error_despite_proof(finished: &Finished) -> Option<Outcome> {
    let after = RIGHT.split(&finished.stderr).last().unwrap_or("").lines();
    let called_so = finished.stdout.lines().filter(|it| FAILURE.is_match(it));
    let all = finished.stderr.lines().chain(finished.stdout.lines());
    let mut lines = after
        .skip(RIGHT.is_match(&finished.stderr).into())
        .chain(called_so)
        .chain(all.filter(|it| printed::FALLBACK.is_match(it)));
    lines.find_map(printed::error_in)
}

/// The lines that decide what a run came to, given the lines and the messages that are expected.
pub fn run_signs<'a>(
    stdout: &[String],
    messages: impl Iterator<Item = &'a String>,
) -> Vec<SoughtLine> {
    let lines = stdout
        .iter()
        .map(|it| format!(r"(?m)^{}\s*$", regex::escape(it.trim_end())));
    let messages = messages.flat_map(|it| it.lines()).map(regex::escape);
    let own = lines.chain(messages).filter_map(|it| Regex::new(&it).ok());
    let usual = [&*CHECK, &WRONG, &RIGHT, &LOADER_FATAL, &LOADER, &SANITIZER].map(SoughtLine::from);
    let signs = own.map(|it| SoughtLine::from(&it)).chain(usual);
    signs.chain([printed::sign()]).collect()
}

/// The first error in compute-sanitizer's report, or why it could not watch the program.
pub fn swallowed_error(report: &str) -> Result<Option<String>, String> {
    let lines: Vec<&str> = (SANITIZER.captures_iter(report))
        .filter_map(|line| Some(line.get(1)?.as_str()))
        .collect();
    let refusals = [
        "Device not supported",
        "Unable to find injection",
        "Internal Sanitizer Error",
    ];
    let is_refusal = |line: &&&str| refusals.iter().any(|word| line.contains(word));
    if let Some(line) = lines.iter().find(is_refusal) {
        return Err((*line).to_owned());
    }
    if lines.is_empty() {
        return Err("it printed no report".to_owned());
    }
    let errors = lines.iter().filter_map(|line| {
        if line.starts_with("Program hit ") {
            printed::error_in(line).map(|error| error.to_string())
        } else {
            line.starts_with("Invalid ").then(|| (*line).to_owned())
        }
    });
    // The runtime's own calls to the driver are reported first, but the program never saw those.
    Ok(errors.min_by_key(|error| error.starts_with("CUDA_ERROR_")))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use proptest::prelude::*;

    use super::*;

    fn classify(ending: Ending, stdout: &str, stderr: &str, wanted: &[&str]) -> Observed {
        let wanted = wanted.iter().copied().map_into().collect_vec();
        classify_run(&Finished::printing(ending, stdout, stderr), &wanted)
    }

    #[test]
    fn outcomes_follow_their_precedence() {
        let check = "linkpit: error cudaError 13 at cudaMemcpyFromSymbol(&got, x, 4)\n";
        let wrong = "linkpit: wrong x: got 1, want 2\n";
        let loader = "./app: symbol lookup error: ./liba.so: undefined symbol: f\n";
        let crash = Ending::Signal(11);
        for (ending, stderr, want) in [
            (Ending::Timeout, [wrong, check, loader].concat(), "timeout"),
            (crash, [wrong, check, loader].concat(), "load-error"),
            (
                crash,
                [wrong, check].concat(),
                "cudaErrorInvalidSymbol at cudaMemcpyFromSymbol",
            ),
            (crash, wrong.to_owned(), "wrong-result"),
            (crash, String::new(), "signal SIGSEGV"),
            (Ending::Exit(3), String::new(), "exit 3"),
            (Ending::Exit(0), String::new(), "success"),
        ] {
            assert_eq!(classify(ending, "", &stderr, &[]).to_string(), want);
        }
    }

    #[test]
    fn a_wrong_result_keeps_how_the_program_ended() {
        let crashed = classify(Ending::Signal(11), "", "", &["42"]);
        assert_eq!(crashed.outcome, Outcome::WrongResult);
        assert_eq!(crashed.ending, Some(Ending::Signal(11)));
    }

    #[test]
    fn an_error_is_excused_only_by_a_proof_that_follows_it() {
        let (right, error) = ("linkpit: right x\n", "CUDA error: invalid device symbol\n");
        let outcome = |stdout, stderr: &[&str]| {
            classify(Ending::Exit(0), stdout, &stderr.concat(), &[]).to_string()
        };
        assert_eq!(outcome("", &[error, right]), "success");
        assert_eq!(
            outcome("the probe gave cudaErrorInvalidSymbol", &[right]),
            "success"
        );
        assert_eq!(outcome("", &[right, error]), "cudaErrorInvalidSymbol");
        assert_eq!(outcome(error, &[right]), "cudaErrorInvalidSymbol");
        let fallback = "invalid device symbol, falling back to the CPU\n";
        assert_eq!(outcome("", &[fallback, right]), "cudaErrorInvalidSymbol");
        let child = "./child: error while loading shared libraries: liba.so: cannot open shared object file";
        assert_eq!(outcome("", &[right, child]), "load-error");
    }

    #[test]
    fn a_cuda_error_outranks_a_library_that_the_program_did_without() {
        let warning = "dlerror: libnvinfer.so.7: cannot open shared object file\n";
        for error in [
            "linkpit: error cudaError 98 at launch",
            "invalid device function",
        ] {
            let observed = classify(Ending::Exit(1), "", &[warning, error].concat(), &[]);
            assert_eq!(observed.outcome.name(), "cudaErrorInvalidDeviceFunction");
        }
    }

    #[test]
    fn everyday_words_are_no_cuda_error() {
        for line in [
            "error",
            "0 errors: no error",
            "parse: invalid argument",
            "CUDA_SUCCESS",
        ] {
            let observed = classify(Ending::Exit(0), line, "", &[]);
            assert_eq!(observed.outcome, Outcome::Success, "{line}");
        }
        let observed = classify(Ending::Exit(0), "CUDA error: invalid argument", "", &[]);
        assert_eq!(observed.to_string(), "cudaErrorInvalidValue");
    }

    #[test]
    fn a_program_without_the_header_is_read_from_what_it_prints() {
        let thrust = "terminate called after throwing an instance of 'thrust::system::system_error'\n  \
            what():  parallel_for failed: cudaErrorInvalidDeviceFunction: invalid device function";
        let loader =
            "./app: error while loading shared libraries: liba.so: cannot open shared object file";
        for (ending, stderr, want) in [
            (Ending::Signal(6), thrust, "cudaErrorInvalidDeviceFunction"),
            (
                Ending::Exit(0),
                "copy: invalid device symbol",
                "cudaErrorInvalidSymbol",
            ),
            (
                Ending::Exit(1),
                "failed with CUDA_ERROR_NOT_FOUND.",
                "CUDA_ERROR_NOT_FOUND",
            ),
            (Ending::Exit(127), loader, "load-error"),
        ] {
            assert_eq!(classify(ending, "", stderr, &[]).to_string(), want);
        }
    }

    #[test]
    fn stdout_is_matched_by_whole_lines() {
        assert!(classify(Ending::Exit(0), "x\n42\r\n", "", &["42"]).proved);
        let longer = classify(Ending::Exit(0), "142\n", "", &["42"]);
        assert_eq!(longer.outcome, Outcome::WrongResult);
        assert!(!classify(Ending::Exit(0), "", "", &[]).proved);
    }

    #[test]
    fn a_code_newer_than_the_table_keeps_its_number() {
        let stderr = "linkpit: error cudaError 4242 at sync";
        let observed = classify(Ending::Exit(1), "", stderr, &[]);
        assert_eq!(observed.to_string(), "cudaError(4242) at sync");
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn a_failed_check_is_found_among_any_noise(before in "[^:]{0,40}", after in "[^:]{0,40}") {
            let stderr = format!("{before}linkpit: error cudaError 715 at sync\n{after}");
            let observed = classify(Ending::Exit(1), &after, &stderr, &[]);
            prop_assert_eq!(observed.to_string(), "cudaErrorIllegalInstruction at sync");
        }

        #[test]
        fn a_bad_exit_is_never_a_success(output in "(linkpit: (right|error|wrong) )?\\PC{0,40}") {
            prop_assert_ne!(classify(Ending::Exit(1), "", &output, &[]).outcome, Outcome::Success);
        }
    }
}
