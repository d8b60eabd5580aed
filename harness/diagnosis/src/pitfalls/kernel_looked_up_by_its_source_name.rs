use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A C++ kernel looked up by the name it has in the source.",
    explanation: "The name is not mangled. A module lists a C++ kernel under its mangled name, and the driver compares strings.",
    when: r#"The program looks the kernel up by name, and it is not extern "C"."#,
    scenarios: &["driver-api/kernel-looked-up-by-its-source-name"],
    fix: "Look up the name that `cuobjdump -symbols` shows, or declare the kernel extern \"C\".",
    usual_cause_of: &[(Status("cudaErrorSymbolNotFound"), 2)],
    detectors: &[Detector::Call(is_given_away)],
    ..DEFAULT
};

fn is_given_away(call: &Call, _: &Run) -> bool {
    call.lacks_kernel(|name| !name.contains('('))
}
