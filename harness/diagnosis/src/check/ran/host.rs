//! The host functions that a run came to. Only the innermost frames of first calls are logged, so
//! the rest is read from who calls whom.

use std::collections::{HashMap, HashSet};

use super::{Place, is_users};
use crate::check::Process;
use binary::{Access, HostCode};

/// A member, and an item of its host code.
pub type Function = (usize, usize);

/// How many calls away from a function that was on a stack another is taken to have run.
const NEAR: usize = 2;
/// The most functions that nvcc puts between a launch in the source and the runtime.
const MOST_LAYERS: usize = 5;

// The static runtime's functions, and nvcc's behind a kernel's stub.
base::support::pattern!(LAYER = r"^(_ZL?[0-9]+)?(__)?(lib)?cuda|__device_stub_");

impl Process {
    fn users_code(&self, member: usize) -> Option<&HostCode> {
        Some(self.file(member))
            .filter(|it| is_users(it))?
            .host_code()
    }

    pub fn function_at(&self, place: &Place) -> Option<Function> {
        let code = self.users_code(place.file)?;
        Some((place.file, code.function_around(place.address)?))
    }

    /// Those that were on a stack, and what they call.
    pub fn reached(&self) -> HashSet<Function> {
        let places = self.ran.uses.all.iter().flat_map(|it| &it.stack);
        self.with_callees(places.filter_map(|it| self.function_at(it)).collect())
    }

    /// Those in which a member's source launches the kernels that ran, and what they call.
    pub fn launching(&self, member: usize) -> HashSet<Function> {
        let Some(code) = self.users_code(member) else {
            return HashSet::new();
        };
        let is_layer = |item: &usize| {
            let name = code.name(*item);
            LAYER.is_match(name) || self.file(member).kernel_of_stub(name).is_some()
        };
        let mut found = HashSet::new();
        for launch in self
            .ran
            .uses
            .all
            .iter()
            .filter(|it| it.is_launch() && it.function.starts_with("cuda"))
        {
            let own = launch.stack.iter().take_while(|it| it.file == member);
            let frames = Vec::from_iter(own.filter_map(|it| code.function_around(it.address)));
            let seen = frames.iter().find(|it| !is_layer(it));
            // The runtime's own functions have every launch among their callers.
            let stub = frames.last().filter(|it| {
                code.name(**it).contains("__device_stub_") || !LAYER.is_match(code.name(**it))
            });
            let mut functions = Vec::from_iter(seen.or(stub).copied());
            for _ in 0..MOST_LAYERS {
                let (layers, own): (Vec<_>, Vec<_>) = functions.into_iter().partition(is_layer);
                found.extend(own.into_iter().map(|it| (member, it)));
                functions = layers.into_iter().flat_map(|it| code.callers(it)).collect();
            }
        }
        self.with_callees(found)
    }

    /// A member's functions that do one of these things to one of its variables.
    pub fn functions_that(
        &self,
        member: usize,
        variable: usize,
        accesses: &[Access],
    ) -> impl Iterator<Item = Function> {
        self.users_code(member).into_iter().flat_map(move |code| {
            let does = move |function: &usize| {
                let touches = code.touches(*function, &HashMap::new());
                touches
                    .iter()
                    .any(|it| it.variable == variable && accesses.contains(&it.access))
            };
            code.users(variable)
                .filter(does)
                .map(move |it| (member, it))
        })
    }

    fn with_callees(&self, mut found: HashSet<Function>) -> HashSet<Function> {
        let mut newest = Vec::from_iter(found.iter().copied());
        for _ in 0..NEAR {
            let callees = newest.iter().filter_map(|&(member, function)| {
                let code = self.users_code(member)?;
                let calls = code.uses_by(function).filter(|it| it.call);
                Some(calls.filter_map(move |it| {
                    let name = code.name(it.of);
                    match it.dynamic.then(|| self.binding(member, name)) {
                        Some(owner) => Some((owner?, self.users_code(owner?)?.named(name)?)),
                        None => Some((member, it.of)),
                    }
                }))
            });
            newest = callees.flatten().filter(|it| found.insert(*it)).collect();
        }
        found
    }
}
