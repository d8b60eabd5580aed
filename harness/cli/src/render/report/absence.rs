//! Why a variant has no result in an environment.

use itertools::chain;

use suite::model::Environment;
use suite::pipeline::may_hang_under_another_driver;
use suite::pipeline::plan::NamedLane;
use suite::scenario::Variant;

/// What would have it skipped there. Otherwise what it needs besides a toolkit, which the machine
/// may have lacked.
pub fn reason(id: &str, variant: &Variant, on: &Environment) -> String {
    let requires = &variant.requires;
    if let Some(reason) = requires.when.unmet_by(on) {
        return reason;
    }
    if let Some(what) = on
        .compiler
        .as_ref()
        .and_then(|_| NamedLane::nvcc_needed_by(variant))
    {
        return format!("needs nvcc, for {what}");
    }
    if on.module.is_some() && may_hang_under_another_driver(id) {
        return "may hang under this driver".to_owned();
    }
    let second = variant.second_toolkits().into_iter();
    let needs = chain!(
        requires.libraries.iter().map(|it| format!("lib{it}")),
        chain(&requires.programs, &requires.python).cloned(),
        second.map(|it| format!("toolkit {it}")),
    );
    match base::support::join(needs, ", ") {
        needs if needs.is_empty() => "not yet run here".to_owned(),
        needs => format!("not run here; needs {needs}"),
    }
}
