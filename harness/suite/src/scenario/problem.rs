//! What is wrong with a scenario file, shown with the lines that it points at.

use std::fmt;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use itertools::Itertools;

use base::support::yaml::Span;
use base::support::{Error, printable, unbroken};

const MOST_SHOWN: usize = 50;

#[derive(Clone, Debug)]
pub struct Problem {
    pub message: String,
    pub help: Option<String>,
    /// `None` for a problem with the file as a whole.
    pub span: Option<Span>,
}

/// Every problem in one file.
#[derive(Clone, Debug)]
pub struct Invalid {
    pub path: PathBuf,
    pub(super) text: String,
    pub(super) problems: Vec<Problem>,
}

impl Invalid {
    pub fn whole_file(path: &Path, message: String) -> Self {
        Self {
            path: path.to_owned(),
            text: String::new(),
            problems: vec![Problem {
                message,
                help: None,
                span: None,
            }],
        }
    }

    pub fn messages(&self) -> impl Iterator<Item = &String> {
        self.problems.iter().map(|problem| &problem.message)
    }

    /// Every problem, with its line and column from 1.
    pub fn to_json(&self) -> Vec<serde_json::Value> {
        // The problems are in order of place, so one pass over the text finds them all.
        let mut chars = self.text.char_indices().peekable();
        let (mut line, mut column) = (1, 1);
        let describe = |problem: &Problem| {
            let place = problem.span.as_ref().map(|span| {
                while let Some((_, c)) = chars.next_if(|(at, _)| *at < span.start) {
                    (line, column) = match c {
                        '\n' => (line + 1, 1),
                        _ => (line, column + 1),
                    };
                }
                (line, column)
            });
            let (line, column) = place.unzip();
            serde_json::json!({
                "file": self.path.display().to_string(), "line": line, "column": column,
                "message": problem.message, "help": problem.help,
            })
        };
        self.problems.iter().map(describe).collect()
    }

    /// The renderer panics on a span that is out of range or splits a character.
    fn clamp(&self, span: &Span) -> Span {
        let boundary =
            |at: usize| (0..=at.min(self.text.len())).rfind(|at| self.text.is_char_boundary(*at));
        let start = boundary(span.start).unwrap_or(0);
        let line = self.text[start..].split(['\r', '\n']).next();
        let line_end = start + line.map_or(0, str::len);
        start..boundary(span.end).unwrap_or(0).clamp(start, line_end)
    }

    fn render(&self, problem: &Problem) -> String {
        let path = unbroken(self.path.display());
        let Some(span) = &problem.span else {
            return printable(&format!("error: {path} {}", problem.message));
        };
        let snippet = Snippet::source(&self.text)
            .path(&path)
            .annotation(AnnotationKind::Primary.span(self.clamp(span)));
        let mut group =
            Group::with_title(Level::ERROR.primary_title(&problem.message)).element(snippet);
        if let Some(help) = &problem.help {
            group = group.element(Level::HELP.message(help));
        }
        printable(&Renderer::plain().render(&[group]))
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = self.problems.iter().take(MOST_SHOWN);
        let shown = shown.map(|it| self.render(it)).join("\n\n");
        // Whoever shows an error puts "error: " before it.
        f.write_str(shown.strip_prefix("error: ").unwrap_or(&shown))?;
        let path = unbroken(self.path.display());
        match self.problems.len().saturating_sub(MOST_SHOWN) {
            0 => Ok(()),
            more => write!(f, "\n\nand {more} more in {path}"),
        }
    }
}

impl std::error::Error for Invalid {}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::input(invalid)
    }
}
