//! `reduce`, and the test script that `export` writes for C-Vise. Host code stands in for CUDA.

use crate::support::{Fixture, Ran};

/// `rest` follows the steps.
fn scenario(fixture: &Fixture, main: &str, library: &str, rest: &str) {
    let [main, library] = [main, library].map(|it| serde_json::json!(it));
    let yaml = format!(
        "title: t\nsources:\n  src/main.cpp: {main}\n  src/lib.cpp: {library}\n  notes.txt: none\n  \
         other.cpp: \"int other() {{ return 1; }}\"\nbuild:\n  \
         out/main.o: {{ kind: object, with: host, inputs: [src/main.cpp], flags: -Wall -DUNUSED }}\n  \
         lib.o: {{ kind: object, with: host, inputs: [src/lib.cpp] }}\n  \
         other.o: {{ kind: object, with: host, inputs: [other.cpp] }}\n  \
         liblib.a: {{ kind: archive, inputs: [lib.o, other.o] }}\n{rest}\n"
    );
    fixture.scenario("bug", &yaml);
}

const APP: &str = "  app: { kind: executable, with: host, inputs: [out/main.o, liblib.a] }";
const PRINTS: &str = "extern \"C\" int printf(const char*, ...);\nint other();\nint value();\n\
    int main() {\n  printf(\"other %d\\n\", other());\n  int* p = new int;\n  *p = value();\n  printf(\"value %d\\n\", *p);\n}\n";

/// The output, which must pass as it stands.
fn reduce(fixture: &Fixture, options: &str) -> String {
    let before = fixture.read("scenarios/bug.yaml");
    fixture
        .linkpit(&format!("reduce bug -o small.yaml {options}"))
        .exits(0);
    assert_eq!(fixture.read("scenarios/bug.yaml"), before);
    fixture.linkpit("run small.yaml").exits(0);
    fixture.read("small.yaml")
}

#[test]
fn a_wrong_order_does_not_become_a_missing_definition_or_a_missing_main() {
    let fixture = Fixture::fake();
    let app = "  app: { kind: executable, with: host, inputs: [liblib.a, out/main.o] }\nexpect: host-link-error";
    let main = "// Comment\nnamespace n { int f(); }\nint unused() { return 2; }\nint main() {\n  n::f();\n  unused();\n}\n";
    scenario(
        &fixture,
        main,
        "namespace n {\nint g() { return 1; }\nint f() { return 1; }\n}\n",
        app,
    );
    let small = reduce(&fixture, "");
    for kept in [
        "int f() { return 1; }",
        "int main()",
        "inputs: [liblib.a, main.o]",
        "undefined reference to `n::f()'",
    ] {
        assert!(small.contains(kept), "no `{kept}` in:\n{small}");
    }
    for gone in [
        "Comment", "unused", "g()", "other", "notes", "flags", "src/",
    ] {
        assert!(!small.contains(gone), "`{gone}` in:\n{small}");
    }
}

#[test]
fn a_wrong_result_needs_a_fix_which_is_reduced_alongside() {
    let fixture = Fixture::fake_with_gpu();
    let run = format!("{APP}\nrun: {{ stdout: [other 1, value 2] }}\nexpect: wrong-result");
    let library =
        |value| format!("int spare() {{ return 0; }}\nint value() {{ return {value}; }}\n");
    scenario(&fixture, PRINTS, &library(2), &run);
    fixture
        .linkpit("reduce bug -o small.yaml")
        .exits(2)
        .says("does not fail");
    fixture.scenario("good", &fixture.read("scenarios/bug.yaml"));
    scenario(&fixture, PRINTS, &library(1), &run);
    fixture
        .linkpit("reduce bug -o small.yaml")
        .exits(2)
        .says("--fix or --good-toolkit");
    fixture
        .linkpit("reduce bug -o small.yaml --fix base")
        .exits(2)
        .says("does not cure");
    assert!(!fixture.path("small.yaml").exists());

    let small = reduce(&fixture, "--fix good");
    assert!(
        small.contains("return 1;") && small.contains("return 2;"),
        "{small}"
    );
    assert!(
        !small.contains("other") && !small.contains("spare"),
        "{small}"
    );
    fixture
        .linkpit("reduce small.yaml -o small.yaml")
        .exits(2)
        .says("never changed");
    fixture
        .linkpit("reduce bug -o scenarios/good.yaml")
        .exits(2)
        .says("is there already");
}

#[test]
fn a_failure_that_varies_is_repeated_and_a_candidate_that_hangs_is_killed() {
    let fixture = Fixture::fake_with_gpu();
    // Only the third run fails, and it ends only if `done` is set.
    let main = "#include <unistd.h>\n#include <sys/stat.h>\nint main() {\n  int done = 0;\n  done = 1;\n  \
        return done ? 5 * (mkdir(\"a\", 0700) && mkdir(\"b\", 0700) && !mkdir(\"c\", 0700)) : pause();\n}\n";
    scenario(
        &fixture,
        main,
        "",
        &format!("{APP}\nrun: {{ timeout: 2s }}\nexpect: [exit, success]"),
    );
    let small = reduce(&fixture, "");
    assert!(
        small.contains("repeat: 20") && !small.contains("lib.o"),
        "{small}"
    );
}

#[test]
fn a_sick_gpu_ends_it_with_the_best_so_far_on_disk() {
    let fixture = Fixture::fake_with_gpu();
    let main = format!(
        "#include <unistd.h>\n#include <fcntl.h>\nint main() {{\n  int fine = 0;\n  fine = 1;\n  \
         return fine ? 5 : creat(\"{}\", 0600) + pause();\n}}\n",
        fixture.aside("sick").display()
    );
    scenario(
        &fixture,
        &main,
        "",
        &format!("{APP}\nrun: {{ timeout: 2s }}\nexpect: exit"),
    );
    fixture
        .linkpit("reduce bug -o small.yaml")
        .exits(3)
        .says("health check");
    fixture.linkpit("validate small.yaml").exits(0);
}

#[test]
fn with_a_rule_it_needs_no_gpu() {
    let fixture = Fixture::real();
    fixture.scenario(
        "bug",
        "title: t\nsources: { a.cu: \"__global__ void k() {}\\nint main() { k<<<1, 1>>>(); }\\n\", b.cu: '' }\n\
         build: { app: { kind: executable, inputs: [a.cu], arch: other } }\nexpect: no-kernel-image-for-device",
    );
    fixture
        .linkpit("reduce bug -o small.yaml")
        .exits(3)
        .says("--finds RULE");
    fixture
        .linkpit("reduce bug -o small.yaml --finds stub-driver")
        .exits(2)
        .says("does not find");
    let small = reduce(&fixture, "--finds no-image-for-gpu");
    assert!(
        small.contains("finds: [no-image-for-gpu]")
            && small.contains("[other]")
            && !small.contains("b.cu"),
        "{small}"
    );
}

#[test]
fn the_exported_test_takes_only_sources_that_fail_and_are_cured_as_before() {
    let fixture = Fixture::fake_with_gpu();
    let rest = format!(
        "{APP}\nrun: {{ stdout: [value 2] }}\nexpect: wrong-result\n\
         variants: {{ two: {{ fix: f, build: {{ lib.o: {{ flags: -DTWO }} }}, expect: success }} }}"
    );
    let library =
        "#ifdef TWO\nint value() { return 2; }\n#else\nint value() { return 1; }\n#endif\n";
    scenario(&fixture, PRINTS, library, &rest);
    fixture.linkpit("export bug").exits(0);
    for (main, code) in [
        (PRINTS.to_owned(), 0),
        (PRINTS.replace("other()", "other( )"), 0),
        (PRINTS.replace("*p);", "*p); return *p - 2;"), 0),
        (PRINTS.replace("value()", "other()"), 1),
        (PRINTS.replace("*p);", "2);"), 1),
        (PRINTS.replace("new int", "0"), 1),
        ("}".to_owned(), 1),
    ] {
        fixture.write("candidate/src/main.cpp", &main);
        let mut test = fixture.command_of("sh");
        Ran::of(
            test.arg("../bug/interesting.sh")
                .current_dir(fixture.path("candidate")),
        )
        .exits(code);
    }
}

#[test]
fn a_command_keeps_its_program() {
    let fixture = Fixture::fake();
    let rest = "build: { app: { kind: command, command: [c++, -O1, main.cpp, -o, app] } }\nrun: null\nexpect: host-link-error";
    fixture.write(
        "big.yaml",
        &format!(
            "title: t\nsources: {{ main.cpp: 'int f(); int main() {{ return f(); }}' }}\n{rest}"
        ),
    );
    fixture.linkpit("reduce big.yaml -o small.yaml").exits(0);
    let small = fixture.read("small.yaml");
    assert!(small.contains("c++") && !small.contains("-O1"), "{small}");
}

/// A library of templates, in headers that include each other, with macros and dead branches.
fn write_library(fixture: &Fixture, qualifier: &str) {
    let config = format!(
        "#pragma once\n#ifdef __NEVER__\n#error no\n#else\n#define API {qualifier}\n#endif\n\
         #define GETTER(name) API int get_##name() const {{ return name; }}\n"
    );
    fixture.write("scenarios/lib/config.h", &config);
    for part in 0..40 {
        let mut text =
            format!("\u{feff}// Part {part}.\r\n#ifndef PART_{part}\r\n#define PART_{part}\r\n");
        text += &format!(
            "#include \"config.h\"\n#include \"part{}.h\"\nnamespace lib {{\n",
            (part + 1) % 40
        );
        for own in 0..6 {
            text += &format!(
                "template <class T>\nstruct Box{part}_{own} {{\n  T size;\n  GETTER(size)\n}};\n"
            );
        }
        fixture.write(
            &format!("scenarios/lib/part{part}.h"),
            &(text + "}\n#endif\n"),
        );
    }
}

/// The reduced scenario, which has none of the library's files.
fn reduce_library(fixture: &Fixture, sources: serde_json::Value, rest: &str) -> String {
    let mut sources = sources;
    sources["lib"] = serde_json::json!({ "file": "lib" });
    fixture.scenario("bug", &format!("title: t\nsources: {sources}\n{rest}"));
    let ran = fixture
        .linkpit("reduce bug -o small.yaml --json")
        .exits(0)
        .json();
    assert!(ran["before"]["lines"].as_u64() > Some(1000), "{ran}");
    assert!(ran["after"]["lines"].as_u64() < Some(15), "{ran}");
    assert!(ran["candidates"].as_u64() < Some(150), "{ran}");
    fixture.linkpit("run small.yaml").exits(0);
    fixture.read("small.yaml")
}

#[test]
fn real_headers_go_by_their_structure_while_the_fix_still_works() {
    let fixture = Fixture::fake_with_gpu();
    write_library(&fixture, "inline");
    let main = "#include \"lib/part0.h\"\n#ifdef CURED\nconst int start = 0;\n#else\nconst int start = 7;\n#endif\n\
        int main() {\n  lib::Box9_2<int> box{start};\n  return box.get_size();\n}\n";
    let rest = "build: { app: { kind: executable, with: host, inputs: [main.cpp] } }\nexpect: exit\n\
        variants: { cured: { build: { app: { flags: -DCURED } }, expect: success } }";
    let small = reduce_library(&fixture, serde_json::json!({ "main.cpp": main }), rest);
    assert!(
        small.contains("#ifdef CURED") && !small.contains("Box8"),
        "{small}"
    );
}

#[test]
fn what_nvlink_misses_is_used_by_a_kernel_of_its_own() {
    let fixture = Fixture::real();
    write_library(&fixture, "__host__ __device__");
    let main = "#include \"lib/part0.h\"\n__device__ int size(const lib::Box3_1<int>&);\n\
        template <class F> __global__ void each(F f) { f(); }\n\
        struct Work {\n  lib::Box3_1<int> box;\n  __device__ void operator()() { size(box); }\n};\n\
        int main() { each<<<1, 1>>>(Work()); }\n";
    let rest = "build: { app: { kind: executable, inputs: [main.cu], rdc: true } }\nexpect: device-link-error";
    let small = reduce_library(&fixture, serde_json::json!({ "main.cu": main }), rest);
    assert!(
        small.contains("uses_it(") && !small.contains("Work"),
        "{small}"
    );
}
