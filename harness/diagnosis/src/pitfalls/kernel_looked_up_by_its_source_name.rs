use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A C++ kernel looked up by the name it has in the source.",
    explanation: "The name is not mangled. A module lists a C++ kernel under its mangled name, and the driver compares strings.",
    when: r#"The program looks the kernel up by name, and it is not extern "C"."#,
    scenarios: &["driver-api/kernel-looked-up-by-its-source-name"],
    fix: "Look up the name that `cuobjdump -symbols` shows, or declare the kernel extern \"C\".",
    usual_cause_of: &[(Status("cudaErrorSymbolNotFound"), 2)],
    detectors: &[Detector::Call(is_given_away), Detector::Run(in_a_run)],
    ..DEFAULT
};

/// A guess, for when the module cannot be read.
fn is_given_away(call: &Call, run: &Run) -> bool {
    call.lacks_kernel(|name| !name.contains('(')) && run.observation.device_code.is_empty()
}

fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let hit = |call: &crate::check::ran::Use| {
        let (caller, name) = (
            process.file(call.caller()?),
            call.sought.rsplit("::").next()?,
        );
        let part = format!("{}{name}", name.len());
        let modules = process.device_code.iter().map(|it| &**it).chain([caller]);
        let mut kernels = modules.flat_map(|it| &it.kernels);
        let mangled = kernels
            .find(|it| it.starts_with("_Z") && it.contains(&part))
            .cloned();
        // The module may be an array in the program.
        let start = format!("_Z{part}");
        let mangled = mangled.or_else(|| {
            caller
                .image
                .constants_with(start.as_bytes())
                .next()
                .map(|_| start.clone() + "...")
        })?;
        let message = format!(
            "{caller} looks up `{}`, but that is a C++ kernel, whose module lists it as `{mangled}`.",
            call.sought
        );
        let hit = Hit::warning(&[caller], message).about(Names::of([&call.sought])?);
        Some(hit.borne_out(&format!("In this run {} failed.", call.function)))
    };
    let failed = process
        .ran
        .uses
        .all
        .iter()
        .filter(|it| it.has_failed && !it.sought.is_empty());
    failed.filter_map(hit).collect()
}
