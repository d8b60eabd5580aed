//! Proposes the edits that take whole parts out of real headers, each of which frees much for the sweep.

use itertools::Itertools;

use super::candidate::{Cut, Edit};
use super::cuts::{Cutter, Document};
use super::declaration::{Declaration, Kind};
use super::nodes::is_emitted;
use super::outline::Unit;

impl Document<'_> {
    fn declarations(&self) -> impl Iterator<Item = (&Unit, Declaration)> {
        let outer = self
            .units()
            .filter(|it| it.function.is_none() && !self.outline.is_group(it));
        outer.map(|it| (it, self.outline.declaration(&it.tokens)))
    }

    fn name(&self, own: &Declaration) -> &str {
        own.name.map_or("", |it| self.outline.word(it))
    }

    /// Whether a function's body decides no type and no constant.
    fn is_only_code(&self, function: &Unit) -> bool {
        !self.outline.has(
            self.outline.head(function),
            &["constexpr", "consteval", "auto"],
        )
    }

    /// Leaves `{}` of a body, and of a class's bases.
    fn emptied(&self, own: &Declaration) -> Option<Vec<Cut>> {
        let body = own.body.clone()?;
        let bases = own.colon.filter(|_| own.kind == Kind::Class);
        let tokens = Some(bases.unwrap_or(body.start)..body.end).filter(|it| it.len() > 2)?;
        let results = tokens
            .clone()
            .filter(|it| self.outline.word(*it) == "return" && self.outline.word(it + 1) != ";");
        if self.is_run
            && own.kind == Kind::Function
            && self.name(own) != "main"
            && results.count() > 0
        {
            return None;
        }
        let cuts = self.cuts(vec![self.outline.bytes(&tokens)])?.into_iter();
        Some(
            cuts.map(|it| Cut {
                text: "{}".to_owned(),
                ..it
            })
            .collect(),
        )
    }
}

impl Cutter<'_> {
    fn each_declaration(
        &self,
        cuts: impl Fn(&Document<'_>, &Unit, &Declaration) -> Option<Vec<Cut>>,
    ) -> Vec<Edit> {
        let all = self
            .cxx()
            .flat_map(|it| it.declarations().map(move |own| (it, own)));
        // The last come first, since they use the others.
        let mut all = all
            .filter_map(|(it, (unit, own))| cuts(it, unit, &own))
            .map(Edit::Cut)
            .collect_vec();
        all.reverse();
        all
    }

    /// Those that can go without changing a type, or else the others.
    pub fn function_bodies(&self, are_safe: bool) -> Vec<Edit> {
        self.each_declaration(|it, unit, own| {
            it.emptied(own)
                .filter(|_| own.kind == Kind::Function && it.is_only_code(unit) == are_safe)
        })
    }

    pub fn class_bodies(&self) -> Vec<Edit> {
        self.each_declaration(|it, _, own| it.emptied(own).filter(|_| own.kind == Kind::Class))
    }

    /// Every body that a signature can do without. A class keeps its own if it mentions one of `names`.
    pub fn all_bodies(&self, names: &[&str], is_kept: impl Fn(&str) -> bool) -> Vec<Edit> {
        self.each_declaration(|it, unit, own| {
            let is_needed = match own.kind {
                Kind::Class => is_kept(it.name(own)) || it.outline.has(unit.tokens.clone(), names),
                Kind::Function => !it.is_only_code(unit),
                _ => true,
            };
            it.emptied(own).filter(|_| !is_needed)
        })
    }

    /// Lists of base classes, and of members' initialisers.
    pub fn bases(&self) -> Vec<Edit> {
        self.each_declaration(|it, _, own| {
            it.cuts(vec![
                it.outline.bytes(&(own.colon?..own.body.as_ref()?.start)),
            ])
        })
    }

    pub fn members_and_overloads(&self) -> Vec<Edit> {
        let names = self
            .cxx()
            .flat_map(|it| it.declarations().map(|(_, own)| it.name(&own)))
            .counts();
        self.each_declaration(|it, unit, own| {
            let can_go = unit.depth > 0 || own.name.is_none() || names[it.name(own)] > 1;
            it.cuts(it.outline.balanced(unit.tokens.clone()))
                .filter(|_| can_go && it.outline.directive(unit.tokens.start).is_none())
        })
    }

    /// What a compiler emits unasked, unless it has one of `names`. `main` only loses its body.
    pub fn entries(&self, names: &[String]) -> Vec<Edit> {
        self.each_declaration(|it, unit, own| match it.name(own) {
            _ if unit.depth > 0
                || it.outline.directive(unit.tokens.start).is_some()
                || !is_emitted(&it.outline, unit, own) =>
            {
                None
            }
            name if name == "main" || names.iter().any(|it| it == name) => it.emptied(own),
            _ => it.cuts(it.outline.balanced(unit.tokens.clone())),
        })
    }

    /// Each statement or directive that starts with one of `words`.
    pub fn starting_with(&self, words: &[&str]) -> Vec<Edit> {
        let is_wanted = |it: &Document<'_>, at| {
            words.contains(
                &it.outline
                    .directive(at)
                    .map_or(it.outline.word(at), |it| it.name),
            )
        };
        let wanted = self
            .units()
            .filter(|(it, unit)| is_wanted(it, unit.tokens.start));
        wanted
            .filter_map(|(it, unit)| it.cuts(it.outline.balanced(unit.tokens.clone())))
            .map(Edit::Cut)
            .collect()
    }
}
