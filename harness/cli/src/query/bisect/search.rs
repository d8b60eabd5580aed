//! Decides which toolkit to try next, and what the toolkits tried so far come to.

use std::collections::BTreeSet;

use crate::query::{Cell, Reach, Relation, VaryingResults};
use base::support::{Result, Version};

#[derive(Clone, Debug)]
pub enum PointState {
    Untried,
    /// With why it cannot be had.
    Skipped(String),
    Recorded(Cell),
    Measured(Cell),
}

#[derive(Clone, Debug)]
pub struct Point {
    pub toolkit: Version,
    pub state: PointState,
}

impl Point {
    fn was_just_run(&self) -> bool {
        matches!(&self.state, PointState::Measured(cell) if cell.reach == Reach::Ran)
    }

    pub fn cell(&self) -> Option<&Cell> {
        match &self.state {
            PointState::Recorded(cell) | PointState::Measured(cell) => Some(cell),
            PointState::Untried | PointState::Skipped(_) => None,
        }
    }
}

/// Its numbers are indices of points.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Conclusion {
    /// No toolkit between the two could be judged.
    Changed {
        last: usize,
        first: usize,
    },
    Unchanged {
        from: usize,
        to: usize,
    },
    /// The results of the two differ, but chance could explain that.
    Varies {
        from: usize,
        at: usize,
    },
    /// Fewer than two toolkits could be judged.
    Undecided,
}

#[derive(Debug, PartialEq)]
pub enum SearchStep {
    Try(usize),
    Done(Conclusion),
}

/// For a machine with no GPU. Where the recorded results differ in how a program runs, installing
/// the toolkits between them would settle nothing.
pub fn skip_what_must_run(points: &mut [Point], next: impl Fn(&[Point]) -> SearchStep) {
    let mut known = points.to_vec();
    for point in known
        .iter_mut()
        .filter(|it| matches!(it.state, PointState::Untried))
    {
        point.state = PointState::Skipped("there is no GPU to run its program".to_owned());
    }
    if let SearchStep::Done(Conclusion::Changed { last, first }) = next(&known)
        && let Some((a, b)) = known[last].cell().zip(known[first].cell())
        && (a.reach, b.reach) == (Reach::Ran, Reach::Ran)
        && a.results != b.results
    {
        points[last..first].clone_from_slice(&known[last..first]);
    }
}

/// With `facts`, a link fact that differs is a change too.
pub fn next(points: &[Point], varying: &VaryingResults, facts: bool) -> SearchStep {
    let untried = |index: &usize| matches!(points[*index].state, PointState::Untried);
    let mut open =
        (0..points.len()).filter(|i| !matches!(points[*i].state, PointState::Skipped(_)));
    let Some(from) = open.next() else {
        return SearchStep::Done(Conclusion::Undecided);
    };
    let Some(start) = points[from].cell() else {
        return SearchStep::Try(from);
    };
    let relation = |index: usize| {
        let cell = points[index].cell()?;
        Some(match start.relation(cell, varying) {
            _ if facts && start.signed_facts(cell).next().is_some() => Relation::Differs,
            // Where the start was only built, the builds are what is being compared.
            Relation::Unknown if start.reach == Reach::Built => Relation::Same,
            other => other,
        })
    };
    let later = || from + 1..points.len();
    let Some(first) = later().find(|index| relation(*index) == Some(Relation::Differs)) else {
        let judged = |index: &usize| relation(*index).is_some_and(|r| r != Relation::Unknown);
        let end = later().rfind(|index| untried(index) || judged(index));
        let varies = later().find(|index| relation(*index) == Some(Relation::Varies));
        return match (end, varies) {
            (Some(end), _) if untried(&end) => SearchStep::Try(end),
            (_, Some(at)) => SearchStep::Done(Conclusion::Varies { from, at }),
            (Some(to), None) => SearchStep::Done(Conclusion::Unchanged { from, to }),
            (None, None) => SearchStep::Done(Conclusion::Undecided),
        };
    };
    // A toolkit that builds is on the near side of a build failure, whatever its program does.
    let refused = points[first].cell().map(|it| it.reach) == Some(Reach::Refused);
    let is_near = |index: &usize| match relation(*index) {
        Some(Relation::Same | Relation::Varies) => true,
        Some(Relation::Unknown) => refused,
        Some(Relation::Differs) | None => false,
    };
    let last = (from..first).rfind(is_near).unwrap_or(from);
    let between: Vec<usize> = (last + 1..first).filter(untried).collect();
    if let Some(middle) = between.get(between.len() / 2) {
        return SearchStep::Try(*middle);
    }
    SearchStep::Done(match points[last].cell().zip(points[first].cell()) {
        Some((a, b)) if !facts && a.relation(b, varying) != Relation::Differs => {
            Conclusion::Varies { from, at: last }
        }
        _ => Conclusion::Changed { last, first },
    })
}

/// Measures the toolkits that `next` asks for. One that gives no result takes its state from `spare`.
pub fn measure_until_done(
    points: &mut [Point],
    spare: &[Point],
    next: impl Fn(&[Point]) -> SearchStep,
    mut measure: impl FnMut(&Version) -> Result<Result<Cell, String>>,
) -> Result<Conclusion> {
    let mut confirmed = BTreeSet::new();
    loop {
        let index = match next(points) {
            SearchStep::Try(index) => index,
            // A timeout ends a measurement's repeats, so each side of a change is run again.
            SearchStep::Done(conclusion @ Conclusion::Changed { last, first }) => {
                let mut ends = [last, first].into_iter();
                match ends.find(|end| points[*end].was_just_run() && confirmed.insert(*end)) {
                    Some(end) => end,
                    None => return Ok(conclusion),
                }
            }
            SearchStep::Done(conclusion) => return Ok(conclusion),
        };
        let point = &mut points[index];
        point.state = match measure(&point.toolkit)? {
            Ok(mut cell) => {
                let earlier = point.cell().into_iter().flat_map(|cell| &cell.results);
                cell.results.extend(earlier.cloned());
                PointState::Measured(cell)
            }
            Err(_) if spare[index].cell().is_some() => spare[index].state.clone(),
            Err(reason) => PointState::Skipped(reason),
        };
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Each word is a toolkit's results: `-` cannot be had, and `=` marks one that a snapshot has.
    fn search(truth: &str) -> (Conclusion, usize) {
        let truth: Vec<&str> = truth.split(' ').collect();
        let state = |index: usize| match truth[index].trim_start_matches('=') {
            "-" => PointState::Skipped(String::new()),
            word @ ("built" | "compile-error") => {
                PointState::Measured(Cell::sample("13", None, word))
            }
            word => PointState::Measured(Cell::sample("13", Some("580"), word)),
        };
        let point = |index: usize| Point {
            toolkit: Version::new(&[index as u32]),
            state: match truth[index].starts_with('=') {
                true => state(index),
                false => PointState::Untried,
            },
        };
        let mut points: Vec<Point> = (0..truth.len()).map(point).collect();
        for tries in 0.. {
            let cells = points.iter().filter_map(Point::cell);
            match next(&points, &cells.map(|cell| &cell.results).collect(), false) {
                SearchStep::Try(index) => points[index].state = state(index),
                SearchStep::Done(conclusion) => return (conclusion, tries),
            }
        }
        unreachable!()
    }

    fn changed(last: usize, first: usize) -> Conclusion {
        Conclusion::Changed { last, first }
    }

    #[test]
    fn snapshots_spare_tries_and_show_a_change_that_was_undone() {
        assert_eq!(search("=a a =a =b b =a"), (changed(2, 3), 0));
    }

    #[test]
    fn toolkits_that_cannot_be_had_are_stepped_round() {
        assert_eq!(search("- a a - b -").0, changed(2, 4));
        assert_eq!(search("- a -").0, Conclusion::Undecided);
    }

    #[test]
    fn chance_is_never_blamed_on_a_toolkit() {
        assert_eq!(search("a|b a b").0, Conclusion::Varies { from: 0, at: 2 });
        assert_eq!(search("a a|b b").0, Conclusion::Varies { from: 0, at: 1 });
        assert_eq!(search("a|b a c").0, changed(1, 2));
    }

    #[test]
    fn a_build_with_no_run_places_only_a_change_in_the_build() {
        assert_eq!(search("=a built compile-error").0, changed(1, 2));
        assert_eq!(search("=a built =b").0, changed(0, 2));
        assert_eq!(search("=a built").0, Conclusion::Undecided);
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn one_change_is_found_in_logarithmic_tries(old in 1..20usize, new in 1..20usize) {
            let (conclusion, tries) = search(&[vec!["a"; old], vec!["b"; new]].concat().join(" "));
            prop_assert_eq!(conclusion, changed(old - 1, old));
            prop_assert!(tries <= 3 + (old + new).ilog2() as usize);
        }
    }
}
