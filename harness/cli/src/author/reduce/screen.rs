//! Tells, with no compiler, that a candidate most likely does not build: it uses a name whose
//! declaration or definition it has lost.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use super::graph::INCLUDE;
use super::outline::{Outline, directive, is_name};
use super::trial::{Trial, text_of};
use base::support::files;
use suite::scenario::{Step, Variant};

/// The names in one source.
#[derive(Default)]
struct Names {
    declared: HashSet<String>,
    defined: HashSet<String>,
    used: HashSet<String>,
    includes: Vec<String>,
}

impl Names {
    fn of(text: &str) -> Self {
        let (outline, mut names) = (Outline::new(text), Self::default());
        for unit in outline
            .units
            .iter()
            .filter(|it| it.depth == 0 && !outline.is_group(it))
        {
            let own = outline.declared(unit);
            names.declared.extend(own.map(str::to_owned));
            names.defined.extend(
                own.filter(|it| outline.defines(unit, it))
                    .map(str::to_owned),
            );
            let words = outline
                .words(unit.tokens.clone())
                .filter(|it| is_name(it) && directive(it).is_none());
            names
                .used
                .extend(words.filter(|it| Some(*it) != own).map(str::to_owned));
        }
        names
            .includes
            .extend(INCLUDE.captures_iter(text).map(|found| found[1].to_owned()));
        names
    }
}

/// A name that is used, with the file that does not declare it, or with none if nothing defines it.
type Lack = (Option<String>, String);

#[derive(Default)]
pub struct Screen {
    by_digest: HashMap<Arc<str>, Rc<Names>>,
    /// What the sources declared at the start, and for each variant what it lacked even then.
    declared: HashSet<String>,
    lacks: Vec<HashSet<Lack>>,
}

impl Screen {
    pub fn new(start: &Trial) -> Self {
        let mut screen = Self::default();
        for variant in start.variants() {
            let all = screen.names(variant);
            screen
                .declared
                .extend(all.values().flat_map(|it| it.declared.iter().cloned()));
        }
        screen.lacks = start.variants().map(|it| screen.lacks_of(it)).collect();
        screen
    }

    pub fn passes(&mut self, trial: &Trial) -> bool {
        let mut variants = trial.variants().enumerate();
        variants.all(|(at, it)| self.lacks_of(it).is_subset(&self.lacks[at]))
    }

    fn names<'a>(&mut self, variant: &'a Variant) -> HashMap<&'a str, Rc<Names>> {
        let mut all = HashMap::new();
        for (name, source) in variant.sources.iter() {
            let known = self.by_digest.entry(source.digest.clone());
            let names = known.or_insert_with(|| Rc::new(Names::of(text_of(source).unwrap_or(""))));
            all.insert(name.as_str(), names.clone());
        }
        all
    }

    fn lacks_of(&mut self, variant: &Variant) -> HashSet<Lack> {
        let all = self.names(variant);
        let mut by_base_name: HashMap<&str, Vec<&str>> = HashMap::new();
        for name in all.keys() {
            by_base_name
                .entry(files::name_of(Path::new(name)))
                .or_default()
                .push(name);
        }
        let (mut lacks, mut used, mut defined) = (HashSet::new(), HashSet::new(), HashSet::new());
        for file in variant
            .steps
            .iter()
            .flat_map(Step::files)
            .filter(|it| all.contains_key(it))
        {
            let (mut read, mut waiting) = (HashSet::new(), vec![file]);
            while let Some(next) = waiting.pop() {
                let includes = all[next].includes.iter().filter(|_| !read.contains(next));
                waiting.extend(
                    includes
                        .filter_map(|it| by_base_name.get(files::name_of(Path::new(it))))
                        .flatten(),
                );
                read.insert(next);
            }
            let read = || read.iter().map(|it| &all[it]);
            let declared: HashSet<&String> = read().flat_map(|it| &it.declared).collect();
            for name in read()
                .flat_map(|it| &it.used)
                .filter(|it| self.declared.contains(*it))
            {
                lacks.extend(
                    (!declared.contains(name)).then(|| (Some(file.to_owned()), name.clone())),
                );
                used.insert(name);
            }
            defined.extend(read().flat_map(|it| &it.defined));
        }
        lacks.extend(
            used.difference(&defined)
                .map(|name| (None, (*name).clone())),
        );
        lacks
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use suite::scenario::testing::scenario;

    fn trial(header: &str, main: &str, other: &str) -> Trial {
        let [header, main, other] = [header, main, other].map(|it| serde_json::json!(it));
        let yaml = format!(
            "title: t\nsources: {{ d/f.h: {header}, a.cu: {main}, b.cu: {other} }}\n\
             build: {{ app: {{ kind: executable, inputs: [a.cu, b.cu] }} }}\nexpect: exit"
        );
        Trial::new(scenario(&yaml).variants.remove(0), None, None)
    }

    #[test]
    fn a_name_in_use_keeps_its_declaration_and_its_definition() {
        let (header, main, other) = (
            "void f();",
            "#include <f.h>\nint main() { f(); g(); }",
            "void f() {}",
        );
        let mut screen = Screen::new(&trial(header, main, other));
        assert!(screen.passes(&trial("", "int main() { g(); }", "")));
        assert!(!screen.passes(&trial("", main, other)));
        assert!(!screen.passes(&trial(header, main, "")));
        assert!(!screen.passes(&trial(header, "int main() { f(); }", other)));
    }
}
