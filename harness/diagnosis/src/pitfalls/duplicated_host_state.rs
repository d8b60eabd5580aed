use super::prelude::*;
use crate::check::state::{OwnCopy, SEEN_UNSET, copies, launched_without, variables};
use binary::is_device_runtime;

pub const PITFALL: Pitfall = Pitfall {
    summary: "One archive in two files, each with its own copy of the archive's host variables.",
    explanation: "\
An archive that is linked into two libraries is in the process twice. The loader usually
sends all callers to one copy. `-Bsymbolic`, hidden visibility, a version script and
`RTLD_LOCAL` each prevent that, and then what one library sets, the other does not see.

It fires when two files have the same relocatable object or the same kernel, other than a
template, and a host variable that code in one changes and code in the other reads, each
through its own copy. For an archive with no device code, it fires when the variable is
used with the CUDA runtime, and one file reads a copy that nothing there sets.

It leaves out constants, remembered answers about the GPU, and the variables of inline
functions, templates, the standard library and NVIDIA's code. It does not see `thread_local`
ones, and may miss a static local that optimised code both constructs and changes in one
function. Whether each library is meant to have its own state cannot be told.",
    when: "One static library is linked into two shared ones, and what is set through one is unset in the other.",
    scenarios: &[
        "visibility/archive-state-in-two-libraries",
        "dynamic-loading/static-library-in-two-plugins",
    ],
    fix: "Merge the two into one, or keep the archive's host variables in one shared library that both link. Link what is left to the shared runtime. If a header has a static __constant__ table, device-link with -Xnvlink --ignore-host-info.",
    advice: &[
        ONE_COPY,
        &[Remedy::SharedLayer, Remedy::SharedRuntime],
        &[Remedy::OneImage],
    ],
    can_give: &[Wrong, Crash],
    requires: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[Detector::Process(check)],
    ..DEFAULT
};

/// Something that two files have only if one source went into both.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Mark<'a> {
    DeviceCode(&'a str),
    Function(&'a str),
}

fn marks(file: &File) -> impl Iterator<Item = Mark<'_>> {
    let ids = file.image.relocatable_ids.keys();
    let kernels = file.final_kernels().map(|it| &it.name);
    let kernels = kernels.filter(|it| !is_template(it));
    let device = ids.chain(kernels).filter(|it| !is_device_runtime(it));
    let functions = file.image.exports().filter(|it| it.function && !it.weak);
    let functions = functions.filter(|it| it.name.starts_with("_Z") || !it.name.starts_with('_'));
    let functions = functions.map(|it| Mark::Function(&it.name));
    device
        .map(|it| Mark::DeviceCode(it))
        .chain(functions)
        .unique()
}

/// A template's arguments are followed by its return type, which for a kernel is `void`.
fn is_template(kernel: &str) -> bool {
    kernel.contains("Ev") && binary::demangle(kernel).contains(">(")
}

/// The pairs of members that have a source in common, and whether that has device code.
fn related(process: &Process) -> BTreeMap<(usize, usize), bool> {
    let is_readable = |it: &(usize, &File)| !it.1.is_nvidias && it.1.image.has_local_symbols;
    let files = Vec::from_iter(process.cuda_files().filter(is_readable));
    let mut pairs = BTreeMap::new();
    // What two installed packages have in common, they have in programs that work.
    if files.len() < 2 || !files.iter().any(|it| crate::check::ran::is_users(it.1)) {
        return pairs;
    }
    let marked = files
        .iter()
        .flat_map(|&(member, file)| marks(file).map(move |it| (it, member)));
    for (mark, members) in marked.into_group_map() {
        // Hundreds of plugins may have one archive, so each is compared only with the first.
        for &later in members.iter().skip(1) {
            *pairs.entry((members[0], later)).or_default() |= matches!(mark, Mark::DeviceCode(_));
        }
    }
    pairs
}

fn check(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let hit = |((a, b), has_device_code): ((usize, usize), bool)| {
        let (first, second) = (process.file(a), process.file(b));
        let (ours, theirs) = (first.named_code()?, second.named_code()?);
        let known: HashMap<_, _> = variables(ours).map(|(at, it)| (it, at)).collect();
        let common = variables(theirs).filter_map(|(at, it)| Some((*known.get(&it)?, at)));
        let common = Some(Vec::from_iter(common)).filter(|it| !it.is_empty())?;
        let (in_ours, in_theirs) = common.iter().copied().unzip();
        let in_ours = copies(process, a, ours, &in_ours, theirs);
        let in_theirs = copies(process, b, theirs, &in_theirs, ours);
        let misses = |writer: &OwnCopy, reader: &OwnCopy| {
            writer.is_written
                && reader.is_read
                && (has_device_code || writer.is_cudas && !reader.is_written)
        };
        let split = common.iter().filter(|(own, other)| {
            let (Some(x), Some(y)) = (in_ours.get(own), in_theirs.get(other)) else {
                return false;
            };
            // Two sources may each have a variable of one name.
            let is_one =
                !x.users.is_disjoint(&y.users) || has_device_code && ours.source(*own).is_some();
            is_one && (misses(x, y) || misses(y, x))
        });
        let (seen, unseen): (Vec<_>, Vec<_>) = split.partition(|(own, other)| {
            let copies = in_ours.get(own).zip(in_theirs.get(other));
            copies.is_some_and(|(x, y)| {
                launched_without(process, (a, x), (b, y))
                    || launched_without(process, (b, y), (a, x))
            })
        });
        let split = if seen.is_empty() { &unseen } else { &seen };
        let names = Names::of(split.iter().map(|(own, _)| ours.name(*own)))?;
        let message = format!(
            "{first} and {second} contain the same code, and each uses its own copy of {names}. What one stores there, the other will not see."
        );
        let hit = Hit::warning(&[first, second], message).about(names);
        Some(if seen.is_empty() {
            hit
        } else {
            hit.borne_out(SEEN_UNSET)
        })
    };
    related(process).into_iter().filter_map(hit).collect()
}
