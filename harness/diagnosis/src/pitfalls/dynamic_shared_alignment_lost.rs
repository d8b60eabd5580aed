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

/// The alignment that dynamic shared memory always gets.
const GIVEN: u64 = 16;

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

/// What each function of the objects asks for, where that is more than it is given anyway.
/// And where the arrays start in the kernels whose object alone decides that, by its last array: from
/// CUDA 13.1 the linked section is padded for the most aligned one, so its size does not tell.
fn declared(file: &File) -> (HashMap<String, u64>, HashMap<String, u64>) {
    let (mut asked, mut starts) = (HashMap::new(), HashMap::new());
    for (module, code) in file.code().filter(|it| it.0.role == Role::Relocatable) {
        let last = code.symbols.iter().rfind(|it| it.is_dynamic_shared);
        let Some(last) = last.filter(|_| module.dynamic_shared_alignment() > Some(GIVEN)) else {
            continue;
        };
        let effects = module.ptx_effects().map(|it| it.1).unwrap_or_default();
        for function in &code.symbols {
            let Some(arrays) = effects.get(&function.name).map(|it| &it.dynamic_arrays) else {
                continue;
            };
            let Some(&most) = arrays.values().max().filter(|it| **it > GIVEN) else {
                continue;
            };
            asked.insert(function.name.clone(), most);
            let is_alone = function.callees.is_empty() && !code.has_loose_shared;
            let by_last = arrays.get(&last.name).filter(|it| is_alone && **it < most);
            let start = by_last.and_then(|it| {
                function
                    .shared_bytes
                    .checked_next_multiple_of(*it.max(&GIVEN))
            });
            starts.extend(start.map(|it| (function.name.clone(), it)));
        }
    }
    (asked, starts)
}

fn check(file: &File, _: &GpuTarget) -> Option<Hit> {
    let (asked, starts) = declared(file);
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
