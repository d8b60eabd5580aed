//! The build cache: what is shared, what is rerun, and what is evicted.

use std::collections::BTreeSet;

use crate::support::{Fixture, Ran, script_scenario, write};

/// The steps that were really run, as `variant/step`.
pub fn rebuilt(ran: &Ran) -> Vec<String> {
    let steps = ran
        .each("variant")
        .into_iter()
        .zip(ran.each("build"))
        .flat_map(|(variant, build)| {
            let commands = build["commands"].as_array().unwrap().clone().into_iter();
            let fresh = commands.filter(|command| command["cached"] == false);
            fresh.map(move |command| {
                format!(
                    "{}/{}",
                    variant.as_str().unwrap(),
                    command["step"].as_str().unwrap()
                )
            })
        });
    steps.collect()
}

/// Compiles one file twice, or two files of the same name and content.
const MODULE_IDS: &str = "
title: t
sources:
  a/k.cu: &kernel __device__ int value = N;
  b/k.cu: *kernel
build:
  one.o: { kind: object, inputs: [a/k.cu], rdc: true, flags: -DN=1 }
  two.o: { kind: object, inputs: [a/k.cu], rdc: true, flags: -DN=2 }
run: null
expect: built
variants:
  one-path: { build: { two.o: { flags: -DN=3 } }, expect: built }
  two-paths: { build: { two.o: { inputs: [b/k.cu], flags: -DN=1 } }, expect: built }
";

/// The part of a module's id that nvcc derives from the path.
fn path_ids(folder: &str) -> BTreeSet<String> {
    let id = regex::bytes::Regex::new("__cudaRegisterLinkedBinary_([0-9a-f]{8})_").unwrap();
    let of = |name| {
        id.captures(&std::fs::read(format!("{folder}/{name}")).unwrap())
            .unwrap()[1]
            .to_vec()
    };
    ["one.o", "two.o"]
        .map(|name| String::from_utf8(of(name)).unwrap())
        .into()
}

#[test]
fn sharing_neither_hides_nor_invents_a_module_id_collision() {
    let fixture = Fixture::real();
    fixture.scenario("a", MODULE_IDS);
    let ran = fixture.linkpit("build --keep --jobs 1 --json").exits(0);
    assert_eq!(
        rebuilt(&ran),
        [
            "base/one.o",
            "base/two.o",
            "one-path/two.o",
            "two-paths/two.o"
        ]
    );
    let distinct: Vec<usize> = ran
        .each("kept")
        .iter()
        .map(|folder| path_ids(folder.as_str().unwrap()).len())
        .collect();
    assert_eq!(distinct, [1, 1, 2]);
}

#[test]
fn only_the_steps_that_depend_on_a_change_are_rerun() {
    let fixture = Fixture::real();
    let outside = fixture.aside("include/outside.h");
    let scenario = |header: &str, flags: &str| {
        format!(
            r##"
title: t
sources:
  inside.h: '{header}'
  a.cpp: "#include \"inside.h\"\nint a() {{ return INSIDE; }}"
  b.cpp: "#include <outside.h>\nint main() {{ return OUTSIDE; }}"
build:
  a.o: {{ kind: object, with: host, inputs: [a.cpp] }}
  b.o: {{ kind: object, with: host, inputs: [b.cpp], flags: -I{} }}
  app: {{ kind: executable, with: host, inputs: [a.o, b.o], flags: '{flags}' }}
expect: success"##,
            fixture.aside("include").display()
        )
    };
    let build = || rebuilt(&fixture.linkpit("build --json").exits(0));
    write(&outside, "#define OUTSIDE 0");
    fixture.scenario("a", &scenario("#define INSIDE 1", ""));
    assert_eq!(build().len(), 3);
    assert_eq!(build(), [""; 0]);
    fixture.scenario("a", &scenario("#define INSIDE 2", ""));
    assert_eq!(build(), ["base/a.o", "base/app"]);
    write(&outside, "#define OUTSIDE 10");
    assert_eq!(build(), ["base/b.o", "base/app"]);
    fixture.scenario("a", &scenario("#define INSIDE 2", "-s"));
    assert_eq!(build(), ["base/app"]);
    assert_eq!(
        rebuilt(&fixture.linkpit("build --no-cache --json").exits(0)).len(),
        3
    );
}

#[test]
fn a_changed_tool_is_another_toolchain() {
    let fixture = Fixture::fake();
    fixture.scenario("a", &script_scenario("true", "expect: success"));
    let build = || rebuilt(&fixture.linkpit("build --json").exits(0)).len();
    assert_eq!([build(), build()], [1, 0]);
    let nvcc = fixture.aside("toolkit-99.0.1/bin/nvcc");
    Ran::of(
        fixture
            .command_of("sed")
            .args(["-i", "$a# patched"])
            .arg(nvcc),
    )
    .exits(0);
    assert_eq!(build(), 1);
}

#[test]
fn the_cache_keeps_to_its_size_and_can_be_emptied() {
    let fixture = Fixture::fake();
    for id in ["a", "b", "c"] {
        fixture.scenario(id, &script_scenario(&id.repeat(100_000), "expect: success"));
    }
    fixture.linkpit("build").exits(0);
    fixture.linkpit("cache info").says(" 4 steps");
    fixture.linkpit("build c --cache-size 150K").exits(0);
    fixture.linkpit("cache info").says(" 2 steps");
    assert_eq!(
        rebuilt(&fixture.linkpit("build c --json").exits(0)),
        [""; 0]
    );
    fixture.linkpit("cache clean").exits(0).says(" 0 steps");
}

#[test]
fn a_dry_run_prints_the_commands_and_builds_nothing() {
    let fixture = Fixture::fake();
    fixture.scenario("a", &script_scenario("true", "expect: success"));
    fixture
        .linkpit("build --dry-run --arch sm_80")
        .exits(0)
        .says("-arch=sm_80")
        .says("app.cu -o app");
    fixture.linkpit("cache info").says(" 0 steps");
}

/// A scenario whose one step is the shell script `script`.
pub fn command_scenario(script: &str, more: &str) -> String {
    let step = serde_json::json!({ "kind": "command", "command": ["sh", "-ec", script] });
    format!(
        "title: t\nsources: {{ in.txt: one }}\nrun: null\nexpect: built\nbuild:\n  out: {step}\n{more}"
    )
}

/// Compiles a program outside the suite, and returns its path.
pub fn compiled(fixture: &Fixture, name: &str, source: &str, flags: &str) -> String {
    let program = fixture.aside(name).display().to_string();
    write(&fixture.aside(&format!("{name}.cpp")), source);
    fixture.shell(&format!("c++ {program}.cpp -o {program} {flags}"));
    program
}

#[test]
fn a_command_is_rerun_only_for_what_it_read_and_its_files_find_their_folder_again() {
    let fixture = Fixture::real();
    let outside = fixture.aside("outside.txt");
    let script = format!(
        "cat in.txt {} > out; printf '#include \"%s/made.h\"' \"$PWD\" > made.c; touch made.h",
        outside.display()
    );
    let scenario = |flags: &str| {
        let step =
            format!("  made.o: {{ kind: object, with: host, inputs: [made.c], flags: {flags} }}");
        command_scenario(&script, &step).replace("  out:", "  made.c:")
    };
    let build = || rebuilt(&fixture.linkpit("build --json").exits(0));
    write(&outside, "1");
    fixture.scenario("a", &scenario("-O1"));
    assert_eq!(build(), ["base/made.c", "base/made.o"]);
    assert_eq!(build(), [""; 0]);
    fixture.scenario("a", &scenario("-O2"));
    assert_eq!(build(), ["base/made.o"]);
    write(&outside, "22");
    assert_eq!(build()[0], "base/made.c");
    fixture.scenario("a", &scenario("-O2").replace(": one", ": two"));
    assert_eq!(build()[0], "base/made.c");
}

#[test]
fn a_command_that_the_cache_cannot_stand_in_for_is_run_every_time() {
    let fixture = Fixture::fake();
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let client = "#include <arpa/inet.h>\nint main() {
        sockaddr_in to = { AF_INET, htons(PORT), { htonl(INADDR_LOOPBACK) } };
        return connect(socket(AF_INET, SOCK_STREAM, 0), (sockaddr *)&to, sizeof to); }";
    let port = format!("-DPORT={}", server.local_addr().unwrap().port());
    let asks = compiled(&fixture, "client", client, &port);
    let later = "  later: { kind: command, command: touch later, needs: [out] }";
    for (script, more, is_rerun) in [
        ("true", "", false),
        (&asks, "", true),
        ("echo more >> in.txt", "", true),
        ("mkdir empty", "", true),
        ("touch a; ln a b", "", true),
        ("true", later, true),
    ] {
        fixture.scenario(
            "a",
            &command_scenario(&format!("{script}; touch out"), more),
        );
        fixture.linkpit("build").exits(0);
        let again = rebuilt(&fixture.linkpit("build --json").exits(0));
        assert_eq!(again.contains(&"base/out".to_owned()), is_rerun, "{script}");
    }
}

#[test]
fn a_step_is_rerun_when_anything_that_a_lookup_or_an_exec_went_through_changes() {
    let fixture = Fixture::fake();
    let top = fixture.aside("t").display().to_string();
    let shell = |script: &str| fixture.shell(&format!("mkdir -p {top}; cd {top}; {script}"));
    shell(
        "mkdir -p v1/sub v2/sub include plain; echo > v1/v.h; echo > v2/v.h; echo > plain/v.h
        for it in folder entered second own climbed read; do ln -s v1 $it; done
        ln -s second first; ln -s ../v1/v.h include/linked-to-a-shorter-path.h
        ln -s /bin/true shell; cp /bin/true inner
        for it in shell inner middle; do echo \"#! $PWD/$it -e\" > by-$it; done
        cp by-inner middle; chmod +x by-* middle
        ln -s $(readelf -l /bin/sh | sed -n 's/.*interpreter: \\(.*\\)]/\\1/p') loader",
    );
    let flags = format!("-Wl,--dynamic-linker={top}/loader");
    let loaded = compiled(&fixture, "loaded", "int main() {}", &flags);
    let command = |script: &str| command_scenario(&format!("({script}); touch out"), "");
    let including = |header: &str, folder: &str| {
        format!(
            "title: t\nsources: {{ m.cpp: '#include <{header}>' }}\nrun: null\nexpect: built\n\
            build: {{ sub/out: {{ kind: object, with: host, inputs: [m.cpp], flags: [-isystem, TOP/{folder}] }} }}"
        )
    };
    let cases = [
        (including("v.h", "folder"), "ln -sfn v2 folder"),
        (
            including("linked-to-a-shorter-path.h", "include"),
            "ln -sf ../v2/v.h include/linked-to-a-shorter-path.h",
        ),
        (command("cd TOP/entered; cat v.h"), "ln -sfn v2 entered"),
        (command("cd TOP/first/sub"), "ln -sfn v2 second"),
        (command("ln -s TOP/own l; cat l/v.h"), "ln -sfn v2 own"),
        (command("test -d TOP/climbed/sub/.."), "ln -sfn v2 climbed"),
        (command("readlink TOP/read"), "ln -sfn v2 read"),
        (
            command("cd TOP/plain; cat v.h"),
            "mv plain old; ln -s old plain",
        ),
        (
            command("cd TOP; cat /proc/self/cwd/v2/v.h"),
            "echo >> v2/v.h",
        ),
        (command("TOP/by-shell"), "ln -sf /bin/echo shell"),
        (command("TOP/by-middle"), "cp /bin/echo inner"),
        (command(&loaded), "cp loader copy; ln -sf copy loader"),
    ];
    for (scenario, change) in cases {
        fixture.scenario("a", &scenario.replace("TOP", &top));
        let build = || rebuilt(&fixture.linkpit("build --json").exits(0)).len();
        assert_eq!([build(), build()], [1, 0], "before {change}");
        shell(change);
        assert_eq!(build(), 1, "after {change}");
    }
}
