use super::prelude::*;
use crate::check::ran::Use;
use binary::{Argument, Symbol};

pub const PITFALL: Pitfall = Pitfall {
    summary: "A kernel, or its address, taken from a file with another copy of the runtime.",
    explanation: "\
A kernel or device variable is known only to the copy of the runtime that registered it,
and every file linked with the static runtime has its own copy.

It fires when an executable or library imports a kernel or a device variable from a file
with another runtime, or calls a function there that returns a kernel's address and
launches that. It is an error if the host code is seen to launch the kernel, and
otherwise a warning.",
    scenarios: &["visibility/kernel-launched-from-outside-its-library"],
    fix: "Link both sides to the shared runtime, or launch the kernel inside its library and export a host function.",
    advice: &[&[Remedy::SharedRuntime], &[Remedy::OneImage]],
    can_give: &[
        Silent,
        Status("cudaErrorInvalidDeviceFunction"),
        Status("cudaErrorInvalidResourceHandle"),
        Status("cudaErrorInvalidSymbol"),
        Status("cudaErrorMissingConfiguration"),
        Status("cudaErrorInvalidConfiguration"),
    ],
    outranks: &[MergedLaunchHelper],
    worst: Severity::Error,
    sees_less_without: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[
        Detector::Process(check),
        Detector::CudaMember(by_address),
        Detector::Run(in_a_run),
    ],
    ..DEFAULT
};

/// The members that define each exported kernel and each device variable.
fn owners(process: &Process) -> HashMap<&str, Vec<usize>> {
    let mut owners = Vec::new();
    for (owner, library) in process.cuda_files() {
        let variables = library.final_variables().filter(|it| !it.local);
        let kernels = library.exported_kernels().map(|symbol| &symbol.name);
        for name in kernels.chain(variables.map(|variable| &variable.name)) {
            owners.push((name.as_str(), owner));
        }
    }
    owners.into_iter().into_group_map()
}

fn check(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let owners = std::cell::LazyCell::new(|| owners(process));
    let mut hits = Vec::new();
    for (member, file) in process.subjects().filter(|it| it.1.uses_cuda()) {
        let mut foreign = Vec::new();
        for symbol in file.image.imports() {
            if let Some(owners) = owners.get(symbol.name.as_str())
                && let Some(owner) = process.resolve(member, symbol)
                && owners.contains(&owner)
                && process.runtimes_differ(member, owner)
                && !file.kernels.contains(&symbol.name)
            {
                foreign.push((owner, symbol.name.as_str()));
            }
        }
        for (owner, symbols) in grouped(foreign) {
            let owner = process.file(owner);
            let certain = file.host_code().is_some_and(|code| {
                launches(code, |name| {
                    symbols.contains(&name) && owner.kernels.contains(name)
                })
            });
            hits.extend(Hit::naming(&symbols, certain, &[file, owner], |names| { format!("{file} uses {names} from {owner}, which registers it with another copy of the runtime. A <<<>>> launch will silently do nothing, and a runtime call will not know the symbol.") }));
        }
    }
    hits
}

/// The member whose kernel a function of `member` returns the address of, and the stub's name
/// unless that was stripped.
fn returned_kernel<'a>(
    process: &'a Process,
    member: usize,
    function: &str,
) -> Option<(usize, Option<&'a str>)> {
    let file = process.file(member);
    let code = (!file.kernels.is_empty()).then(|| file.host_code())??;
    match code.returned_address(code.named(function)?)? {
        Argument::Item(stub, dynamic) => {
            let name = file.kernel_of_stub(code.name(stub))?;
            let owner = dynamic.then(|| process.binding(member, name));
            Some((owner.unwrap_or(Some(member))?, Some(name)))
        }
        _ => Some((member, None)),
    }
}

/// A function of another image returns a kernel's address, and that is given to `cudaLaunchKernel`.
fn by_address(process: &Process, member: usize, file: &File) -> Vec<Hit> {
    let foreign = |symbol: &'_ Symbol| {
        let provider = process
            .resolve(member, symbol)
            .filter(|it| process.runtimes_differ(member, *it))?;
        let (owner, stub) = returned_kernel(process, provider, &symbol.name)?;
        let is_known = stub.map_or(!process.runtimes_differ(member, owner), |it| {
            process.runtime_knows(member, it, owner)
        });
        (!is_known).then(|| (symbol.name.clone(), owner))
    };
    if !process
        .cuda_files()
        .any(|(other, it)| !it.kernels.is_empty() && process.runtimes_differ(member, other))
    {
        return Vec::new();
    }
    let symbols = file.image.symbols.iter();
    let symbols = symbols.filter(|it| it.relocated && (it.function || !it.defined));
    let getters: HashMap<String, usize> = symbols.filter_map(foreign).collect();
    let Some(code) = (!getters.is_empty()).then(|| file.host_code()).flatten() else {
        return Vec::new();
    };
    let getter = |argument: Argument| match argument {
        Argument::Result(item, true) => getters.get_key_value(code.name(item)),
        _ => None,
    };
    let (live, mut owners) = (process.live_functions(member, code), Vec::new());
    for call in code.calls_with(|it| getter(it).is_some()) {
        let severity = match call.callee {
            _ if call.by.is_some_and(|by| !live.contains(&by)) => continue,
            Some((callee, _)) if is_launch(code.name(callee)) => Severity::Error,
            // It may be that of a static runtime which has lost its symbols.
            None if file.image.embeds_runtime() => Severity::Warning,
            _ => continue,
        };
        if let Some((name, owner)) = call.arguments[0].and_then(getter) {
            owners.push(((*owner, severity), name));
        }
    }
    let hit = |((owner, severity), names)| {
        let owner = process.file(owner);
        let message = format!(
            "{file} takes a kernel from {names}, and {owner} registers that with another copy of the runtime. Launching it will fail with an invalid device function or resource handle."
        );
        Hit::new(severity, &[file, owner], message).about(names)
    };
    named(owners).map(hit).collect()
}

/// Whether the code calls one of the stubs, or gives its address to its own runtime. It
/// might instead hand the address back to the library.
fn launches(code: &HostCode, is_stub: impl Fn(&str) -> bool) -> bool {
    let launchers = code.reaching(2, is_launch);
    let mut uses = code.find(is_stub).flat_map(|(item, _)| code.uses_of(item));
    uses.any(|used| used.call || used.by.is_some_and(|by| launchers.contains(&by)))
}

/// A call failed that was given what another file registers with another runtime, however the caller came by it.
fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let hit = |call: &Use| {
        let (caller, subject) = (call.caller()?, call.subject?);
        // If the owner is among the callers, the loader has sent its own call astray.
        if call.stack.iter().any(|it| it.file == subject.file)
            || !process.runtimes_differ(caller, subject.file)
        {
            return None;
        }
        let (file, owner) = (process.file(caller), process.file(subject.file));
        let has = |file: &File, name: &str| {
            file.final_code()
                .flat_map(DeviceCode::defined)
                .any(|it| it.name == name)
        };
        let theirs: HashSet<_> = owner
            .final_code()
            .flat_map(DeviceCode::defined)
            .map(|it| &*it.name)
            .collect();
        let registered = owner.host_code()?.registrations(|it| theirs.contains(it));
        let name = registered
            .iter()
            .find(|it| it.address == subject.address)?
            .name;
        let names = Names::of([name]).filter(|_| !has(file, name))?;
        let message = format!(
            "{file} uses {names} from {owner}, which registers it with another copy of the runtime."
        );
        let seen = format!(
            "In this run {file} gave its address to {}, which did not know it.",
            call.function
        );
        // A question about a kernel may be meant to fail, so it explains only its own error.
        Some(match call.is_launch() || takes_a_symbol(&call.function) {
            true => Hit::error(&[file, owner], message)
                .about(names)
                .borne_out(&seen),
            false => Hit::warning(&[file, owner], format!("{message} {seen}")).about(names),
        })
    };
    let failed = process.ran.uses.all.iter().filter(|it| it.has_failed);
    failed
        .unique_by(|it| (it.caller(), it.subject, it.is_launch()))
        .filter_map(hit)
        .collect()
}
