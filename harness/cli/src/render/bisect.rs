//! What a search found, in words and as JSON.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::query::Cell;
use crate::query::bisect::{Bisection, Conclusion, Point, PointState};
use base::support::{Styled, Version};
use suite::model::what_differs;

const DOUBTFUL: &str =
    "`expect` allows both results, and they were not measured again, so this may be chance";
const UNRUN: &str = "some programs were not run, so a change at run time may have been missed";

impl Point {
    fn source(&self) -> &'static str {
        match self.state {
            PointState::Untried => "not tried",
            PointState::Skipped(_) => "skipped",
            PointState::Recorded(_) => "recorded",
            PointState::Measured(_) => "measured",
        }
    }

    fn reason(&self) -> Option<&str> {
        match &self.state {
            PointState::Skipped(reason) => Some(reason),
            _ => None,
        }
    }

    fn detail(&self) -> Option<String> {
        let reason = self.reason().map(|why| why.replace('\n', "\n      "));
        self.cell().map(Cell::to_string).or(reason)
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
                self.suspects().iter().join(", ")
            ),
            Conclusion::Unchanged { from, to } => {
                let verb = if self.unrun { "builds" } else { "is the same" };
                format!("{verb} at {} and {}", toolkit(from), toolkit(to))
            }
            Conclusion::Varies { .. } => "varies from run to run, so no toolkit is to blame".into(),
            Conclusion::Undecided => "fewer than two toolkits gave a result to compare".into(),
        }
    }

    fn notes(&self) -> Vec<String> {
        let axes = self.change().map(|(a, b)| a.differing_axes(b));
        let unlike = axes.filter(|it| it.len() > 1).map(|it| what_differs(&it));
        let notes = [
            unlike.map(|it| it + "; --fresh measures both sides here"),
            self.doubtful.then(|| DOUBTFUL.to_owned()),
            self.unrun.then(|| UNRUN.to_owned()),
        ];
        notes.into_iter().flatten().collect()
    }

    pub fn describe(&self, text: &mut Styled) {
        let (scenario, variant, headline) = (&self.scenario, &self.variant, self.headline());
        text.heading(format!("{scenario} {variant}: {headline}"));
        if let Some((a, b)) = self.change() {
            for (label, cell) in [("  was  ", a), ("  is   ", b)] {
                text.field(label, format!("{cell}  ({})", cell.environment));
            }
            for (sign, fact) in a.signed_facts(b) {
                text.styled(super::role_of(sign), format!("  {sign} {fact}"));
            }
        }
        for ((source, detail), points) in
            &self.points.iter().chunk_by(|it| (it.source(), it.detail()))
        {
            let mut line = points.map(|point| &point.toolkit).join(", ");
            line.extend(detail.map(|it| format!(": {it}")));
            text.field(format!("  {source:<9}  "), line);
        }
        text.nest("  ", Styled::new().notes(self.notes()));
    }

    pub fn json(&self, lane: &str) -> Value {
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
            "lane": lane,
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
            "toolkits": self.points.iter().map(point).collect_vec(),
            "notes": self.notes(),
        })
    }
}
