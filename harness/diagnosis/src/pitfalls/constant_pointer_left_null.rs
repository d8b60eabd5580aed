use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A `__constant__` pointer to an inline function or a template, which the device link left null.",
    explanation: "\
An inline function, a template and an inline variable are defined in each object that uses them, and
nvlink keeps the first. With a later one, it also drops that object's relocations for `__constant__`
pointers to it. So a table of functions has a null entry, and whether it does depends on the link's order.

It fires when an object has a `__constant__` variable that points to such a definition, device code uses
that variable, and the linked one has fewer pointers. It needs the objects' relocatable code, which
nvcc's link leaves in the file.",
    scenarios: &["device-link/constant-pointer-left-null"],
    fix: "Declare the pointer __device__ and not __constant__, or link its object first.",
    can_give: &[Wrong, Fault],
    detectors: &[Detector::File(check)],
    ..DEFAULT
};

fn check(file: &File, _: &GpuTarget) -> Option<Hit> {
    let all = || file.code_of(Role::Relocatable).flat_map(|it| &it.symbols);
    let holders = all().filter(|it| it.points_to_weak);
    let holders = HashMap::<_, _>::from_iter(holders.map(|it| (&it.name, it.pointers)));
    let used = all().filter(|it| it.referenced && holders.contains_key(&it.name));
    let used = HashSet::<_>::from_iter(used.map(|it| &it.name));
    let linked = file
        .variables_of(Role::Linked)
        .filter(|it| used.contains(&it.name));
    let null = linked.filter(|it| holders.get(&it.name).is_some_and(|all| it.pointers < *all));
    let names = Names::of(null.map(|it| &it.name))?;
    let message = format!(
        "In {file}, the device link has left a pointer in the constant {names} null. It should point to an inline function or a template."
    );
    Some(Hit::warning(&[file], message).about(names))
}
