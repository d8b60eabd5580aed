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

Copies that bind locally, through `-Bsymbolic` or a version script, are fine. So is a
copy whose code never runs, because the loader sends its callers to the other.",
    when: "It is built with -rdc, and one static library is linked into two shared ones, or into one and the program.",
    scenarios: &[
        "device-link/archive-in-two-libraries",
        "device-link/symbol-copy-from-unregistered-library",
    ],
    fix: "Device-link each relocatable object once in the process, or link each library with -Bsymbolic.",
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

fn across_images(process: &Process, _: &Target) -> Vec<Hit> {
    let objects = process.objects();
    // For each member whose device link is short of calls or has too many, the other one involved.
    let mut rivals: BTreeMap<usize, (usize, Vec<String>)> = BTreeMap::new();
    for object in objects.iter().filter(|it| it.link != it.member) {
        if process
            .file(object.member)
            .image
            .linked_ids
            .contains_key(object.id)
        {
            for (own, other) in [(object.member, object.link), (object.link, object.member)] {
                let (_, functions) = rivals.entry(own).or_insert((other, Vec::new()));
                functions.push(registration_function(object.id));
            }
        }
    }
    let mut served: HashMap<&str, Vec<&Object<'_>>> = HashMap::new();
    for object in objects
        .iter()
        .filter(|it| it.is_registered && !rivals.is_empty())
    {
        object
            .symbols()
            .for_each(|name| served.entry(name).or_default().push(object));
    }
    let mut copies: HashMap<&str, usize> = HashMap::new();
    objects
        .iter()
        .for_each(|it| *copies.entry(it.id).or_default() += 1);
    // A device link registers with its own runtime. From CUDA 13 another one can launch its kernels.
    let reaches = |member: usize, object: &Object<'_>| {
        object.is_registered
            && !(process.file(member).predates_cuda_13()
                && process.runtimes_differ(member, object.link))
    };
    let mut holders: HashMap<&str, usize> = HashMap::new();
    let kernels = process
        .files()
        .filter(|_| !rivals.is_empty())
        .flat_map(|(_, file)| &file.kernels);
    kernels.for_each(|name| *holders.entry(name).or_default() += 1);
    let has_kernel_of_its_own = |member: usize| {
        let mut linked = process
            .file(member)
            .code_of(Role::Linked)
            .flat_map(DeviceCode::kernels);
        linked.any(|it| holders.get(without_module_id(&it.name)) == Some(&1))
    };
    let mut harmed: BTreeMap<usize, Severity> = BTreeMap::new();
    for object in objects
        .iter()
        .filter(|it| rivals.contains_key(&it.member) && !reaches(it.member, it))
    {
        let member = object.member;
        // Another copy of the object may have registered the same stub.
        let is_served = |name: &&str| {
            let mut others = served.get(name).into_iter().flatten();
            others.any(|it| {
                reaches(member, it)
                    && process.binding(it.member, name) == process.binding(member, name)
            })
        };
        let lost = HashSet::from_iter(
            object
                .symbols()
                .filter(|it| !is_served(it) && !is_in_whole_module(process, member, it)),
        );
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
        let (file, other, names) = (
            process.file(member),
            process.file(*other),
            Names::of(functions)?,
        );
        let verb = if severity == Severity::Error {
            "will"
        } else {
            "may"
        };
        let message = format!(
            "{other} and {file} both device-link {names}, and the loader sends both copies' registration to one of them. Device code of {file} is never registered, so its launches and symbol copies {verb} fail."
        );
        Some(Hit::new(severity, &[other, file], message).about(names))
    };
    harmed.into_iter().filter_map(hit).collect()
}

/// Whether code that needs no device link has registered the same stub, with the same runtime.
fn is_in_whole_module(process: &Process, member: usize, kernel: &str) -> bool {
    let mut others = process
        .cuda_files()
        .filter(|(_, file)| file.kernels.contains(kernel));
    others.any(|(other, file)| {
        !process.runtimes_differ(member, other)
            && process.binding(other, kernel) == process.binding(member, kernel)
            && file
                .code_of(Role::Whole)
                .flat_map(DeviceCode::kernels)
                .any(|it| it.name == kernel)
    })
}

/// `None` if nothing that can run uses the `lost` kernels and variables.
fn harm(process: &Process, member: usize, lost: &HashSet<&str>) -> Option<Severity> {
    let file = process.file(member);
    let Some(code) = Some(file).filter(|_| !lost.is_empty())?.named_code() else {
        return Some(Severity::Warning);
    };
    let live = process.live_functions(member, code);
    let mut uses = code
        .find(|name| lost.contains(file.kernel_of_stub(name).unwrap_or(name)))
        .flat_map(|(item, _)| code.uses_of(item));
    uses.any(|it| it.by.is_some_and(|by| live.contains(&by)))
        .then_some(Severity::Error)
}

/// The host linker refuses this, unless it is given `--allow-multiple-definition`.
fn within_an_image(file: &File, _: &Target) -> Vec<Hit> {
    let image = &file.image;
    let twice = image.linked_ids.iter().filter(|&(id, links)| {
        image
            .relocatable_ids
            .get(id)
            .is_some_and(|objects| links > objects)
    });
    let Some(names) = Names::of(twice.map(|(id, _)| registration_function(id))) else {
        return Vec::new();
    };
    let message = format!(
        "Two device links in {file} contain {names}, and the linker kept one's registration function. The other link never registers its device code, so its launches and symbol copies will fail."
    );
    vec![Hit::error(&[file], message).about(names)]
}

fn objects(inputs: &Inputs) -> Vec<Hit> {
    let mut first = HashMap::new();
    let mut clashes = Groups::new();
    for (position, file) in inputs.named_objects.iter().enumerate() {
        let functions = file
            .image
            .linked_ids
            .keys()
            .map(|id| registration_function(id));
        for function in functions.filter(|function| file.image.export(function).is_some()) {
            let earlier = *first.entry(function.clone()).or_insert(position);
            if earlier != position {
                clashes
                    .entry((earlier, position))
                    .or_default()
                    .push(function);
            }
        }
    }
    let hit = |((a, b), names): ((usize, usize), Names)| {
        let (a, b) = (&inputs.named_objects[a], &inputs.named_objects[b]);
        let message = format!(
            "{a} and {b} both device-link {names}. A host link of both will fail with a multiple definition."
        );
        // An archive's member is linked only if it is needed.
        Hit::new(
            Severity::error_if(a.member.is_none() && b.member.is_none()),
            &[a, b],
            message,
        )
        .about(names)
    };
    named(clashes).map(hit).collect()
}
