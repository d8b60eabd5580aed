//! What `run` and `build` print: a line for each result, a bar on a terminal, and a summary.

use indicatif::{ProgressBar, ProgressStyle};

use crate::render::results::{self, Rerun};
use base::support::{join, tell};
use suite::model::{Status, VariantResult};
use suite::store::ResultFile;

/// More notes than this are in the results only.
const MOST_NOTES: usize = 20;

pub struct Progress {
    /// Draws nothing unless standard error is a terminal.
    bar: ProgressBar,
    /// Whether standard output is taken by JSON.
    to_stderr: bool,
}

impl Progress {
    pub fn new(to_stderr: bool) -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} {elapsed}");
        let bar = ProgressBar::no_length()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        Self { bar, to_stderr }
    }

    pub fn start(&self, total: usize) {
        self.bar.set_length(total as u64);
        self.bar
            .enable_steady_tick(std::time::Duration::from_millis(500));
    }

    fn print(&self, text: &str) {
        self.bar.suspend(|| match self.to_stderr {
            true => tell(text),
            false => super::say(text),
        });
    }

    /// `None` is a variant that an error kept from having a result.
    pub fn advance(&self, result: Option<&VariantResult>) {
        self.bar.inc(1);
        if let Some(result) = result {
            self.print(&results::line(result));
        }
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    pub fn finish(&self, file: &ResultFile, rerun: &Rerun) {
        self.clear();
        let results = || file.results.iter();
        let with = |status: Status| results().filter(move |it| it.verdict.status == status);
        for result in with(Status::Failed) {
            self.print(&format!(
                "\n{}",
                results::failure(result, &file.results, rerun)
            ));
        }
        let notes = results::all_notes(&file.results);
        if !notes.is_empty() {
            self.print(&format!("\n{}", join(notes.iter().take(MOST_NOTES), "\n")));
            if notes.len() > MOST_NOTES {
                self.print(&format!(
                    "and {} more notes, which --json shows",
                    notes.len() - MOST_NOTES
                ));
            }
            self.print(&format!("To record these results: {}", rerun.accept()));
        }
        let counts = [
            Status::Passed,
            Status::Failed,
            Status::Skipped,
            Status::NotRun,
        ]
        .map(|status| format!("{} {status}", with(status).count()));
        let gpu = join(file.gpu.iter().map(|gpu| format!(" on {gpu}")), "");
        let (counts, seconds) = (counts.join(", "), file.seconds);
        self.print(&format!("\n{counts} in {seconds:.1} s{gpu}"));
    }
}
