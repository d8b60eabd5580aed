//! Following a failed build or load to its cause, with the real compilers, linkers and loader.

mod catalogue;
mod elsewhere;
mod libraries;
mod macros;
mod symbols;
mod unrelated;

use serde_json::Value;

use crate::support::{Fixture, Ran};

struct Answer {
    ran: Ran,
    json: Value,
}

/// A project with these files, in which `prepare` has run.
#[track_caller]
fn project(files: &[(&str, &str)], prepare: &str) -> Fixture {
    let fixture = Fixture::real();
    for (name, text) in files {
        fixture.write(name, text);
    }
    fixture.shell(prepare);
    fixture
}

#[track_caller]
fn trace(fixture: &Fixture, script: &str) -> Answer {
    let mut command = fixture.command("trace --json trace.json -- sh -c");
    let ran = Ran::of(command.arg(script));
    let json = serde_json::from_str(&fixture.read("trace.json")).unwrap();
    Answer { ran, json }
}

impl Answer {
    #[track_caller]
    fn is(self, verdict: &str) -> Self {
        assert_eq!(self.json["verdict"], verdict, "{}", self.ran.stderr);
        self
    }

    /// The cause is shown, and its message or its fix has each of `texts`.
    #[track_caller]
    fn names(self, pitfall: &str, texts: &[&str]) -> Self {
        assert_eq!(self.json["cause"], pitfall, "{}", self.ran.stderr);
        let found = &self.json["findings"][0];
        let said = ["message", "fix"]
            .map(|it| found[it].as_str().unwrap())
            .join("\n");
        for text in texts {
            assert!(said.contains(text), "no `{text}` in\n{said}");
        }
        self.is("link")
    }
}
