use super::prelude::*;
use crate::check::ran::variables::UnsetRead;
use binary::{Module, demangle, without_module_id};

pub const PITFALL: Pitfall = Pitfall {
    summary: "A device variable copied into each source file, where a copy is read and never set.",
    explanation: "\
A `__device__` or `__constant__` variable that is `static`, or compiled without
`-rdc=true`, is a separate variable in each source file that declares it.

Many such copies are harmless. It fires on one that device code uses, that has no
initialiser and that host code never names, while another of the same name has an
initialiser or is named. Where the host code cannot be followed, only an initialiser
counts.

`trace` also finds a copy that keeps its initial value, and is read, while the run sets another.",
    scenarios: &["visibility/static-constant-in-header"],
    fix: "Define the variable once, declare it extern or inline, and compile with -rdc=true.",
    advice: &[&[Remedy::Relocatable]],
    can_give: &[Wrong],
    sees_less_without: &[Need::X86HostCode, Need::SymbolTable],
    detectors: &[Detector::File(check), Detector::Run(in_a_run)],
    ..DEFAULT
};

#[derive(Default)]
struct Copies<'a> {
    initialised: bool,
    /// For each in the order of the link, whether it has no initialiser and device code may use it.
    blank: Vec<bool>,
    /// For each, where to look for its uses if the machine code does not show them.
    in_ptx: Vec<Option<(&'a Module, &'a String)>>,
    has_roles: [bool; 2],
    /// For each of the host's stand-ins, in the same order, whether host code names it.
    named: Vec<bool>,
}

impl Copies<'_> {
    /// This takes decompressing the PTX, so it is left until a variable would be reported.
    fn leave_out_unused(&mut self) {
        for (blank, place) in self.blank.iter_mut().zip(&self.in_ptx) {
            *blank = *blank && !place.is_some_and(|(module, name)| module.leaves_unused(name));
        }
    }

    fn has_one_that_stays_zero(&self, sees_host: bool) -> bool {
        let count = |all: &[bool]| all.iter().filter(|it| **it).count();
        if !sees_host {
            return self.initialised && count(&self.blank) > 0;
        }
        // Whole and relocatable modules lie apart, so their order is known only among themselves.
        let is_paired = self.blank.len() == self.named.len() && self.has_roles != [true; 2];
        let is_unset = match is_paired {
            true => std::iter::zip(&self.blank, &self.named).any(|(blank, named)| *blank && !named),
            false => count(&self.blank) > count(&self.named),
        };
        is_unset && (self.initialised || count(&self.named) > 0)
    }
}

fn check(file: &File, _: &GpuTarget) -> Option<Hit> {
    let mut variables: HashMap<String, Copies<'_>> = HashMap::new();
    for (module, code) in file.code().filter(|(it, _)| it.role != Role::Linked) {
        let (has_kernels, is_whole) = (code.kernels().next().is_some(), module.role == Role::Whole);
        // Headers declare empty tag objects, of one byte, by the hundred. The device link makes one
        // of a variable that is not `static`.
        let own = code.variables().filter(|it| is_whole || it.local);
        for variable in own.filter(|it| it.size > 1) {
            let copies = variables.entry(demangle(&variable.name)).or_default();
            let is_used = match is_whole {
                true => has_kernels,
                false => variable.referenced,
            };
            copies.initialised |= !variable.zeroed;
            copies.has_roles[usize::from(is_whole)] = true;
            copies.blank.push(variable.zeroed && is_used);
            let in_ptx = is_whole.then_some((module, &variable.name));
            copies.in_ptx.push(in_ptx);
        }
    }
    variables.retain(|_, copies| copies.blank.len() > 1 && copies.blank.contains(&true));
    if variables.is_empty() {
        return None;
    }
    let code = file.named_code();
    for (code, shadow, name) in code.into_iter().flat_map(shadows) {
        let own = variables.get_mut(&name).into_iter();
        own.for_each(|it| it.named.push(used_outside_registration(code, shadow)));
    }
    variables.retain(|_, copies| {
        copies.has_one_that_stays_zero(code.is_some()) && {
            copies.leave_out_unused();
            copies.has_one_that_stays_zero(code.is_some())
        }
    });
    let names = Names::of(variables.keys())?;
    let message = format!(
        "{file} has a separate {names} for each of several source files. What is stored in one is not seen in the others, which stay zero."
    );
    Some(Hit::warning(&[file], message).about(names))
}

/// The host variables that may stand for device ones, each with its demangled name.
fn shadows(code: &HostCode) -> impl Iterator<Item = (&HostCode, usize, String)> {
    let variables = code
        .find(|name| !name.starts_with("_ZZ") && !name.starts_with("_ZGV"))
        .filter(|&(item, _)| code.items[item].writable);
    variables.map(move |(item, name)| (code, item, demangle(name)))
}

fn used_outside_registration(code: &HostCode, shadow: usize) -> bool {
    code.uses_of(shadow)
        .any(|used| used.by.is_none_or(|by| !is_registration(code.name(by))))
}

/// One copy was set, and the host or a kernel that was launched reads another.
fn in_a_run(process: &Process, _: &GpuTarget) -> Vec<Hit> {
    let reads = process.unset_reads().iter().filter(|it| !it.is_linked);
    let hit = |read: &UnsetRead| {
        let own = read.set_in.iter().find(|it| **it == read.member);
        let setter = *own.or(read.set_in.first())?;
        let (file, other) = (process.file(read.member), process.file(setter));
        // A source that has an upload for its own copy knows that it has one, and only skipped it.
        // Unless one object is in both files, and each ran only a half of it.
        let is_halved = |kernel: &String| {
            !file.is_alone_with(without_module_id(kernel), other)
                && !process.ran.has_launched(setter, kernel)
        };
        let is_split = own.is_none() && read.kernel.as_ref().is_some_and(is_halved);
        let is_overlooked =
            is_split || read.kernel.is_none() || read.uploads(file.host_code()?).is_empty();
        let names = Names::of([&read.variable]).filter(|_| is_overlooked)?;
        let message = match own {
            Some(_) => format!(
                "{file} has a separate {names} for each of several source files, and one of them is set."
            ),
            None => format!(
                "{file} and {other} each have their own {names}, and that of {other} is set."
            ),
        };
        let hit = Hit::warning(&[file, other], message).about(names);
        let fix =
            "Put the object that both files have into one shared library, and link both to that.";
        read.bears_out(if is_split {
            hit.with_fix(fix.to_owned())
        } else {
            hit
        })
    };
    reads.filter_map(hit).collect()
}
