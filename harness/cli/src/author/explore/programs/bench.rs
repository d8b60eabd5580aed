//! Builds generated programs with one toolchain, and runs many in one process.

use std::collections::VecDeque;

use super::layout;
use super::model::Program;
use super::ways::{self, DEEP_STACK, MODULE, Way};
use crate::author::trial::expecting_anything;
use base::support::{IoContext, Result};
use suite::model::{Fact, FactKind, Observed, Outcome, Stage, StageResult};
use suite::pipeline::{BuiltVariant, Machine};
use suite::scenario::{Expectation, Source, Step, StepKind, Variant};
use suite::toolchain::Toolchain;

/// What the facts about a cubin's flaws are about.
pub const LAYOUT: &str = "layout";
/// What the loader prints after each module.
const PASSED: &str = "module passed";

/// Steps that have been run, each with the file that it made.
type Made = Vec<(Step, Source)>;

pub struct Bench<'a> {
    pub machine: &'a Machine,
    pub toolchain: &'a Toolchain,
    tools: Made,
}

fn made_by(case: &BuiltVariant, steps: &[Step]) -> Made {
    let read = |step: &Step| {
        let bytes = std::fs::read(case.sandbox.as_ref()?.path().join(&step.name)).ok()?;
        Some((
            step.clone(),
            Source::new(&bytes, step.kind == StepKind::Executable),
        ))
    };
    steps.iter().filter_map(read).collect()
}

/// Has a source in the place of each step that is among `made`.
fn reusing(mut variant: Variant, made: &Made) -> Variant {
    for (step, file) in made {
        if let Some(at) = variant.steps.iter().position(|it| it == step) {
            variant.steps.remove(at);
            variant.sources.0.insert(step.name.clone(), file.clone());
        }
    }
    variant
}

impl<'a> Bench<'a> {
    /// A tool that cannot be built is tried again by each way that needs it, which then says why.
    pub fn open(machine: &'a Machine, toolchain: &'a Toolchain) -> Result<Self> {
        let mut tools = Made::new();
        for tool in ways::tools()? {
            let case = machine.measure(super::FAMILY, &tool, toolchain, Stage::Build)?;
            tools.extend(made_by(&case, &tool.steps));
        }
        Ok(Self {
            machine,
            toolchain,
            tools,
        })
    }

    pub fn lane(&self) -> String {
        self.machine
            .builder
            .toolchain_environment(self.toolchain)
            .lane()
    }

    /// The flaws of each linked cubin are among its facts.
    pub fn build(
        &self,
        id: &str,
        program: &Program,
        ways: &[Way],
    ) -> Result<Vec<(BuiltVariant, Variant)>> {
        let (mut made, mut cases) = (self.tools.clone(), Vec::new());
        for &way in ways {
            let whole = ways::variant(program, way)?;
            // With nothing to run, `check` is spared: it takes longer than a link, and has less to go by.
            let variant = Variant {
                run: None,
                expect: vec![Outcome::Built.into()],
                ..reusing(whole.clone(), &made)
            };
            let mut case = self
                .machine
                .measure(id, &variant, self.toolchain, Stage::Build)?;
            let is_built = case
                .measured
                .build
                .as_ref()
                .is_some_and(|it| !it.observation().is_build_failure());
            let tools = self.machine.builder.tools(&whole, self.toolchain).ok();
            if let Some((run, tools)) = whole.run.as_ref().zip(tools).filter(|_| is_built) {
                case.await_run(run, &whole, &tools);
            }
            case.expectation = Expectation::of(&whole);
            let compiles = Vec::from_iter(variant.steps.into_iter().filter(|it| it.rdc));
            made.extend(made_by(&case, &compiles));
            if let (Some(sandbox), Some(build), Some(_)) =
                (&case.sandbox, &mut case.measured.build, &case.program)
            {
                let path = sandbox.path().join(MODULE);
                let flaws = layout::flaws(program, &std::fs::read(&path).doing("read", &path)?);
                let fact = |(flaw, symbol)| {
                    Fact::new(FactKind::Message, format!("{flaw}: {symbol}")).about(LAYOUT)
                };
                build.facts.extend(flaws.into_iter().map(fact));
            }
            cases.push((case, whole));
        }
        Ok(cases)
    }

    pub fn measure(&self, id: &str, program: &Program, ways: &[Way]) -> Result<Vec<BuiltVariant>> {
        let built = self.build(id, program, ways)?.into_iter().map(|it| it.0);
        Ok(run_together(self.machine, built.collect()))
    }
}

fn arguments(case: &BuiltVariant) -> Option<Vec<String>> {
    let mut words = case.program.as_ref()?.run.args.clone();
    let module = words.first_mut()?;
    *module = case
        .sandbox
        .as_ref()?
        .path()
        .join(&module)
        .display()
        .to_string();
    Some(words)
}

fn stack_of(case: &BuiltVariant) -> Option<usize> {
    case.program.as_ref()?.run.args.get(2)?.parse().ok()
}

/// Making a context takes far longer than these programs do. So the loader of the first takes all the
/// modules, which are of one toolchain. It ends at one that fails, and the rest get a new process.
pub fn run_together(machine: &Machine, cases: Vec<BuiltVariant>) -> Vec<BuiltVariant> {
    let options = machine.runner.as_ref().ok().map(|it| &it.options);
    // A bug of the link can leave a table with an invalid function pointer.
    let is_wary = options.is_some_and(|it| it.driver.is_some() && !it.allow_faults);
    let spare = |mut case: BuiltVariant| match is_wary && stack_of(&case) == Some(DEEP_STACK) {
        true => {
            case.program = None;
            case.skipped("it may call through a pointer, which has hung a GPU under --driver; --allow-faults runs it".to_owned())
        }
        false => case,
    };
    let cases = cases.into_iter().map(spare);
    // What a second start shows could be due to any of the modules.
    if options.is_some_and(|it| it.sanitize || it.repeat > Some(1)) {
        return cases.map(|it| machine.run(it)).collect();
    }
    let (mut waiting, mut done): (Vec<_>, Vec<_>) = cases.partition(|it| arguments(it).is_some());
    // Each change of the stack's size has the driver allocate anew.
    waiting.sort_by_cached_key(stack_of);
    let mut waiting = VecDeque::from(waiting);
    while let Some(mut first) = waiting.pop_front() {
        let own = (first.program.clone(), first.expectation.clone());
        if let Some(program) = &mut first.program {
            program
                .run
                .args
                .extend(waiting.iter().filter_map(arguments).flatten());
            let any = Variant::new(
                Default::default(),
                Vec::new(),
                Some(program.run.clone()),
                Vec::new(),
            );
            first.expectation = Expectation::of(&expecting_anything(&any, None));
        }
        let mut first = machine.run(first);
        (first.program, first.expectation) = own;
        let ran = first.measured.clone();
        waiting.push_front(first);
        let output = ran
            .run
            .iter()
            .flat_map(|it| &it.commands)
            .flat_map(|it| it.output.lines());
        let passed = output.filter(|it| *it == PASSED).count();
        let taken = if ran.run.is_some() {
            waiting.len().min(passed + 1)
        } else {
            waiting.len()
        };
        for (at, mut case) in waiting.drain(..taken).enumerate() {
            let it = &mut case.measured;
            (it.environment, it.driver_cuda, it.stop) = (
                ran.environment.clone(),
                ran.driver_cuda.clone(),
                ran.stop.clone(),
            );
            let success = || StageResult {
                observed: vec![Observed {
                    proved: true,
                    ..Observed::new(Outcome::Success)
                }],
                ..StageResult::default()
            };
            it.run = ran
                .run
                .clone()
                .map(|last| if at + 1 == taken { last } else { success() });
            done.push(case);
        }
    }
    done
}
