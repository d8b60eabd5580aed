use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "A device call through a pointer from another module.",
    explanation: "\
A device function's address is good only in its own module: one source file or, under
`-rdc=true`, one device link.

It fires on a module that calls through a pointer, or calls a virtual function, and
either takes no function's address itself, or is in one file with a module that takes
addresses and never calls them. Where a pointer comes from cannot be seen.",
    when: "A kernel calls through a pointer, or a virtual function, from another file or library.",
    scenarios: &["function-pointers/table-across-files"],
    fix: "Compile the caller and the callee with -rdc=true, and put them in one device link.",
    usual_cause_of: &[
        (Status("cudaErrorIllegalInstruction"), 1),
        (Status("cudaErrorInvalidPc"), 1),
    ],
    can_give: &[Fault, Wrong],
    preview: Some("It fires on one of its own fixes."),
    detectors: &[Detector::Process(check)],
    ..DEFAULT
};

fn hands_out_addresses(file: &File) -> bool {
    file.final_code()
        .any(|code| code.takes_addresses && !code.calls_indirectly())
}

fn check(process: &Process, _: &Target) -> Vec<Hit> {
    let mut files = process.cuda_files().map(|(_, file)| file);
    let elsewhere = files.find(|file| hands_out_addresses(file));
    let hit = |(_, file): (usize, &File)| {
        let beside = hands_out_addresses(file);
        let callers = file
            .final_code()
            .filter(|code| !code.takes_addresses || beside)
            .flat_map(DeviceCode::defined);
        let names = Names::of(
            callers
                .filter(|symbol| symbol.calls_indirectly)
                .map(|symbol| &symbol.name),
        )?;
        let source = if beside { Some(file) } else { elsewhere };
        let from = source.map_or("another module or from the host".to_owned(), |source| {
            format!("another module, such as one in {source}")
        });
        let message = format!(
            "In {file}, {names} calls through a pointer that seems to come from {from}. Such a call faults, or runs with the wrong constants."
        );
        let hit = Hit::warning(&[file, source.unwrap_or(file)], message);
        Some(hit.about(names).blaming(file))
    };
    process.cuda_files().filter_map(hit).collect()
}
