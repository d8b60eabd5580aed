use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "Dynamic shared memory that the device link has not aligned as it was declared.",
    explanation: "\
Up to CUDA 13.0, ptxas leaves the alignment of an `extern __shared__` array out of relocatable code.
nvlink then starts the array at the next multiple of 16 after the kernel's static shared memory, whatever
`__align__` or `alignas` asks for. Tensor copies (TMA) and swizzled layouts need 128 or more.
Later releases go by the alignment of the last such array, so a second one with less has the same effect.

It fires when a kernel, or a function that it calls, declares such an array, and the linked kernel's
static shared memory does not end at a multiple of that alignment. Only the objects' PTX has the
alignment, so it is silent on objects that have machine code alone. From CUDA 13.1 it sees a second
array only in a kernel that calls nothing, in a file with no `__shared__` variable outside a kernel.",
    scenarios: &["device-link/dynamic-shared-alignment-lost"],
    fix: "Give all of a kernel's arrays one alignment and use CUDA 13.1 or later, or build it without -rdc=true. Or pad the kernel's static shared memory to a multiple of the alignment, or round the pointer up.",
    can_give: &[Wrong, Fault],
    detectors: &[Detector::File(check)],
    ..DEFAULT
};

/// The most that a kernel and its callees ask for.
fn alignment_for(kernel: usize, code: &DeviceCode, asked: &HashMap<String, u64>) -> u64 {
    let (mut waiting, mut seen) = (vec![kernel], HashSet::from([kernel]));
    while let Some(function) = waiting.pop() {
        let callees = code.symbols[function].callees.iter();
        waiting.extend(callees.filter(|it| seen.insert(**it)));
    }
    let own = seen
        .iter()
        .filter_map(|it| asked.get(&code.symbols[*it].name));
    own.copied().max().unwrap_or(1)
}

/// Where a kernel's arrays start, if its object alone decides that. From CUDA 13.1 the linked section is
/// padded for the most aligned array, so its size does not tell.
fn start_by_last_array(
    kernel: &str,
    code: &DeviceCode,
    arrays: &HashMap<String, u64>,
) -> Option<u64> {
    let last = code.symbols.iter().rfind(|it| it.is_dynamic_shared)?;
    let alignment = arrays.get(&last.name)?;
    let own = code.symbols.iter().find(|it| it.name == kernel)?;
    let start = own
        .shared_bytes
        .checked_next_multiple_of(*alignment.max(&16));
    start.filter(|_| own.callees.is_empty() && !code.has_loose_shared)
}

fn check(file: &File, _: &GpuTarget) -> Option<Hit> {
    let users = file.code().filter(|(module, code)| {
        module.role == Role::Relocatable && code.symbols.iter().any(|it| it.is_dynamic_shared)
    });
    let (mut asked, mut starts) = (HashMap::new(), HashMap::new());
    for (module, code) in users {
        for (name, effects) in module.ptx_effects().into_iter().flat_map(|it| it.1) {
            let arrays = &effects.dynamic_arrays;
            let Some(&most) = arrays.values().max().filter(|it| **it > 16) else {
                continue;
            };
            if arrays.values().any(|it| *it < most) {
                starts
                    .extend(start_by_last_array(&name, code, arrays).map(|it| (name.clone(), it)));
            }
            asked.insert(name, most);
        }
    }
    let linked = file.code_of(Role::Linked).filter(|_| !asked.is_empty());
    let misplaced = Vec::from_iter(linked.flat_map(|code| {
        let kernels = code
            .symbols
            .iter()
            .enumerate()
            .filter(|it| it.1.shared_bytes > 0);
        kernels.filter_map(|(at, it)| {
            let alignment = alignment_for(at, code, &asked);
            let mut known = [it.shared_bytes]
                .into_iter()
                .chain(starts.get(&it.name).copied());
            Some((&it.name, known.find(|it| it % alignment != 0)?, alignment))
        })
    }));
    let (_, start, alignment) = misplaced.iter().min_by_key(|it| binary::demangle(it.0))?;
    let names = Names::of(misplaced.iter().map(|it| it.0))?;
    let message = format!(
        "In {file}, the dynamic shared memory of {names} is declared with an alignment of {alignment}, and starts {} bytes past a multiple of that.",
        start % alignment
    );
    Some(Hit::warning(&[file], message).about(names))
}
