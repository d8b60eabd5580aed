//! `build.sh` and `run.sh`. The commands are the planner's own, made for a toolchain whose paths
//! are shell variables.

use std::collections::BTreeSet;
use std::path::Path;

use itertools::{Itertools, chain};

use super::{Export, borrows_header, homes};
use base::support::{Version, join, shell_line};
use suite::pipeline::build::HEADER_NAME;
use suite::pipeline::plan::{self, StandIn, Tools};
use suite::scenario::{Step, StepKind, Variant};
use suite::toolchain::Toolkit;

pub const SOURCES: &str = "src";
const BUILD: &str = "build";

/// Stands on both sides of a variable's name. No word of a scenario can contain it.
const MARK: char = '\0';

const HELPERS: &str = r#"either() { if [ -e "$1" ]; then echo "$1"; else echo "$2"; fi; }
libraries() {
    for folder in "$1"/targets/*/lib "$1/lib64" "$1/lib" "$1/lib/$(uname -m)-linux-gnu"; do
        if [ -e "$folder/libcudart_static.a" ]; then echo "$folder" && return; fi
    done
    echo "There is no CUDA toolkit in $1: set $2." >&2
    return 1
}"#;

/// Prints what the planner adds for [`Toolkit::nvcc_misses_lib`], given a toolkit and its libraries.
const MISSED: &str = r#"missed() {
    if [ "$2" = "$1/lib" ] && [ ! -e "$1/lib64" ] && grep -qs 'lib.(_TARGET_SIZE_)' "$1/bin/nvcc.profile"; then
        echo "-L$2"
    fi
}"#;

/// Where linkpit installs toolkits and their host compiler.
const INSTALLED: &str = r#""${LINKPIT_INSTALL_DIR:-${LINKPIT_CACHE:-${XDG_CACHE_HOME:-${HOME-}/.cache}/linkpit}/toolkits}""#;
/// Prints the toolkit of the version `$1`, or else `$2`. It looks where linkpit does.
const FIND: &str = r#"toolkit() {
    on_path=$(readlink -f "$(command -v nvcc)" 2>/dev/null) || on_path=
    set -- "$1" "${2:-${on_path%/bin/nvcc}}"
    IFS=:
    # shellcheck disable=SC2086
    for place in ${LINKPIT_TOOLKIT_PATH-} "${CUDA_PATH-}" "${on_path%/bin/nvcc}" "${CONDA_PREFIX-}" \
        "${VIRTUAL_ENV-}"/lib/python*/site-packages /usr/local/cuda* /opt/cuda* INSTALLED/cuda-*/*; do
        for root in "$place" "$place"/nvidia/*; do
            case $("$root/bin/nvcc" --version 2>/dev/null) in *"V$1"*) echo "$root" && return ;; esac
        done
    done
    echo "${2:-/usr/local/cuda}"
}"#;

const CLEAN_BUILD: &str = "export LC_ALL=C
unset NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS CFLAGS CXXFLAGS CUDAFLAGS LDFLAGS
unset CPATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_RUN_PATH CMAKE_BUILD_TYPE CMAKE_GENERATOR";

const CLEAN_RUN: &str = "export LC_ALL=C CUDA_CACHE_DISABLE=1
unset LD_PRELOAD CUDA_MODULE_LOADING CUDA_FORCE_PTX_JIT CUDA_DISABLE_PTX_JIT";

fn variable(name: &str) -> String {
    format!("{MARK}{name}{MARK}")
}

/// One shell word, in which only the marked variables expand.
fn word(text: &str) -> String {
    let parts = text.split(MARK).enumerate();
    let quoted = parts.map(|(index, part)| match part {
        "" if text.contains(MARK) => String::new(),
        name if index % 2 == 1 => format!("\"${name}\""),
        literal => shell_line([literal]),
    });
    quoted.collect()
}

fn line<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    join(words.into_iter().map(|text| word(text.as_ref())), " ")
}

/// What the variables of the main toolkit, or of a second, start with.
pub fn prefix(second: Option<&Version>) -> String {
    second.map_or("CUDA".to_owned(), |version| {
        format!("CUDA_{}", version.to_string().replace('.', "_"))
    })
}

fn symbolic_toolkit(second: Option<&Version>) -> Toolkit {
    let named = |part: &str| variable(&format!("{}_{part}", prefix(second)));
    Toolkit {
        version: Version::new(&[0]),
        root: named("HOME").into(),
        home: named("HOME").into(),
        nvcc: format!("{}/bin/nvcc", named("HOME")).into(),
        include: vec![named("INCLUDE").into(), named("CCCL").into()],
        lib: named("LIB").into(),
        managed: None,
    }
}

fn symbolic_tools(export: &Export<'_>, variant: &Variant) -> StandIn {
    StandIn::new(
        variant,
        export.lane(variant),
        symbolic_toolkit,
        &variable("CXX"),
        &variable("AR"),
    )
}

/// A path of this machine as a script may have it: if the user named it, if linkpit installed it, or
/// if it is the system's.
fn sendable(export: &Export<'_>, path: &Path, is_named: bool) -> Option<String> {
    let spell = |path: &Path| word(&path.to_string_lossy());
    if let Ok(below) = path.strip_prefix(&export.builder.inventory.installer.folder) {
        return Some(format!("{INSTALLED}/{}", spell(below)));
    }
    match homes().find_map(|home| path.strip_prefix(home).ok()) {
        Some(below) => is_named.then(|| format!("\"${{HOME-}}\"/{}", spell(below))),
        None => (is_named || path.starts_with("/usr")).then(|| spell(path)),
    }
}

/// Sets `name`, unless the caller has, to `here` where that exists and else to `usual`.
fn setting(name: &str, here: Option<String>, usual: &str) -> String {
    match here {
        Some(here) => format!("{name}=${{{name}:-$(either {here} {usual})}}"),
        None => format!("{name}=${{{name}:-{usual}}}"),
    }
}

/// A script that runs `body`, after setting the variables that it uses.
fn script(export: &Export<'_>, variant: &Variant, purpose: &str, body: &[String]) -> String {
    let body = body.join("\n");
    let uses = |name: &str| body.contains(&format!("\"${name}\""));
    let mut settings = Vec::new();
    let seconds = variant.second_toolkits();
    for second in [None].into_iter().chain(seconds.iter().map(Some)) {
        let [home, lib, include, cccl, missed] = ["HOME", "LIB", "INCLUDE", "CCCL", "MISSED"]
            .map(|part| format!("{}_{part}", prefix(second)));
        let needs_lib = [&lib, &include, &missed].iter().any(|name| uses(name));
        if needs_lib || uses(&home) {
            let own = export
                .toolchain
                .map(|it| &it.toolkit)
                .filter(|_| second.is_none());
            let version = second.or(own.map(|it| &it.version));
            let version = version.map_or("none".to_owned(), Version::to_string);
            let usual = second.map_or("''".to_owned(), |it| {
                format!("/usr/local/cuda-{}", it.release())
            });
            let here = own
                .filter(|_| export.named[0])
                .and_then(|it| sendable(export, &it.root, true));
            settings.push(setting(
                &home,
                here,
                &format!("\"$(toolkit {version} {usual})\""),
            ));
        }
        if needs_lib {
            settings.push(format!("{lib}=$(libraries \"${home}\" {home})"));
        }
        if uses(&missed) {
            settings.push(format!("{missed}=$(missed \"${home}\" \"${lib}\")"));
        }
        if uses(&include) {
            settings.extend([
                format!("{include}=$(either \"${{{lib}%/*}}/include\" \"${home}/include\")"),
                format!("{cccl}=$(either \"${home}/cccl/include\" \"${include}/cccl\")"),
            ]);
        }
    }
    if uses("CXX") || uses("AR") {
        let here = export
            .toolchain
            .and_then(|it| sendable(export, &it.host.path, export.named[1]));
        settings.push(setting("CXX", here, "c++"));
    }
    if uses("AR") {
        settings.push("AR=${AR:-$(\"$CXX\" -print-prog-name=ar)}".to_owned());
    }
    if settings.iter().any(|it| it.contains("$(toolkit ")) {
        settings.insert(0, FIND.replace("INSTALLED", INSTALLED));
    }
    if body.contains("_MISSED\"") {
        settings.insert(0, MISSED.to_owned());
    }
    let settings = settings.join("\n");
    format!(
        "#!/bin/sh\n# {purpose}\nset -eu\nunset CDPATH\ncd \"$(dirname \"$0\")\"\n\n{HELPERS}\n{settings}\n\n{body}\n"
    )
}

pub fn build(export: &Export<'_>, variant: &Variant) -> String {
    let stand_in = symbolic_tools(export, variant);
    let tools = stand_in.tools(export.builder.sm);
    let mut body = vec![format!(
        "{CLEAN_BUILD}\nrm -rf {BUILD}\ncp -R {SOURCES} {BUILD}\ncd {BUILD}"
    )];
    let names = variant.steps.iter().map(|it| &it.name);
    let folders = BTreeSet::from_iter(names.filter_map(|it| it.folders().last()));
    if !folders.is_empty() {
        body.push(format!("mkdir -p {}", line(folders)));
    }
    let header_folder = variant.uses_cmake() && borrows_header(variant);
    if header_folder {
        body.push(format!("mkdir .header\ncp {HEADER_NAME} .header"));
    }
    body.push(String::new());
    for step in &variant.steps {
        let header = (step.kind == StepKind::Cmake && header_folder)
            .then(|| "CPATH=\"$PWD/.header\"".to_owned());
        let bin = tools.first_on_path(step);
        let path = bin.map(|it| format!("PATH={}:\"$PATH\"", word(&it.to_string_lossy())));
        let variables = tools.variables(step).into_iter();
        let variables = variables.map(|(name, value)| word(&format!("{name}={value}")));
        let before = match chain!(header, path, variables).join(" ") {
            settings if settings.is_empty() => settings,
            settings => format!("env {settings} "),
        };
        let commands = tools.commands(step);
        let lines = commands.iter().map(|argv| command_line(&tools, step, argv));
        body.extend(lines.map(|line| format!("{before}{line}")));
    }
    let purpose =
        "Builds src/ in build/. CUDA_HOME names another toolkit, and CXX another compiler.";
    script(export, variant, purpose, &body)
}

/// Whether nvcc finds its own libraries is known only once the script has its toolkit.
fn command_line(tools: &Tools<'_>, step: &Step, argv: &[String]) -> String {
    let mut words: Vec<String> = argv.iter().map(|text| word(text)).collect();
    let own_folder = argv.iter().position(|text| text == plan::OWN_LIBRARIES);
    if let Some(at) = own_folder.filter(|_| step.links() && tools.is_nvccs(step)) {
        let name = format!("{}_MISSED", prefix(step.toolkit.as_ref()));
        words.insert(at + 1, format!("${{{name}:+\"${name}\"}}"));
    }
    words.join(" ")
}

pub fn run(export: &Export<'_>, variant: &Variant) -> String {
    let Some(run) = &variant.run else {
        return "#!/bin/sh\n# There is nothing to run: the build is the whole experiment.\n".into();
    };
    let stand_in = symbolic_tools(export, variant);
    let tools = stand_in.tools(export.builder.sm);
    let folders = tools.folders(tools.toolkit);
    let expand = |text: &String| folders.expand(text, tools.sm);
    let library_path = run.loader_path(&folders, tools.sm);
    // The caller's path stays at the end: in a container it leads to the driver.
    let path = (!library_path.is_empty()).then(|| {
        let own = word(&library_path.join(":"));
        format!("LD_LIBRARY_PATH={own}\"${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}\"")
    });
    let command = |wrapper: Option<&str>, seconds: f64| {
        let settings = run
            .env
            .iter()
            .map(|(name, it)| format!("{name}={}", expand(it)));
        let program = chain(
            wrapper.map(str::to_owned),
            [run.program_word(&variant.requires)],
        );
        let words = line(chain!(settings, program, run.args.iter().map(expand)));
        chain!([format!("timeout {seconds} env")], path.clone(), [words]).join(" ")
    };
    let seconds = run.timeout().as_secs_f64();
    let mut body = vec![format!("{CLEAN_RUN}\ncd {BUILD}\n")];
    if run.sanitize {
        body.extend([
            format!("status=0\n{} || status=$?", command(None, seconds)),
            format!("PATH={}/bin:$PATH", word(&variable("CUDA_HOME"))),
            command(Some("compute-sanitizer"), seconds * 10.0) + " || true",
            "exit \"$status\"".to_owned(),
        ]);
    } else {
        body.push(command(None, seconds));
    }
    script(export, variant, "Runs what build.sh built.", &body)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn a_shell_reads_the_text_around_a_variable_as_it_is(
            before in "[^\0]{0,6}", after in "[^\0]{0,6}",
        ) {
            let quoted = line([format!("{before}{}{after}", variable("X")), before.clone()]);
            prop_assert_eq!(shlex::split(&quoted), Some(vec![format!("{before}$X{after}"), before]));
        }
    }
}
