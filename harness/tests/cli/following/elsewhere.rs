//! The same answers from a log and from a build folder, and in a build system's own words.

use super::*;

const SOURCES: [(&str, &str); 3] = [
    ("main.cpp", "int layer(); int main() { return layer(); }"),
    (
        "layer.cpp",
        "int core(int); int layer() { return core(0); }",
    ),
    ("core.cpp", "int core(int x) { return x; }"),
];

const CMAKE: &str = "cmake_minimum_required(VERSION 3.18)
project(p CXX)
add_library(kernels STATIC core.cpp)
set_target_properties(kernels PROPERTIES OUTPUT_NAME k)
add_library(layer STATIC layer.cpp)
add_executable(app main.cpp)
target_link_libraries(app PRIVATE layer)
";

#[track_caller]
fn explain(fixture: &Fixture, log: &str, flags: &str) -> Value {
    fixture.write("log.txt", log);
    let linkpit = env!("CARGO_BIN_EXE_linkpit");
    fixture
        .shell(&format!(
            "'{linkpit}' explain {flags} --json < log.txt || true"
        ))
        .json()
}

#[test]
fn a_log_is_followed_only_as_far_as_its_files_are_there() {
    let fixture = project(
        &SOURCES,
        "mkdir b && cd b && c++ -c ../*.cpp && ar rcs libcore.a core.o",
    );
    let link = "c++ -L. -lcore main.o layer.o -o app";
    let said = fixture.shell(&format!("cd b && ! {link}")).stderr;
    let log = format!(
        "make: Entering directory '{}'\n{link}\n{said}",
        fixture.path("b").display()
    );
    for log in [
        log.clone(),
        format!("\u{feff}{}", log.replace('\n', "\r\n\r\n")),
    ] {
        let answer = explain(&fixture, &log, "");
        assert_eq!(
            [&answer["answer"], &answer["causes"][0]["pitfall"]],
            ["confirmed", "library-before-its-user"]
        );
    }
    let bare = explain(&fixture, &said, "--check b");
    assert!(
        bare["causes"][0]["findings"][0]["message"]
            .as_str()
            .unwrap()
            .contains("b/core.o"),
        "{bare}"
    );
    assert_eq!(explain(&fixture, &said, "")["answer"], "undecided");
    fixture.shell("rm -r b");
    assert_eq!(explain(&fixture, &log, "")["answer"], "undecided");
}

#[test]
fn a_failed_load_is_followed_from_its_message() {
    let prepare = "mkdir lib && c++ -shared -fPIC layer.cpp core.cpp -o lib/liblayer.so && c++ main.cpp -Llib -llayer -o app";
    let fixture = project(&SOURCES, prepare);
    let answer = explain(&fixture, &fixture.shell("./app || true").stderr, "");
    let message = answer["causes"][0]["findings"][0]["message"]
        .as_str()
        .unwrap();
    assert!(message.ends_with("It is in lib."), "{message}");
}

#[test]
fn check_does_not_call_objects_clean_that_nothing_was_linked_from() {
    let fixture = project(&SOURCES, "mkdir b && cd b && c++ -c ../*.cpp");
    let ran = fixture
        .linkpit("check b")
        .exits(0)
        .says("nothing was linked from 3 files");
    assert!(!ran.stdout.contains("0 errors"));
    fixture
        .shell("echo 'int core(long) { return 0; }' > other.cpp && c++ -c other.cpp -o b/core.o");
    fixture
        .linkpit("check b")
        .says("warning[failing-link]")
        .says("defines `core(long)`");
    fixture.shell("cd b && c++ -c ../core.cpp && c++ *.o -o app");
    fixture
        .linkpit("check b")
        .exits(0)
        .says("0 errors and 0 warnings");
}

#[test]
#[ignore = "needs cmake, make and ninja"]
fn cmake_is_told_the_targets() {
    let edit = "target_link_libraries(layer PRIVATE kernels)";
    for generator in ["'Unix Makefiles'", "Ninja"] {
        let fixture = project(&SOURCES, ":");
        fixture.write("CMakeLists.txt", CMAKE);
        fixture
            .shell(&format!("cmake -B b -G {generator}"))
            .exits(0);
        fixture.shell("cmake --build b --target kernels").exits(0);
        let log = trace(&fixture, "cmake --build b --target app")
            .names("library-left-out", &[edit, "b/libk.a"])
            .ran;
        let log = log.stdout + log.stderr.split("linkpit: ").next().unwrap();
        assert!(
            explain(&fixture, &log, "--check b")["causes"][0]["fix"]
                .as_str()
                .unwrap()
                .contains(edit)
        );
        fixture
            .linkpit("check b")
            .exits(1)
            .says("error[failing-link]")
            .says(edit);

        fixture.write("CMakeLists.txt", &format!("{CMAKE}{edit}\n"));
        trace(&fixture, "cmake --build b && b/app").is("healthy");
        fixture.linkpit("check b").exits(0).says("0 errors");

        fixture.write(
            "CMakeLists.txt",
            &format!("{CMAKE}target_link_libraries(app PRIVATE ${{CMAKE_SOURCE_DIR}}/gone/libk.a)"),
        );
        trace(&fixture, "cmake --build b")
            .names("runtime-folder-left-out", &["Name b/libk.a in its place"]);
    }
}

#[test]
#[ignore = "needs cmake, make and ninja"]
fn the_edit_is_the_same_wherever_a_parallel_build_stopped_in_the_other_target() {
    let edit = "target_link_libraries(layer PRIVATE kernels)";
    let kinds = [("STATIC", "b/libk.a"), ("SHARED", "b/libk.so")];
    for (generator, (kind, library)) in ["'Unix Makefiles'", "Ninja"].into_iter().zip(kinds) {
        let fixture = project(&SOURCES, "echo 'int early;' > early.cpp");
        let configure = |sources: &str| {
            let kernels = format!("kernels {kind} {sources}");
            fixture.write(
                "CMakeLists.txt",
                &CMAKE.replace("kernels STATIC core.cpp", &kernels),
            );
            fixture
                .shell(&format!("cmake -B b -G {generator}"))
                .exits(0);
        };
        let names_after = |step: &str, place: &str| {
            fixture.shell(step).exits(0);
            trace(&fixture, "cmake --build b --target app")
                .names("library-left-out", &[edit, place]);
        };
        let build = "cmake --build b --target kernels";
        configure("early.cpp");
        fixture
            .shell(&format!(
                "{build} && mv {library} before && touch -d -1hour before"
            ))
            .exits(0);
        configure("early.cpp core.cpp");

        // The source is not compiled, and the library is absent or from an earlier build.
        names_after(":", "core.cpp:1");
        names_after(&format!("cp -p before {library}"), "core.cpp:1");
        // The same, with the source compiled.
        names_after(&format!("{build} && rm {library}"), "in core.cpp, of");
        names_after(&format!("cp -p before {library}"), "in core.cpp, of");
        names_after(&format!("rm {library} && {build}"), library);
    }
}

#[test]
#[ignore = "needs cmake and ninja"]
fn a_target_that_could_not_give_the_symbol_is_not_named_as_a_library() {
    let hidden = "add_library(kernels SHARED core.cpp)\ntarget_compile_options(kernels PRIVATE -fvisibility=hidden)";
    for kernels in [
        hidden,
        "add_executable(kernels core.cpp main.cpp layer.cpp)",
    ] {
        let fixture = project(&SOURCES, ":");
        fixture.write(
            "CMakeLists.txt",
            &CMAKE.replace("add_library(kernels STATIC core.cpp)", kernels),
        );
        fixture
            .shell("cmake -B b -G Ninja && ninja -C b CMakeFiles/kernels.dir/core.cpp.o")
            .exits(0);
        trace(&fixture, "ninja -C b app").names(
            "library-left-out",
            &["target_sources(layer PRIVATE \"core.cpp\")"],
        );
    }
    let fixture = project(&SOURCES, "touch multi_core.cpp");
    fixture.write("CMakeLists.txt", &CMAKE.replace("core", "multi_core"));
    trace(&fixture, "cmake -B b -G Ninja && ninja -C b app").names("source-left-out", &[]);
}

#[test]
#[ignore = "needs meson and ninja"]
fn meson_is_told_the_targets() {
    let fixture = project(&SOURCES, "mkdir src && mv core.cpp src");
    let build = "project('p', 'cpp')\nstatic_library('kernels', 'src/core.cpp')\nexecutable('app', 'main.cpp', 'layer.cpp')\n";
    fixture.write("meson.build", build);
    let steps = [
        "meson setup b",
        "ninja -C b libkernels.a",
        "rm b/libkernels.a",
    ];
    for step in steps {
        trace(&fixture, &format!("{step} && ninja -C b app")).names(
            "library-left-out",
            &["give the target app the library kernels in its link_with"],
        );
    }
}

#[test]
#[ignore = "needs Debian's python3-dev and python3-setuptools"]
fn setuptools_is_told_the_extension() {
    let fixture = project(&SOURCES, ":");
    let setup = "from setuptools import *\nsetup(name='p', py_modules=[], ext_modules=[Extension('ops', ['layer.cpp'])])";
    fixture.write("setup.py", setup);
    let script =
        "/usr/bin/python3 setup.py build_ext --inplace && /usr/bin/python3 -c 'import ops'";
    trace(&fixture, script).names(
        "source-left-out",
        &["give the extension ops \"core.cpp\" among its sources"],
    );
}

#[test]
#[ignore = "needs `linkpit toolkit install gold lld mold`"]
fn every_linker_is_heard() {
    let fixture = project(&SOURCES, "c++ -c core.cpp");
    let installed = walkdir::WalkDir::new(crate::support::users_toolkits())
        .max_depth(4)
        .into_iter()
        .flatten();
    let installed = Vec::from_iter(installed.map(|it| it.into_path()));
    for linker in ["gold", "lld", "mold"] {
        let program = installed
            .iter()
            .find(|it| it.to_string_lossy().ends_with(&format!("ld.{linker}")))
            .unwrap();
        fixture.shell(&format!(
            "mkdir -p bin && ln -sf '{}' bin/ld.{linker}",
            program.display()
        ));
        let link = format!("c++ -B bin -fuse-ld={linker} -Wl,--gc-sections main.cpp layer.cpp");
        let answer = trace(&fixture, &link).names("library-left-out", &["core.o"]);
        assert!(
            answer.json["failure"]["errors"][0]
                .as_str()
                .unwrap()
                .contains("core(int)"),
            "{linker}"
        );
        trace(&fixture, &format!("{link} core.o -Wl,--no-such-option"))
            .names("flag-given-to-another-tool", &[]);
    }
}
