//! A check's report in the terminal.

use std::collections::BTreeMap;

use super::{UNUSED, advice, unused};
use diagnosis::pitfall::Need;

use base::support::{count, files, join, unbroken};
use diagnosis::check::{CheckReport, CheckSummary, NotRun, Package, Runs};
use suite::model::{Finding, Severity};

/// How many of a finding's files are shown.
const FILES_SHOWN: usize = 5;
/// The same in the summary.
const FILES_NAMED: usize = 3;

/// The findings, under the package that their first file is in.
pub fn full(report: &CheckReport) -> Vec<String> {
    let mut by_package: BTreeMap<Option<&Package>, Vec<&Finding>> = BTreeMap::new();
    for finding in &report.findings {
        let package = report.packages_of(finding).first().copied();
        by_package.entry(package).or_default().push(finding);
    }
    let mut lines = Vec::new();
    for (package, findings) in by_package {
        lines.extend(package.map(|it| format!("In {}:\n", unbroken(it))));
        for finding in findings {
            let mut finding = finding.clone();
            if finding.files.len() > FILES_SHOWN + 1 {
                let more = finding.files.drain(FILES_SHOWN..).count();
                let rest = format!("... and {more} more, which --json lists");
                finding.files.push(rest);
            }
            if let Some(package) = package {
                let (fix, advice) = (&finding.fix, unbroken(advice(&finding, package)));
                finding.fix =
                    format!("If you build it: {fix}\n   fix: If you installed it: {advice}");
            }
            lines.push(format!("{finding}\n"));
        }
    }
    lines.extend(
        report
            .unused
            .iter()
            .map(|it| format!("warning[{UNUSED}]: {}\n", unbroken(unused(it)))),
    );
    lines.extend(ending(report));
    lines
}

pub fn concise(report: &CheckReport) -> Vec<String> {
    let line = |it: &Finding| {
        let file = it.files.first().map_or("", String::as_str);
        format!("{file}: {}", it.headline())
    };
    let unused = report
        .unused
        .iter()
        .map(|it| format!("warning[{UNUSED}]: {}", unused(it)));
    let lines = report.findings.iter().map(line).chain(unused);
    lines.map(unbroken).chain(ending(report)).collect()
}

pub fn notes(notes: &[String]) -> impl Iterator<Item = String> {
    notes.iter().map(|note| format!("note: {}", unbroken(note)))
}

/// The notes, what was seen, and the count.
pub fn ending(report: &CheckReport) -> Vec<String> {
    let summary = &report.summary;
    let not_run = Vec::from_iter(summary.not_run.iter().map(not_run));
    let mut lines = Vec::from_iter(notes(&report.notes).chain(notes(&not_run)));
    lines.extend(seen(summary).iter().map(unbroken));
    let mut last = format!(
        "{} and {} in {}, {} with CUDA",
        count(report.count(Severity::Error), "error"),
        count(
            report.count(Severity::Warning) + report.unused.len(),
            "warning"
        ),
        count(report.checked, "file"),
        summary.cuda_files,
    );
    if !report.known.is_empty() {
        last += &format!("; {} more in the baseline", report.known.len());
    }
    if !report.suppressed.is_empty() {
        last += &format!("; {} suppressed", report.suppressed.len());
    }
    lines.push(last);
    lines
}

fn seen(summary: &CheckSummary) -> Vec<String> {
    if summary.files_with_kernels == 0 {
        return vec!["no device code seen".to_owned()];
    }
    let way = |(runs, files): (&Runs, &Vec<String>)| match runs {
        Runs::Natively => format!("run natively in {}", count(files.len(), "file")),
        Runs::NativelyAndByJit => format!("run natively or by JIT in {}", some(files)),
        Runs::ByJit => format!("run by JIT only in {}", some(files)),
        Runs::InPart => format!("run in part in {}", some(files)),
        Runs::NotAtAll => format!("do not run in {}", some(files)),
        Runs::Unknown => format!("cannot be judged in {}", some(files)),
    };
    let gpus = summary.gpus.iter();
    gpus.map(|it| {
        format!(
            "sm_{}: kernels {}",
            it.sm,
            join(it.runs.iter().map(way), "; ")
        )
    })
    .collect()
}

/// `2 files (a.so, b.so)`.
fn some<'a>(paths: impl IntoIterator<Item = &'a String>) -> String {
    let names: Vec<_> = paths
        .into_iter()
        .map(|it| files::name_of(it.as_ref()))
        .collect();
    let more = (names.len() > FILES_NAMED).then_some("...");
    let shown = names.iter().copied().take(FILES_NAMED).chain(more);
    format!("{} ({})", count(names.len(), "file"), join(shown, ", "))
}

fn not_run(lack: &NotRun) -> String {
    let cause = match lack.without {
        Need::Gpu => "with no GPU".to_owned(),
        Need::Driver => "with no driver".to_owned(),
        Need::SymbolTable => format!("with no symbol table in {}", some(&lack.files)),
        Need::X86HostCode => format!("with no x86-64 host code in {}", some(&lack.files)),
    };
    let (weakened, stopped) = (count(lack.weakened.len(), "rule"), join(&lack.rules, ", "));
    match (lack.weakened.is_empty(), lack.rules.is_empty()) {
        (_, true) => format!("{cause}, {weakened} saw less"),
        (true, _) => format!("{cause}, these rules could not run: {stopped}"),
        _ => format!("{cause}, {weakened} saw less and these could not run: {stopped}"),
    }
}
