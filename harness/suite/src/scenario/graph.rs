//! The `build` map: checks that every input exists, and puts the steps in order.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::reader::Reader;
use super::step::{self, LocatedStep, Step, StepKind};
use super::{FileName, Sources};
use base::support::join;
use base::support::yaml::Node;

pub const MAX_STEPS: usize = 4096;

/// The `used` steps, of other scenarios, come first.
pub fn read(
    reader: &mut Reader<'_>,
    node: &Node,
    sources: &Sources,
    used: Vec<Step>,
) -> Option<Vec<Step>> {
    let map = reader.limited(node, MAX_STEPS, "steps")?;
    let declared = map.iter().filter(|(_, entry)| !entry.node.is_null());
    let used_names = Vec::from_iter(used.iter().map(|it| it.name.clone()));
    let names = used_names.iter().map(FileName::as_str);
    let names: Vec<&str> = names.chain(declared.map(|(name, _)| &**name)).collect();
    if map.is_empty() {
        return reader.fail(&node.span, "`build` has no steps");
    }
    let located = |step| LocatedStep {
        step,
        span: node.span.clone(),
        files: Vec::new(),
    };
    let mut steps = Vec::from_iter(used.into_iter().map(located));
    for (name, entry) in map {
        if used_names.iter().any(|it| it.as_str() == &**name) {
            reader.report(
                &entry.key_span,
                format!("a scenario that is used has a step `{name}` too"),
            );
            continue;
        }
        if entry.node.is_null() {
            reader.unknown(&entry.key_span, "step to remove", name, &names);
            continue;
        }
        let name = reader.checked(&entry.key_span, name.parse());
        steps.extend(name.and_then(|name| step::read(reader, name, entry)));
    }

    let (makers, is_step) = (Makers::new(&steps), HashSet::<&&str>::from_iter(&names));
    for LocatedStep { step, span, files } in &steps {
        let in_the_way = |folder: &str| sources.has_file(folder) || is_step.contains(&folder);
        if sources.has(step.name.as_str()) {
            reader.report(span, format!("`{}` is both a source and a step", step.name));
        } else if let Some(folder) = step.name.folders().find(|folder| in_the_way(folder)) {
            let message = format!("`{folder}` is a source or a step, so no step can be in it");
            reader.report(span, message);
        }
        for (file, span) in files {
            let project_at_top = step.kind == StepKind::Cmake && file == ".";
            let known = sources.has(file) || is_step.contains(&file.as_str()) || project_at_top;
            if known || makers.of(file).is_some() {
                continue;
            }
            match file.parse::<FileName>() {
                Err(error) => reader.report(span, error.to_string()),
                Ok(_) if reader.has_room_for_help() => {
                    let known: Vec<&str> = sources.names().chain(names.iter().copied()).collect();
                    reader.unknown(span, "input", file, &known);
                }
                Ok(_) => reader.unknown(span, "input", file, &[]),
            }
        }
    }
    let order = sort(reader, &makers)?;
    (steps.len() == names.len())
        .then(|| order.into_iter().map(|at| steps[at].step.clone()).collect())
}

/// Whether `step` makes `file`: its own name, or a file in the folder that it fills.
pub fn makes(step: &Step, file: &str) -> bool {
    let fills_folder = matches!(step.kind, StepKind::Cmake | StepKind::Command);
    step.name.as_str() == file
        || fills_folder && step.name.covers(file) && file.parse::<FileName>().is_ok()
}

/// Finds the step that makes a file.
struct Makers<'a> {
    steps: &'a [LocatedStep],
    by_name: HashMap<&'a str, usize>,
}

impl<'a> Makers<'a> {
    fn new(steps: &'a [LocatedStep]) -> Self {
        let by_name = steps.iter().map(|it| it.step.name.as_str()).zip(0..);
        Self {
            steps,
            by_name: by_name.collect(),
        }
    }

    fn of(&self, file: &str) -> Option<usize> {
        let folders = file.match_indices('/').map(|(end, _)| &file[..end]);
        let named = folders.chain([file]).filter_map(|it| self.by_name.get(it));
        named.copied().find(|at| makes(&self.steps[*at].step, file))
    }
}

/// Indices in the order written, each moved after what it depends on.
fn sort(reader: &mut Reader<'_>, makers: &Makers<'_>) -> Option<Vec<usize>> {
    let steps = makers.steps;
    let (mut order, mut entered) = (IndexSet::new(), HashSet::new());
    // The steps that wait for another, each with the files that it has yet to look at.
    let mut path = Vec::new();
    for first in 0..steps.len() {
        if entered.insert(first) {
            path.push((first, steps[first].files.iter()));
        }
        while let Some((at, files)) = path.last_mut() {
            let Some((file, span)) = files.next() else {
                order.insert(*at);
                path.pop();
                continue;
            };
            let Some(next) = makers.of(file).filter(|next| !order.contains(next)) else {
                continue;
            };
            if !entered.insert(next) {
                let cycle = path.iter().map(|(at, _)| *at).skip_while(|at| *at != next);
                let cycle = cycle.chain([next]).map(|at| &steps[at].step.name);
                return reader.fail(span, format!("a cycle: {}", join(cycle, " needs ")));
            }
            path.push((next, steps[next].files.iter()));
        }
    }
    Some(order.into_iter().collect())
}
