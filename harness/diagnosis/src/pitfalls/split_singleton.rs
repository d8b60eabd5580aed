use super::prelude::*;
use crate::check::nvidia::is_from_nvidias_headers;
use binary::demangle;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A header's state hidden inside a library.",
    explanation: "\
Hiding a library's symbols also hides the static locals of inline functions, where
header-only libraries keep what the whole process should share.

It fires when a library with kernels hides such a variable, and a file that links it has
the variable too. Those of CUB, Thrust, libcu++ and NVTX are caches and error
categories, of which any copy will do, and are not reported.",
    scenarios: &["visibility/singleton-split-by-hidden-visibility"],
    fix: "Give the function that contains the state default visibility.",
    can_give: &[Wrong],
    preview: Some("It fires on PyTorch or JAX, which work."),
    requires: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[Detector::Process(check)],
    ..DEFAULT
};

fn hidden_statics(file: &File) -> HashSet<&str> {
    let Some(code) = file
        .image
        .has_local_symbols
        .then(|| file.host_code())
        .flatten()
    else {
        return HashSet::new();
    };
    let statics = code
        .find(is_static_local)
        .filter(|&(item, _)| code.items[item].writable);
    statics
        .map(|(_, name)| name)
        .filter(|name| file.image.export(name).is_none())
        .filter(|name| !is_from_nvidias_headers(&demangle(name)))
        .collect()
}

fn check(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let mut hits = Vec::new();
    for (member, library) in process
        .cuda_files()
        .filter(|(_, file)| file.image.kind == ImageKind::Shared && !file.kernels.is_empty())
    {
        let mut hidden = None;
        for user in process
            .members
            .iter()
            .filter(|user| user.needs.contains(&member))
            .map(|user| &*user.file)
        {
            let hidden = hidden.get_or_insert_with(|| hidden_statics(library));
            if hidden.is_empty() {
                break;
            }
            let theirs = hidden_statics(user);
            if let Some(names) = Names::of(
                hidden
                    .iter()
                    .filter(|name| theirs.contains(*name) || user.image.export(name).is_some()),
            ) {
                let message = format!(
                    "{user} and {library} each have their own {names}. What one stores in it, the other will not see."
                );
                hits.push(Hit::warning(&[user, library], message).about(names));
            }
        }
    }
    hits
}
