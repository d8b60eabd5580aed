//! Chooses the calls that are the build, apart from those with which it tested its tools.

use std::collections::BTreeSet;

use super::ImportError;
use super::call::ToolCall;
use base::command_line::BuildTool;
use base::support::pattern;
use suite::scenario::StepKind;

// Where CMake, Meson, Autoconf and the cc crate try the compiler out.
pattern!(
    PROBE = r"/CMakeFiles/(CMakeScratch/|CMakeTmp/|\d+\.\d+[^/]*/|_CMakeLTOTest|Find\w+/|CheckTypeSize/)|/meson-private/|/conftest[^/]*$|flag_check[^/]*$|detect_compiler_family"
);
pattern!(OTHERS_CRATE = r"/registry/src/|/git/checkouts/");

pub struct SelectedCalls {
    /// Each after those whose files it read.
    pub calls: BTreeSet<usize>,
    pub failed: Option<usize>,
    /// Whether Rust code that the result depends on had to be left out.
    pub lacks_rust: bool,
}

fn is_probe(call: &ToolCall<'_>) -> bool {
    let files = call.files().map(|it| call.path(it));
    let mut paths = files.take(1).chain(call.output.clone());
    // CMake asks nvcc for its folders by giving it nothing that it can compile.
    let is_a_question = call.failed() && call.files().next().is_none();
    call.output.is_none() || is_a_question || paths.any(|it| PROBE.is_match(&it.to_string_lossy()))
}

/// `roots`, and all that they were made of.
fn with_makers(calls: &[ToolCall<'_>], mut roots: Vec<usize>) -> BTreeSet<usize> {
    let mut all = BTreeSet::new();
    while let Some(at) = roots.pop() {
        if calls[at].output.is_some() && all.insert(at) {
            roots.extend(&calls[at].makers);
        }
    }
    all
}

/// The call that a failed build failed at.
pub fn last_failure(calls: &[ToolCall<'_>]) -> Option<usize> {
    calls.iter().rposition(|it| it.failed() && !is_probe(it))
}

/// `run` is the program's own call, if the build succeeded and that was run.
pub fn select(
    calls: &[ToolCall<'_>],
    succeeded: bool,
    run: Option<&ToolCall<'_>>,
) -> Result<SelectedCalls, ImportError> {
    let real = Vec::from_iter((0..calls.len()).filter(|at| !is_probe(&calls[*at])));
    let is_rust = |at: &usize| calls[*at].tool == BuildTool::Rustc;
    let failed = last_failure(calls).filter(|_| !succeeded);
    if !succeeded && failed.is_none() {
        return Err(ImportError::FailedElsewhere);
    }
    // What was built and thrown away was a test too, but for a library that was packed first.
    let lasts = |at: &usize| {
        let call = &calls[*at];
        let is_left = call.output.as_ref().is_some_and(|it| it.exists());
        !call.failed() && !is_rust(at) && (is_left || call.kind() == Some(StepKind::Shared))
    };
    let products = Vec::from_iter(real.iter().copied().filter(lasts));
    let mut roots = failed.map_or_else(|| products.clone(), |at| vec![at]);
    if let Some(run) = run {
        let is_run = |at: &&usize| {
            run.programs()
                .any(|it| calls[**at].invocation.wrote.contains(it))
        };
        roots.extend(run.makers.iter().chain(real.iter().filter(is_run)));
    }
    let mut chosen = with_makers(calls, roots);
    let is_others =
        |at: &usize| is_rust(at) && calls[*at].files().any(|it| OTHERS_CRATE.is_match(it));
    let lacks_rust = chosen.iter().any(is_others);
    if lacks_rust {
        chosen = with_makers(calls, products);
    }
    if chosen.is_empty() {
        return Err(ImportError::NothingRan);
    }
    Ok(SelectedCalls {
        calls: chosen,
        failed: failed.filter(|_| !lacks_rust),
        lacks_rust,
    })
}
