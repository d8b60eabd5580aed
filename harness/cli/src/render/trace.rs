//! A traced command's diagnosis in words. What was observed is `seen`, and the rest `inferred`.

use std::path::Path;

use diagnosis::Candidate;

use base::support::process::Ending;
use base::support::{count, files, unbroken};
use binary::shorten;
use diagnosis::trace::{Binding, Call, Diagnosis, Failure, LoadFailure, Note, Verdict};
use suite::model::Finding;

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
    lines.extend(inferred(diagnosis));
    lines.extend(some_of(
        "could be",
        Vec::from_iter(diagnosis.possible().map(Finding::headline)).into_iter(),
    ));
    let likeliest = diagnosis
        .possible()
        .next()
        .filter(|_| diagnosis.cause().is_none());
    lines.extend(likeliest.map(|it| ("see", format!("linkpit explain {}", it.rule))));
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
        .map(|(label, text)| format!("{label:>10}: {}", unbroken(text)));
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
        (Verdict::Unknown, true)
            if diagnosis.failure.is_none() && diagnosis.possible().next().is_some() =>
        {
            ", but its CUDA calls were not watched, and its files have an error"
        }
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

/// The cause. Where none is shown, what such a failure usually means.
fn inferred(diagnosis: &Diagnosis) -> Vec<Line> {
    let usual = diagnosis
        .ranking
        .candidates
        .iter()
        .find(|it| !it.pitfall.is_link_problem);
    let usual = usual.filter(|_| diagnosis.verdict == Verdict::NotLink);
    let Some(Candidate {
        pitfall, findings, ..
    }) = diagnosis.cause().or(usual)
    else {
        let is_open = diagnosis.possible().next().is_none();
        return diagnosis
            .failure
            .iter()
            .filter(|_| is_open)
            .flat_map(advice)
            .collect();
    };
    vec![
        (
            "inferred",
            findings
                .first()
                .map_or(pitfall.summary.to_owned(), Finding::headline),
        ),
        ("fix", pitfall.fix.to_owned()),
        ("see", format!("linkpit explain {pitfall}")),
    ]
}

/// For a failure that no finding accounts for.
fn advice(failure: &Failure) -> Vec<Line> {
    let (inferred, fix) = match failure {
        Failure::Call(call) => {
            let see = call
                .code()
                .map(|code| ("see", format!("linkpit explain {}", code.name)));
            let inferred = (
                "inferred",
                "Nothing in the files accounts for it.".to_owned(),
            );
            return [inferred].into_iter().chain(see).collect();
        }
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
