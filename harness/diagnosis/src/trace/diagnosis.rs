//! Checks the processes of a log that may matter, and makes one account of them.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Options;
use super::calls::Call;
use super::circumstances::Surroundings;
use super::failure::{Case, Failure, Lead, Verdict};
use super::log::{Kind, Log};
use super::run::{Cupti, Run};
use super::streams::{self, Stream};
use super::tools::FailedTool;
use super::{build, load, unseen};
use crate::check::observed::{ObservedProcess, check_observed};
use crate::check::ran::Uses;
use crate::check::{CheckRequest, GpuTarget};
use crate::follow::Followed;
use crate::pitfall::Sign;
use crate::{Candidate, Finding, Ranking};
use base::gpu::Gpu;
use base::support::process::Ending;
use binary::demangle;

/// How many programs are read from the log, and how many that differ are checked.
const MOST_RUNS: usize = 256;
const MOST_CHECKED: usize = 32;
/// The last few are checked when the command fails, whatever they did.
const LAST_RUNS: usize = 4;

/// What could not be seen.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Note {
    #[error(
        "any process that {0} started on another node or in a container was not seen; run trace there, as in `srun linkpit trace -- PROGRAM`"
    )]
    Elsewhere(String),
    #[error(
        "not seen: {0}, which ran without trace's variables or log, or is static, setuid, 32-bit or not linked to glibc"
    )]
    Silent(String),
    #[error("CUDA calls were not watched, because of --loader-only")]
    LoaderOnly,
    #[error("CUDA calls were not watched, because CUDA_INJECTION64_PATH is already set")]
    OwnInjection,
    #[error(
        "CUDA calls were not watched, because no CUPTI was found; install nvidia-cuda-cupti, or name one with --cupti"
    )]
    NoCupti,
    #[error("CUDA calls were not watched, because {0} did not start (CUPTI error {1})")]
    CuptiRefused(String, u64),
    #[error("not all CUDA calls were watched, because the program or a profiler uses CUPTI itself")]
    CuptiInUse,
    #[error("no CUDA call was seen, because the driver was not initialised or took no injection")]
    NotInjected,
    #[error("no NVIDIA driver (libcuda.so.1) was found, so nothing ran on a GPU")]
    NoDriver,
    #[error("the GPU's architecture is not known ({0}); name it with --sm")]
    NoTarget(String),
    #[error(
        "the loader was not seen: the program is static, setuid, 32-bit or not linked to glibc"
    )]
    Unseen,
    #[error("a process was not followed: on aarch64 that needs glibc 2.35")]
    OldArmLoader,
    #[error(
        "a process was not followed: this glibc cannot give its libraries their static TLS while it is watched"
    )]
    NoStaticTls,
    #[error("a process was not followed: valgrind would report the watching as an error")]
    Valgrind,
    #[error("before glibc 2.35, tracing slows calls between libraries and makes `-z now` lazy")]
    OldLoader,
    #[error("this glibc's scopes cannot be read, so every dlopen is taken to be RTLD_LOCAL")]
    UnreadableScopes,
    #[error("the log is full, and what came last is missing")]
    Overflow,
    #[error("{0} more processes were not checked")]
    TooMany(usize),
    #[error("not checked: {0}")]
    Unread(String),
}

impl Note {
    /// Whether it says that the loader was not watched in some process.
    pub fn is_of_unseen_process(&self) -> bool {
        use Note::*;
        matches!(
            self,
            Elsewhere(_) | Silent(_) | Unseen | OldArmLoader | NoStaticTls | Valgrind
        )
    }
}

/// A symbol that one file was seen to get from another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Binding {
    pub symbol: String,
    pub from: String,
    pub to: String,
}

pub struct Command {
    pub program: Option<PathBuf>,
    pub arguments: Vec<String>,
    pub pid: u32,
    pub ending: Ending,
    /// Why the module that watches calls was left out.
    pub unwatched: Option<Note>,
    pub tools: Vec<FailedTool>,
    /// The compilers that it ran, if it failed.
    pub compiles: Vec<crate::follow::Invocation>,
}

pub struct Diagnosis {
    pub ending: Ending,
    pub verdict: Verdict,
    pub failure: Option<Failure>,
    /// What can account for the failure.
    pub ranking: Ranking,
    /// Those that bear the cause out.
    pub bindings: Vec<Binding>,
    /// The program and process in which it went wrong, if that is not the command's own.
    pub place: Option<(PathBuf, u32)>,
    pub other_findings: Vec<Finding>,
    pub notes: BTreeSet<Note>,
    /// How many programs were seen, and those of them that were looked into.
    pub programs: usize,
    pub(super) runs: Vec<Run>,
}

impl Diagnosis {
    pub fn cause(&self) -> Option<&Candidate> {
        self.ranking.causes().next()
    }

    /// The findings that could give such a failure, and are not shown to be its cause.
    pub fn possible(&self) -> impl Iterator<Item = &Finding> {
        let rest = self
            .ranking
            .candidates
            .iter()
            .skip(self.cause().is_some().into());
        rest.filter_map(|it| it.findings.first())
    }

    pub(super) fn of(log: &Log, command: Command, options: &Options) -> Self {
        let records = log.records();
        let streams = streams::split(&records);
        let mut notes = BTreeSet::from_iter(log.has_overflowed().then_some(Note::Overflow));
        notes.extend(unseen::notes(&records, &streams, &command));
        let mut runs = choose(&streams, &command, &mut notes);
        let has_failed = |run: &Run| {
            command.ending != Ending::Exit(0) && run.driver.is_some()
                || run.calls.iter().any(Call::is_serious)
        };
        let mut surroundings = Surroundings::default();
        for run in &mut runs {
            if has_failed(run) || command.ending != Ending::Exit(0) && !run.ended_well {
                notes.extend(surroundings.add_to(&mut run.observation, &command));
            }
            run.observation.uses.is_whole &= !log.has_overflowed();
            // With no failure to weigh, processes that loaded the same are checked as one.
            if !has_failed(run) && run.driver.is_some() {
                run.observation.uses = Uses::default();
            }
        }
        let (checked, places) = distinct(&mut runs, &mut notes);
        let (target, trouble) = target(&runs, options);
        let request = CheckRequest {
            preview: options.preview || runs.iter().any(has_failed),
            target,
            ..CheckRequest::default()
        };
        let checked = Vec::from_iter(checked.iter().map(|&run| &runs[run].observation));
        let checked = check_observed(&checked, &request);

        let leads = runs.iter().zip(places).filter_map(|(run, at)| {
            let case = Case {
                run,
                findings: &checked[at].findings,
                idle: &checked[at].idle,
                ending: command.ending,
                gpu_trouble: trouble.as_deref(),
                preview: options.preview,
            };
            Some((run, case.lead()?))
        });
        let here = std::env::current_dir().unwrap_or_default();
        let of_build = build::lead(&command.tools, &records, &streams, &here);
        let of_runs = leads.min_by_key(|(_, lead)| lead.gravity);
        let is_graver = |(lead, _): &(Lead, _)| {
            of_runs
                .as_ref()
                .is_none_or(|it| lead.gravity < it.1.gravity)
        };
        let (run, lead, followed) = match (of_build.filter(is_graver), of_runs) {
            (Some((lead, followed)), _) => (None, Some(lead), followed),
            (None, Some((run, mut lead))) => {
                let followed = load::followed(run, &mut lead, &here);
                (Some(run), Some(lead), followed.unwrap_or_default())
            }
            (None, None) => (None, None, Followed::default()),
        };
        // Then the part that matters is likely to be the one that was not seen.
        let is_blind =
            notes.iter().any(Note::is_of_unseen_process) && !streams.iter().any(Stream::uses_cuda);
        let verdict = match (&lead, command.ending) {
            (Some(lead), _) => lead.verdict,
            (None, Ending::Exit(0)) if !is_blind => Verdict::Healthy,
            (None, _) => Verdict::Unknown,
        };
        let (failure, ranking) = lead.map(|it| (it.failure, it.ranking)).unwrap_or_default();
        // What was followed says the same of its files, and more.
        let is_told = |it: &Finding| {
            let mut followed = followed.findings.iter().flat_map(|it| &it.files);
            // A loader that gave up has not come to the libraries that define the rest.
            let is_sequel =
                it.rule == crate::PitfallId::UndefinedSymbol && followed.clone().next().is_some();
            is_sequel || it.rule.gives(Sign::Load) && followed.any(|file| it.files.contains(file))
        };
        let others = checked.iter().flat_map(|it| &it.findings);
        let others =
            others.filter(|it| !is_told(it) && (options.preview || it.rule.preview.is_none()));
        let others = followed.findings.iter().chain(BTreeSet::from_iter(others));
        let other_findings = others
            .filter(|&it| ranking.findings().all(|own| own != it))
            .cloned()
            .collect();

        notes.extend(followed.unread.into_iter().map(Note::Unread));
        notes.extend(
            checked
                .into_iter()
                .flat_map(|it| it.unread)
                .map(Note::Unread),
        );
        notes.extend(trouble.map(Note::NoTarget));
        if !matches!(failure, Some(Failure::Build(_))) {
            notes.extend(runs.iter().flat_map(|run| limits(run, &command)).flatten());
        }
        if matches!(failure, Some(Failure::NoDriver | Failure::NoGpu { .. })) {
            notes.retain(|note| !matches!(note, Note::NoDriver | Note::NoTarget(_)));
        }
        let elsewhere = run.filter(|run| run.pid != command.pid);
        let cause = ranking.causes().next().and_then(|it| it.findings.first());
        Self {
            ending: command.ending,
            bindings: run.zip(cause).map_or(Vec::new(), bindings),
            place: elsewhere.and_then(|run| Some((run.program()?.to_owned(), run.pid))),
            programs: streams.iter().filter(|it| it.has(Kind::Start)).count(),
            verdict,
            failure,
            ranking,
            other_findings,
            notes,
            runs,
        }
    }
}

/// The programs that may matter, the likeliest first. A build has thousands that do not.
fn choose(streams: &[Stream<'_>], command: &Command, notes: &mut BTreeSet<Note>) -> Vec<Run> {
    let own = streams.iter().rposition(|it| it.pid == command.pid);
    let has_failed = command.ending != Ending::Exit(0);
    let mut chosen = Vec::new();
    for (at, stream) in streams.iter().enumerate() {
        let is_last = at + LAST_RUNS >= streams.len() || Some(at) == own;
        let rank = match stream {
            it if it.has(Kind::Call) || it.never_started() => 0,
            it if it.has(Kind::Left) || it.records.is_empty() => continue,
            _ if has_failed && is_last => 1,
            it if it.uses_cuda() || it.has(Kind::Failed) => 2,
            it if has_failed && !it.ended_well => 3,
            _ => continue,
        };
        chosen.push((rank, Reverse(at)));
    }
    chosen.sort_unstable();
    if chosen.len() > MOST_RUNS {
        notes.insert(Note::TooMany(chosen.len() - MOST_RUNS));
    }
    let read = |&(_, Reverse(at)): &(u8, Reverse<usize>)| {
        let stream = &streams[at];
        let mut run = Run::read(
            stream.pid,
            &streams::inherited(streams, stream),
            &stream.records,
        );
        run.ended_well = stream.ended_well;
        run.failed_lookup.take_if(|_| stream.ended_well);
        run
    };
    let mut runs = Vec::from_iter(chosen.iter().take(MOST_RUNS).map(read));
    let is_seen =
        |it: &Stream<'_>| it.pid == command.pid && (it.has(Kind::Start) || it.has(Kind::Left));
    if !streams.iter().any(is_seen) {
        notes.insert(Note::Unseen);
        runs.extend(
            command
                .program
                .clone()
                .map(|it| Run::unseen(command.pid, it)),
        );
    }
    runs
}

/// The runs to check, and for each run the place among those of one that loaded the same.
fn distinct(runs: &mut Vec<Run>, notes: &mut BTreeSet<Note>) -> (Vec<usize>, Vec<usize>) {
    let (mut checked, mut places) = (Vec::<usize>::new(), Vec::new());
    for (at, run) in runs.iter().enumerate() {
        let is_alike = |&other: &usize| runs[other].observation == run.observation;
        let place = checked.iter().position(is_alike).unwrap_or(checked.len());
        if place == MOST_CHECKED {
            break;
        }
        checked.extend((place == checked.len()).then_some(at));
        places.push(place);
    }
    let left_out = runs.drain(places.len()..).count();
    notes.extend((left_out > 0).then_some(Note::TooMany(left_out)));
    (checked, places)
}

/// Asks the driver that the command loaded. The text says why that has no GPU to offer.
fn target(runs: &[Run], options: &Options) -> (GpuTarget, Option<String>) {
    let user = runs.iter().find(|run| run.driver.is_some());
    let mut target = GpuTarget {
        sm: options.sm,
        jit_disabled: user.is_some_and(|run| run.jit_disabled),
        ..GpuTarget::default()
    };
    let Some(driver) = user.and_then(|run| run.driver.as_deref().filter(|_| target.sm.is_none()))
    else {
        return (target, None);
    };
    let folder = driver
        .parent()
        .filter(|it| it.join("libcuda.so.1").is_file());
    let open =
        |folder: Option<&Path>| Gpu::open(folder, super::scratch(options, |_| Ok(())).ok()?).ok();
    match open(folder) {
        Some(Ok(gpu)) => (target.sm, target.driver_cuda) = (Some(gpu.sm), Some(gpu.driver_cuda)),
        Some(Err(absent)) => return (target, Some(absent.to_string())),
        None => {}
    }
    (target, None)
}

fn limits(run: &Run, command: &Command) -> [Option<Note>; 3] {
    let of_calls = match &run.cupti {
        _ if run.unfound_driver.is_some() => Some(Note::NoDriver),
        Cupti::NotStarted if run.driver.is_none() => None,
        Cupti::NotStarted => command.unwatched.clone().or(Some(Note::NotInjected)),
        Cupti::Watching { .. } => None,
        Cupti::NotFound => Some(Note::NoCupti),
        Cupti::Refused { path, result } => Some(Note::CuptiRefused(path.clone(), *result)),
        Cupti::InUse => Some(Note::CuptiInUse),
    };
    let old = run.has_old_loader.then_some(Note::OldLoader);
    let scopes = run.has_unreadable_scopes.then_some(Note::UnreadableScopes);
    [of_calls, old, scopes]
}

/// Those between a finding's files, of the symbols that it names.
fn bindings((run, finding): (&Run, &Finding)) -> Vec<Binding> {
    let ObservedProcess { libraries, .. } = &run.observation;
    let named = |at: usize| {
        let path = libraries[at].path.display().to_string();
        finding.files.contains(&path).then_some(path)
    };
    let mut found = BTreeSet::new();
    for (from, library) in (0..)
        .zip(libraries)
        .filter_map(|(at, it)| Some((named(at)?, it)))
    {
        found.extend(library.bound.iter().filter_map(|(name, &to)| {
            let (to, symbol, from) = (named(to)?, demangle(name), from.clone());
            (finding.symbols.contains(&symbol)).then_some(Binding { symbol, from, to })
        }));
    }
    found.into_iter().collect()
}
