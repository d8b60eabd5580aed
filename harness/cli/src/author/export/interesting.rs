//! `interesting.sh`: the test that C-Vise, or C-Reduce, runs on each of its candidates.

use itertools::{Itertools, chain};

use super::Export;
use base::support::shell_line;
use diagnosis::error_text::complaints;
use suite::model::{KnownEnvironment, Outcome};
use suite::scenario::{Clause, Expectation, Variant};

pub const NAME: &str = "interesting.sh";

const START: &str = r#"#!/bin/sh
# Succeeds if the sources in the current folder, in place of those in src/, still show the mistake.
# To reduce main.cu token by token: cd src && cvise ../interesting.sh main.cu
set -eu
unset CDPATH
bug=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Builds and runs the variant in the folder $1, with the edits to the files that it shares.
# shellcheck disable=SC2034 # Only the test of a failing run reads $status.
try() {
    rm -rf "$work/try"
    mkdir "$work/try"
    cp -R "$bug/$1/src" "$bug/$1/build.sh" "$bug/$1/run.sh" "$work/try"
    (cd "$work/try/src" && find . -type f) | while IFS= read -r file; do
        if [ -f "$file" ] && ! grep -qxF -e "$file" "$work/own"; then cp "$file" "$work/try/src/$file"; fi
    done
    built=0 status=0
    sh "$work/try/build.sh" >"$work/log" 2>&1 || built=$?
    if [ "$built" -eq 0 ]; then
        sh "$work/try/run.sh" >"$work/out" 2>"$work/log" || status=$?
        cat "$work/out" >>"$work/log"
    fi
}
says() { grep -qF -e "$1" "$work/log"; }
prints() { grep -qxF -e "$1" "$work/out"; }

: >"$work/own"
try ."#;

// `timeout` and the shell use 124 to 127, and add 128 to a signal. `return -1` gives 255.
const KILLED: &str = r#"[ "$status" -gt 128 ] && [ "$status" -le 192 ]"#;
const EXITED: &str = r#"{ [ "$status" -lt 124 ] || [ "$status" -gt 192 ]; }"#;

fn call(function: &str, text: &str) -> String {
    shell_line([function, text])
}

fn prints_all(variant: &Variant) -> impl Iterator<Item = String> {
    let lines = variant.run.iter().flat_map(|it| &it.stdout);
    lines.map(|line| call("prints", line.trim_end()))
}

/// What is true after a build or a run that came to `outcome`.
fn condition(outcome: &Outcome, base: &Variant) -> String {
    let ran = |test: &str| format!(r#"[ "$built" -eq 0 ] && {test}"#);
    let says_any = |texts: &[&str]| {
        let mut calls = texts.iter().map(|it| call("says", it));
        format!("{{ {}; }}", calls.join(" || "))
    };
    let number = |code| format!(r#"grep -qE 'linkpit: error .* {code} at ' "$work/log""#);
    match outcome {
        Outcome::Built | Outcome::Success => ran(r#"[ "$status" -eq 0 ]"#),
        Outcome::CompileError => r#"[ "$built" -ne 0 ] && ! says collect2: && ! says nvlink"#.to_owned(),
        Outcome::DeviceLinkError => r#"[ "$built" -ne 0 ] && says nvlink"#.to_owned(),
        Outcome::HostLinkError => r#"[ "$built" -ne 0 ] && { says collect2: || says 'linker command' || says 'linking with'; }"#.to_owned(),
        Outcome::LoadError => ran(&says_any(&["shared object", "shared libraries", "undefined symbol", "' not found"])),
        Outcome::Timeout => ran(r#"[ "$status" -eq 124 ]"#),
        Outcome::Signal => ran(KILLED),
        Outcome::Exit => ran(&format!(r#"[ "$status" -gt 0 ] && {EXITED}"#)),
        Outcome::WrongResult => {
            let mut lacks = prints_all(base).map(|it| format!(" || ! {it}"));
            ran(&format!(r#"{EXITED} && ! says 'linkpit: error' && {{ says 'linkpit: wrong'{}; }}"#, lacks.join("")))
        }
        Outcome::Cuda(name) => {
            let messages = outcome.code().into_iter().flat_map(|it| &it.messages);
            let said = says_any(&messages.copied().chain([name.as_str()]).collect_vec());
            let checked = outcome.code().map(|it| format!(" || {}", number(it.number())));
            ran(&format!("{{ {said}{}; }}", checked.unwrap_or_default()))
        }
    }
}

fn shows(export: &Export<'_>, clause: &Clause, base: &Variant) -> String {
    let mut phases = export.latest.iter().filter_map(|it| it.last_phase());
    let seen = phases.find_map(|it| it.observed.first());
    let seen =
        seen.filter(|it| it.outcome.is_build_failure() && clause.outcomes.contains(&it.outcome));
    let said = seen.and_then(|it| complaints(&it.diagnostic).shift_remove_index(0));
    // The words of an error's message are in `expect` even where the program prints only its number.
    let codes = clause.outcomes.iter().filter_map(Outcome::code);
    let mut own = codes.flat_map(|it| &it.messages);
    let message = clause.message.clone().or(said);
    let message = message.filter(|text| !own.any(|it| it.contains(text)));
    let lines = message.iter().flat_map(|it| it.lines());
    let conditions = clause.outcomes.iter().map(|it| condition(it, base));
    let outcomes = conditions
        .map(|it| format!("{{ {it}; }}"))
        .join(" ||\n    ");
    let tests = chain([outcomes], lines.map(|it| call("says", it)));
    tests.map(|it| format!("{it} || exit 1")).join("\n")
}

/// The first fix must go on working, so that the reduction cannot slide into another mistake.
fn cured(export: &Export<'_>, base: &Variant, fix: &Variant) -> String {
    let sources = fix.sources.iter();
    let own = sources.filter(|(name, it)| base.sources.0.get(*name) != Some(it));
    let own = own.map(|(name, _)| format!("./{name}"));
    let own = shell_line(own.pad_using(1, |_| String::new()));
    let needs_proof = fix.run.as_ref().is_some_and(|it| it.stdout.is_empty());
    let proof = needs_proof.then(|| call("says", "linkpit: right"));
    let mut outcomes = base.expect.iter().flat_map(|it| &it.outcomes);
    // A link that fails can be reduced with no GPU.
    let test = match outcomes.all(Outcome::is_build_failure) {
        true => r#"[ "$built" -eq 0 ]"#.to_owned(),
        false => chain!([condition(&Outcome::Success, fix)], prints_all(fix), proof).join(" && "),
    };
    let attempt = call("try", &export.folder_of(fix).to_string_lossy());
    format!("\nprintf '%s\\n' {own} >\"$work/own\"\n{attempt}\n{test} || exit 1\n")
}

pub fn render(export: &Export<'_>, base: &Variant) -> String {
    let environment = export.environment(base);
    let expectation = Expectation::of(base);
    let applying = environment.iter().flat_map(|environment| {
        expectation.clauses(KnownEnvironment {
            environment,
            driver_cuda: None,
        })
    });
    let clause = applying.chain(base.expect.last()).next();
    let fix = export.scenario.variants.iter().find(|it| it.fix.is_some());
    let shows = clause.map_or(String::new(), |it| shows(export, it, base));
    let cured = fix.map_or(String::new(), |it| cured(export, base, it));
    format!("{START}\n{shows}\n{cured}")
}
