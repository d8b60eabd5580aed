use super::prelude::*;
use binary::Arch;

pub const PITFALL: Pitfall = Pitfall {
    summary: "One host stub for different machine code.",
    explanation: "\
The runtime knows a kernel by the address of its host stub. The linker and the loader
merge the stubs of a template kernel that is compiled in several places. If the copies
differ, one body runs for all.

It fires when a merged kernel has different machine code, or comes from different
virtual architectures, in two modules of one file or in two files that share a runtime.
Different machine code may still do the same thing.

CUDA 13 gives each file a stub of its own, but the linker still keeps one copy of an inline
or template function that launches it. `trace` finds the stub that nothing launches any more.",
    scenarios: &["visibility/template-kernel-with-two-bodies"],
    fix: "Build every copy with the same macros and architectures, or make the difference part of the kernel's name.",
    advice: &[&[Remedy::SameOptions], &[Remedy::Architecture]],
    can_give: &[Wrong],
    outranks: &[FunctionWithTwoBodies],
    sees_less_without: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[
        Detector::File(within_an_image),
        Detector::CudaMember(across_images),
        Detector::Run(in_a_run),
    ],
    ..DEFAULT
};

/// For each architecture, the virtual architectures and digests that a kernel has.
type Bodies = BTreeMap<Arch, BTreeSet<(Option<u32>, u64)>>;

fn bodies(file: &File) -> HashMap<&str, Bodies> {
    let mut found: HashMap<_, Bodies> = HashMap::new();
    for code in file.final_code() {
        for kernel in code.kernels().filter(|kernel| !kernel.local) {
            let body = kernel.digest.map(|digest| (code.virtual_arch, digest));
            let bodies = found.entry(kernel.name.as_str()).or_default();
            bodies.entry(code.arch).or_default().extend(body);
        }
    }
    found
}

fn within_an_image(file: &File, _: &GpuTarget) -> Option<Hit> {
    let mut differing = bodies(file);
    differing.retain(|_, bodies| bodies.values().any(|bodies| bodies.len() > 1));
    if differing.is_empty() || file.image.kind == ImageKind::Object {
        return None;
    }
    // CUDA 13 gives each file a stub of its own.
    let code = file.named_code().into_iter();
    let stubs = code.flat_map(|code| code.find(|name| differing.contains_key(name)));
    let stubs = stubs.counts_by(|(_, name)| name);
    let merged = differing.keys().filter(|name| match stubs.get(*name) {
        Some(&count) => count == 1,
        None => file.image.export(name).is_some(),
    });
    let names = Names::of(merged)?;
    let message = format!(
        "{file} has one host stub for {names}, but two modules with different code for it. One body will run for both."
    );
    Some(Hit::warning(&[file], message).about(names))
}

fn across_images(process: &Process, member: usize, file: &File) -> Vec<Hit> {
    let merged = process
        .merged_kernels(member)
        .map(|(name, winner)| (winner, name));
    let merged = merged.filter(|&(winner, _)| !process.runtimes_differ(member, winner));
    let hit = |(winner, kernels): (usize, Vec<&str>)| {
        let winner = process.file(winner);
        let (ours, theirs) = (bodies(file), bodies(winner));
        let differs = |name: &&str| {
            let (Some(ours), Some(theirs)) = (ours.get(name), theirs.get(name)) else {
                return false;
            };
            ours.iter()
                .any(|(arch, ours)| theirs.get(arch).is_some_and(|theirs| ours != theirs))
        };
        let names = Names::of(kernels.into_iter().filter(differs))?;
        let message = format!(
            "{winner} and {file} have different code for {names}, and the loader merges their host stubs. Either body may run for both."
        );
        Some(Hit::warning(&[winner, file], message).about(names))
    };
    grouped(merged).into_iter().filter_map(hit).collect()
}

/// Such a kernel was launched, and its copies differ by more than their virtual architectures.
fn in_a_run(process: &Process, gpu: &GpuTarget) -> Vec<Hit> {
    let launchers = Vec::from_iter(process.launchers().map(|it| it.0));
    let files = process.cuda_files().filter(|_| !launchers.is_empty());
    let files = Vec::from_iter(files.filter(|it| crate::check::ran::is_users(it.1)));
    let codes = files.iter().flat_map(|it| it.1.final_code());
    let codes = codes.filter(|it| it.kernels().next().is_some());
    if !codes.map(|it| it.virtual_arch).all_equal() {
        return Vec::new();
    }
    let hits = files.iter().flat_map(|&(member, file)| {
        let within = within_an_image(file, gpu).into_iter();
        (within.chain(across_images(process, member, file))).chain(behind_one_launcher(file))
    });
    let reached = |hit: Hit| {
        let mut all = launchers.iter();
        all.find_map(|it| hit.clone().if_launched(process, *it))
    };
    hits.filter_map(reached).collect()
}

/// A kernel with two stubs and two bodies, of which only one stub is still used.
fn behind_one_launcher(file: &File) -> Option<Hit> {
    let digests = file.final_kernels().map(|it| (&*it.name, it.digest));
    let mut digests = digests.unique().into_group_map();
    digests.retain(|_, all| all.len() > 1);
    let (_, outline) = (!digests.is_empty()).then(|| file.outline())??;
    let is_unused = |stub: u64| {
        let inner = outline
            .mentioned_by(stub)
            .filter(|it| outline.mentioned_by(*it).contains(&stub));
        let own = inner.chain([stub]).collect_vec();
        let users = own
            .iter()
            .flat_map(|it| outline.users_within(*it..=*it))
            .unique();
        // The one that is left registers it.
        users.filter(|it| !own.contains(it)).count() == 1
    };
    let stubs = file
        .stubs()
        .into_iter()
        .filter(|it| digests.contains_key(it.name));
    let stubs = stubs
        .map(|it| (it.name, is_unused(it.address)))
        .into_group_map();
    let merged = stubs.into_iter().filter(|it| !it.1.iter().all_equal());
    let names = Names::of(merged.map(|it| it.0))?;
    let message = format!(
        "{file} has two modules with different code for {names}, and the linker kept only one of the host functions that launch it. One body will run for both."
    );
    Some(Hit::warning(&[file], message).about(names))
}
