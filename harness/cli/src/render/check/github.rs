//! Findings as the workflow commands that GitHub Actions shows as annotations.

use super::{UNUSED, unused};
use diagnosis::check::{CheckReport, without_member};
use suite::model::Finding;

pub fn annotations(report: &CheckReport) -> Vec<String> {
    let annotation = |it: &Finding| {
        let file = it.files.first().map_or("", |file| without_member(file));
        let files = it.files.iter().map(|file| format!("\nfile: {file}"));
        let (files, fix, rule) = (String::from_iter(files), &it.fix, &it.rule);
        let text = format!(
            "{}{files}\nfix: {fix}\nsee: linkpit explain {rule}",
            it.message
        );
        let (file, text) = (property(file.trim_start_matches("./")), data(&text));
        format!(
            "::{} title=linkpit ({rule}),file={file}::{text}",
            it.severity
        )
    };
    let unused = report.unused.iter().map(unused);
    let unused = unused.map(|it| format!("::warning title=linkpit ({UNUSED})::{}", data(&it)));
    let findings = report.findings.iter().map(annotation);
    findings.chain(unused).collect()
}

fn data(text: &str) -> String {
    text.replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
