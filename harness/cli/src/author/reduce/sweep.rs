//! Removes every declaration that nothing leads to, as a linker removes unused sections.
//!
//! It goes by names alone. A declaration stays if its name is used and, where it is one of several
//! of that name, so are the classes in its signature. Where that is wrong, the compiler's error names
//! what to keep.

use std::collections::HashSet;

use itertools::Itertools;

use super::candidate::{Candidate, set_text};
use super::cuts::is_cxx;
use super::nodes::{Node, add_nodes, uses};
use super::outline::Outline;
use super::splice::without;
use super::tidy::tidied;
use base::cxx::{self, Directive};
use base::support::{files, pattern};
use suite::scenario::{FileName, Variant};

pattern!(QUOTED = r#""[^"]+"|'[^']+'"#);

pattern!(PASTED = r"(\w+_) *##");

#[derive(Default)]
pub struct Sweeper {
    /// Every declaration of these stays while the name is used.
    whole: HashSet<String>,
    /// These count as used.
    used: HashSet<String>,
}

impl Sweeper {
    /// It starts from `main`, from what a compiler emits anyway, and from these names.
    pub fn keeping(names: &[String]) -> Self {
        let names = HashSet::from_iter(names.iter().cloned());
        Self {
            whole: names.clone(),
            used: names,
        }
    }

    /// Keeps more of what a compiler's errors name. False if there is no more to keep.
    pub fn learn(&mut self, output: &str) -> bool {
        let errors = output
            .lines()
            .filter_map(|it| it.split_once("error"))
            .map(|it| it.1);
        let quoted = errors
            .flat_map(|it| QUOTED.find_iter(it))
            .map(|it| &it.as_str()[1..it.len() - 1]);
        let names = quoted
            .flat_map(|text| cxx::names(text).map(|it| text[it].to_owned()))
            .unique()
            .collect_vec();
        let set = if names.iter().all(|it| self.whole.contains(it)) {
            &mut self.used
        } else {
            &mut self.whole
        };
        let before = set.len();
        set.extend(names);
        set.len() > before
    }

    pub fn has_learnt(&self, name: &str) -> bool {
        self.whole.contains(name)
    }

    /// For each node, whether it stays.
    fn marked(
        &self,
        outlines: &[Outline<'_>],
        nodes: &[Node<'_>],
        classes: &HashSet<&str>,
    ) -> Vec<bool> {
        let declared = nodes
            .iter()
            .flat_map(|it| it.names.iter().map(|name| (it.class, *name)))
            .counts();
        let conditions = outlines.iter().flat_map(|it| {
            let tests = (0..it.tokens.len())
                .filter(|at| it.directive(*at).and_then(Directive::branching).is_some());
            uses(it, tests)
        });
        let mut used: HashSet<(&str, bool)> = conditions
            .chain(self.used.iter().map(|it| (&**it, false)))
            .collect();
        // A macro's name may be made by pasting.
        let starts = outlines
            .iter()
            .flat_map(|it| PASTED.captures_iter(it.text))
            .filter_map(|it| it.get(1));
        let starts = starts.map(|it| it.as_str()).unique().collect_vec();
        let macros = nodes
            .iter()
            .filter(|it| outlines[it.document].directive(it.tokens.start).is_some());
        let pasted = macros
            .flat_map(|it| &it.names)
            .filter(|name| starts.iter().any(|it| name.starts_with(it)));
        used.extend(pasted.map(|it| (*it, false)));
        let mut stays = vec![false; nodes.len()];
        // Backwards, since a declaration mostly uses those before it.
        let mut waiting = (0..nodes.len()).rev().collect_vec();
        loop {
            let before = waiting.len();
            waiting.retain(|at| {
                let node = &nodes[*at];
                let is_used = |name: &str| used.contains(&(name, false));
                // A specialisation of another's template, such as `std::hash`, is named only as its member.
                let is_foreign = |name: &str| !node.members.is_empty() && !classes.contains(name);
                let is_named = |name: &&str| {
                    is_used(name)
                        || (node.is_member || is_foreign(name)) && used.contains(&(*name, true))
                };
                let is_sole = |name: &&str| {
                    self.whole.contains(*name)
                        || declared[&(node.class, *name)] == 1 && !is_foreign(name)
                };
                let fits = || {
                    node.names.iter().any(is_sole)
                        || node
                            .signature
                            .iter()
                            .all(|it| !classes.contains(it) || is_used(it))
                };
                stays[*at] = node.class.is_none_or(|it| stays[it])
                    && (node.names.is_empty() || node.names.iter().any(is_named))
                    && (fits()
                        || node.names.is_empty()
                            && node.class.is_none()
                            && outlines[node.document]
                                .declaration(&node.tokens)
                                .name
                                .is_some());
                if stays[*at] {
                    let own = node
                        .tokens
                        .clone()
                        .filter(|it| !node.members.contains(it) && Some(*it) != node.own);
                    used.extend(uses(&outlines[node.document], own));
                }
                !stays[*at]
            });
            if waiting.len() == before {
                return stays;
            }
        }
    }

    pub fn swept(&self, candidate: &Candidate) -> Candidate {
        let sources = candidate
            .variants()
            .flat_map(|it| it.sources.iter())
            .filter(|it| is_cxx(it.0));
        let sources = sources
            .filter_map(|(name, it)| Some((name, it.text()?)))
            .unique()
            .collect_vec();
        let headers = sources
            .iter()
            .flat_map(|it| cxx::includes(it.1))
            .map(|it| files::name_of(it.header.as_ref()));
        let headers = HashSet::<&str>::from_iter(headers);
        let has_headers = sources
            .iter()
            .any(|it| headers.contains(files::name_of(it.0.as_ref())));
        // A source's versions in the two variants are read together, so that they lose the same.
        let groups = sources
            .into_iter()
            .into_group_map_by(|it| Some(it.0).filter(|_| !has_headers));
        let mut next = candidate.clone();
        groups.values().for_each(|it| self.sweep(it, &mut next));
        next.variants_mut().for_each(Variant::refresh);
        next
    }

    fn sweep(&self, sources: &[(&FileName, &str)], next: &mut Candidate) {
        let outlines = sources.iter().map(|it| Outline::new(it.1)).collect_vec();
        let (mut nodes, mut classes) = (Vec::new(), HashSet::new());
        for (document, outline) in outlines.iter().enumerate() {
            add_nodes(outline, document, &mut nodes, &mut classes);
        }
        let stays = self.marked(&outlines, &nodes, &classes);
        let gone = nodes
            .iter()
            .zip(stays)
            .filter(|it| !it.1)
            .map(|(it, _)| (it.document, it.tokens.clone()));
        let mut gone = gone.into_group_map();
        for (document, ((name, text), outline)) in sources.iter().zip(&outlines).enumerate() {
            let cuts = gone
                .remove(&document)
                .into_iter()
                .flatten()
                .flat_map(|it| outline.balanced(it));
            let left = tidied(&without(text, cuts.map(|it| (it, "")).collect()));
            let has_it =
                |it: &&mut Variant| it.sources.0.get(*name).and_then(|it| it.text()) == Some(*text);
            next.variants_mut()
                .filter(has_it)
                .for_each(|it| set_text(it, name, &left));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn swept(sweeper: &Sweeper, text: &str) -> String {
        let swept = sweeper.swept(&Candidate::of_sources(&[("a.cu", text)]));
        swept.texts().next().unwrap().1.to_owned()
    }

    #[test]
    fn what_main_does_not_lead_to_goes_with_its_overloads_and_specialisations() {
        let lines = [
            "+#include <cstdio>",
            "-#include <cstdio>",
            "-#define SPARE 1",
            "+#define N 2",
            "-namespace gone {",
            "-#ifdef X",
            "-inline int spare() { return SPARE; }",
            "-#endif",
            "-}",
            "+enum { first, second };",
            "-struct Unused { int get(); };",
            "+struct Used {",
            "+  int field;",
            "+  Used();",
            "-  Used(Unused);",
            "+ public:",
            "+  int get() { return N + second; }",
            "-  int put();",
            "+};",
            "-inline int get() { return 0; }",
            "+template <class T> struct is {};",
            "+template <> struct is<Used> {};",
            "-template <> struct is<Unused> {};",
            "+inline void f(Used) {}",
            "-inline void f(Unused) {}",
            "-inline bool operator==(Unused, Unused);",
            "+void emitted() {}",
            "+int main() { Used u; is<Used> i; f(u); return u.get(); }",
        ];
        let text = |kinds: &[char]| {
            String::from_iter(
                lines
                    .iter()
                    .filter(|it| it.starts_with(kinds))
                    .flat_map(|it| [&it[1..], "\n"]),
            )
        };
        assert_eq!(swept(&Sweeper::default(), &text(&['+', '-'])), text(&['+']));
    }

    #[test]
    fn an_error_brings_back_what_it_names() {
        let text = "struct A { A(int); };\ninline void f(A) {}\ninline void f() {}\nint main() { f(1); }\n";
        let (mut sweeper, error) = (
            Sweeper::default(),
            "a.cu(4): error: no instance of function \"f\" matches",
        );
        assert!(!swept(&sweeper, text).contains("f(A)"));
        assert!(sweeper.learn(error));
        assert_eq!(swept(&sweeper, text), text);
        assert!(sweeper.learn(error) && !sweeper.learn(error));
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn any_text_only_loses_tokens(
            text in r"([{}()<>\[\];:,=*]|::|\n#if A\n|\n#else\n|\n#endif\n|(template|struct|enum|namespace|operator|using|public|main|x|y) ){0,50}",
        ) {
            let (left, mut all) = (swept(&Sweeper::default(), &text), text.chars());
            prop_assert!(left.chars().filter(|it| !it.is_whitespace()).all(|it| all.contains(&it)));
        }
    }
}
