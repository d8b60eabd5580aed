use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "An inline device function that differs between objects.",
    explanation: "\
Inline and template device functions are weak symbols, and under `-rdc=true` nvlink
keeps one body for all callers. If macros or flags made the copies differ, some callers
get code that they were not compiled with.

It fires when the relocatable objects in a file have different machine code for one such
function. It is silent on a file with several device links, where the copies may never
have met.",
    scenarios: &["device-link/inline-function-with-two-bodies"],
    fix: "Build every file with the same macros, or make the function static.",
    advice: &[&[Remedy::SameOptions]],
    can_give: &[Wrong],
    detectors: &[Detector::File(check), Detector::Run(in_a_run)],
    ..DEFAULT
};

fn check(file: &File, _: &GpuTarget) -> Option<Hit> {
    // With several device links in the image, the copies may never have met.
    let links = file.code_of(Role::Linked);
    links
        .filter(|it| !it.symbols.is_empty())
        .exactly_one()
        .ok()?;
    let mut digests: HashMap<_, BTreeSet<_>> = HashMap::new();
    for code in file.code_of(Role::Relocatable) {
        let weak = code.defined().filter(|it| it.weak);
        for function in weak.filter(|it| !it.name.starts_with("__")) {
            let known = digests.entry((&function.name, code.arch)).or_default();
            known.extend(function.digest);
        }
    }
    let differing = digests.iter().filter(|(_, digests)| digests.len() > 1);
    let names = Names::of(differing.map(|((name, _), _)| name))?;
    let message = format!(
        "The objects in {file} have different code for {names}, and the device link kept one. It will run for every caller."
    );
    Some(Hit::warning(&[file], message).about(names))
}

/// A launched kernel calls such a function, and its object is not the first to define it.
fn in_a_run(process: &Process, gpu: &GpuTarget) -> Vec<Hit> {
    let hit = |(member, file): (usize, &File)| {
        let (hit, mut kept) = (check(file, gpu)?, HashMap::new());
        let mut replaced = Vec::new();
        for code in file.code_of(Role::Relocatable) {
            let run = process.device_code_run(member, code);
            for function in code
                .defined()
                .filter(|it| it.weak && !it.name.starts_with("__"))
            {
                let first = *kept.entry(&function.name).or_insert(function.digest);
                let is_replaced = first != function.digest && run.contains(&*function.name);
                replaced.extend(is_replaced.then_some(&function.name));
            }
        }
        let names = Names::of(replaced)?;
        Some(hit.borne_out(&format!(
            "This run launched a kernel that was compiled with another {names}."
        )))
    };
    process.launchers().filter_map(hit).collect()
}
