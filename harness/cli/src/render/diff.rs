//! A diff in words, for the terminal and as Markdown.

use std::collections::{BTreeMap, BTreeSet};

use crate::query::diff::{Change, ChangeKind, Diff, Name, OneSided};
use crate::query::in_brief;
use base::support::{count, join, markdown};
use suite::model::{Axis, what_differs};
use suite::scenario::BASE;

/// A longer list of what is not a change would bury what is.
const MOST_NAMES: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Terminal,
    Markdown,
}

const SECTIONS: [(ChangeKind, &str); 6] = [
    (ChangeKind::Broke, "Broke"),
    (ChangeKind::Cured, "Cured"),
    (ChangeKind::FailsDifferently, "Fails differently"),
    (ChangeKind::FactsDiffer, "Link facts differ"),
    (ChangeKind::Varies, "Not counted: varies from run to run"),
    (
        ChangeKind::Reworded,
        "Not counted: the same build failure in other words",
    ),
];

impl Style {
    /// Prose that came from a user.
    fn text(self, text: &str) -> String {
        match self {
            Self::Terminal => base::support::one_line(text),
            Self::Markdown => markdown::text(text),
        }
    }

    /// A name, a result or a tool's message.
    fn code(self, text: &str) -> String {
        match self {
            Self::Terminal => self.text(text),
            Self::Markdown => markdown::code(text),
        }
    }
}

struct Page {
    style: Style,
    /// Whether long lists are written out.
    whole: bool,
    lines: Vec<String>,
}

impl Page {
    fn heading(&mut self, text: &str, entries: usize) {
        self.lines.push(String::new());
        match self.style {
            Style::Terminal => self.lines.push(format!("{text} ({entries})")),
            Style::Markdown => self
                .lines
                .extend([format!("### {text} ({entries})"), String::new()]),
        }
    }

    fn item(&mut self, depth: usize, text: &str) {
        self.lines.push(match self.style {
            Style::Terminal => format!("  {}{text}", "    ".repeat(depth)),
            Style::Markdown => format!("{}- {text}", "  ".repeat(depth)),
        });
    }

    fn name(&self, Name { scenario, variant }: &Name) -> String {
        match variant == BASE {
            true => self.style.code(scenario),
            false => self.style.code(&format!("{scenario} {variant}")),
        }
    }

    fn names(&mut self, names: &[&Name]) {
        let cut = !self.whole && names.len() > MOST_NAMES;
        let shown = if cut { MOST_NAMES / 2 } else { names.len() };
        for name in &names[..shown] {
            self.item(0, &self.name(name));
        }
        if cut {
            let more = names.len() - shown;
            self.item(0, &format!("and {more} more, which --all lists"));
        }
    }

    fn change(&mut self, change: &Change, said: &[Axis]) {
        let (style, difference) = (self.style, &change.difference);
        let title = change.title.as_ref().map(|title| style.text(title));
        let title = title.map(|title| format!(": {title}")).unwrap_or_default();
        self.item(0, &format!("{}{title}", self.name(&change.name)));
        if !matches!(
            difference.kind,
            ChangeKind::FactsDiffer | ChangeKind::Reworded
        ) {
            let [before, after] = [&difference.before, &difference.after].map(|results| {
                join(
                    results.iter().map(|result| style.code(&result.to_string())),
                    " or ",
                )
            });
            self.item(1, &format!("{before} → {after}"));
        }
        for (sign, facts) in [
            ('-', &difference.facts_removed),
            ('+', &difference.facts_added),
        ] {
            for fact in facts {
                self.item(1, &style.code(&format!("{sign} {fact}")));
            }
        }
        if !change.everywhere {
            // A failed build has no driver, so the other side may say more.
            let on = change.on.iter().map(|pair| match pair.after.driver {
                None if pair.before.driver.is_some() => &pair.before,
                _ => &pair.after,
            });
            self.item(1, &format!("only with {}", in_brief(on)));
        }
        let mut unsaid: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for pair in &change.on {
            if pair.differing.iter().any(|axis| !said.contains(axis)) {
                unsaid.entry(&pair.differing).or_default().push(pair);
            }
        }
        for (differing, pairs) in unsaid {
            let (before, after) = (&pairs[0].before, &pairs[0].after);
            let example = if pairs.len() > 1 { "such as " } else { "" };
            self.item(
                1,
                &format!("{} ({example}{before} → {after})", what_differs(differing)),
            );
        }
    }

    fn one_sided(&mut self, label: &str, list: &[OneSided]) {
        if list.is_empty() {
            return;
        }
        let heading = format!("Not counted: measured only in {}", self.style.code(label));
        self.heading(&heading, list.len());
        if self.whole {
            for OneSided { name, on, .. } in list {
                self.item(0, &format!("{}: {}", self.name(name), in_brief(on)));
            }
            return;
        }
        let (compared, others): (Vec<_>, Vec<_>) = list.iter().partition(|one| one.compared);
        self.names(&others.iter().map(|one| &one.name).collect::<Vec<_>>());
        if !compared.is_empty() {
            let variants = count(compared.len(), "variant");
            self.item(
                0,
                &format!("{variants} compared in other environments, which --all lists"),
            );
        }
    }
}

impl Diff {
    fn summary(&self) -> String {
        let names = self.changes.iter().map(|change| &change.name);
        let changed: BTreeSet<_> = names.map(|name| (&name.scenario, &name.variant)).collect();
        match (changed.len(), count(self.compared, "variant")) {
            _ if self.compared == 0 => "Nothing was measured on both sides.".to_owned(),
            (0, compared) => format!("No change in {compared} measured on both sides."),
            (changed, compared) => {
                format!("{changed} changed, of {compared} measured on both sides.")
            }
        }
    }

    /// With `whole`, no list is cut short.
    pub fn lines(&self, style: Style, whole: bool) -> Vec<String> {
        let title = format!("{} → {}", style.code(&self.before), style.code(&self.after));
        let lines = match style {
            Style::Terminal => vec![title, self.summary()],
            Style::Markdown => vec![format!("## {title}"), String::new(), self.summary()],
        };
        let mut page = Page {
            style,
            whole,
            lines,
        };
        // What differs in every comparison is said once.
        let mut differing = self.differing.first().cloned().unwrap_or_default();
        differing.retain(|axis| self.differing.iter().all(|axes| axes.contains(axis)));
        if differing.iter().any(|axis| !self.asked.contains(axis)) {
            page.lines
                .push(format!("Throughout, {}.", what_differs(&differing)));
        }
        let said = [differing, self.asked.clone()].concat();
        if !self.missing_shards.is_empty() {
            page.heading("Incomplete", self.missing_shards.len());
            self.missing_shards.iter().for_each(|gap| page.item(0, gap));
        }
        for (kind, heading) in SECTIONS {
            let all = self
                .changes
                .iter()
                .chain(&self.varies)
                .chain(&self.reworded);
            let changes: Vec<&Change> = all.filter(|one| one.difference.kind == kind).collect();
            if !changes.is_empty() {
                page.heading(heading, changes.len());
            }
            for change in changes {
                page.change(change, &said);
            }
        }
        page.one_sided(&self.before, &self.only_before);
        page.one_sided(&self.after, &self.only_after);
        if !self.edited.is_empty() {
            let heading = "Not counted: edited or removed since it was measured";
            page.heading(heading, self.edited.len());
            page.names(&self.edited.iter().collect::<Vec<_>>());
        }
        page.lines
    }
}
