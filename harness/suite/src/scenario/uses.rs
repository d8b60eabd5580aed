//! `uses`: other scenarios, whose sources and steps become a variant's first.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use itertools::Itertools;

use super::reader::Reader;
use super::{Requires, Scenario, Sources, Step, Variant, read_text};
use crate::store::suite::yaml_stem;
use base::support::files;
use base::support::yaml::Node;

pub const KEYS: &[&str] = &["scenario", "variant"];
const MOST_USED: usize = 16;
const MOST_DEPTH: usize = 8;

/// What a variant gets from the scenarios that it uses.
#[derive(Default)]
pub struct Used {
    pub sources: Sources,
    pub steps: Vec<Step>,
    requires: Vec<Requires>,
}

/// The files that one scenario leads to, each read once.
#[derive(Default)]
pub struct Library {
    /// Those that are being read, the outermost first.
    open: Vec<PathBuf>,
    read: HashMap<PathBuf, Result<Rc<Scenario>, String>>,
}

impl Library {
    fn load(&mut self, user: &Path, id: &str, path: &Path) -> Result<Rc<Scenario>, String> {
        let real = path
            .canonicalize()
            .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        if let Some(known) = self.read.get(&real) {
            return known.clone();
        }
        self.open.extend(user.canonicalize());
        let loaded = match self.open.contains(&real) {
            true => Err(format!("{} uses this scenario in its turn", path.display())),
            false if self.open.len() > MOST_DEPTH => {
                Err(format!("`uses` goes more than {MOST_DEPTH} deep"))
            }
            false => read_text(path)
                .map_err(|why| format!("{} {why}", path.display()))
                .and_then(|text| {
                    let parsed = Scenario::parse_among(id, path, &text, self);
                    let first =
                        |it: super::Invalid| it.problems.into_iter().next().map(|it| it.message);
                    parsed.map_err(|it| {
                        format!("in {}: {}", path.display(), first(it).unwrap_or_default())
                    })
                }),
        };
        self.open.pop();
        self.read.entry(real).or_insert(loaded.map(Rc::new)).clone()
    }
}

/// A name that ends in `.yaml` is a path from the user's folder. Any other is an id in the user's suite.
fn locate(user: &Path, user_id: &str, name: &str) -> (String, PathBuf) {
    if let Some(stem) = yaml_stem(files::name_of(Path::new(name))) {
        return (stem.to_owned(), user.with_file_name("").join(name));
    }
    let root = user
        .ancestors()
        .nth(user_id.split('/').count())
        .unwrap_or(Path::new(""));
    let [usual, other] = ["yaml", "yml"].map(|ending| root.join(format!("{name}.{ending}")));
    (
        name.to_owned(),
        if !usual.exists() && other.exists() {
            other
        } else {
            usual
        },
    )
}

fn read_one(reader: &mut Reader<'_>, node: &Node) -> Option<Variant> {
    let (name, variant) = match node.as_map() {
        None => (node, None),
        Some(_) => {
            let fields = reader.fields(node, KEYS)?;
            (reader.required(&fields, "scenario")?, fields.get("variant"))
        }
    };
    let text = reader.trimmed(name)?;
    let (id, path) = locate(reader.path, reader.id, &text);
    let loaded = reader.library.load(reader.path, &id, &path);
    let scenario = reader.checked(&name.span, loaded)?;
    let names = scenario
        .variants
        .iter()
        .map(|it| (&*it.name, it))
        .collect_vec();
    match variant {
        Some(variant) => reader.choice(variant, "variant", &names).cloned(),
        None => scenario.variants.first().cloned(),
    }
}

pub fn read(reader: &mut Reader<'_>, node: &Node) -> Option<Used> {
    if node.items().len() > MOST_USED {
        return reader.fail(&node.span, format!("more than {MOST_USED} scenarios"));
    }
    let mut used = Used::default();
    for item in node.items() {
        let variant = read_one(reader, item)?;
        // Two of them may use a third.
        for step in variant.steps {
            let step = Step {
                is_used: true,
                ..step
            };
            match used.steps.iter().find(|it| it.name == step.name) {
                Some(known) if *known == step => {}
                Some(_) => {
                    return reader.fail(
                        &item.span,
                        format!("an earlier scenario has another step `{}`", step.name),
                    );
                }
                None => used.steps.push(step),
            }
        }
        let added = add(&mut used.sources, variant.sources);
        reader.checked(&item.span, added)?;
        used.requires.push(variant.requires);
    }
    Some(used)
}

/// A source cannot be replaced, since the steps that were written for it would build something else.
pub fn add(all: &mut Sources, more: Sources) -> Result<(), String> {
    for (name, source) in more.0 {
        let is_in_a_file = name.folders().any(|it| all.has_file(it));
        match all.get(name.as_str()) {
            Some(known) if known.digest == source.digest => {}
            None if !is_in_a_file && !all.has(name.as_str()) => drop(all.0.insert(name, source)),
            _ => {
                return Err(format!(
                    "a scenario that is used has another source at `{name}`; put its files in a folder of their own"
                ));
            }
        }
    }
    Sources::check_size(
        all.0.len(),
        all.iter().map(|it| it.1.bytes.len() as u64).sum(),
    )
}

impl Used {
    /// Where both have a condition on one thing, the user's own counts.
    pub fn add_requirements_to(&self, own: &mut Requires) {
        for other in self.requires.iter().cloned() {
            for (axis, condition) in other.when.axes {
                own.when.axes.entry(axis).or_insert(condition);
            }
            own.when.driver_cuda = own.when.driver_cuda.take().or(other.when.driver_cuda);
            let lists = [&mut own.libraries, &mut own.programs, &mut own.python];
            for (list, more) in
                lists
                    .into_iter()
                    .zip([other.libraries, other.programs, other.python])
            {
                *list = list.drain(..).chain(more).unique().collect();
            }
        }
    }
}
