//! What a long command shows meanwhile. `run` and `build` print a line for each result, and a summary.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use diagnosis::check;
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;

use crate::query::diff::Diff;
use crate::render::diff::Markup;
use crate::render::results::{self, Rerun};
use base::support::{Role, Styled, tell};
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
        self.bar.set_position(0);
        self.bar.enable_steady_tick(Duration::from_millis(500));
    }

    pub fn print(&self, text: &Styled) {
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

    /// `comparisons` come last but for the counts.
    pub fn finish(&self, file: &ResultFile, comparisons: &[Diff], rerun: &Rerun) {
        self.clear();
        let (results, mut text) = (&file.results, Styled::new());
        let with = |status| results.iter().filter(move |it| it.verdict.status == status);
        for result in with(Status::Failed) {
            text.line("")
                .append(&results::failure(result, results, rerun));
        }
        let notes = results::all_notes(results);
        if !notes.is_empty() {
            text.line("").notes(notes.iter().take(MOST_NOTES));
            if let more @ 1.. = notes.len().saturating_sub(MOST_NOTES) {
                text.line(format!("and {more} more notes, which --json shows"));
            }
            text.line(format!("To record these results: {}", rerun.accept()))
                .whole();
        }
        for diff in comparisons {
            text.line("").append(&diff.text(Markup::Terminal, false));
        }
        let statuses = [
            Status::Passed,
            Status::Failed,
            Status::Skipped,
            Status::NotRun,
        ];
        let counts = statuses.map(|status| format!("{} {status}", with(status).count()));
        let gpu = file.gpu.iter().map(|gpu| format!(" on {gpu}")).join("");
        let summary = format!("{} in {:.1} s{gpu}", counts.join(", "), file.seconds);
        let is_good = with(Status::Failed).count() == 0;
        let role = if is_good { Role::Good } else { Role::Bad };
        self.print(text.line("").styled(role, summary));
    }
}

/// Does the work of a check, with a line on a terminal that says how far it has come.
pub fn while_showing<T>(progress: &check::Progress, work: impl FnOnce() -> T) -> T {
    let (bar, (done, waiting)) = (ProgressBar::new_spinner(), mpsc::channel::<()>());
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while waiting.recv_timeout(Duration::from_millis(300)) == Err(RecvTimeoutError::Timeout)
            {
                bar.set_message(match progress.now() {
                    (work, _, 0) => work.to_owned(),
                    (work, done, total) => format!("{work} {done}/{total}"),
                });
                bar.tick();
            }
            bar.finish_and_clear();
        });
        let result = work();
        drop(done);
        result
    })
}
