//! A check's report, for people and for CI.

pub mod github;
pub mod json;
pub mod sarif;
pub mod text;

use crate::check::{Installer, Package, Suppression};
use crate::model::Finding;

/// What an unused suppression is reported as.
const UNUSED: &str = "unused-suppression";

/// What someone who installed the package, and cannot rebuild it, can do.
fn advice(finding: &Finding, package: &Package) -> String {
    let name = &package.name;
    let (installer, checker) = match package.installer {
        Installer::Pip => ("pip", "`pip check` names the versions that do not agree"),
        Installer::Conda => ("conda", "`conda doctor` shows the files that were altered"),
    };
    match finding.rule.as_str() {
        "no-image-for-gpu" | "kernel-only-traps" => format!(
            "Install a build of {name} that supports this GPU, or build it from source. A new GPU needs a build for a newer CUDA, and an old one may need an older."
        ),
        "ptx-newer-than-driver" | "compression-newer-than-driver" => {
            format!("Update the driver, or install a build of {name} for an older CUDA.")
        }
        "mixed-toolkit-majors" => format!(
            "Install {name} and the other CUDA packages for one major version of CUDA, which the driver supports."
        ),
        "library-not-found" => format!(
            "Install the package that has the library with {installer}, in the same environment as {name}."
        ),
        "older-library" | "undefined-symbol" => format!(
            "Install {name} and what it depends on in one command, so that their versions agree; {checker}. Try without LD_LIBRARY_PATH too."
        ),
        "stub-driver" => "Take the stubs folder out of LD_LIBRARY_PATH.".to_owned(),
        _ => format!(
            "Try another version of {name}, and send this finding to its maintainers: the mistake is in how it was built."
        ),
    }
}

fn unused(suppression: &Suppression) -> String {
    format!("The suppression of {suppression} hides nothing. Remove it from the settings.")
}
