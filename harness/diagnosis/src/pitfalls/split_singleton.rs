use super::prelude::*;
use crate::check::nvidia::is_from_nvidias_headers;
use crate::check::state::{SEEN_UNSET, copies, launched_without, searched_without};
use binary::{Access, demangle};

pub const PITFALL: Pitfall = Pitfall {
    summary: "A header's state hidden inside a library.",
    explanation: "\
Hiding a library's symbols also hides the static locals of inline functions, where
header-only libraries keep what the whole process should share.

It fires when a library with kernels hides such a variable, and a file that links it has
the variable too. Those of CUB, Thrust, libcu++ and NVTX are caches and error
categories, of which any copy will do, and are not reported.

`trace` finds it between any two files, where the run changed one copy and only read the other. It
also finds a library's global variable of which the program has a copy (a copy
relocation), while `-Bsymbolic` or protected visibility keeps the library with its own. In a
stripped library it finds a launch that reads a hidden variable which nothing there can set.",
    scenarios: &["visibility/singleton-split-by-hidden-visibility"],
    fix: "Give the function that contains the state default visibility.",
    advice: &[&[Remedy::DropOption], &[Remedy::OneImage]],
    can_give: &[Wrong],
    preview: Some("It fires on PyTorch or JAX, which work."),
    requires: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[
        Detector::CudaMember(check),
        Detector::Run(in_a_run),
        Detector::Run(copied),
        Detector::Run(stripped),
    ],
    ..DEFAULT
};

fn hidden_statics(file: &File) -> HashSet<&str> {
    let has_names = file.image.has_local_symbols;
    let Some(code) = has_names.then(|| file.host_code()).flatten() else {
        return HashSet::new();
    };
    code.find(is_static_local)
        .filter_map(|(item, name)| code.items[item].writable.then_some(name))
        .filter(|name| file.image.export(name).is_none())
        .filter(|name| !is_from_nvidias_headers(&demangle(name)))
        .collect()
}

/// Whether `file`, which hides `hidden`, has a copy of the variable.
fn holds(file: &File, hidden: &HashSet<&str>, name: &str) -> bool {
    hidden.contains(name) || file.image.export(name).is_some()
}

fn check(process: &Process, member: usize, library: &File) -> Vec<Hit> {
    if library.image.kind != ImageKind::Shared || library.kernels.is_empty() {
        return Vec::new();
    }
    let hidden = std::cell::LazyCell::new(|| hidden_statics(library));
    let hit = |user: &File| {
        let theirs = (!hidden.is_empty()).then(|| hidden_statics(user))?;
        let names = Names::of(hidden.iter().filter(|it| holds(user, &theirs, it)))?;
        Some(both_have(user, library, names))
    };
    let users = process
        .files()
        .filter(|(at, _)| process.members[*at].needs.contains(&member));
    users.filter_map(|it| hit(it.1)).collect()
}

fn both_have(a: &File, b: &File, names: Names) -> Hit {
    let message = format!(
        "{a} and {b} each have their own {names}. What one stores in it, the other will not see."
    );
    Hit::warning(&[a, b], message).about(names)
}

/// A file, with its place in the process and the static variables that it hides.
type Holder<'a> = (usize, &'a File, HashSet<&'a str>);

/// Of any two files, whether or not one links the other, one set its copy and the other used its own.
fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let files = process
        .users_files()
        .map(|(at, it)| (at, it, hidden_statics(it)));
    let files = files.collect_vec();
    let hit = |((a, ours, own), (b, theirs, hidden)): (&Holder, &Holder)| {
        let mut split = Vec::from_iter(own.union(hidden).copied());
        split.retain(|it| holds(ours, own, it) && holds(theirs, hidden, it));
        let (first, second) =
            (!split.is_empty()).then(|| ours.host_code().zip(theirs.host_code()))??;
        let items = |code: &HostCode| split.iter().filter_map(|it| code.named(it)).collect();
        let in_first = copies(process, *a, first, &items(first), second);
        let in_second = copies(process, *b, second, &items(second), first);
        let seen = |name: &str| {
            let x = (*a, in_first.get(&first.named(name)?)?);
            let y = (*b, in_second.get(&second.named(name)?)?);
            if launched_without(process, x, y) || launched_without(process, y, x) {
                return Some(SEEN_UNSET);
            }
            (searched_without(process, x, y) || searched_without(process, y, x))
                .then_some("This run came to code that changes the one, and to code that only looks into the other.")
        };
        let seen = Vec::from_iter(
            split
                .iter()
                .filter_map(|it| Some((*it, seen(it)?)))
                .sorted(),
        );
        let names = Names::of(seen.iter().map(|it| it.0))?;
        Some(both_have(ours, theirs, names).borne_out(seen.first()?.1))
    };
    files.iter().tuple_combinations().filter_map(hit).collect()
}

/// The program set its copy of a library's variable, and the library launched a kernel with the original.
fn copied(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let hit = |(member, library): (usize, &File)| {
        let program = Some(process.file(0)).filter(|_| member > 0 && process.has_program())?;
        let (ours, theirs) = (program.host_code()?, library.host_code()?);
        let launching = process.launching(member);
        let is_split = |name: &str| {
            let (copy, own) = (ours.named(name)?, theirs.named(name)?);
            let is_kept = library.image.dynamic.symbolic || !library.image.export(name)?.relocated;
            let mut setters = process.functions_that(0, copy, &[Access::Write]);
            let mut readers = process.functions_that(member, own, &[Access::Read, Access::Test]);
            Some(is_kept && setters.next().is_some() && readers.any(|it| launching.contains(&it)))
        };
        let variables = program.image.imports().filter(|it| !it.function);
        let names = Names::of(
            variables
                .map(|it| &it.name)
                .filter(|it| is_split(it) == Some(true)),
        )?;
        let message =
            format!("{program} sets its own copy of {names}, and {library} keeps to the original.");
        let fix = format!("Link {library} without -Bsymbolic, or compile {program} with -fPIC.");
        let hit = Hit::warning(&[program, library], message).about(names);
        Some(hit.with_fix(fix).borne_out(SEEN_UNSET))
    };
    process.launchers().filter_map(hit).collect()
}

/// The compiler would have folded a `static` that is never set, so this one is meant to be set from outside.
fn stripped(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let hit = |(member, library): (usize, &File)| {
        let is_stripped =
            library.image.kind == ImageKind::Shared && !library.image.has_local_symbols;
        let (code, outline) = is_stripped.then(|| library.outline())??;
        let launches = process.ran.uses.all.iter().filter(|it| it.is_launch());
        let frames = launches
            .flat_map(|it| &it.stack)
            .filter(|it| it.file == member);
        // Those with no name may be the static runtime's.
        let exported = frames
            .filter_map(|it| code.function_around(it.address))
            .unique();
        let readers =
            exported.filter(|it| code.reads_unset_variable(outline, code.items[*it].address));
        let names = Names::of(readers.map(|it| code.name(it)))?;
        let message = format!(
            "In {library}, {names} reads a hidden variable that nothing there sets. If another file sets it, that file has a copy of its own."
        );
        Some(
            Hit::warning(&[library], message)
                .about(names)
                .borne_out(SEEN_UNSET),
        )
    };
    process.launchers().filter_map(hit).collect()
}
