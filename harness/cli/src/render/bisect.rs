//! What a search found, in words and as JSON.

use serde_json::{Value, json};

use crate::query::Cell;
use crate::query::bisect::{Bisection, Conclusion, Point, State};
use base::support::{Version, join};
use suite::model::what_differs;

impl Point {
    fn source(&self) -> &'static str {
        match self.state {
            State::Untried => "not tried",
            State::Skipped(_) => "skipped",
            State::Recorded(_) => "recorded",
            State::Measured(_) => "measured",
        }
    }

    fn reason(&self) -> Option<&str> {
        match &self.state {
            State::Skipped(reason) => Some(reason),
            _ => None,
        }
    }
}

impl Bisection {
    /// The toolkits of which one is the first to differ.
    fn suspects(&self) -> Vec<&Version> {
        let Conclusion::Changed { last, first } = self.conclusion else {
            return Vec::new();
        };
        let points = self.points[last + 1..=first].iter();
        points.map(|point| &point.toolkit).collect()
    }

    fn headline(&self) -> String {
        let toolkit = |index: usize| &self.points[index].toolkit;
        match self.conclusion {
            Conclusion::Changed { last, first } if last + 1 == first => {
                format!("first changes at {}", toolkit(first))
            }
            Conclusion::Changed { last, .. } => format!(
                "first changes after {}, at one of {}",
                toolkit(last),
                join(self.suspects(), ", ")
            ),
            Conclusion::Unchanged { from, to } => format!(
                "{} at {} and {}",
                if self.unrun { "builds" } else { "is the same" },
                toolkit(from),
                toolkit(to)
            ),
            Conclusion::Varies { .. } => "varies from run to run, so no toolkit is to blame".into(),
            Conclusion::Undecided => "fewer than two toolkits gave a result to compare".into(),
        }
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(differing) = self.change().map(|(a, b)| a.differing_axes(b))
            && differing.len() > 1
        {
            let differing = what_differs(&differing);
            notes.push(format!("{differing}; --fresh measures both sides here"));
        }
        if self.doubtful {
            let note = "`expect` allows both results, and they were not measured again, so this may be chance";
            notes.push(note.to_owned());
        }
        if self.unrun {
            let note = "some programs were not run, so a change at run time may have been missed";
            notes.push(note.to_owned());
        }
        notes
    }

    pub fn lines(&self) -> Vec<String> {
        let (scenario, variant) = (&self.scenario, &self.variant);
        let mut lines = vec![format!("{scenario} {variant}: {}", self.headline())];
        if let Some((a, b)) = self.change() {
            lines.push(format!("  was  {a}  ({})", a.environment));
            lines.push(format!("  is   {b}  ({})", b.environment));
            lines.extend(a.facts_beyond(b).iter().map(|fact| format!("  - {fact}")));
            lines.extend(b.facts_beyond(a).iter().map(|fact| format!("  + {fact}")));
        }
        let alike = |a: &Point, b: &Point| {
            let results = |point: &Point| point.cell().map(Cell::to_string);
            (a.source(), a.reason(), results(a)) == (b.source(), b.reason(), results(b))
        };
        for points in self.points.chunk_by(alike) {
            let point = &points[0];
            let reason = point.reason().map(|why| why.replace('\n', "\n      "));
            let detail = point.cell().map(Cell::to_string).or(reason);
            lines.push(format!(
                "  {:<9}  {}{}",
                point.source(),
                join(points.iter().map(|point| &point.toolkit), ", "),
                detail.map(|text| format!(": {text}")).unwrap_or_default()
            ));
        }
        lines.extend(self.notes().iter().map(|note| format!("  note: {note}")));
        lines
    }

    pub fn json(&self) -> Value {
        let cell =
            |cell: &Cell| json!({ "results": cell.results, "environment": cell.environment });
        let point = |point: &Point| {
            json!({
                "toolkit": point.toolkit,
                "source": point.source(),
                "results": point.cell().map(|cell| &cell.results),
                "reason": point.reason(),
            })
        };
        let (before, after) = self.change().unzip();
        let suspects = self.suspects();
        json!({
            "scenario": self.scenario,
            "variant": self.variant,
            "verdict": match self.conclusion {
                Conclusion::Changed { .. } => "changed",
                Conclusion::Varies { .. } => "varies",
                _ if self.is_undecided() => "undecided",
                _ => "unchanged",
            },
            "first": suspects.first().filter(|_| suspects.len() == 1),
            "suspects": suspects,
            "before": before.map(cell),
            "after": after.map(cell),
            "toolkits": self.points.iter().map(point).collect::<Vec<_>>(),
            "notes": self.notes(),
        })
    }
}
