//! `interesting.sh`: the test that C-Vise, or C-Reduce, runs on each of its candidates.

use super::{Export, folder_of};
use base::support::{join, shell_line};
use suite::model::{KnownEnvironment, Outcome};
use suite::pipeline::classify::complaints;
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
    let says_any = |texts: Vec<String>| {
        format!(
            "{{ {}; }}",
            join(texts.iter().map(|it| call("says", it)), " || ")
        )
    };
    let number = |code| format!(r#"grep -qE 'linkpit: error .* {code} at ' "$work/log""#);
    match outcome {
        Outcome::Built | Outcome::Success => ran(r#"[ "$status" -eq 0 ]"#),
        Outcome::CompileError => r#"[ "$built" -ne 0 ] && ! says collect2: && ! says nvlink"#.to_owned(),
        Outcome::DeviceLinkError => r#"[ "$built" -ne 0 ] && says nvlink"#.to_owned(),
        Outcome::HostLinkError => r#"[ "$built" -ne 0 ] && { says collect2: || says 'linker command' || says 'linking with'; }"#.to_owned(),
        Outcome::LoadError => ran(&says_any(["shared object", "shared libraries", "undefined symbol", "' not found"].map(str::to_owned).into())),
        Outcome::Timeout => ran(r#"[ "$status" -eq 124 ]"#),
        Outcome::Signal => ran(KILLED),
        Outcome::Exit => ran(&format!(r#"[ "$status" -gt 0 ] && {EXITED}"#)),
        Outcome::WrongResult => {
            let lacks = prints_all(base).map(|it| format!(" || ! {it}"));
            ran(&format!(r#"{EXITED} && ! says 'linkpit: error' && {{ says 'linkpit: wrong'{}; }}"#, join(lacks, "")))
        }
        Outcome::Cuda(name) => {
            let messages = outcome.code().into_iter().flat_map(|it| &it.messages);
            let said = says_any(messages.map(|it| (*it).to_owned()).chain([name.clone()]).collect());
            let checked = outcome.code().map(|it| format!(" || {}", number(it.number())));
            ran(&format!("{{ {said}{}; }}", checked.unwrap_or_default()))
        }
    }
}

fn shows(export: &Export<'_>, clause: &Clause, base: &Variant) -> String {
    let observed = export
        .latest
        .iter()
        .find_map(|it| it.last_phase()?.observed.first());
    let seen = observed
        .filter(|it| it.outcome.is_build_failure() && clause.outcomes.contains(&it.outcome));
    let message = clause
        .message
        .clone()
        .or_else(|| complaints(&seen?.diagnostic).shift_remove_index(0));
    // The words of an error's message are in `expect` even where the program prints only its number.
    let is_printed = |text: &String| {
        let mut own = clause
            .outcomes
            .iter()
            .filter_map(Outcome::code)
            .flat_map(|it| &it.messages);
        !own.any(|it| it.contains(text.as_str()))
    };
    let lines = message
        .iter()
        .filter(|it| is_printed(it))
        .flat_map(|it| it.lines());
    let outcomes = clause
        .outcomes
        .iter()
        .map(|it| format!("{{ {}; }}", condition(it, base)));
    let tests = [join(outcomes, " ||\n    ")]
        .into_iter()
        .chain(lines.map(|it| call("says", it)));
    join(tests.map(|it| format!("{it} || exit 1")), "\n")
}

/// The first fix must go on working, so that the reduction cannot slide into another mistake.
fn cured(base: &Variant, fix: &Variant) -> String {
    let own = fix
        .sources
        .iter()
        .filter(|(name, it)| base.sources.get(name.as_str()) != Some(it));
    let own = Vec::from_iter(own.map(|(name, _)| format!("./{name}")));
    let proof = (fix.run.as_ref().is_some_and(|it| it.stdout.is_empty()))
        .then(|| call("says", "linkpit: right"));
    let tests = [condition(&Outcome::Success, fix)]
        .into_iter()
        .chain(prints_all(fix))
        .chain(proof);
    let has_run = base
        .expect
        .iter()
        .flat_map(|it| &it.outcomes)
        .any(|it| !it.is_build_failure());
    // A link that fails can be reduced with no GPU.
    let test = if has_run {
        join(tests, " && ")
    } else {
        r#"[ "$built" -eq 0 ]"#.to_owned()
    };
    let folder = folder_of(fix);
    format!(
        "\nprintf '%s\\n' {} >\"$work/own\"\n{}\n{test} || exit 1\n",
        shell_line(
            own.iter()
                .map(String::as_str)
                .chain(own.is_empty().then_some(""))
        ),
        call("try", &folder.to_string_lossy())
    )
}

pub fn render(export: &Export<'_>, base: &Variant) -> String {
    let environment = export
        .toolchain
        .map(|it| export.builder.environment(base, it));
    let expectation = Expectation::of(base);
    let applying = environment.iter().flat_map(|environment| {
        expectation.clauses(KnownEnvironment {
            environment,
            driver_cuda: None,
        })
    });
    let clause = applying.chain(base.expect.last()).next();
    let fix = export.scenario.variants.iter().find(|it| it.fix.is_some());
    format!(
        "{START}\n{}\n{}",
        join(clause.map(|it| shows(export, it, base)), ""),
        join(fix.map(|it| cured(base, it)), "")
    )
}
