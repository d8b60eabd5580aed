use super::prelude::*;
use crate::check::ran::variables::UnsetRead;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A header's flag shared by libraries whose device data is not.",
    explanation: "\
The loader merges a static local of an inline function across libraries. If it guards
something that each library's device code needs, such as an upload or a kernel's
attribute, that is done for the first library only.

It fires when two files with kernels share such a variable, and the code that uses it
calls `cudaMemcpyToSymbol`, `cudaFuncSetAttribute` or `cudaFuncGetAttributes`.",
    scenarios: &["visibility/once-flag-shared-between-libraries"],
    fix: "Export only each library's own interface, with a version script or -fvisibility=hidden.",
    advice: &[&[Remedy::Give(
        Audience::HostCompiler,
        "-fvisibility-inlines-hidden",
    )]],
    can_give: &[Wrong],
    preview: Some("It fires on PyTorch or JAX, which work."),
    requires: &[Need::X86HostCode],
    sees_less_without: &[Need::SymbolTable],
    detectors: &[Detector::CudaMember(check), Detector::Run(in_a_run)],
    ..DEFAULT
};

fn is_per_module(name: &str) -> bool {
    let prefixes = [
        "cudaMemcpyToSymbol",
        "cudaFuncSetAttribute",
        "cudaFuncGetAttributes",
    ];
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

fn check(process: &Process, member: usize, file: &File) -> Vec<Hit> {
    let exports = file.image.exports().filter(|_| !file.kernels.is_empty());
    let statics = exports.filter(|symbol| !symbol.function && is_static_local(&symbol.name));
    let merged =
        statics.filter_map(|symbol| Some((symbol.name.as_str(), process.resolve(member, symbol)?)));
    let merged: HashMap<_, _> = merged
        .filter(|&(_, winner)| winner != member && !process.file(winner).kernels.is_empty())
        .collect();
    let Some(code) = (!merged.is_empty()).then(|| file.host_code()).flatten() else {
        return Vec::new();
    };
    let setting_up = code.reaching(2, is_per_module);
    // The flag is read where the work is done, or through an accessor.
    let guards = |flag| {
        let mut users = code.users(flag).flat_map(|it| code.users(it).chain([it]));
        code.items[flag].writable && users.any(|user| setting_up.contains(&user))
    };
    let flags = code.find(|name| merged.contains_key(name));
    let flags = flags.filter(|&(flag, _)| guards(flag));
    let hit = |(winner, names)| {
        let winner = process.file(winner);
        let message = format!(
            "{winner} and {file} share {names}, which seems to guard the setting up of their separate device code. Whichever comes second will skip it."
        );
        Hit::warning(&[winner, file], message).about(names)
    };
    let flags = flags.map(|(_, name)| (merged[name], name));
    named(flags).map(hit).collect()
}

/// The upload of a variable was skipped for the flag, or the loader merged the very function that makes it.
fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let hit = |read: &UnsetRead| {
        let (member, file) = (read.member, process.file(read.member));
        let flag = || {
            check(process, member, file).pop().filter(|_| {
                !read.set_in.is_empty()
                    && file
                        .host_code()
                        .is_some_and(|it| !read.uploads(it).is_empty())
            })
        };
        read.bears_out(merged_uploader(process, read).or_else(flag)?)
    };
    process.unset_reads().iter().filter_map(hit).collect()
}

fn merged_uploader(process: &Process, read: &UnsetRead) -> Option<Hit> {
    let file = process.file(read.member);
    let code = file.host_code()?;
    read.uploads(code).into_iter().find_map(|call| {
        let name = code.name(call.by?);
        let winner = process.binding(read.member, name).filter(|it| *it != read.member)?;
        let theirs = (winner, process.file(winner).host_code()?.named(name)?);
        process.reached().get(&theirs)?;
        let (winner, names) = (process.file(winner), Names::of([name])?);
        let message = format!(
            "{file} sets up its device code in {names}, but the loader gave it the function of that name in {winner}, which sets up its own."
        );
        Some(Hit::warning(&[winner, file], message).about(names))
    })
}
