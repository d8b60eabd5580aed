use super::prelude::*;
use binary::Argument;

pub const PITFALL: Pitfall = Pitfall {
    summary: "One host stub of a kernel for two files with different copies of the runtime.",
    explanation: "\
When two libraries export the host stub of one kernel, usually a template, the loader
gives both the first. If they have different runtimes, a launch in the second leaves its
configuration in one runtime, and the stub looks for it in the other. The kernel does
not run, and the caller sees no error.

It is an error where the second file is seen to call the stub, or to give it to a helper
that does. It is a warning if the host code cannot be followed. An optimised build often
inlines the stub, and then works. Kernels with hidden visibility are never merged.",
    when: "Two shared libraries instantiate the same kernel template, such as one of CUB or Thrust.",
    scenarios: &["visibility/template-kernel-in-two-libraries"],
    fix: "Hide the kernels with -Xcompiler -fvisibility=hidden or make them static, or link both sides to the shared runtime.",
    usual_cause_of: &[(Status("cudaErrorMissingConfiguration"), 1)],
    can_give: &[Silent, Status("cudaErrorInvalidConfiguration")],
    outranks: &[ForeignRuntimeLaunch, KernelWithTwoBodies, MergedOnceFlag],
    worst: Severity::Error,
    sees_less_without: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[Detector::Process(check)],
    ..DEFAULT
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Launch {
    /// The image calls the stub, from code that is its own in this process.
    Direct,
    /// Its code cannot be followed.
    Possible,
}

fn check(process: &Process, _: &Target) -> Vec<Hit> {
    let mut hits = Vec::new();
    for (member, file) in process.cuda_files() {
        let merged: HashMap<_, _> = process
            .merged_kernels(member)
            .filter(|&(_, winner)| process.runtimes_differ(member, winner))
            .collect();
        if merged.is_empty() {
            continue;
        }
        let mut groups = Groups::new();
        match file.host_code() {
            None => merged.iter().for_each(|(&name, &winner)| {
                groups
                    .entry((winner, Launch::Possible))
                    .or_default()
                    .push(name)
            }),
            Some(code) => {
                for (name, launch) in launches(process, member, code, &merged) {
                    groups.entry((merged[name], launch)).or_default().push(name);
                }
            }
        }
        for ((winner, launch), names) in named(groups) {
            let winner = process.file(winner);
            let what = match launch {
                Launch::Direct => "will silently do nothing",
                Launch::Possible => "that goes through the stub will silently do nothing",
            };
            let message = format!(
                "{file} gets the host stub of {names} from {winner}, which has another copy of the runtime. A launch in {file} {what}."
            );
            hits.push(
                Hit::new(
                    Severity::error_if(launch == Launch::Direct),
                    &[winner, file],
                    message,
                )
                .about(names),
            );
        }
    }
    hits
}

/// How the live code of `member` launches each of the `merged` stubs.
fn launches<'a>(
    process: &Process,
    member: usize,
    code: &'a HostCode,
    merged: &HashMap<&str, usize>,
) -> Vec<(&'a str, Launch)> {
    let live = process.live_functions(member, code);
    let is_merged = |item| merged.contains_key(code.name(item));
    let stubs = code
        .find(|name| merged.contains_key(name))
        .filter(|(item, _)| is_merged(*item));
    let uses = stubs
        .flat_map(|(item, _)| code.uses_of(item))
        .filter(|it| it.dynamic);
    let uses = Vec::from_iter(uses.filter(|it| it.by.is_none_or(|by| live.contains(&by))));
    let called = uses
        .iter()
        .filter(|it| it.call)
        .map(|it| (code.name(it.of), Launch::Direct));
    let mut found = Vec::from_iter(called);
    if uses.iter().all(|it| it.call) {
        return found;
    }
    // The runtime knows the address, so it may be given to that, but not to a helper that calls it.
    let configuring = code.reaching(1, |name| name == PUSH_CONFIGURATION);
    for call in code.calls_with(|it| matches!(it, Argument::Item(stub, true) if is_merged(stub))) {
        if let (Some(Argument::Item(stub, _)), Some((helper, dynamic))) =
            (call.arguments[0], call.callee)
            && call.by.is_none_or(|by| live.contains(&by))
            && (!dynamic || process.binding(member, code.name(helper)) == Some(member))
            && configuring.contains(&helper)
        {
            found.push((code.name(stub), Launch::Direct));
        }
    }
    found
}
