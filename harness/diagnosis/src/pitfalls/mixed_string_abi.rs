use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "Both layouts of `std::string` in one program.",
    explanation: "\
libstdc++ has two layouts of `std::string`, chosen by `_GLIBCXX_USE_CXX11_ABI`. Build
systems keep CUDA flags apart from C++ flags, so the macro often reaches only one
compiler.

It fires when a file with kernels imports functions of both layouts.",
    when: "`nm -DC` shows the same function in the library, with or without `__cxx11`.",
    scenarios: &["host-link/string-abi-differs"],
    fix: "Give nvcc and the host compiler the same value of _GLIBCXX_USE_CXX11_ABI.",
    usual_cause_of: &[
        (UNDEFINED_WITH_STRING, 1),
        (UNDEFINED_REFERENCE, 3),
        (UNBOUND_TORCH_STRING, 2),
        (UNBOUND_SYMBOL, 5),
    ],
    can_give: &[Wrong, Crash],
    detectors: &[Detector::File(check)],
    ..DEFAULT
};

fn check(file: &File, _: &Target) -> Vec<Hit> {
    let imports = |prefix: &'static str| {
        file.image
            .imports()
            .map(|symbol| &symbol.name)
            .filter(move |name| name.starts_with(prefix))
    };
    let both = !file.kernels.is_empty() && imports("_ZNSt7__cxx1112basic_string").next().is_some();
    let Some(names) = Names::of(imports("_ZNSs").filter(|_| both)) else {
        return Vec::new();
    };
    let message = format!(
        "{file} uses both layouts of std::string, the old one through {names}. A structure that contains a string will be misread if it passes between the two."
    );
    vec![Hit::warning(&[file], message).about(names)]
}
