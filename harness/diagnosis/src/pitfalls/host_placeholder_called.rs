use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "Host code that calls a device function's placeholder.",
    explanation: "\
For each `__device__` function nvcc emits a host function of the same name whose body is
`exit(1)`. The linker may pick that over a real host function, and the program then
exits with no message.

It fires when host code calls such a placeholder.",
    scenarios: &["visibility/device-function-shadows-host-function"],
    fix: "Make the device function static, or put it in a namespace of its own.",
    can_give: &[Wrong],
    requires: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[Detector::File(check)],
    ..DEFAULT
};

/// The placeholder stores 1 in a volatile local, and exits with that.
fn is_placeholder(code: &HostCode, function: usize) -> bool {
    let body = code.body(function);
    let stores_one = |bytes: &[u8]| {
        matches!(
            bytes,
            [0xc7, 0x45, _, 1, 0, 0, 0, _] | [0xc7, 0x44, 0x24, _, 1, 0, 0, 0]
        )
    };
    // A name with a dot is a piece that the optimiser split from other placeholders.
    let whole = !code.name(function).contains('.');
    whole
        && body.len() <= 96
        && code.uses_by(function).len() == 1
        && body.windows(8).any(stores_one)
}

fn check(file: &File, _: &GpuTarget) -> Option<Hit> {
    let code = file
        .named_code()
        .filter(|_| !file.image.modules.is_empty())?;
    let exits = code.items_named(|name| name == "exit");
    let exiting = exits.flat_map(|item| code.users(item));
    // The compiler folds identical placeholders into calls to one of them.
    let is_called = |function| code.callers(function).any(|by| code.body(by).len() > 16);
    let called = exiting.filter(|&it| is_placeholder(code, it) && is_called(it));
    let names = Names::of(called.map(|function| code.name(function)))?;
    let message = format!(
        "Host code in {file} calls {names}, which is only the placeholder of a device function. The process will exit with status 1 and no message."
    );
    Some(Hit::warning(&[file], message).about(names))
}
