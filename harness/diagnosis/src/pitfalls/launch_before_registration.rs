use super::prelude::*;
use crate::check::ran::{Place, Use, is_users};

pub const PITFALL: Pitfall = Pitfall {
    summary: "A static initialiser that launches a kernel too early.",
    explanation: "\
Kernels are registered by constructors that run before `main`, in link order. Under
`-rdc=true` nothing is registered until the last of them.

It fires when an initialiser that runs before then can reach a kernel launch, or a
symbol function such as `cudaMemcpyToSymbol`.",
    when: "The error comes before main, from a global's constructor.",
    scenarios: &["lifetime/launch-before-registration"],
    fix: "Launch on first use, after main has begun, or put the kernels in a shared library, which is initialised first.",
    advice: &[&[Remedy::SharedLayer]],
    usual_cause_of: &[(Status("cudaErrorInvalidResourceHandle"), 4)],
    can_give: &[
        Status("cudaErrorInvalidDeviceFunction"),
        Status("cudaErrorInvalidSymbol"),
        Wrong,
    ],
    requires: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[Detector::File(check), Detector::Run(in_a_run)],
    ..DEFAULT
};

fn check(file: &File, _: &GpuTarget) -> Option<Hit> {
    let code = file.named_code()?;
    let registers = |constructor: &usize| is_registration(code.name(*constructor));
    let mut constructors = code.constructors.iter();
    // In whole-program mode it is not known whose kernel an initialiser launches.
    let ready = match file.kernel_names(Role::Whole).next() {
        None => constructors.rposition(registers),
        Some(_) => constructors.position(registers),
    };
    let launching = code.reaching(6, |name| {
        name == PUSH_CONFIGURATION || is_launch(name) || takes_a_symbol(name)
    });
    let early = code.constructors.iter().take(ready.unwrap_or(0));
    let early = early.filter(|constructor| launching.contains(constructor));
    let names = Names::of(early.map(|&constructor| code.name(constructor)))?;
    let message = format!(
        "In {file}, {names} runs at start-up, and uses device code before it is registered. The launch or copy will fail."
    );
    Some(Hit::warning(&[file], message).about(names))
}

/// A launch or a symbol copy failed under an initialiser that runs before one of its file's registrations.
fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let hit = |call: &Use| {
        let (member, name) = call
            .stack
            .iter()
            .find_map(|it| early_initialiser(process, it))?;
        // A kernel that the runtime has registered comes with its name.
        let is_own = call
            .subject
            .is_none_or(|it| is_registered_by(process, member, it))
            && call.kernel.is_empty();
        let (file, names) = (is_own.then(|| process.file(member))?, Names::of(name));
        let what = names
            .as_ref()
            .map_or("an initialiser".to_owned(), Names::to_string);
        let message = format!(
            "In {file}, {what} runs at start-up, before all its device code is registered."
        );
        let seen = format!("In this run {} failed there.", call.function);
        Some(
            Hit::warning(&[file], message)
                .about(names.unwrap_or_default())
                .borne_out(&seen),
        )
    };
    let failed = process.ran.uses.all.iter().filter(|it| it.has_failed);
    let uses_code = |it: &&Use| {
        it.is_launch() || it.function == "cudaGetKernel" || takes_a_symbol(&it.function)
    };
    failed.filter(uses_code).find_map(hit).into_iter().collect()
}

/// The member, and the name if it has one, of a constructor that a frame is in and that is not the last.
fn early_initialiser<'a>(process: &'a Process, frame: &Place) -> Option<(usize, Option<&'a str>)> {
    let file = Some(process.file(frame.file)).filter(|it| is_users(it))?;
    let (code, outline) = file.outline()?;
    let function = outline.function_around(frame.address)?;
    let name = |address: u64| code.item_at(address).map(|it| code.name(it.0));
    // One that ends in a jump leaves no frame of its own.
    let is_it = |it: &u64| *it == function || outline.mentioned_by(*it).contains(&function);
    let mut later = outline
        .constructors
        .iter()
        .copied()
        .skip_while(|it| !is_it(it));
    let own = later.next()?;
    let is_early = later.any(|it| name(it).is_none_or(is_registration));
    is_early.then(|| (frame.file, name(own)))
}

fn is_registered_by(process: &Process, member: usize, subject: Place) -> bool {
    let code = process
        .file(member)
        .host_code()
        .filter(|_| subject.file == member);
    code.is_some_and(|it| {
        it.registrations(|_| true)
            .iter()
            .any(|it| it.address == subject.address)
    })
}
