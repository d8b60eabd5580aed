//! `linkpit trace`. The loader is the real one; CUPTI is `fakes/cupti.c`.

mod calls;
mod glibcs;
mod loading;
mod patterns;
mod processes;
mod signals;
mod tls;
mod transparency;

use serde_json::Value;

use crate::support::{CHECKOUT, Fixture, Ran};

const LINKPIT: &str = env!("CARGO_BIN_EXE_linkpit");

struct Traced {
    ran: Ran,
    json: Value,
}

impl Traced {
    #[track_caller]
    fn is(self, code: i32, verdict: &str) -> Self {
        assert_eq!(self.json["verdict"], verdict, "{}", self.ran.stderr);
        let ran = self.ran.exits(code);
        Self { ran, ..self }
    }

    #[track_caller]
    fn says(self, text: &str) -> Self {
        let ran = self.ran.says(text);
        Self { ran, ..self }
    }

    #[track_caller]
    fn blames(self, rule: &str) -> Self {
        assert_eq!(self.json["cause"], rule, "{}", self.ran.stderr);
        assert_eq!(self.json["findings"][0]["rule"], rule);
        self
    }

    #[track_caller]
    fn shows(self, scenario: &str) -> Self {
        assert_eq!(self.json["scenario"], scenario, "{}", self.ran.stderr);
        let see = format!("linkpit explain {}", self.json["cause"].as_str().unwrap());
        self.says(&see)
    }

    /// The scenario of the likeliest pitfall, where none is shown to be the cause.
    #[track_caller]
    fn suggestion(&self) -> Option<&str> {
        assert_eq!(self.json["cause"], Value::Null, "{}", self.ran.stderr);
        self.json["possible"][0]["scenario"].as_str()
    }

    #[track_caller]
    fn suggests(self, scenario: &str) -> Self {
        assert_eq!(self.suggestion(), Some(scenario), "{}", self.ran.stderr);
        self.says("could be: ").says("see: linkpit explain ")
    }
}

/// `line` is what follows `trace --json FILE`.
fn trace(fixture: &Fixture, line: &str) -> Traced {
    let ran = fixture.linkpit(&format!("trace --json trace.json {line}"));
    let json = serde_json::from_str(&fixture.read("trace.json")).unwrap();
    Traced { ran, json }
}

/// Builds a program or, for a name with `.so`, a library. Each finds the libraries beside it.
#[track_caller]
fn build(fixture: &Fixture, name: &str, source: &str, flags: &str) {
    let headers = ["dlfcn", "signal", "stdio", "stdlib", "unistd", "sys/wait"];
    let headers = headers.map(|it| format!("#include <{it}.h>\n")).concat();
    fixture.write(&format!("{name}.c"), &(headers + source));
    let soname = name.rsplit('/').next().unwrap();
    let kind = match name.contains(".so") {
        true => format!("-shared -fPIC -Wl,-soname,{soname}"),
        false => String::new(),
    };
    let paths =
        "-L. -Wl,--no-as-needed,--allow-shlib-undefined,--enable-new-dtags,-rpath,'$ORIGIN'";
    let glibc = glibcs::flags();
    fixture.shell(&format!(
        "cc -w {kind} {glibc} {name}.c -o {name} {paths} {flags} -ldl"
    ));
}

/// Puts `libcuda.so.1` in the suite's folder, and `libcupti.so.13` in its `toolkit/lib`.
fn add_fake_cupti(fixture: &mut Fixture) {
    let source = format!("#include \"{CHECKOUT}/harness/tests/cli/fakes/cupti.c\"");
    build(fixture, "libcuda.so.1", &source, "-DDRIVER");
    build(fixture, "toolkit/lib/libcupti.so.13", &source, "");
    fixture.set("VIRTUAL_ENV", fixture.path("toolkit"));
}
