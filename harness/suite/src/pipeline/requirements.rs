//! Whether a toolchain has what a variant needs in order to be built.

use std::path::Path;

use crate::model::Environment;
use crate::scenario::{Cudart, Step, Variant};
use crate::toolchain::{Extra, Toolchain, Toolkit, is_pinned, releases};
use base::support::process::Command;

const PYTHON_HAS: &str = "import importlib.util, os, sys, sysconfig
header = os.path.join(sysconfig.get_path('include'), sys.argv[1])
sys.exit(not (os.path.isfile(header) or importlib.util.find_spec(sys.argv[1])))";

/// The error is the reason for the skip.
pub fn check(variant: &Variant, toolchain: &Toolchain, on: &Environment) -> Result<(), String> {
    let Toolchain { toolkit, host, .. } = toolchain;
    let requires = &variant.requires;
    if matches!(&toolchain.architectures, Some(all) if !all.contains(&on.sm)) {
        let (release, sm) = (toolkit.version.release(), on.sm);
        return Err(format!("CUDA {release} cannot build for sm_{sm}"));
    }
    if let Some(reason) = requires.when.unmet_by(on) {
        return Err(reason);
    }
    for name in &requires.libraries {
        // One of CUDA's own libraries, from another toolkit, would be recorded as this one's.
        let anywhere = Extra::providing(name).is_none()
            && host.library_candidates(name).any(|path| path.exists());
        let is_in = |folder: &str| {
            let file = |end| Path::new(folder).join(format!("lib{name}.{end}"));
            folder.starts_with('/') && (file("so").exists() || file("a").exists())
        };
        let words = variant.steps.iter().flat_map(Step::words);
        let named = || words.filter_map(|it| it.strip_prefix("-L")).any(is_in);
        if !toolkit.has_library(name) && !anywhere && !named() {
            return Err(format!("needs the library {name}{}", remedy(toolkit, name)));
        }
    }
    // The program that is run is looked for on the machine that runs it.
    let for_run = |name: &String| variant.run.as_ref().is_some_and(|run| run.program == *name);
    for name in requires.programs.iter().filter(|name| !for_run(name)) {
        if !toolkit.bin().join(name).is_file() && which::which(name).is_err() {
            return Err(format!("needs the program {name}{}", remedy(toolkit, name)));
        }
    }
    if let Some(name) = requires.python.iter().find(|name| !python_has(name)) {
        return Err(match name.as_str() {
            "Python.h" => "needs Python.h: install python3-dev".to_owned(),
            _ => format!("needs the Python module {name}: install it for python3"),
        });
    }
    let mut runtimes = variant.steps.iter().map(|step| step.cudart);
    if runtimes.any(|it| it == Some(Cudart::Shared)) && !toolkit.lib.join("libcudart.so").exists() {
        return Err(format!("needs libcudart.so in {}", toolkit.lib.display()));
    }
    Ok(())
}

fn python_has(name: &str) -> bool {
    let answer = Command::new("python3").ask(&["-c", PYTHON_HAS, name]);
    answer.is_ok_and(|it| it.succeeded())
}

/// How to install the library or program `name`, as the end of a sentence. Empty if linkpit cannot.
fn remedy(toolkit: &Toolkit, name: &str) -> String {
    let can_be_installed = releases()
        .iter()
        .any(|it| it.version().release() <= toolkit.version.release());
    match Extra::providing(name).filter(|_| can_be_installed) {
        // Static cuFFT is packaged for only some releases.
        Some(Extra::Cufft) if toolkit.has_library("cufft") => {
            ": linkpit toolkit install 12.9 --with cufft has it, and this toolkit's cuFFT does not"
                .to_owned()
        }
        Some(extra) => {
            let version = match toolkit.managed.is_some() && !is_pinned(&toolkit.version) {
                true => toolkit.version.clone(),
                false => toolkit.version.release(),
            };
            format!(
                ": linkpit toolkit install {version} --with {}",
                extra.name()
            )
        }
        None => String::new(),
    }
}
