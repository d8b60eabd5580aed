//! Finds the first toolkit at which a variant's result changes.

mod bench;
mod search;

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use itertools::{Itertools, chain};

use super::{Cell, Reach, VaryingResults};
use base::support::{Error, Result, Version, notice};
use bench::ToolkitBench;
use search::SearchStep;
use suite::frontend::Settings;
use suite::model::{Axis, Environment, KnownEnvironment};
use suite::scenario::{Expectation, Scenario, Variant};
use suite::store::ScenarioRows;
use suite::toolchain::{KnownToolkits, Lanes, ToolkitName, releases};

pub use search::{Conclusion, Point, PointState};

#[derive(Debug, thiserror::Error)]
enum SpanError {
    #[error("no toolkit {0} is recorded, installed or installable; there are {all}", all = .1.iter().join(", "))]
    Unknown(ToolkitName, BTreeSet<Version>),
    #[error("--from and --to are both {0}")]
    Empty(Version),
}

/// A fair coin passes for steady in one of 512 such measurements.
pub const REPEATS: u32 = 10;

#[derive(clap::Args)]
pub struct Question {
    /// The toolkit whose result is the starting point
    #[arg(long, value_name = "VERSION")]
    from: ToolkitName,
    /// The toolkit to search up to, or down to; `latest` is the newest that is served
    #[arg(long, value_name = "VERSION")]
    to: ToolkitName,
    /// Count a link fact that differs as a change
    #[arg(long)]
    facts: bool,
    /// Measure even what the snapshots have
    #[arg(long)]
    fresh: bool,
}

pub struct Bisection {
    pub scenario: String,
    pub variant: String,
    pub points: Vec<Point>,
    pub conclusion: Conclusion,
    /// Whether the variant has a program that the search could not run.
    pub unrun: bool,
    /// Whether `expect` allows both results with the earlier toolkit, and no repeats rule that out.
    pub doubtful: bool,
}

pub struct Bisector<'a> {
    question: &'a Question,
    /// A snapshot's row stands in for a measurement only if these would give it.
    settings: Settings,
    lane: Lanes,
    installed: Vec<Version>,
    /// The pinned releases, and every update that the package sources serve.
    installable: BTreeSet<Version>,
    /// Opened only once the snapshots have failed to answer.
    bench: Option<ToolkitBench>,
}

/// The toolkits from one end to the other, in the order asked. `had` are recorded or installed.
fn span(
    question: &Question,
    had: BTreeSet<Version>,
    installable: &BTreeSet<Version>,
) -> Result<Vec<Version>> {
    let all = &had | installable;
    let end = |name: &ToolkitName| {
        let own = name.among(&had).filter(|_| *name != ToolkitName::Latest);
        let end = own.or_else(|| name.among(&all)).cloned();
        end.ok_or_else(|| Error::input(SpanError::Unknown(name.clone(), all.clone())))
    };
    let (from, to) = (end(&question.from)?, end(&question.to)?);
    match from.cmp(&to) {
        Ordering::Less => Ok(all.range(from..=to).cloned().collect()),
        Ordering::Greater => Ok(all.range(to..=from).rev().cloned().collect()),
        Ordering::Equal => Err(Error::input(SpanError::Empty(to))),
    }
}

/// Takes from `cells` those of the one platform that has the most, since rows of two platforms
/// could differ for another reason than the toolkit.
fn seed(toolkits: &[Version], cells: &[&Cell]) -> Vec<Point> {
    let platform = |on: &Environment| on.without(|axis| axis == Axis::Toolkit);
    let mut platforms: BTreeMap<Environment, BTreeMap<&Version, &Cell>> = BTreeMap::new();
    for cell in cells {
        let on = &cell.environment;
        let rows = platforms.entry(platform(on)).or_default();
        rows.insert(&on.toolkit, cell);
    }
    let with_builds = |(on, rows): (&Environment, &BTreeMap<_, _>)| {
        let mut all = platforms.get(&on.for_build()).cloned().unwrap_or_default();
        all.extend(rows);
        (all, rows.len(), on.driver.is_some())
    };
    let best = platforms.iter().map(with_builds);
    let best = best.max_by_key(|(all, own, ran)| (all.len(), *ran, *own));
    let rows = best.map(|(all, ..)| all).unwrap_or_default();
    let point = |toolkit: &Version| Point {
        toolkit: toolkit.clone(),
        state: match rows.get(toolkit) {
            Some(cell) => PointState::Recorded((*cell).clone()),
            None => PointState::Untried,
        },
    };
    toolkits.iter().map(point).collect()
}

impl<'a> Bisector<'a> {
    pub fn new(mut settings: Settings, lane: Lanes, question: &'a Question) -> Result<Self> {
        settings.compilers.clone_from(&lane.compilers);
        settings.linkers.clone_from(&lane.linkers);
        settings.opt_levels.clone_from(&lane.opt_levels);
        let KnownToolkits {
            installer,
            toolkits: installed,
        } = KnownToolkits::new(settings.places.installer()?);
        let (served, unanswered) = installer.ask(None)?;
        match unanswered {
            Some(error) if [&question.from, &question.to].contains(&&ToolkitName::Latest) => {
                return Err(error);
            }
            Some(error) if !installer.offline => {
                notice(&format!("some updates may be left out: {error}"))
            }
            _ => {}
        }
        let pinned = releases().iter().map(|release| release.version());
        Ok(Self {
            question,
            settings,
            lane,
            installed: installed.into_iter().map(|it| it.version).collect(),
            installable: pinned.chain(served.into_keys()).collect(),
            bench: None,
        })
    }

    /// Saves what was measured as a run, which `accept` can then record.
    pub fn finish(self) {
        if let Some(bench) = self.bench {
            bench.session.finish(None);
        }
    }

    /// Whether the settings allow a recorded environment to stand in for a measurement.
    fn allows(&self, on: &Environment) -> bool {
        let is_named = |driver: &Version| {
            let named = self.settings.driver.as_ref();
            named.is_none_or(|named| named.parse().is_ok_and(|named| driver.is(&named)))
        };
        !self.question.fresh
            && self.settings.host_compiler.is_none()
            && self.lane.give(on)
            && self.settings.arch.is_none_or(|sm| sm == on.sm)
            && on.driver.as_ref().is_none_or(is_named)
    }

    pub fn bisect(
        &mut self,
        scenario: &Scenario,
        variant: &Variant,
        recorded: &ScenarioRows,
    ) -> Result<Bisection> {
        let subject = variant.subject();
        let mut cells = Cell::all_in(recorded, &subject, |on| self.allows(on));
        let known = cells.iter().map(|cell| &cell.environment.toolkit);
        let toolkits = span(
            self.question,
            chain(known, &self.installed).cloned().collect(),
            &self.installable,
        )?;
        cells.retain(|cell| toolkits.contains(&cell.environment.toolkit));
        let facts = self.question.facts;
        let next = |points: &[Point]| {
            let sets = points.iter().filter_map(Point::cell).map(|c| &c.results);
            let varying: VaryingResults = sets.chain(recorded.result_sets(&subject)).collect();
            search::next(points, &varying, facts)
        };
        let start = |usable: &dyn Fn(&&Cell) -> bool| {
            let mut points = seed(&toolkits, &cells.iter().filter(usable).collect_vec());
            if let Some(range) = variant.requires.when.range(Axis::Toolkit) {
                for point in points.iter_mut().filter(|p| !range.contains(&p.toolkit)) {
                    point.state = PointState::Skipped(format!("needs toolkit {range}"));
                }
            }
            points
        };
        let bisection = |points, conclusion| Bisection::new(scenario, variant, points, conclusion);

        let mut points = start(&|_| true);
        let from_snapshots = match next(&points) {
            SearchStep::Done(conclusion) => match bisection(points.clone(), conclusion) {
                found if found.is_settled() => return Ok(found),
                found => Some(found),
            },
            SearchStep::Try(_) => None,
        };
        let bench = match &mut self.bench {
            Some(bench) => bench,
            none => none.insert(ToolkitBench::open(&self.settings)?),
        };
        let mut spare = points.clone();
        if let Ok(runner) = &bench.session.machine.runner {
            // What is measured now can be compared only with runs on this GPU and driver.
            let is_own = |cell: &&Cell| match cell.reach {
                _ if cell.environment.sm != runner.gpu.sm => false,
                Reach::Refused => true,
                Reach::Built => variant.run.is_none(),
                Reach::Ran => cell.environment.driver.as_ref() == Some(&runner.gpu.driver),
            };
            // A row that chance may have written is used only if its toolkit cannot be had.
            let is_sure =
                |cell: &Cell| !cells.iter().any(|other| allows_both(variant, cell, other));
            spare = start(&is_own);
            points = start(&|cell| is_own(cell) && is_sure(cell));
        } else {
            search::skip_what_must_run(&mut points, next);
        }
        let measure = |toolkit: &Version| {
            let (id, name) = (&scenario.id, &variant.name);
            notice(&format!("trying {id} {name} with {toolkit}"));
            bench.measure(scenario, variant, toolkit)
        };
        let conclusion = search::measure_until_done(&mut points, &spare, next, measure)?;
        Ok(match from_snapshots {
            Some(found) if conclusion == Conclusion::Undecided => found,
            _ => bisection(points, conclusion),
        })
    }
}

/// Whether `expect` would have taken the result of `other` in the place of `cell`'s own.
fn allows_both(variant: &Variant, cell: &Cell, other: &Cell) -> bool {
    let known = KnownEnvironment {
        environment: &cell.environment,
        driver_cuda: None,
    };
    let (own, others): (Vec<_>, Vec<_>) = (cell.outcomes().collect(), other.outcomes().collect());
    let expectation = Expectation::of(variant);
    let takes = |allowed: &[_], outcomes: &[_]| outcomes.iter().any(|one| allowed.contains(one));
    (cell.reach, other.reach) == (Reach::Ran, Reach::Ran)
        && own != others
        && (expectation.clauses(known).iter())
            .any(|clause| takes(&clause.outcomes, &own) && takes(&clause.outcomes, &others))
}

impl Bisection {
    fn new(
        scenario: &Scenario,
        variant: &Variant,
        points: Vec<Point>,
        conclusion: Conclusion,
    ) -> Self {
        let recorded = |index: usize| matches!(points[index].state, PointState::Recorded(_));
        let doubtful = match conclusion {
            Conclusion::Changed { last, first } if recorded(last) || recorded(first) => {
                let cells = points[last].cell().zip(points[first].cell());
                cells.is_some_and(|(a, b)| allows_both(variant, a, b))
            }
            _ => false,
        };
        let only_built = |point: &Point| point.cell().is_some_and(|c| c.reach == Reach::Built);
        Self {
            scenario: scenario.id.clone(),
            variant: variant.name.clone(),
            unrun: variant.run.is_some() && points.iter().any(only_built),
            doubtful,
            points,
            conclusion,
        }
    }

    /// The cells on each side of the change.
    pub fn change(&self) -> Option<(&Cell, &Cell)> {
        let Conclusion::Changed { last, first } = self.conclusion else {
            return None;
        };
        self.points[last].cell().zip(self.points[first].cell())
    }

    /// That a program builds alike says nothing of how it runs.
    pub fn is_undecided(&self) -> bool {
        match self.conclusion {
            Conclusion::Undecided => true,
            Conclusion::Unchanged { .. } => self.unrun,
            Conclusion::Changed { .. } | Conclusion::Varies { .. } => false,
        }
    }

    /// Whether measuring could add nothing.
    fn is_settled(&self) -> bool {
        !self.unrun && !self.doubtful && self.conclusion != Conclusion::Undecided
    }
}
