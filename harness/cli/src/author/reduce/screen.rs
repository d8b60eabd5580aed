//! Tells, with no compiler, that a candidate most likely does not build: it uses a name whose
//! declaration or definition it has lost.

use std::collections::{HashMap, HashSet};

use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;

use super::candidate::Candidate;
use super::outline::{Outline, Unit};
use base::cxx::{self, is_name};
use base::support::files;
use suite::scenario::{Step, Variant};

/// The names in one source.
#[derive(Default)]
struct SourceNames {
    declared: HashSet<String>,
    defined: HashSet<String>,
    used: HashSet<String>,
    /// Without their folders.
    includes: Vec<String>,
}

fn base_name(file: &str) -> String {
    files::name_of(file.as_ref()).to_owned()
}

impl SourceNames {
    fn of(text: &str) -> Self {
        let (outline, mut names) = (Outline::new(text), Self::default());
        let is_outer = |it: &&Unit| it.depth == 0 && !outline.is_group(it);
        for unit in outline.units.iter().filter(is_outer) {
            let own = outline.declared(unit);
            let defined = own.filter(|it| outline.defines(unit, it));
            let words = outline.words(unit.tokens.clone());
            let used = words.filter(|it| is_name(it) && Some(*it) != own);
            names.declared.extend(own.map(str::to_owned));
            names.defined.extend(defined.map(str::to_owned));
            names.used.extend(used.map(str::to_owned));
        }
        let includes = cxx::includes(text).into_iter();
        names.includes = includes.map(|it| base_name(it.header)).collect();
        names
    }
}

/// A name that is used, with the file that does not declare it, or with none if nothing defines it.
type Lack = (Option<String>, String);

#[derive(Default)]
pub struct Screen {
    by_digest: HashMap<Arc<str>, Rc<SourceNames>>,
    /// What the sources declared at the start, and for each variant what it lacked even then.
    declared: HashSet<String>,
    lacks: Vec<HashSet<Lack>>,
}

impl Screen {
    pub fn new(start: &Candidate) -> Self {
        let mut screen = Self::default();
        for variant in start.variants() {
            for names in screen.names(variant).values() {
                screen.declared.extend(names.declared.clone());
            }
        }
        screen.lacks = start.variants().map(|it| screen.lacks_of(it)).collect();
        screen
    }

    pub fn passes(&mut self, candidate: &Candidate) -> bool {
        let mut variants = candidate.variants().enumerate();
        variants.all(|(at, it)| self.lacks_of(it).is_subset(&self.lacks[at]))
    }

    fn names<'a>(&mut self, variant: &'a Variant) -> HashMap<&'a str, Rc<SourceNames>> {
        let mut all = HashMap::new();
        for (name, source) in variant.sources.iter() {
            let known = self.by_digest.entry(source.digest.clone());
            let names =
                known.or_insert_with(|| Rc::new(SourceNames::of(source.text().unwrap_or(""))));
            all.insert(name.as_str(), names.clone());
        }
        all
    }

    fn lacks_of(&mut self, variant: &Variant) -> HashSet<Lack> {
        let all = self.names(variant);
        let by_base_name = all.keys().copied().into_group_map_by(|it| base_name(it));
        let (mut lacks, mut used, mut defined) = (HashSet::new(), HashSet::new(), HashSet::new());
        let files = variant.steps.iter().flat_map(Step::files);
        for file in files.filter(|it| all.contains_key(it)) {
            let (mut read, mut waiting) = (HashMap::new(), vec![file]);
            while let Some(next) = waiting.pop() {
                if read.insert(next, &all[next]).is_none() {
                    let includes = all[next].includes.iter();
                    waiting.extend(includes.filter_map(|it| by_base_name.get(it)).flatten());
                }
            }
            let declared: HashSet<&String> = read.values().flat_map(|it| &it.declared).collect();
            let names = read.values().flat_map(|it| &it.used);
            for name in names.filter(|it| self.declared.contains(*it)) {
                if !declared.contains(name) {
                    lacks.insert((Some(file.to_owned()), name.clone()));
                }
                used.insert(name);
            }
            defined.extend(read.values().flat_map(|it| &it.defined));
        }
        lacks.extend(used.difference(&defined).map(|it| (None, (*it).clone())));
        lacks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn candidate(header: &str, main: &str, other: &str) -> Candidate {
        Candidate::of_sources(&[("d/f.h", header), ("a.cu", main), ("b.cu", other)])
    }

    #[test]
    fn a_name_in_use_keeps_its_declaration_and_its_definition() {
        let (header, other) = ("void f();", "void f() {}");
        let main = "#include <f.h>\nint main() { f(); g(); }";
        let mut screen = Screen::new(&candidate(header, main, other));
        assert!(screen.passes(&candidate("", "int main() { g(); }", "")));
        assert!(!screen.passes(&candidate("", main, other)));
        assert!(!screen.passes(&candidate(header, main, "")));
        assert!(!screen.passes(&candidate(header, "int main() { f(); }", other)));
    }
}
