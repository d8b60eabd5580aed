use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "Both layouts of `std::string` in one program.",
    explanation: "\
libstdc++ has two layouts of `std::string`, chosen by `_GLIBCXX_USE_CXX11_ABI`. Build
systems keep CUDA flags apart from C++ flags, so the macro often reaches only one
compiler.

It fires when a file with kernels imports functions of both layouts. `trace` also finds a library that
was called, and that reads strings of the old layout though it makes none, in a process whose other files
have only the new one.",
    when: "`nm -DC` shows the same function in the library, with or without `__cxx11`.",
    scenarios: &["host-link/string-abi-differs"],
    fix: "Give nvcc and the host compiler the same value of _GLIBCXX_USE_CXX11_ABI.",
    advice: &[&[Remedy::SameOptions]],
    usual_cause_of: &[
        (UNDEFINED_WITH_STRING, 1),
        (UNDEFINED_REFERENCE, 3),
        (UNBOUND_TORCH_STRING, 2),
        (UNBOUND_SYMBOL, 5),
    ],
    can_give: &[Wrong, Crash],
    detectors: &[
        Detector::File(check),
        Detector::Run(in_a_run),
        Detector::Undefined(Closeness::Spelling, followed),
    ],
    ..DEFAULT
};

fn check(file: &File, _: &GpuTarget) -> Option<Hit> {
    let both = !file.kernels.is_empty() && file.imports_any(&["_ZNSt7__cxx1112basic_string"]);
    let names = Names::of(file.imports_starting("_ZNSs").filter(|_| both))?;
    let message = format!(
        "{file} uses both layouts of std::string, the old one through {names}. A structure that contains a string will be misread if it passes between the two."
    );
    Some(Hit::warning(&[file], message).about(names))
}

// A function of the old layout, and one that makes a string of something else than a string.
base::support::pattern!(OLD = r"^_ZNK?Ss");
base::support::pattern!(
    MAKES = r"^_ZNSs(C[12](E[Pmv]|I)|4_Rep9_S_create|12_S_construct|6(assign|append)E[Pm]|9_M_mutate|7reserve|9push_back)|^_ZNKSt1[59]basic_o?string(buf|stream)"
);

/// The strings that a library reads and never makes must be its caller's.
fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let is_old = |file: &File| file.image.imports().any(|it| OLD.is_match(&it.name));
    let is_new = |file: &File| !is_old(file) && file.image.mentions(b"St7__cxx1112basic_string");
    let hit = |(member, library): (usize, &File)| {
        let mut named = library.image.imports().chain(library.image.exports());
        let own = &process.members[member];
        let is_called = own.seen.as_ref().is_some_and(|it| !it.looked_up.is_empty())
            || process.reached().iter().any(|it| it.0 == member);
        let takes_them = is_called && !named.any(|it| MAKES.is_match(&it.name));
        let names = Names::of(library.imports_starting("_ZNKSs").filter(|_| takes_them))?;
        let caller = Some(process.file(own.loaded_by?)).filter(|it| is_new(it))?;
        let message = format!(
            "{library} was compiled with _GLIBCXX_USE_CXX11_ABI=0, and {caller} with 1. It makes no std::string of its own, so those that it reads with {names} have the other layout."
        );
        let hit = Hit::warning(&[library, caller], message).about(names);
        Some(hit.borne_out("This run used that library."))
    };
    process
        .users_files()
        .filter(|it| is_old(it.1))
        .filter_map(hit)
        .collect()
}

fn followed(trail: &Trail) -> Option<Clue> {
    let (found, _) = near_miss(trail, Difference::StringAbi)?;
    let (unit, value) = (&found.unit, u8::from(found.name.symbol.contains("cxx11")));
    let user = trail.user().map_or("its user".to_owned(), Unit::to_string);
    let message = format!(
        "{}. {unit} defines it for the other layout of std::string: it was compiled with _GLIBCXX_USE_CXX11_ABI={value}, and {user} with {}.",
        trail.need(),
        1 - value
    );
    let fix = format!(
        "Compile {user} with -D_GLIBCXX_USE_CXX11_ABI={value}, or use a build of {} for its own setting.",
        name_of(&unit.path)
    );
    Some(Clue::new(message, fix).of([&unit.path]))
}
