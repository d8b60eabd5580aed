use super::prelude::*;
use crate::check::process::Object;
use binary::without_module_id;

pub const PITFALL: Pitfall = Pitfall {
    summary: "One `-rdc` object in two device links, so that code which can run is never registered.",
    explanation: "\
A device link defines a `__cudaRegisterLinkedBinary_` function for each of its objects,
and registers its kernels once it has counted a call for each. If two device links have
the same object, one definition gets both calls, and the other link never completes its
count.

It fires on two such links in one process, in one file linked with
`--allow-multiple-definition`, or among the objects of one host link. It is an error if
code that can run uses a kernel or variable that is lost, or if the host link will fail.
It is a warning if that cannot be told, or if one link is a member of an archive.

Copies that bind locally, through `-Bsymbolic` or a version script, do register, but each then
has its own variables: see `duplicated-host-state` and `variable-per-device-link`. It is silent on a
copy whose code never runs, because the loader sends its callers to the other, or because
it is hidden and nothing calls it. One copy can register a kernel for both if they share
its host stub and a runtime.",
    when: "It is built with -rdc, and one static library is linked into two shared ones, or into one and the program.",
    scenarios: &[
        "device-link/archive-in-two-libraries",
        "device-link/symbol-copy-from-unregistered-library",
        "device-link/archive-kernel-registered-with-another-runtime",
        "device-link/hidden-copy-of-an-archive-is-called",
    ],
    fix: "Link the relocatable object, and all that shares device code with it, into one library or program, and link what is left to the shared runtime. If a header has a static __constant__ table, device-link with -Xnvlink --ignore-host-info.",
    advice: &[ONE_COPY, &[Remedy::OneImage]],
    usual_cause_of: &[
        (Status("cudaErrorInvalidDeviceFunction"), 3),
        (Status("cudaErrorInvalidSymbol"), 3),
        (Status("cudaErrorInvalidResourceHandle"), 2),
    ],
    can_give: &[Crash, Wrong],
    outranks: &[
        MixedRuntimes,
        IncompleteRegistration,
        ForeignRuntimeLaunch,
        MergedLaunchHelper,
        VariablePerDeviceLink,
        SplitSingleton,
    ],
    worst: Severity::Error,
    sees_less_without: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[
        Detector::Process(across_images),
        Detector::File(within_an_image),
        Detector::Objects(objects),
    ],
    ..DEFAULT
};

/// For each member whose device link is short of calls or has too many, the other one involved.
fn rivals(process: &Process, objects: &[Object]) -> BTreeMap<usize, (usize, Vec<String>)> {
    let ids = process
        .files()
        .flat_map(|(member, file)| file.image.linked_ids.keys().map(move |id| (&**id, member)));
    let links = ids.into_group_map();
    let mut rivals: BTreeMap<usize, (usize, Vec<String>)> = BTreeMap::new();
    for object in objects {
        // The host linker leaves an archive's object out if a library has it, but nvlink does not.
        let awaits_it = |link: &&usize| {
            **link == object.member
                || !process
                    .file(**link)
                    .image
                    .relocatable_ids
                    .contains_key(object.id)
        };
        let waiting = links.get(object.id).into_iter().flatten().filter(awaits_it);
        for &short in waiting.filter(|it| **it != object.link) {
            for (own, other) in [(short, object.link), (object.link, short)] {
                let (_, functions) = rivals.entry(own).or_insert((other, Vec::new()));
                functions.push(registration_function(object.id));
            }
        }
    }
    rivals
}

fn across_images(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let objects = process.objects();
    let rivals = rivals(process, &objects);
    if rivals.is_empty() {
        return Vec::new();
    }
    let registered = objects.iter().filter(|it| it.is_registered);
    let served = registered
        .flat_map(|it| it.symbols().map(move |name| (name, it)))
        .into_group_map();
    let copies = objects.iter().counts_by(|it| it.id);
    // A device link registers with its own runtime. From CUDA 13 a kernel is known to the runtime that
    // its object calls instead, whoever's link that object called in at.
    let reaches = |member: usize, object: &Object<'_>| {
        let is_old = process.file(member).predates_cuda_13();
        let knower = if is_old { object.link } else { object.member };
        object.is_registered && !process.runtimes_differ(member, knower)
    };
    let kernels = process.files().flat_map(|(_, file)| &file.kernels);
    let holders = kernels.counts_by(String::as_str);
    let has_kernel_of_its_own = |member: usize| {
        let mut linked = process.file(member).kernel_names(Role::Linked);
        linked.any(|it| holders.get(without_module_id(it)) == Some(&1))
    };
    let mut harmed: BTreeMap<usize, Severity> = BTreeMap::new();
    let involved = objects.iter().filter(|it| rivals.contains_key(&it.member));
    for object in involved.filter(|it| !reaches(it.member, it)) {
        let member = object.member;
        // Another copy of the object may have registered the same stub.
        let is_served = |name: &&str| {
            let mut others = served.get(name).into_iter().flatten();
            others.any(|it| {
                reaches(member, it)
                    && process.binding(it.member, name) == process.binding(member, name)
            })
        };
        let is_lost = |it: &&str| !is_served(it) && !is_in_whole_module(process, member, it);
        let lost = HashSet::from_iter(object.symbols().filter(is_lost));
        let severity = match (copies[object.id], object.has_private_symbols()) {
            // LTO-IR, say, cannot be read, but the link that it waits in can.
            (count, None) => Some(Severity::error_if(
                count == 1 && object.link == member && has_kernel_of_its_own(member),
            )),
            // Nothing stands in for those of an object that has no other copy.
            (1, Some(true)) => Some(Severity::Error),
            _ => harm(process, member, &lost),
        };
        harmed.extend(
            severity.map(|it| (member, harmed.get(&member).map_or(it, |own| it.min(*own)))),
        );
    }
    let hit = |(member, severity): (usize, Severity)| {
        let (other, functions) = rivals.get(&member)?;
        let (file, other) = (process.file(member), process.file(*other));
        let names = Names::of(functions)?;
        let is_certain = severity == Severity::Error;
        let verb = if is_certain { "will" } else { "may" };
        let message = format!(
            "{other} and {file} both device-link {names}, and the loader sends both copies' registration to one of them. Device code of {file} is never registered, so its launches and symbol copies {verb} fail."
        );
        Some(Hit::new(severity, &[other, file], message).about(names))
    };
    harmed.into_iter().filter_map(hit).collect()
}

/// Whether code that needs no device link has registered the same stub, with the same runtime.
fn is_in_whole_module(process: &Process, member: usize, kernel: &str) -> bool {
    process.with_kernel(kernel).any(|other| {
        let file = process.file(other);
        file.uses_cuda()
            && !process.runtimes_differ(member, other)
            && process.binding(other, kernel) == process.binding(member, kernel)
            && file.kernel_names(Role::Whole).contains(&kernel)
    })
}

/// `None` if nothing that can run uses the `lost` kernels and variables.
fn harm(process: &Process, member: usize, lost: &HashSet<&str>) -> Option<Severity> {
    let file = process.file(member);
    let Some(code) = Some(file).filter(|_| !lost.is_empty())?.named_code() else {
        return Some(Severity::Warning);
    };
    let live = process.live_functions(member, code);
    let stubs = code.items_named(|name| lost.contains(file.kernel_of_stub(name).unwrap_or(name)));
    let mut users = stubs.flat_map(|item| code.users(item));
    users
        .any(|by| live.contains(&by))
        .then_some(Severity::Error)
}

/// The host linker refuses this, unless it is given `--allow-multiple-definition`.
fn within_an_image(file: &File, _: &GpuTarget) -> Option<Hit> {
    let (links, objects) = (file.image.linked_ids.iter(), &file.image.relocatable_ids);
    let twice = links.filter(|&(id, links)| objects.get(id).is_some_and(|it| links > it));
    let names = Names::of(twice.map(|(id, _)| registration_function(id)))?;
    let message = format!(
        "Two device links in {file} contain {names}, and the linker kept one's registration function. The other link never registers its device code, so its launches and symbol copies will fail."
    );
    Some(Hit::error(&[file], message).about(names))
}

fn objects(inputs: &Inputs) -> Vec<Hit> {
    let mut first = HashMap::new();
    let mut clashes = Vec::new();
    for (position, file) in inputs.named_objects.iter().enumerate() {
        let ids = file.image.linked_ids.keys();
        let functions = ids.map(|id| registration_function(id));
        for function in functions.filter(|function| file.image.export(function).is_some()) {
            let earlier = *first.entry(function.clone()).or_insert(position);
            if earlier != position {
                clashes.push(((earlier, position), function));
            }
        }
    }
    let hit = |((a, b), names): ((usize, usize), Names)| {
        let (a, b) = (&inputs.named_objects[a], &inputs.named_objects[b]);
        let message = format!(
            "{a} and {b} both device-link {names}. A host link of both will fail with a multiple definition."
        );
        // An archive's member is linked only if it is needed.
        let certain = a.member.is_none() && b.member.is_none();
        Hit::new(Severity::error_if(certain), &[a, b], message).about(names)
    };
    named(clashes).map(hit).collect()
}
