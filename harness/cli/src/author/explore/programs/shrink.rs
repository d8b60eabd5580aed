//! Makes a program smaller and plainer while it has the same finding. It stays right throughout.

use itertools::{Itertools, chain};

use super::model::{
    Check, Entity, Function, Id, JitInput, Kind, Linkage, Options, Program, Reading, Value,
    Variable,
};
use base::support::Result;

/// An entity, or one of a function's checks.
type Part = (Id, Option<Check>);

fn parts(program: &Program) -> Vec<Part> {
    let of = |(id, entity): (&Id, &Entity)| {
        let checks = entity
            .function()
            .into_iter()
            .flat_map(|it| it.checks.clone());
        Vec::from_iter(chain([None], checks.map(Some)).map(|it| (*id, it)))
    };
    program.entities.iter().rev().flat_map(of).collect()
}

/// What uses a part goes with it.
fn without(program: &Program, gone: &[Part]) -> Program {
    let mut rest = Program {
        options: program.options.clone(),
        ..Program::default()
    };
    for (&id, entity) in program
        .entities
        .iter()
        .filter(|it| !gone.contains(&(*it.0, None)))
    {
        let (mut entity, is_left) = (entity.clone(), |it: &Id| rest.entities.contains_key(it));
        if let Kind::Function(function) = &mut entity.kind {
            function.checks.retain(|it| {
                it.uses().iter().all(is_left) && !gone.contains(&(id, Some(it.clone())))
            });
            function.shares = function.shares.filter(is_left);
        }
        if rest.uses(&entity).iter().all(is_left) {
            rest.entities.insert(id, entity);
        }
    }
    rest
}

fn edited<T: Clone>(original: &T, edit: impl FnOnce(&mut T)) -> T {
    let mut copy = original.clone();
    edit(&mut copy);
    copy
}

fn plainer_variables(variable: &Variable) -> Vec<Variable> {
    let mut all = vec![edited(variable, |it| it.alignment = None)];
    match &variable.value {
        Value::Addresses(targets) => all.extend(targets.iter().map(|target| {
            edited(variable, |it| {
                (it.length, it.value) = (1, Value::Addresses(vec![*target]))
            })
        })),
        Value::Functions(entries) => all.extend(entries.iter().map(|entry| {
            edited(variable, |it| {
                (it.length, it.value) = (1, Value::Functions(vec![*entry]))
            })
        })),
        _ => all.extend([
            edited(variable, |it| it.length = 1),
            edited(variable, |it| it.width = 4),
        ]),
    }
    all
}

fn plainer_functions(program: &Program, function: &Function) -> Vec<Function> {
    let mut all = vec![
        edited(function, |it| it.takes = None),
        edited(function, |it| it.gives = None),
        edited(function, |it| it.shares = None),
        edited(function, |it| it.recurs = false),
        edited(function, |it| it.is_marked = false),
    ];
    for (at, check) in function.checks.iter().enumerate() {
        let others = match *check {
            Check::Value(id, _) => vec![vec![Check::Value(id, Reading::LastElement)]],
            Check::Apart(_, id) => vec![vec![Check::Value(id, Reading::ByPointer)]],
            Check::Call(id) => Vec::from_iter(program.function(id).map(|it| it.checks.clone())),
            Check::CallThrough(table, _) => {
                let entries = program.entities.get(&table).map(|it| program.uses(it));
                Vec::from_iter(
                    entries
                        .into_iter()
                        .flatten()
                        .map(|it| vec![Check::Call(it)]),
                )
            }
            _ => Vec::new(),
        };
        let with =
            |other: Vec<Check>| edited(function, |it| drop(it.checks.splice(at..=at, other)));
        all.extend(others.into_iter().map(with));
    }
    all
}

/// Each differs in one thing, and none leads back.
fn plainer(program: &Program) -> Vec<Program> {
    let options: [fn(&mut Options); 7] = [
        |it| it.has_both_codes = false,
        |it| it.has_objects = false,
        |it| it.has_archives = false,
        |it| it.drops_unused = false,
        |it| it.most_registers = None,
        |it| it.jit_input = JitInput::Cubin,
        |it| it.order.sort(),
    ];
    let mut all = Vec::from_iter(options.map(|edit| edited(program, |it| edit(&mut it.options))));
    for (&id, entity) in &program.entities {
        let kinds: Vec<Kind> = match &entity.kind {
            Kind::Variable(it) => plainer_variables(it)
                .into_iter()
                .map(Kind::Variable)
                .collect(),
            Kind::Function(it) => plainer_functions(program, it)
                .into_iter()
                .map(Kind::Function)
                .collect(),
        };
        let others = chain!(
            kinds
                .into_iter()
                .map(|kind| edited(entity, |it| it.kind = kind)),
            [edited(entity, |it| it.linkage = Linkage::External)],
            (0..entity.file).map(|file| edited(entity, |it| it.file = file)),
        );
        all.extend(others.map(|other| edited(program, |it| drop(it.entities.insert(id, other)))));
    }
    all
}

/// The least program that `keeps` is true of, as far as single edits show.
pub fn shrink(
    mut best: Program,
    mut keeps: impl FnMut(&Program) -> Result<bool>,
) -> Result<Program> {
    let mut tried = Vec::new();
    let mut adopt = |best: &mut Program, candidate: Program| -> Result<bool> {
        let is_new = candidate != *best && candidate.is_right() && !tried.contains(&candidate);
        let is_kept = is_new && keeps(&candidate)?;
        tried.push(candidate.clone());
        if is_kept {
            *best = candidate;
        }
        Ok(is_kept)
    };
    loop {
        let before = best.clone();
        let sizes = std::iter::successors(Some(parts(&best).len() / 4), |it| Some(it / 2));
        for size in sizes.take_while(|it| *it > 1).chain([1]).collect_vec() {
            for gone in parts(&best).chunks(size) {
                let candidate = without(&best, gone);
                adopt(&mut best, candidate)?;
            }
        }
        let mut at = 0;
        while let Some(candidate) = plainer(&best).into_iter().nth(at) {
            adopt(&mut best, candidate)?;
            at += 1;
        }
        if best == before {
            return Ok(best);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::generate;
    use super::super::model::Space;
    use super::*;

    #[test]
    fn only_what_the_finding_needs_is_left_and_every_candidate_is_right() {
        let has_it = |program: &Program| {
            let mut checks = program.functions().flat_map(|it| &it.1.checks);
            checks.any(|it| matches!(it, Check::Value(id, _) if program.variable(*id).unwrap().space == Space::Constant))
        };
        for program in (0..40).map(generate::program).filter(has_it) {
            let keeps = |it: &Program| {
                assert!(it.is_right());
                Ok(has_it(it))
            };
            let least = shrink(program, keeps).unwrap();
            assert!(has_it(&least) && parts(&least).len() <= 5, "{least:?}");
            assert_eq!(least.options.most_registers, None);
        }
    }
}
