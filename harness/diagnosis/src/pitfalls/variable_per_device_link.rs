use super::prelude::*;
use crate::check::ran::variables::UnsetRead;
use binary::is_device_runtime;

pub const PITFALL: Pitfall = Pitfall {
    summary: "One device variable in two device links.",
    explanation: "\
Each device link has its own copy of every variable in its objects, even when the
objects are the same. What one library stores in it, the other does not see.

It fires when two files in a process device-link a common object, and both have a device
variable that is not `static` and starts as zero.",
    scenarios: &["device-link/state-split-between-device-links"],
    fix: "Put all the users of the variable in one device link, and link what is left to the shared runtime. If a header has a static __constant__ table, device-link with -Xnvlink --ignore-host-info.",
    advice: &[ONE_COPY, &[Remedy::OneImage]],
    can_give: &[Wrong],
    preview: Some("It fires on many of `explore`'s programs that work."),
    detectors: &[Detector::Process(check), Detector::Run(in_a_run)],
    ..DEFAULT
};

fn state(file: &File) -> HashSet<&str> {
    let variables = file.variables_of(Role::Linked);
    let own = variables.filter(|variable| {
        !variable.local && variable.zeroed && variable.size > 1 && !variable.name.starts_with("__")
    });
    own.map(|variable| variable.name.as_str()).collect()
}

/// Whether a variable that both have is known to come from one source.
fn related(first: &File, second: &File) -> bool {
    let mut ids = first.image.linked_ids.keys();
    // clang leaves no ids, so the variable's name is all that there is to go by.
    (first.image.has_offload_entries && second.image.has_offload_entries)
        || ids.any(|id| second.image.linked_ids.contains_key(id) && !is_device_runtime(id))
}

/// Each later copy of a variable is reported against the first.
fn check(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let mut holders: HashMap<_, Vec<usize>> = HashMap::new();
    let mut hits = Vec::new();
    for (member, second) in process.files().filter(|it| it.1.image.is_device_linked()) {
        let mut copied = Vec::new();
        for name in state(second) {
            let earlier = holders.entry(name).or_default();
            let is_related = |it: &&usize| related(process.file(**it), second);
            copied.extend(earlier.iter().find(is_related).map(|&first| (first, name)));
            earlier.push(member);
        }
        for (first, names) in named(copied) {
            let first = process.file(first);
            let message = format!(
                "{first} and {second} each device-link their own {names}. What one stores in it, the other will not see."
            );
            let hit = Hit::warning(&[first, second], message).about(names);
            hits.push(hit.blaming(first).blaming(second));
        }
    }
    hits
}

/// A header defines it, so that two links with no object in common still mean one variable.
fn is_inline(file: &File, name: &str) -> bool {
    let mut variables = file.variables_of(Role::Relocatable);
    variables.any(|it| it.weak && it.name == name)
}

fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let reads = process.unset_reads().iter().filter(|it| it.is_linked);
    let hit = |read: &UnsetRead| {
        let file = process.file(read.member);
        let others = read.set_in.iter().filter(|it| **it != read.member);
        let other = others
            .map(|it| process.file(*it))
            .find(|it| related(file, it) || is_inline(file, &read.variable))?;
        let names = Names::of([&read.variable])?;
        let message = format!(
            "{other} and {file} each device-link their own {names}, and that of {other} is set."
        );
        read.bears_out(Hit::warning(&[other, file], message).about(names))
    };
    reads.filter_map(hit).collect()
}
