use super::prelude::*;
use crate::check::ran::is_users;
use crate::check::state::is_foreign_symbol;
use binary::{Access, Symbol, is_runtime_function};

pub const PITFALL: Pitfall = Pitfall {
    summary: "Two files export one name for different things, and the loader gives both the first.",
    explanation: "\
A function or a global variable of a shared library is exported unless it is static or hidden. The
loader binds every use of a name to the first file that has it, even a library's use of its own.
This is symbol interposition.

`trace` finds a library's function or table that leads to a kernel which never ran, because another
file's was used. It finds a variable that a launch reads, if the two files start it with different
values or each set it. And it finds a stand-in for a function of the runtime that cannot pass the call on.",
    when: "Each library works alone, and the result depends on their order. `LD_DEBUG=bindings` shows whose symbol is used.",
    scenarios: &["visibility/helper-exported-by-two-libraries"],
    fix: "Make the helper static, give the two different names, or compile with -fvisibility=hidden and export only the interface.",
    can_give: &[Wrong, Crash],
    detectors: &[Detector::Run(in_a_run), Detector::Run(of_the_runtime)],
    ..DEFAULT
};

/// A definition in the member `loser`, for which one of its users gets that of `winner`.
struct Lost<'a> {
    symbol: &'a Symbol,
    loser: usize,
    winner: usize,
}

fn lost<'a>(process: &'a Process, loser: usize, library: &'a File) -> Vec<Lost<'a>> {
    let users = process
        .files()
        .filter(|it| it.0 == loser || process.members[it.0].needs.contains(&loser));
    let users = users.collect_vec();
    let own = library
        .image
        .exports()
        .filter(|it| !is_foreign_symbol(&it.name) && library.kernel_of_stub(&it.name).is_none());
    let found = own.filter_map(|symbol| {
        let mut winners = users.iter().filter_map(|&(user, file)| {
            let used = file
                .image
                .named(&symbol.name)
                .iter()
                .find(|it| it.relocated)?;
            process.resolve(user, used)
        });
        let winner = winners.find(|it| *it != loser && is_users(process.file(*it)))?;
        Some(Lost {
            symbol,
            loser,
            winner,
        })
    });
    found.collect()
}

fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let mut hits = Vec::new();
    for (loser, library) in process.users_files().filter(|it| !it.1.kernels.is_empty()) {
        let all = lost(process, loser, library).into_iter();
        for (winner, lost) in grouped(all.map(|it| (it.winner, it))) {
            let other = process.file(winner);
            let stubs = [library, other].map(File::stubs);
            let found = lost.iter().find_map(|it| {
                let kernel = || kernel_never_run(process, it, &stubs);
                Some((it, kernel().or_else(|| variable_of_both(process, it))?))
            });
            hits.extend(found.and_then(|(lost, seen)| {
                let names = Names::of([&lost.symbol.name])?;
                let message = format!(
                    "{other} and {library} each define {names}, and the loader uses that of {other} for both."
                );
                Some(Hit::warning(&[other, library], message).about(names).borne_out(&seen))
            }));
        }
    }
    hits
}

fn kernel_never_run(
    process: &Process,
    lost: &Lost,
    stubs: &[Vec<binary::Registration>; 2],
) -> Option<String> {
    let (library, other, name) = (
        process.file(lost.loser),
        process.file(lost.winner),
        &lost.symbol.name,
    );
    let meant = library.kernels_behind(name, &stubs[0]);
    let given = other.kernels_behind(name, &stubs[1]);
    let has_run = |member, kernels: &BTreeSet<&str>| {
        kernels
            .iter()
            .any(|it| process.ran.has_launched(member, it))
    };
    if has_run(lost.loser, &meant) || !given.is_empty() && !has_run(lost.winner, &given) {
        return None;
    }
    let names = Names::of(
        meant
            .into_iter()
            .filter(|it| library.is_alone_with(it, other)),
    )?;
    Some(format!(
        "That of {library} leads to {names}, which this run never launched."
    ))
}

fn variable_of_both(process: &Process, lost: &Lost) -> Option<String> {
    let Lost {
        symbol,
        loser,
        winner,
    } = *lost;
    let (ours, outline) = process
        .file(loser)
        .outline()
        .filter(|_| !symbol.function && !symbol.weak && !symbol.unique)?;
    let theirs = process.file(winner).host_code()?;
    let (own, other) = (ours.named(&symbol.name)?, theirs.named(&symbol.name)?);
    let (reached, launching) = (process.reached(), process.launching(loser));
    // A source that is in both files means the same by it.
    let setters = |member, code: &HostCode, variable, other: &HostCode| {
        let mut all = process.functions_that(member, variable, &[Access::Write, Access::Address]);
        all.any(|it| reached.contains(&it) && other.named(code.name(it.1)).is_none())
    };
    let is_read = (process.functions_that(loser, own, &[Access::Read, Access::Address]))
        .any(|it| launching.contains(&it));
    let has_pointers = outline
        .mentioned_by(ours.items[own].address)
        .next()
        .is_some();
    let starts_otherwise = !has_pointers && ours.body(own) != theirs.body(other);
    let how = match setters(loser, ours, own, theirs) && setters(winner, theirs, other, ours) {
        true => "Each of them sets it",
        false => starts_otherwise.then_some("They start it with different values")?,
    };
    is_read.then(|| format!("{how}, and this run launched a kernel from code that reads it."))
}

fn of_the_runtime(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let stand_ins = process.users_files().filter(|(_, file)| {
        !file.is_runtime() && !file.uses_cuda() && !file.imports_any(&["dlsym", "dlvsym", "cu"])
    });
    let hit = |(member, file): (usize, &File)| {
        let defined = file
            .image
            .exports()
            .filter(|it| is_runtime_function(&it.name));
        let defined = defined.collect_vec();
        process.users_files().filter(|it| it.1.runtime != binary::Runtime::Undefined).find_map(|(user, caller)| {
            let is_bound = |it: &&&Symbol| caller.image.import(&it.name).is_some() && process.binding(user, &it.name) == Some(member);
            let names = Names::of(defined.iter().filter(is_bound).map(|it| &it.name))?;
            let message = format!("{caller} gets {names} from {file}, and not from the CUDA runtime that it links.");
            let hit = Hit::warning(&[file, caller], message).about(names);
            let hit = hit.with_fix(format!("Leave {file} out of the link, or name the runtime before it."));
            Some(hit.borne_out(&format!("{file} has no means to pass the call on.")))
        })
    };
    stand_ins.filter_map(hit).collect()
}
