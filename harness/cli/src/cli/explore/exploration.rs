//! Measures the seeds of an exploration, and gathers the results.

use std::path::Path;
use std::sync::Mutex;

use itertools::{Itertools, iproduct};

use crate::author::explore::programs::{self, Bench, Findings, Reduced, Way, run_together};
use crate::author::explore::{self, Seeds};
use crate::author::fix;
use crate::cli::progress::Progress;
use base::support::{
    Error, Result, Styled, count, grouped, in_parallel, locked, notice, process, tell,
};
use suite::model::{Stage, VariantResult};
use suite::pipeline::bundle::{Bundle, Packed, Packer};
use suite::pipeline::{BuiltVariant, Machine, Strictness, judge};
use suite::store::{OutputFile, ResultFile, ScenarioFilter};
use suite::toolchain::Toolchain;

/// How many programs one process runs, where there are enough to keep every job busy.
const TOGETHER: usize = 8;

type Packing = Mutex<Option<Packer>>;

pub struct Exploration<'a> {
    pub machine: &'a Machine,
    pub selection: ScenarioFilter,
    /// Whether to keep each seed's files.
    pub keeps: bool,
    pub progress: Progress,
    pub file: Mutex<ResultFile>,
    pub errors: Mutex<Vec<Error>>,
}

impl Exploration<'_> {
    pub fn report(&self, error: Error) {
        let mut file = locked(&self.file);
        if !file.errors.contains(&error.to_string()) {
            file.errors.push(error.to_string());
            locked(&self.errors).push(error);
        }
    }

    fn add(&self, case: BuiltVariant) {
        case.trouble.into_iter().for_each(|it| self.report(it));
        let mut measured = case.measured;
        // What `check` says is to be scored, and is no part of the verdict.
        measured.checks.clear();
        // There are tens of thousands of these.
        if programs::seed_of(&measured.scenario).is_some() && programs::cause(&measured).is_none() {
            for phase in measured.build.iter_mut().chain(&mut measured.run) {
                (phase.commands, phase.facts) = Default::default();
                phase
                    .observed
                    .iter_mut()
                    .for_each(|it| it.diagnostic.clear());
            }
        }
        let way = Way::named(&measured.variant).map(|it| format!("/{}", it.name()));
        let lane = measured.environment.lane();
        let name = format!("{}{}@{lane}", measured.scenario, way.unwrap_or_default());
        let kept = case
            .sandbox
            .filter(|_| self.keeps && measured.variant != explore::ADVISED)
            .and_then(|sandbox| {
                let folder = self.machine.cache.kept_folder().join(name);
                let kept = sandbox.keep(&folder).map(|()| folder);
                kept.map_err(|it| self.report(it)).ok()
            });
        let verdict = judge(&measured, &case.expectation, &[], Strictness::default());
        locked(&self.file).results.push(VariantResult {
            measured,
            verdict,
            file: None,
            kept,
        });
    }

    fn add_each<T: Send>(
        &self,
        work: Vec<T>,
        cases: impl Fn(T) -> Result<Vec<BuiltVariant>> + Sync,
    ) -> Result<()> {
        self.progress.start(work.len());
        in_parallel(self.machine.options.jobs, work, |item| {
            let add = |all: Vec<_>| all.into_iter().for_each(|it| self.add(it));
            cases(item).map_or_else(|it| self.report(it), add);
            self.progress.advance(None);
        });
        process::check_interrupt()
    }

    /// Tries each toolchain's canary, and has `measure` fill the bundle if there is to be one.
    pub fn with_bundle(
        &self,
        toolchains: &[Toolchain],
        bundle: Option<&OutputFile>,
        measure: impl FnOnce(&Packing) -> Result<()>,
    ) -> Result<()> {
        let mut packer = bundle.map(|it| Packer::create(it, false)).transpose()?;
        for canary in toolchains.iter().map(|it| self.machine.canary(it)) {
            canary.passed()?;
            packer
                .iter_mut()
                .try_for_each(|it| it.add_canary(&canary))?;
        }
        let packer = Mutex::new(packer);
        measure(&packer)?;
        // A bundle that lacks a seed would pass for a whole one.
        let is_whole = locked(&self.errors).is_empty();
        let packer = locked(&packer).take().filter(|_| is_whole);
        packer.map_or(Ok(()), Packer::finish)
    }

    pub fn measure_graphs(
        &self,
        seeds: &Seeds,
        toolchains: &[Toolchain],
        packer: &Packing,
    ) -> Result<()> {
        let mut seeds = seeds.in_working_order();
        seeds.retain(|seed| self.selection.in_shard(&explore::id_of(*seed)));
        self.add_each(iproduct!(seeds, toolchains).collect(), |(seed, on)| {
            let (id, variant) = (explore::id_of(seed), explore::variant(seed)?);
            let case = self.machine.measure(&id, &variant, on, Stage::Run)?;
            let packed = locked(packer).as_mut().map(|it| it.add(&case, &variant));
            if let Some(mut advised) = fix::advised(&variant, &case).filter(|_| packed.is_none()) {
                advised.name = explore::ADVISED.to_owned();
                self.add(self.machine.measure(&id, &advised, on, Stage::Run)?);
            }
            packed.transpose().map(|_| vec![case])
        })
    }

    fn benches<'a>(&'a self, toolchains: &'a [Toolchain]) -> Result<Vec<Bench<'a>>> {
        toolchains
            .iter()
            .map(|it| Bench::open(self.machine, it))
            .collect()
    }

    pub fn measure_programs(
        &self,
        seeds: &Seeds,
        toolchains: &[Toolchain],
        packer: &Packing,
    ) -> Result<()> {
        let benches = &self.benches(toolchains)?;
        let seeds = Vec::from_iter(
            seeds
                .all()
                .filter(|it| self.selection.in_shard(&programs::id_of(*it))),
        );
        let together = (seeds.len() / (4 * self.machine.options.jobs.max(1))).clamp(1, TOGETHER);
        self.add_each(
            iproduct!(seeds.chunks(together), benches).collect(),
            |(seeds, bench)| {
                let mut cases = Vec::new();
                for &seed in seeds {
                    for (case, variant) in
                        bench.build(&programs::id_of(seed), &programs::program(seed), &Way::ALL)?
                    {
                        locked(packer)
                            .iter_mut()
                            .try_for_each(|it| it.add(&case, &variant))?;
                        cases.push(case);
                    }
                }
                Ok(run_together(self.machine, cases))
            },
        )
    }

    /// The first `most` programs of each group, as far as this machine can reduce them.
    pub fn reduce(
        &self,
        findings: &Findings,
        toolchains: &[Toolchain],
        most: usize,
    ) -> Vec<Reduced> {
        let groups = findings.groups.iter().filter(|_| !toolchains.is_empty());
        let work = Vec::from_iter(
            groups.flat_map(|group| group.seeds.keys().take(most).map(move |it| (group, *it))),
        );
        if work.is_empty() || process::check_interrupt().is_err() {
            return Vec::new();
        }
        notice(&format!("reducing {}", count(work.len(), "finding")));
        let reduced = Mutex::new(Vec::new());
        let done = self.benches(toolchains).and_then(|benches| {
            self.add_each(work, |(group, seed)| {
                let least = Reduced::of(&benches, group, seed)?;
                locked(&reduced).extend(least);
                Ok(Vec::new())
            })
        });
        done.unwrap_or_else(|error| self.report(error));
        let reduced = std::mem::take(&mut *locked(&reduced));
        reduced
            .into_iter()
            .sorted_by_key(|it| (it.seed, it.cause.clone()))
            .collect()
    }

    pub fn take_in(&self, path: &Path) -> Result<()> {
        let (machine, cache) = (self.machine, &self.machine.cache);
        let extension = path.extension().unwrap_or_default();
        if extension.eq_ignore_ascii_case("json") {
            let earlier = ResultFile::read(path)?;
            let note = |error| format!("{} is unfinished: {error}", path.display());
            tell(Styled::new().notes(earlier.errors.iter().map(note)));
            let mut file = locked(&self.file);
            file.results.extend(earlier.results);
            file.toolkits.extend(earlier.toolkits);
            return Ok(());
        }
        let sm = machine.runner.as_ref().ok().map(|runner| runner.gpu.sm);
        let bundle = Bundle::open(path, cache, &machine.builder.inventory, sm)?;
        for canary in &bundle.canaries {
            machine.try_packed_canary(&bundle, canary)?;
        }
        let mut work = bundle.cases.iter().collect_vec();
        work.retain(|it| self.selection.in_shard(&it.result.measured.scenario));
        let is_program = |it: &&Packed| programs::seed_of(&it.result.measured.scenario).is_some();
        let (generated, graphs): (Vec<_>, Vec<_>) = work.into_iter().partition(is_program);
        self.add_each(graphs, |it| Ok(vec![machine.run(bundle.case(it, cache)?)]))?;
        let alike = grouped(
            generated
                .into_iter()
                .map(|it| (&it.result.measured.environment, it)),
        );
        let batches = alike
            .values()
            .flat_map(|it| it.chunks(TOGETHER * Way::ALL.len()));
        self.add_each(batches.collect(), |batch| {
            let cases = batch
                .iter()
                .map(|it| bundle.case(it, cache))
                .try_collect()?;
            Ok(run_together(machine, cases))
        })
    }
}
