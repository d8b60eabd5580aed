//! The best candidate so far, and the trying of edits on it.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::bench::{Bench, Terms};
use super::candidate::{Candidate, Edit};
use super::passes::{Manner, PASSES, Pass};
use super::screen::Screen;
use super::search::Plan;
use super::sweep::Sweeper;
use super::{Reduction, output, search};
use base::support::{Result, locked, notice};

/// Into how many groups a pass's edits are split at first, unless there are more jobs than that.
const FIRST_GROUPS: usize = 4;
const FIRST_SWEPT_GROUPS: usize = 12;
/// After the first round few edits are kept, so this many or fewer are tried singly.
const MOST_SINGLY: usize = 48;

/// What stands between an edit and the compiler.
#[derive(Clone, Copy)]
pub enum Aid<'a> {
    None,
    /// What most likely does not build is not tried.
    Screen,
    /// What the edit leaves unused goes with it.
    Sweep(&'a Sweeper),
}

struct Judge<'a> {
    bench: &'a Bench<'a>,
    terms: &'a Terms,
    /// What [`Bench::keeps_failure`] said of each identity.
    verdicts: Mutex<HashMap<String, Option<bool>>>,
    measured: AtomicUsize,
}

impl Judge<'_> {
    fn verdict(&self, candidate: &Candidate) -> Result<Option<bool>> {
        if let Some(known) = locked(&self.verdicts).get(&candidate.identity()) {
            return Ok(*known);
        }
        self.measured.fetch_add(1, Ordering::Relaxed);
        let verdict = self.bench.keeps_failure(candidate, self.terms)?;
        locked(&self.verdicts).insert(candidate.identity(), verdict);
        Ok(verdict)
    }
}

pub struct Progress<'a> {
    reduction: &'a Reduction<'a>,
    judge: Judge<'a>,
    pub best: Candidate,
    /// What the output has. Putting headers into their users makes `best` larger for a while.
    pub written: Candidate,
}

impl<'a> Progress<'a> {
    pub fn new(reduction: &'a Reduction<'a>, terms: &'a Terms, best: Candidate) -> Self {
        let (verdicts, measured) = Default::default();
        let judge = Judge {
            bench: &reduction.bench,
            terms,
            verdicts,
            measured,
        };
        Self {
            reduction,
            judge,
            written: best.clone(),
            best,
        }
    }

    pub fn bench(&self) -> &'a Bench<'a> {
        self.judge.bench
    }

    pub fn terms(&self) -> &'a Terms {
        self.judge.terms
    }

    pub fn tried(&self) -> usize {
        self.judge.measured.load(Ordering::Relaxed)
    }

    fn tell(&self, what: &str) {
        notice(&format!(
            "{} after {what} ({} tried)",
            self.best.size(),
            self.tried()
        ));
    }

    /// Makes `candidate` the best, if it still fails in the same way.
    pub fn offer(&mut self, candidate: &Candidate, what: &str) -> Result<bool> {
        self.bench().warm(candidate);
        let Some(is_proved) = self.judge.verdict(candidate)? else {
            return Ok(false);
        };
        self.best = candidate.clone();
        save(
            self.reduction,
            self.judge.terms,
            (candidate, is_proved),
            &mut self.written,
        )?;
        self.tell(what);
        Ok(true)
    }

    /// Whether any of the pass's edits was kept.
    pub fn run(&mut self, pass: &Pass, is_late: bool, aid: Aid<'_>) -> Result<bool> {
        let start = self.best.clone();
        let (edits, lines) = ((pass.propose)(&start), start.size().lines);
        let jobs = self.bench().machine.options.jobs;
        let is_largest_first = matches!(aid, Aid::Sweep(_));
        let first_size = match edits.len() {
            all if pass.manner == Manner::Safe => all,
            ..=MOST_SINGLY if is_late => 1,
            all if is_largest_first => all.div_ceil(jobs.max(FIRST_SWEPT_GROUPS)),
            all => all.div_ceil(jobs.max(FIRST_GROUPS)),
        };
        let plan = Plan {
            first_size,
            jobs,
            is_largest_first,
        };
        let Self {
            reduction,
            judge,
            best,
            written,
        } = self;
        let mut screen = matches!(aid, Aid::Screen).then(|| Screen::new(&start));
        let make = |edits: &[Edit]| {
            let candidate = start.with(edits)?;
            let is_new = candidate.identity() != start.identity()
                && locked(&judge.verdicts).get(&candidate.identity()) != Some(&None);
            let is_likely = is_new
                && candidate.size().lines <= lines
                && screen.iter_mut().all(|it| it.passes(&candidate));
            is_likely.then_some(candidate)
        };
        let measure = |candidate: Candidate| {
            let candidate = match aid {
                Aid::Sweep(sweeper) => sweeper.swept(&candidate),
                _ => candidate,
            };
            Ok(judge
                .verdict(&candidate)?
                .map(|is_proved| (candidate, is_proved)))
        };
        let improved = |(candidate, is_proved): (Candidate, bool)| {
            *best = candidate;
            save(reduction, judge.terms, (best, is_proved), written)
        };
        search::search(&edits, plan, make, measure, improved)?;
        let has_changed = self.best.identity() != start.identity();
        if has_changed {
            self.tell(&format!("dropping {}", pass.name));
        }
        Ok(has_changed)
    }

    /// Goes round the passes until none of them takes anything away. What the screen refuses is tried
    /// too, but only once little is left.
    pub fn finish(&mut self) -> Result<()> {
        for aid in [Aid::Screen, Aid::None] {
            let (mut turn, mut idle) = (0, 0);
            while idle < PASSES.len() {
                let pass = &PASSES[turn % PASSES.len()];
                let is_late = turn >= PASSES.len() || matches!(aid, Aid::None);
                idle = if self.run(pass, is_late, aid)? {
                    0
                } else {
                    idle + 1
                };
                turn += usize::from(idle > 0 || pass.manner == Manner::Plain);
            }
        }
        Ok(())
    }
}

fn save(
    reduction: &Reduction<'_>,
    terms: &Terms,
    (best, is_proved): (&Candidate, bool),
    written: &mut Candidate,
) -> Result<()> {
    if best.size().lines <= written.size().lines {
        output::write(reduction, best, &terms.failure, is_proved)?;
        written.clone_from(best);
    }
    Ok(())
}
