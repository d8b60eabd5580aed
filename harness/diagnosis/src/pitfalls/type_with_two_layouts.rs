use super::prelude::*;
use crate::check::described::source_file;
use crate::check::nvidia::is_from_nvidias_headers;
use binary::{Argument, DeviceSymbol, Source, demangle, without_module_id};
use itertools::chain;

pub const PITFALL: Pitfall = Pitfall {
    summary: "One type with two layouts, as when a precision macro is set for only some files.",
    explanation: "\
A struct's name is part of a symbol, but its members are not. If a macro makes `real` a
`double` in one file and a `float` in another, the two link, and each reads the other's
structs at the wrong offsets.

It fires on any of these:

- one kernel has parameters of different sizes in two modules of a file, or in two files
  whose stubs the loader merges;
- two files export one device variable, with different sizes;
- a symbol copy has a constant size that is larger than its device variable;
- debug information (`-g`) gives a struct one size in a function that takes it, and another
  in a function that calls that one.

`trace` also compares the `-D` options of a function's source with those of its caller's, where a
header makes a type of that function depend on one. It takes them from `compile_commands.json`,
CMake's and Meson's files, or a build that is part of the traced command.

With neither those nor `-g` it cannot see the commonest case: a struct that only host functions pass, or
that a kernel gets by pointer, or that goes to a kernel which only one file compiles. It
never sees two layouts of equal size, or compares kernels that have only PTX. It reads no
debug information that is compressed, in another file, or over 64 MiB.",
    when: "A macro that changes a struct, such as one for precision, is set for only some files.",
    scenarios: &[
        "host-link/precision-macro-in-one-file",
        "host-link/struct-with-two-sizes-in-host-code",
        "device-link/symbol-copy-with-another-precision",
    ],
    fix: "Build every file with the same macros, or put them in a header that all include.",
    advice: &[&[Remedy::SameOptions]],
    can_give: &[Wrong, Crash, Fault, Status("cudaErrorInvalidValue")],
    outranks: &[KernelWithTwoBodies, FunctionWithTwoBodies],
    sees_less_without: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[
        Detector::File(kernels_within_a_file),
        Detector::File(symbol_copies),
        Detector::Process(across_files),
        Detector::Process(calls),
        Detector::Run(in_a_run),
        Detector::Run(by_macros),
    ],
    ..DEFAULT
};

// Names that the user cannot have given two meanings.
base::support::pattern!(RESERVED = r"^(std::|_[_A-Z])");
// The runtime's functions, and the templates in its header that lead to them.
base::support::pattern!(SYMBOL_COPY = r"^(_ZL?[0-9]+)?cudaMemcpy(To|From)Symbol");

fn is_users(demangled: &str) -> bool {
    !RESERVED.is_match(demangled) && !is_from_nvidias_headers(demangled)
}

/// Whether a kernel's name means the same in every file, and is the user's.
fn is_shared_kernel(kernel: &DeviceSymbol) -> bool {
    !kernel.local && !kernel.name.contains("_GLOBAL__N") && is_users(&demangle(&kernel.name))
}

/// A symbol with two sizes.
type Clash<'a> = (&'a str, u64, u64);

/// The finding about them, in which `say` gets the two sizes of the one that is named.
fn hit(
    files: &[&File],
    mut clashes: Vec<Clash>,
    say: impl Fn(&Names, u64, u64) -> String,
) -> Option<Hit> {
    clashes.sort_by_cached_key(|it| (demangle(it.0), *it));
    let (&(_, first, second), names) =
        (clashes.first()?, Names::of(clashes.iter().map(|it| it.0))?);
    let message = say(&names, first, second) + " A type seems to have two layouts.";
    Some(Hit::warning(files, message).about(names))
}

fn kernels_within_a_file(file: &File, _: &GpuTarget) -> Option<Hit> {
    let (mut first, mut clashes) = (HashMap::new(), Vec::new());
    for (_, code) in file.code() {
        for kernel in code.kernels() {
            let Some(size) = kernel.parameter_bytes.filter(|_| !kernel.local) else {
                continue;
            };
            // Padding may depend on the architecture.
            let earlier = *first.entry((&kernel.name, code.arch)).or_insert(size);
            if earlier != size && is_shared_kernel(kernel) && may_be_defined_twice(kernel) {
                clashes.push((&*kernel.name, earlier.into(), size.into()));
            }
        }
    }
    hit(&[file], clashes, |names, first, second| {
        format!(
            "In {file}, the parameters of {names} take {first} bytes in one module and {second} in another."
        )
    })
}

fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let target = &GpuTarget::default();
    let hits = process.launchers().flat_map(|(member, file)| {
        let found = chain(
            kernels_within_a_file(file, target),
            across_files(process, target),
        );
        found.filter_map(move |it| it.if_launched(process, member))
    });
    hits.collect()
}

fn by_macros(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let clashes = process.ran.macro_clashes.iter();
    let hits = clashes.filter_map(|it| Some((&it.name, process.macro_clash(it)?)));
    let hits = hits
        .sorted_by_key(|(_, (_, is_seen))| !is_seen)
        .unique_by(|it| it.0);
    hits.map(|(_, (hit, _))| hit).collect()
}

/// Only a template or an inline kernel may be defined twice. Others of one name are `static`.
fn may_be_defined_twice(kernel: &DeviceSymbol) -> bool {
    kernel.weak || demangle(&kernel.name).contains(">(")
}

/// The sizes of the kernels and variables that a file exports. Kernels are told apart by architecture.
fn exported_sizes(file: &File) -> HashMap<(&str, Option<binary::Arch>), u64> {
    let mut sizes = HashMap::new();
    for code in file.final_code() {
        let kernels = code
            .kernels()
            .filter_map(|it| Some((it, Some(code.arch), it.parameter_bytes?.into())));
        let variables = code
            .variables()
            .filter(|it| it.size > 0)
            .map(|it| (it, None, it.size));
        let exported = kernels
            .chain(variables)
            .filter(|(it, ..)| file.image.export(&it.name).is_some());
        sizes.extend(exported.map(|(it, arch, size)| ((&*it.name, arch), size)));
    }
    sizes
}

fn across_files(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let files = process.cuda_files().filter(|(_, file)| !file.is_nvidias);
    let sizes = BTreeMap::from_iter(
        files.map(|(member, file)| (member, std::cell::LazyCell::new(|| exported_sizes(file)))),
    );
    let mut clashes = Vec::new();
    for (&member, own) in sizes.iter().filter(|it| !process.members[*it.0].is_settled) {
        for (key @ (name, _), &size) in own.iter() {
            let winner = process.binding(member, name).unwrap_or(member);
            let theirs = sizes.get(&winner).and_then(|it| it.get(key));
            let differing = theirs.filter(|it| **it != size && is_users(&demangle(name)));
            clashes.extend(differing.map(|it| ((winner, member), (*name, *it, size))));
        }
    }
    let between = |((a, b), clashes)| {
        let (a, b) = (process.file(a), process.file(b));
        hit(&[a, b], clashes, |names, first, second| {
            format!(
                "The loader merges {names}, which takes {first} bytes in {a} and {second} in {b}."
            )
        })
    };
    grouped(clashes).into_iter().filter_map(between).collect()
}

fn symbol_copies(file: &File, _: &GpuTarget) -> Option<Hit> {
    // Several files may each have a `static` of one name, so only the largest is sure to be too small.
    let variables = file.final_variables().filter(|it| it.size > 0);
    let sizes = variables
        .map(|it| (without_module_id(&it.name), it.size))
        .into_grouping_map()
        .max();
    if sizes.is_empty()
        || file.is_nvidias
        || file.calls(|it| SYMBOL_COPY.is_match(it)) != Some(true)
    {
        return None;
    }
    let code = file.named_code()?;
    let too_large = |call: binary::HostCall| {
        let direction = SYMBOL_COPY.captures(code.name(call.callee?.0))?;
        let Argument::Item(shadow, _) = call.arguments[usize::from(&direction[2] == "From")]?
        else {
            return None;
        };
        let name = code.name(shadow);
        let size = *sizes.get(name).or_else(|| sizes.get(&*demangle(name)))?;
        let count = call.count.filter(|it| *it > size)?;
        is_registered(code, shadow).then_some((name, count, size))
    };
    let clashes = code
        .calls_to(|it| SYMBOL_COPY.is_match(it))
        .into_iter()
        .filter_map(too_large);
    hit(&[file], clashes.collect(), |names, count, size| {
        format!("{file} copies {count} bytes to or from {names}, which has {size} on the device.")
    })
}

/// A function that takes a struct whose size the sources disagree on.
struct Taker<'a> {
    member: usize,
    source: &'a Source,
    symbol: &'a str,
    taken: &'a str,
}

fn calls(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let is_near = |(member, file): &(usize, &File)| {
        let uses_users_cuda = |it: &File| it.uses_cuda() && !it.is_nvidias;
        uses_users_cuda(file)
            || !file.is_nvidias && process.needs(*member).any(|(_, it)| uses_users_cuda(it))
    };
    let described = process
        .files()
        .filter(|it| is_near(it) && crate::check::ran::is_users(it.1))
        .filter_map(|(member, file)| Some((member, file.layouts()?)));
    let sources = Vec::from_iter(
        described.flat_map(|(member, it)| it.sources.iter().map(move |it| (member, it))),
    );
    // An inline function is in many sources, and which copy the linker kept is not known.
    let definitions = sources.iter().flat_map(|&(member, source)| {
        source
            .functions()
            .map(move |(symbol, _)| ((member, symbol), source))
    });
    let definitions = definitions.into_group_map();
    let only_source = |member, symbol| {
        definitions
            .get(&(member, symbol))?
            .iter()
            .exactly_one()
            .ok()
            .copied()
    };
    let mut is_disputed: HashMap<&str, bool> = HashMap::new();
    let mut takers = Vec::new();
    for &(member, source) in &sources {
        for (symbol, types) in source.functions() {
            for taken in types {
                let disputed = || {
                    is_users(taken)
                        && !sources
                            .iter()
                            .filter_map(|it| it.1.size_of(taken))
                            .all_equal()
                };
                if *is_disputed.entry(taken).or_insert_with(disputed)
                    && only_source(member, symbol).is_some()
                {
                    takers.push(Taker {
                        member,
                        source,
                        symbol,
                        taken,
                    });
                }
            }
        }
    }
    takers.sort_by_key(|it| (it.taken, it.symbol, it.member));
    let mut hits = BTreeMap::new();
    for member in sources
        .iter()
        .map(|it| it.0)
        .dedup()
        .filter(|_| !takers.is_empty())
    {
        let file = process.file(member);
        let Some(code) = file.host_code() else {
            continue;
        };
        let items: HashMap<_, _> = code
            .find(|_| true)
            .map(|(item, name)| (name, item))
            .collect();
        for taker in takers
            .iter()
            .filter(|it| process.binding(member, it.symbol) == Some(it.member))
        {
            let callers = items
                .get(taker.symbol)
                .into_iter()
                .flat_map(|it| code.callers(*it));
            for caller in callers.filter_map(|by| only_source(member, code.name(by))) {
                let key = (taker.taken, member, taker.member);
                if let (false, Some(hit)) = (
                    hits.contains_key(&key),
                    disagreement(process, file, caller, taker),
                ) {
                    hits.insert(key, hit);
                }
            }
        }
    }
    hits.into_values().collect()
}

fn disagreement(process: &Process, file: &File, caller: &Source, taker: &Taker) -> Option<Hit> {
    let (taken, names) = (taker.taken, Names::of([taker.symbol])?);
    let expected = taker.source.size_of(taken)?;
    let given = caller.size_of(taken).filter(|it| *it != expected)?;
    let [from, to] = [caller, taker.source].map(|it| source_file(&it.name));
    let message = format!(
        "`{taken}` has {given} bytes in {from} and {expected} in {to}, and {from} passes it to {names}. Each will read the other's members at the wrong offsets."
    );
    let owner = process.file(taker.member);
    let hit = Hit::warning(&[file, owner], message).about(names);
    let function = owner.host_code().and_then(|it| it.named(taker.symbol));
    let reached = process.reached();
    Some(
        // Members that only the caller has, after all the others, move nothing.
        match function.is_some_and(|it| reached.contains(&(taker.member, it)))
            && !caller.extends(taker.source, taken)
        {
            true => hit.borne_out("This run reached the code that makes that call."),
            false => hit,
        },
    )
}
