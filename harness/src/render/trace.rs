//! A traced command's diagnosis in words. What was observed is `seen`, and the rest `inferred`.

use std::path::Path;

use crate::binary::shorten;
use crate::model::Finding;
use crate::support::process::Ending;
use crate::support::{count, files};
use crate::trace::{Binding, Call, Diagnosis, Failure, LoadFailure, Nature, Note, Verdict};

/// How many other findings and notes are shown; the JSON has them all.
const MOST_SHOWN: usize = 5;
const NAME_LENGTH: usize = 160;

const FIND_LIBRARY: &str = "Install it, or add its folder to LD_LIBRARY_PATH or to the run path of the file that asks for it.";

type Line = (&'static str, String);

pub fn lines(diagnosis: &Diagnosis) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some((program, pid)) = &diagnosis.place {
        lines.push(("in", format!("{}, process {pid}", program.display())));
    }
    lines.extend(diagnosis.failure.iter().flat_map(seen));
    lines.extend(bound(&diagnosis.bindings));
    let explained = |inferred: &str, fix: &str, page: &str| {
        let see = format!("linkpit explain {page}");
        vec![
            ("inferred", inferred.to_owned()),
            ("fix", fix.to_owned()),
            ("see", see),
        ]
    };
    lines.extend(match (&diagnosis.cause, diagnosis.pattern) {
        (Some(it), _) => explained(&it.headline(), &it.fix, &it.rule),
        (None, Some(it)) => explained(it.inferred, it.fix, it.scenario),
        (None, None) => diagnosis.failure.iter().flat_map(advice).collect(),
    });
    if let (Some(Failure::Call(call)), Verdict::PossibleLink) =
        (&diagnosis.failure, diagnosis.verdict)
        && call.nature() == Nature::BadAccess
    {
        let other =
            "An access out of bounds gives the same error, and compute-sanitizer would name it.";
        lines.push(("note", other.to_owned()));
    }
    lines.extend(some_of(
        "also",
        diagnosis.other_findings.iter().map(Finding::headline),
    ));
    lines.extend(some_of(
        "note",
        diagnosis.notes.iter().map(ToString::to_string),
    ));
    let labelled = lines
        .iter()
        .map(|(label, text)| format!("{label:>10}: {text}"));
    [headline(diagnosis)].into_iter().chain(labelled).collect()
}

fn headline(diagnosis: &Diagnosis) -> String {
    let detail = diagnosis.ending.detail().unwrap_or_default();
    let ended = match diagnosis.ending {
        Ending::Exit(_) => format!("exited with {detail}"),
        Ending::Signal(_) | Ending::Timeout => format!("was killed by {detail}"),
    };
    let verdict = match (diagnosis.verdict, diagnosis.ending == Ending::Exit(0)) {
        (Verdict::Healthy, _) => {
            let programs = count(diagnosis.programs, "program");
            &format!(", and no failure was seen in {programs}")
        }
        (Verdict::Link, true) => ", but it has a link problem",
        (Verdict::Link, false) => ", and the cause is a link problem",
        (Verdict::PossibleLink, true) => ", but it may have a link problem",
        (Verdict::PossibleLink, false) => ", and the cause may be a link problem",
        (Verdict::NotLink, true) => ", but a CUDA call failed; that is not a link problem",
        (Verdict::NotLink, false) => ", and the cause is not a link problem",
        (Verdict::Unknown, true) if diagnosis.failure.is_none() => {
            ", but not all of its processes were seen"
        }
        (Verdict::Unknown, false) if diagnosis.notes.iter().any(Note::is_of_unseen_process) => {
            ", and no link problem was found in the processes that were seen"
        }
        (Verdict::Unknown, true) => ", but a CUDA call failed, for a reason that is not known",
        (Verdict::Unknown, false) => ", and no link problem was found that explains it",
    };
    format!("linkpit: the command {ended}{verdict}")
}

fn some_of(label: &'static str, texts: impl ExactSizeIterator<Item = String>) -> Vec<Line> {
    let more = texts.len().checked_sub(MOST_SHOWN).filter(|&more| more > 0);
    let rest = more.map(|more| format!("... and {more} more, which --json lists"));
    let texts = texts.take(MOST_SHOWN).chain(rest);
    texts.map(|text| (label, text)).collect()
}

fn name(path: &str) -> &str {
    files::name_of(Path::new(path))
}

fn quoted(symbol: &str) -> String {
    format!("`{}`", shorten(symbol.to_owned(), NAME_LENGTH))
}

fn bound(bindings: &[Binding]) -> Option<Line> {
    let Binding { symbol, from, to } = bindings.first()?;
    let more = match bindings.len() - 1 {
        0 => String::new(),
        more => format!(" (and {more} more)"),
    };
    let (symbol, from, to) = (quoted(symbol), name(from), name(to));
    Some((
        "seen",
        format!("The loader bound {symbol}{more} in {from} to the one in {to}."),
    ))
}

fn seen(failure: &Failure) -> Vec<Line> {
    let texts = match failure {
        Failure::Call(call) => vec![of_call(call)],
        Failure::Load(load) => {
            let said = load.message.iter().map(|it| format!("dlerror said: {it}"));
            [of_load(load)].into_iter().chain(said).collect()
        }
        Failure::NoDriver => {
            vec!["The loader did not find libcuda.so.1, the NVIDIA driver.".to_owned()]
        }
        Failure::NoGpu { reason } => {
            vec![format!(
                "Tried afterwards, the driver that it loaded ran no kernel: {reason}."
            )]
        }
    };
    texts.into_iter().map(|text| ("seen", text)).collect()
}

fn of_call(call: &Call) -> String {
    let mut text = call.function.clone();
    text.extend(call.symbol.iter().map(|it| format!(" for {}", quoted(it))));
    text.extend(call.caller.iter().map(|it| format!(" in {}", name(it))));
    if call.is_empty_lookup() {
        return text + " found no function.";
    }
    text += &format!(" failed with {}", call.error);
    text.extend(
        call.code()
            .and_then(|it| it.messages.first())
            .map(|it| format!(" ({it})")),
    );
    text.extend((call.times > 1).then(|| format!(", {} times", call.times)));
    text + if call.went_on {
        ", and the program went on."
    } else {
        "."
    }
}

fn of_load(load: &LoadFailure) -> String {
    let what = match &load.asked_by {
        _ if load.at_start => format!("The loader did not start {}", load.name),
        Some(by) => format!("dlopen of {} in {} failed", load.name, name(by)),
        None => format!("dlopen of {} failed", load.name),
    };
    match &load.missing {
        Some(missing) if *missing == load.name => format!("{what}: it was not found."),
        Some(missing) => format!("{what}: {missing} was not found."),
        None => format!("{what}."),
    }
}

/// For a failure that no finding accounts for.
fn advice(failure: &Failure) -> Vec<Line> {
    let (inferred, fix) = match failure {
        Failure::Call(call) => return advice_on_call(call),
        Failure::Load(load) if load.at_start && load.missing.is_none() => {
            return vec![("see", "the loader's own message, above".to_owned())];
        }
        Failure::Load(load) => (
            match load.at_start {
                true => "The program cannot start without it.",
                false => {
                    "The program loaded and launched nothing after it, so this may be what stopped it."
                }
            },
            match load.missing {
                Some(_) => FIND_LIBRARY,
                None => "Rebuild or reinstall that library; `linkpit check` on it may say more.",
            },
        ),
        Failure::NoDriver | Failure::NoGpu { .. } => (
            "CUDA could not start, so nothing ran on a GPU.",
            "Run it where nvidia-smi works, and look at CUDA_VISIBLE_DEVICES. A container needs to be given the GPU, as with docker's --gpus.",
        ),
    };
    vec![("inferred", inferred.to_owned()), ("fix", fix.to_owned())]
}

fn advice_on_call(call: &Call) -> Vec<Line> {
    let (inferred, fix) = match call.nature() {
        Nature::BadAccess => (
            "An earlier kernel used memory out of bounds, or through a bad pointer.",
            "Run the command under compute-sanitizer, which names the kernel and the access.",
        ),
        Nature::Assertion => (
            "An assert failed in an earlier kernel.",
            "Read the kernel's own message. With CUDA_LAUNCH_BLOCKING=1 the error comes at its launch.",
        ),
        Nature::OutOfMemory => (
            "The GPU or the host ran out of memory.",
            "Allocate less, or see with nvidia-smi what else is using the GPU.",
        ),
        Nature::BadLaunch => (
            "The grid, the block or the shared memory of a launch is empty, or too large for the GPU or the kernel.",
            "Look at the sizes that the launch is given.",
        ),
        Nature::Machine => (
            "The driver or the GPU cannot be used.",
            "See whether nvidia-smi works, and whether the driver is new enough for the program's CUDA.",
        ),
        Nature::Link | Nature::Unclear => {
            let inferred = match call.nature() {
                Nature::Link => {
                    "A kernel, a variable or its code is missing, but nothing in the files shows why."
                }
                _ => "Nothing in the files accounts for it.",
            };
            let see = call
                .code()
                .map(|code| ("see", format!("linkpit explain {}", code.name)));
            return [("inferred", inferred.to_owned())]
                .into_iter()
                .chain(see)
                .collect();
        }
    };
    vec![("inferred", inferred.to_owned()), ("fix", fix.to_owned())]
}
