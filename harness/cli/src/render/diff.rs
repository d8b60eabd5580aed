//! A diff in words, for the terminal and as Markdown.

use std::collections::BTreeMap;

use itertools::{Itertools, chain};
use similar::ChangeTag::{Delete, Insert};

use crate::query::diff::{Change, ChangeKind, Diff, OneSided, VariantName};
use crate::query::in_brief;
use base::support::{Role, Styled, count, markdown, one_line};
use suite::model::{Axis, what_differs};
use suite::scenario::BASE;

/// A longer list of what is not a change would bury what is.
const MOST_NAMES: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Markup {
    Terminal,
    Markdown,
}

fn heading(kind: ChangeKind) -> (Role, &'static str) {
    match kind {
        ChangeKind::Broke => (Role::Bad, "Broke"),
        ChangeKind::Cured => (Role::Good, "Cured"),
        ChangeKind::FailsDifferently => (Role::Doubtful, "Fails differently"),
        ChangeKind::FactsDiffer => (Role::Heading, "Link facts differ"),
        ChangeKind::Varies => (Role::Heading, "Not counted: varies from run to run"),
        ChangeKind::Reworded => (
            Role::Heading,
            "Not counted: the same build failure in other words",
        ),
    }
}

impl Markup {
    /// Prose that came from a user.
    fn text(self, text: &str) -> String {
        match self {
            Self::Terminal => one_line(text),
            Self::Markdown => markdown::text(text),
        }
    }

    /// A name, a result or a tool's message.
    fn code(self, text: impl ToString) -> String {
        match self {
            Self::Terminal => one_line(&text.to_string()),
            Self::Markdown => markdown::code(&text.to_string()),
        }
    }

    fn name(self, VariantName { scenario, variant }: &VariantName) -> String {
        match variant == BASE {
            true => self.code(scenario),
            false => self.code(format!("{scenario} {variant}")),
        }
    }
}

struct DiffWriter {
    markup: Markup,
    /// Whether long lists are written out.
    whole: bool,
    text: Styled,
}

impl DiffWriter {
    /// A section with no entries has none.
    fn heading(&mut self, role: Role, title: &str, entries: usize) {
        let heading = match self.markup {
            _ if entries == 0 => return,
            Markup::Terminal => format!("{title} ({entries})"),
            Markup::Markdown => format!("### {title} ({entries})\n"),
        };
        self.text.gap().styled(role, heading);
    }

    fn item(&mut self, line: impl ToString) {
        let is_markdown = self.markup == Markup::Markdown;
        let lead = if is_markdown { "- " } else { "  " };
        self.text.line(line).after(Role::Plain, lead);
    }

    /// A line under an item.
    fn detail(&mut self, role: Role, line: String) {
        let is_markdown = self.markup == Markup::Markdown;
        let lead = if is_markdown { "  - " } else { "      " };
        self.text.styled(role, line).after(Role::Plain, lead);
    }

    fn names(&mut self, names: Vec<&VariantName>) {
        let cut = !self.whole && names.len() > MOST_NAMES;
        let shown = if cut { MOST_NAMES / 2 } else { names.len() };
        for name in &names[..shown] {
            self.item(self.markup.name(name));
        }
        if cut {
            let more = names.len() - shown;
            self.item(format!("and {more} more, which --all lists"));
        }
    }

    fn change(&mut self, change: &Change, said: &[Axis]) {
        let (markup, it) = (self.markup, &change.difference);
        let title = change.title.iter().map(|title| markup.text(title));
        self.item(chain([markup.name(&change.name)], title).join(": "));
        if !matches!(it.kind, ChangeKind::FactsDiffer | ChangeKind::Reworded) {
            let sides = [&it.before, &it.after]
                .map(|all| all.iter().map(|it| markup.code(it)).join(" or "));
            self.detail(Role::Plain, sides.join(" → "));
        }
        for (sign, facts) in [(Delete, &it.facts_removed), (Insert, &it.facts_added)] {
            for fact in facts {
                self.detail(super::role_of(sign), markup.code(format!("{sign} {fact}")));
            }
        }
        if !change.everywhere {
            // A failed build has no driver, so the other side may say more.
            let on = change.on.iter().map(|pair| match pair.after.driver {
                None if pair.before.driver.is_some() => &pair.before,
                _ => &pair.after,
            });
            self.detail(Role::Plain, format!("only with {}", in_brief(on)));
        }
        let pairs = change.on.iter().sorted_by_key(|pair| &pair.differing);
        let unsaid = pairs.filter(|pair| pair.differing.iter().any(|axis| !said.contains(axis)));
        for (number, pair) in unsaid.dedup_by_with_count(|a, b| a.differing == b.differing) {
            let (what, before, after) = (what_differs(&pair.differing), &pair.before, &pair.after);
            let example = if number > 1 { "such as " } else { "" };
            self.detail(Role::Plain, format!("{what} ({example}{before} → {after})"));
        }
    }

    fn one_sided(&mut self, label: &str, list: &[OneSided]) {
        let heading = format!("Not counted: measured only in {}", self.markup.code(label));
        self.heading(Role::Heading, &heading, list.len());
        if self.whole {
            for OneSided { name, on, .. } in list {
                self.item(format!("{}: {}", self.markup.name(name), in_brief(on)));
            }
            return;
        }
        let (compared, others): (Vec<_>, Vec<_>) = list.iter().partition(|one| one.compared);
        self.names(others.iter().map(|one| &one.name).collect());
        if !compared.is_empty() {
            let variants = count(compared.len(), "variant");
            self.item(variants + " compared in other environments, which --all lists");
        }
    }
}

impl Diff {
    fn summary(&self) -> String {
        let changed = self.changes.iter().map(|it| &it.name).dedup().count();
        match (changed, count(self.compared, "variant")) {
            _ if self.compared == 0 => "Nothing was measured on both sides.".to_owned(),
            (0, compared) => format!("No change in {compared} measured on both sides."),
            (_, compared) => format!("{changed} changed, of {compared} measured on both sides."),
        }
    }

    /// With `whole`, no list is cut short.
    pub fn text(&self, markup: Markup, whole: bool) -> Styled {
        let (sides, mut text) = ([&self.before, &self.after], Styled::new());
        let title = sides.map(|it| markup.code(it)).join(" → ");
        match markup {
            Markup::Terminal => text.heading(title),
            Markup::Markdown => text.line(format!("## {title}\n")),
        };
        text.paragraph(self.summary());
        // What differs in every comparison is said once.
        let mut differing = self.differing.first().cloned().unwrap_or_default();
        differing.retain(|axis| self.differing.iter().all(|axes| axes.contains(axis)));
        if differing.iter().any(|axis| !self.asked.contains(axis)) {
            text.paragraph(format!("Throughout, {}.", what_differs(&differing)));
        }
        let said = [differing, self.asked.clone()].concat();
        let mut page = DiffWriter {
            markup,
            whole,
            text,
        };
        page.heading(Role::Heading, "Incomplete", self.missing_shards.len());
        self.missing_shards.iter().for_each(|gap| page.item(gap));
        let all = chain!(&self.changes, &self.varies, &self.reworded);
        for (kind, changes) in BTreeMap::from_iter(all.into_group_map_by(|it| it.difference.kind)) {
            let (role, title) = heading(kind);
            page.heading(role, title, changes.len());
            changes.iter().for_each(|it| page.change(it, &said));
        }
        page.one_sided(&self.before, &self.only_before);
        page.one_sided(&self.after, &self.only_after);
        let edited = "Not counted: edited or removed since it was measured";
        page.heading(Role::Heading, edited, self.edited.len());
        page.names(self.edited.iter().collect());
        page.text
    }
}
