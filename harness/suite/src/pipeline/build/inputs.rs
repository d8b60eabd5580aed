//! The cache key of a step: its command, and the files in the sandbox that it seems to read.
//!
//! The key only keeps the entries of different variants apart. Whether an entry can be used is
//! decided by what the step was seen to read, so a file that is missed here costs only a rebuild.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use itertools::Itertools;

use super::{CARGO_HOME, HEADER, HEADER_NAME, RUSTUP_HOME, Sandbox, rust_home};
use crate::pipeline::plan::{Argv, Tools};
use crate::scenario::{Step, StepKind, Variant};
use base::cxx;
use base::support::{Result, files, pattern};

/// Raised when an entry's layout or meaning changes.
const LAYOUT: u32 = 3;

pattern!(TRANSLATION_UNIT = r"\.(cu|c|cc|cpp|cxx)$");

fn in_name(c: char) -> bool {
    c.is_alphanumeric() || "._-+".contains(c)
}

fn base_name(file: &str) -> &str {
    file.rsplit('/').next().unwrap_or(file)
}

/// Whether a macro names a header.
fn has_computed_include(text: &str) -> bool {
    cxx::directives(text).any(|(_, it)| it.name == "include" && it.header().is_none())
}

/// Whether the step's products may contain the sandbox's path. nvcc makes a module's id from the
/// path of its source, and a generated one lies in the sandbox. What a used scenario makes must work
/// at any path, since it is built once for all its users.
pub fn depends_on_its_folder(step: &Step, variant: &Variant) -> bool {
    let generated = |file: &str| TRANSLATION_UNIT.is_match(file) && !variant.sources.has_file(file);
    !step.is_used && (step.kind == StepKind::Command || step.files().any(generated))
}

pub struct StepInputs<'a> {
    variant: &'a Variant,
    /// For each source, the sources that it may include.
    includes: HashMap<&'a str, Vec<&'a str>>,
    /// Sources that may be reached without being named, such as one that hides a system header.
    unaccounted: Vec<&'a str>,
}

impl<'a> StepInputs<'a> {
    pub fn of(variant: &'a Variant) -> Self {
        // CMake is taken to read every file of its project.
        let is_cmakes = variant.steps.iter().all(|it| it.kind == StepKind::Cmake);
        let sources = || variant.sources.iter().filter(|_| !is_cmakes);
        let names = || sources().map(|(name, _)| name.as_str());
        let by_base_name = names().into_group_map_by(|it| base_name(it));
        let (mut includes, mut computed) = (HashMap::new(), false);
        for (name, source) in sources() {
            let text = source.lossy_text();
            computed |= text.contains("include") && has_computed_include(&text);
            let words = text.split(|c| !in_name(c)).unique();
            let named = words.filter_map(|word| by_base_name.get(word)).flatten();
            includes.insert(name.as_str(), named.copied().collect_vec());
        }
        let mut named: HashSet<&str> = includes.values().flatten().copied().collect();
        named.extend(variant.steps.iter().flat_map(Step::files));
        let unaccounted = names().filter(|name| {
            computed
                || !base_name(name).chars().all(in_name)
                || !named.contains(name) && !TRANSLATION_UNIT.is_match(name)
        });
        Self {
            variant,
            unaccounted: unaccounted.collect(),
            includes,
        }
    }

    /// `None` for a step that must always be run.
    pub fn key(
        &self,
        step: &Step,
        commands: &[Argv],
        tools: &Tools<'_>,
        sandbox: &Sandbox,
    ) -> Result<Option<String>> {
        let folder = sandbox.path();
        let place = depends_on_its_folder(step, self.variant).then_some(folder);
        if place.is_some() && !sandbox.has_fixed_path() || self.has_times_read(step) {
            return Ok(None);
        }
        let present = files::walk(folder)?;
        let mut digests = BTreeMap::new();
        for name in self.readable(step, commands, &present) {
            let path = folder.join(name);
            let digest = path.is_file().then(|| files::digest_file(&path));
            digests.insert(name, digest.transpose()?);
        }
        let environment = (
            std::env::var_os("PATH"),
            &tools.host.library_path,
            tools.variables(step),
            place.map(|_| [CARGO_HOME, RUSTUP_HOME].map(rust_home)),
        );
        let key = (LAYOUT, commands, environment, HEADER, digests, place);
        Ok(Some(files::digest_value(&key)))
    }

    /// A later `make` may go by the times that a command gave its files, and the cache keeps none.
    fn has_times_read(&self, step: &Step) -> bool {
        let later = self.variant.steps.iter().rev();
        let mut later = later.take_while(|it| it.name != step.name);
        let is_alike = |it: &Step| it.kind == StepKind::Command && it.is_used == step.is_used;
        is_alike(step) && later.any(is_alike)
    }

    fn readable<'f>(
        &self,
        step: &Step,
        commands: &[Argv],
        present: &'f [String],
    ) -> BTreeSet<&'f str> {
        let present = present.iter().map(String::as_str);
        if step.kind == StepKind::Cmake {
            // So that the scenarios which use one project share its build.
            let project = step
                .inputs
                .iter()
                .map(|it| it.trim_end_matches("CMakeLists.txt"));
            let project = project
                .map(|it| if it == "." { "" } else { it })
                .collect_vec();
            let declared = self.declared(step);
            let is_its = |file: &&str| {
                let path = Path::new(file);
                project.iter().any(|it| path.starts_with(it))
                    || path.ancestors().any(|it| declared.contains(it))
            };
            return present.filter(is_its).collect();
        }
        let line = commands.concat().join(" ");
        let declared = self.declared(step);
        let is_named = |file: &&str| {
            let library = base_name(file).strip_prefix("lib");
            let library = library.and_then(|name| name.rsplit_once('.'));
            *file == HEADER_NAME
                || line.contains(base_name(file))
                || library.is_some_and(|(name, _)| line.contains(&format!("-l{name}")))
                || Path::new(file).ancestors().any(|it| declared.contains(it))
        };
        let mut queue = present.clone().filter(is_named).collect_vec();
        queue.extend(&self.unaccounted);
        let mut found = HashSet::new();
        while let Some(file) = queue.pop() {
            if found.insert(file) {
                queue.extend(self.includes.get(file).into_iter().flatten());
            }
        }
        present.filter(|file| found.contains(file)).collect()
    }

    /// The files that `step` names, and those that the steps which make them name.
    fn declared(&self, step: &'a Step) -> HashSet<&'a Path> {
        let mut declared: HashSet<&Path> = step.files().map(Path::new).collect();
        for earlier in self.variant.steps.iter().rev() {
            if declared.iter().any(|file| file.starts_with(&earlier.name)) {
                declared.insert(earlier.name.as_ref());
                declared.extend(earlier.files().map(Path::new));
            }
        }
        declared
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::testing::scenario;

    fn readable(sources: &str, flags: &str) -> String {
        let scenario = scenario(&format!(
            "title: t\nsources: {{ {sources} }}\nbuild: {{ app: {{ kind: object, inputs: a.cu }} }}\nexpect: exit"
        ));
        let variant = &scenario.variants[0];
        let present: Vec<String> = variant.sources.names().map(str::to_owned).collect();
        let found = StepInputs::of(variant).readable(
            &variant.steps[0],
            &[vec![flags.to_owned()]],
            &present,
        );
        base::support::join(found, " ")
    }

    #[test]
    fn counts_what_a_step_can_reach_and_no_more() {
        let sources = "a.cu: 'include \"i/x.h\"', i/x.h: see y.h, y.h: '', b.cu: see z.h, z.h: ''";
        assert_eq!(readable(sources, ""), "a.cu i/x.h y.h");
        assert_eq!(readable(sources, "-includez.h"), "a.cu i/x.h y.h z.h");
        assert_eq!(
            readable("a.cu: '', stdio.h: '', b.cu: ''", ""),
            "a.cu stdio.h"
        );
        assert_eq!(readable("a.cu: '#include NAME', b.cu: ''", ""), "a.cu b.cu");
    }
}
