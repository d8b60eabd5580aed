//! The host variables in which a member keeps state, and what its code does with its own copies.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::Process;
use super::described::{is_initialiser, source_file};
use super::nvcc::{is_registered, is_registration};
use super::nvidia::{is_from_nvidias_headers, library_of_function};
use base::support::pattern;
use binary::{Access, HostCode, demangle, is_runtime_function};

// Of a symbol: the standard library's, a reserved name, a guard or table, or the static runtime's.
pattern!(
    FOREIGN = r"^(_ZZ?N?K?(S[tabsiod]|L?[0-9]+__)|_Z(G|T|n[wa]|d[la])|_[_A-Y]|libcudart_static_|cudart|cuos|completed\.)|__device_stub_|__nv_|__cuda"
);
// What a function asks before it remembers the answer, which is the same for every copy.
pattern!(
    QUERY = r"^cu(da)?(GetDevice|DeviceGet|Func[GS]etAttribute|Occupancy|DriverGet|RuntimeGet|GetDriverEntryPoint|GetProcAddress)|^(dlsym|getenv|sysconf)$"
);

/// What tells a variable from others of its name: its size and, if it is `static`, its source file.
pub type Identity<'a> = (&'a str, u64, Option<String>);

/// One member's copy of a variable, as the code that runs there uses it.
#[derive(Default)]
pub struct OwnCopy<'a> {
    pub is_read: bool,
    pub is_written: bool,
    /// The functions that use it, whether or not they run.
    pub users: HashSet<&'a str>,
    /// One of those calls the CUDA runtime.
    pub is_cudas: bool,
    /// What each of the functions that run does with it. An accessor does nothing, and an allocation stores.
    accesses: Vec<(usize, Access)>,
}

impl OwnCopy<'_> {
    fn functions_that(&self, access: Access) -> impl Iterator<Item = usize> {
        let all = self.accesses.iter();
        all.filter(move |it| it.1 == access).map(|it| it.0)
    }

    /// The functions that store to it before they read it. One that counts reads first.
    fn setters(&self) -> impl Iterator<Item = usize> {
        let first = self.accesses.iter().unique_by(|it| it.0);
        first.filter(|it| it.1 == Access::Write).map(|it| it.0)
    }

    fn is_only_read(&self) -> bool {
        (self.accesses.iter()).all(|it| matches!(it.1, Access::Read | Access::Test))
    }
}

/// What a finding says of a copy that [`launched_without`] is true of.
pub const SEEN_UNSET: &str =
    "This run launched a kernel from code that reads the copy which nothing sets.";

/// Whether a traced run came to code that sets the one copy, and launched a kernel from code that
/// takes its value from the other, which nothing sets. Each copy comes with its member.
pub fn launched_without(
    process: &Process,
    set: (usize, &OwnCopy),
    unset: (usize, &OwnCopy),
) -> bool {
    let is_among = |member, functions: Vec<usize>, all: HashSet<_>| {
        functions.into_iter().any(|it| all.contains(&(member, it)))
    };
    let readers = unset.1.functions_that(Access::Read).collect();
    unset.1.is_only_read()
        && process.launchers().any(|it| it.0 == unset.0)
        && is_among(unset.0, readers, process.launching(unset.0))
        && is_among(set.0, set.1.setters().collect(), process.reached())
}

/// Whether a traced run came to code that changes the one copy, and to code that looks into the
/// other, which none changes. That is how a table is filled and searched, whose address both use.
pub fn searched_without(
    process: &Process,
    set: (usize, &OwnCopy),
    unset: (usize, &OwnCopy),
) -> bool {
    let reached = process.reached();
    let has_reached = |(member, copy): (usize, &OwnCopy), accesses: [Access; 2]| {
        let mut functions = accesses.into_iter().flat_map(|it| copy.functions_that(it));
        functions.any(|it| reached.contains(&(member, it)))
    };
    let changes = [Access::Write, Access::Count];
    !unset.1.accesses.iter().any(|it| changes.contains(&it.1))
        && unset.1.functions_that(Access::Address).next().is_some()
        && has_reached(unset, [Access::Read, Access::Test])
        && has_reached(set, changes)
}

/// The variables that the user's source may have defined once, for the whole program.
pub fn variables(code: &HostCode) -> impl Iterator<Item = (usize, Identity<'_>)> {
    let writable = code
        .items
        .iter()
        .enumerate()
        .filter(|(_, it)| it.writable && !it.function && !it.weak);
    writable.filter_map(|(at, item)| {
        let (name, source) = (code.name(at), code.source(at));
        // A static local that is not private to its file is an inline function's.
        let is_headers = name.starts_with("_ZZ") && source.is_none();
        (!is_headers && !FOREIGN.is_match(name))
            .then(|| (at, (name, item.size, source.map(source_file))))
    })
}

/// Whether the name is the standard library's, nvcc's or one of NVIDIA's libraries'.
pub fn is_foreign_symbol(name: &str) -> bool {
    FOREIGN.is_match(name) || is_runtime_function(name) || library_of_function(name).is_some()
}

fn is_foreign(file: &super::File, function: &str) -> bool {
    is_foreign_symbol(function)
        || is_registration(function)
        || is_initialiser(function)
        || file.kernel_of_stub(function).is_some()
}

/// The functions that run in this member on behalf of its own code, or of another member's calls.
/// What an archive only brought along is not among them, even if it is exported.
fn running(process: &Process, member: usize, code: &HostCode, other: &HostCode) -> HashSet<usize> {
    let file = process.file(member);
    let is_called = |name: &str| {
        let mut users = process.files().filter(|(user, _)| *user != member);
        file.image.export(name).is_some()
            && (process.was_opened(member) && !name.starts_with("_Z")
                || users.any(|(user, it)| {
                    it.image.import(name).is_some() && process.binding(user, name) == Some(member)
                }))
    };
    let is_root = |&function: &usize| {
        let name = code.name(function);
        code.items[function].function && (other.named(name).is_none() || is_called(name))
    };
    let mut waiting = Vec::from_iter(
        process
            .live_functions(member, code)
            .into_iter()
            .filter(is_root),
    );
    let mut found = HashSet::new();
    while let Some(function) = waiting.pop() {
        if !found.contains(&function) && !is_foreign(file, code.name(function)) {
            found.insert(function);
            let own = code.uses_by(function).filter(|it| {
                code.items[it.of].function
                    && (!it.dynamic || process.binding(member, code.name(it.of)) == Some(member))
            });
            waiting.extend(own.map(|it| it.of));
        }
    }
    found
}

/// Those of the `wanted` variables that change as the program runs, and that this member keeps
/// for itself. `other` is the code of a member that has them too.
pub fn copies<'a>(
    process: &Process,
    member: usize,
    code: &'a HostCode,
    wanted: &HashSet<usize>,
    other: &HostCode,
) -> HashMap<usize, OwnCopy<'a>> {
    let file = process.file(member);
    let mut touches: HashMap<usize, Vec<(usize, Access)>> = HashMap::new();

    // The loader may send the calls of an accessor to another member, and so to another variable.
    let users = wanted.iter().flat_map(|it| code.users(*it));
    let own = users.filter(|by| process.binding(member, code.name(*by)) == Some(member));
    let accessors: HashMap<_, _> = own
        .filter_map(|by| Some((by, code.returned_variable(by)?)))
        .collect();
    let near = wanted
        .iter()
        .chain(accessors.keys())
        .flat_map(|it| code.users(*it));
    for function in near.sorted().dedup().filter(|it| code.items[*it].function) {
        let name = code.name(function);
        if is_foreign(file, name) && !is_initialiser(name) {
            continue;
        }
        for touch in code.touches(function, &accessors) {
            let is_own = || process.binding(member, code.name(touch.variable)) == Some(member);
            if wanted.contains(&touch.variable) && (!touch.dynamic || is_own()) {
                touches
                    .entry(touch.variable)
                    .or_default()
                    .push((function, touch.access));
            }
        }
    }
    let running = std::cell::LazyCell::new(|| running(process, member, code, other));
    let copy = |(variable, mut touches): (usize, Vec<(usize, Access)>)| {
        let name = code.name(variable);
        let count = touches.len();
        touches.retain(|(by, _)| !is_initialiser(code.name(*by)));
        let guard = name
            .strip_prefix("_Z")
            .and_then(|it| code.named(&format!("_ZGV{it}")));
        // A constant that is worked out at run time looks the same, so only a plain change counts.
        let may_be_constant =
            touches.len() < count || guard.is_some() || !code.items[variable].zeroed;
        let writes = |access| {
            matches!(access, Access::Write | Access::Count)
                || access == Access::Address && !may_be_constant
        };
        let users: HashSet<_> = touches.iter().map(|(by, _)| *by).collect();
        let is_cache = users.len() == 1
            && users
                .iter()
                .any(|by| code.calls_directly(*by, |it| QUERY.is_match(it)));
        let demangled = demangle(name);
        let is_users = !demangled.contains('<') && !is_from_nvidias_headers(&demangled);
        // A device variable has a shadow on the host, and a copy relocation only makes room.
        if is_cache
            || !is_users
            || is_registered(code, variable)
            || file.image.import(name).is_some()
        {
            return None;
        }
        let used = touches
            .iter()
            .filter(|(by, _)| running.contains(by))
            .map(|it| it.1);
        let copy = OwnCopy {
            is_read: used
                .clone()
                .any(|it| !matches!(it, Access::Write | Access::Count)),
            is_written: used.clone().any(writes),
            is_cudas: users
                .iter()
                .any(|by| code.calls_directly(*by, is_runtime_function)),
            users: users.iter().map(|by| code.name(*by)).collect(),
            accesses: (touches.iter().copied())
                .filter(|(by, _)| running.contains(by) && !accessors.contains_key(by))
                .map(|(by, access)| match access {
                    Access::Address if code.calls_directly(by, |it| it.contains("cudaMalloc")) => {
                        (by, Access::Write)
                    }
                    _ => (by, access),
                })
                .collect(),
        };
        Some((variable, copy))
    };
    touches.into_iter().filter_map(copy).collect()
}
