//! `import`. Where a test is not about nvcc, it builds host code, which is quick.

mod inputs;
mod privacy;
mod toolkits;

use crate::support::{Fixture, Ran, write};

const MAIN: &str = "#include <stdio.h>\n#include \"version.h\"\nint answer();\n\
    int main() { printf(\"%d %d\\n\", VERSION, answer()); }\n";

const KERNEL: &str = "__global__ void k() {}\nextern \"C\" void launch() { k<<<1, 1>>>(); }\n";

/// A program and a library, in the suite's folder.
fn project(fixture: &Fixture) {
    fixture.write("app/main.cpp", MAIN);
    fixture.write(
        "lib/answer.cpp",
        "#include <value.h>\nint answer() { return VALUE; }\n",
    );
    fixture.write("include/value.h", "#define VALUE 42\n");
    fixture.write("include/unread.h", "a secret\n");
}

fn import(fixture: &Fixture, options: &str, script: &str) -> Ran {
    Ran::of(
        fixture
            .command(&format!("import bug {options} -- sh -ec"))
            .arg(script),
    )
}

/// The scenario, once it has been seen to pass with the project out of the way.
fn standing_alone(fixture: &Fixture) -> String {
    for entry in std::fs::read_dir(fixture.path("")).unwrap().flatten() {
        if entry.file_name() != "scenarios" {
            std::fs::rename(entry.path(), fixture.aside("").join(entry.file_name())).unwrap();
        }
    }
    fixture.linkpit("run bug --no-skips").exits(0);
    let yaml = fixture.read("scenarios/bug.yaml");
    assert!(
        !yaml.contains("my suite") && !yaml.contains("secret"),
        "{yaml}"
    );
    yaml
}

#[test]
fn an_archive_may_be_read_before_it_is_whole_and_be_begun_by_another_tool() {
    for begin in [
        "ar cq lib.a answer.o && g++ -shared -Wl,--whole-archive lib.a -Wl,--no-whole-archive -o lib.so",
        "ar cq first.a answer.o && objcopy first.a lib.a && ranlib lib.a",
    ] {
        let fixture = Fixture::fake_with_gpu();
        project(&fixture);
        fixture.write("app/version.h", "#define VERSION 3\n");
        let script = format!(
            "g++ -fPIC -Iinclude -c lib/answer.cpp app/main.cpp; {begin}; ar cq lib.a main.o; g++ lib.a -o solve"
        );
        import(&fixture, "--run ./solve --stdout '3 42'", &script)
            .exits(0)
            .says("the replay gave the same");
        standing_alone(&fixture);
    }
}

#[test]
#[ignore = "needs make: apt install make"]
fn recursive_make_in_parallel_gives_typed_steps_and_only_what_was_read() {
    let fixture = Fixture::fake_with_gpu();
    project(&fixture);
    fixture.write(
        "Makefile",
        "all:\n\techo '#define VERSION 3' >app/version.h\n\t$(MAKE) -C lib\n\t$(MAKE) -C app\n\trm app/version.h\n",
    );
    fixture.write(
        "lib/Makefile",
        "X := $(shell g++ -no-such-flag -c -x c /dev/null -o /dev/null 2>&1)\n\
         all:\n\techo -I../include -I/nowhere >flags\n\t$$(command -v g++) @flags -fPIC -MMD -c answer.cpp\n\trm flags\n\
         \tg++ -shared -Wl,-soname,libanswer.so.1 answer.o -o libanswer.so.1.0\n\
         \tln -s libanswer.so.1.0 libanswer.so.1\n\tln -s libanswer.so.1 libanswer.so\n",
    );
    fixture.write(
        "app/Makefile",
        "app: main.o\n\tar qc libmain.a main.o\n\tranlib libmain.a\n\
         \tg++ libmain.a -L../lib -lanswer \"-Wl,-rpath,$(abspath ../lib)\" -o app\n\tstrip app\n",
    );
    let ran = fixture.linkpit("import bug --run app/app --stdout '3 42' -- make -j2");
    ran.exits(0).says("the replay gave the same");
    let yaml = standing_alone(&fixture);
    for part in [
        "lib/answer.o: { kind: object, inputs: [lib/answer.cpp], with: host, flags: [-Iinclude] }",
        "app/libmain.a: { kind: archive, inputs: [app/main.o] }",
        "#define VERSION 3",
        "expect: success",
    ] {
        assert!(yaml.contains(part), "no `{part}` in:\n{yaml}");
    }
}

#[test]
fn a_build_in_a_folder_that_it_then_removes_is_kept_whole() {
    let fixture = Fixture::fake_with_gpu();
    project(&fixture);
    let script = "t=$(mktemp -d); cp -r app lib include $t; here=$PWD; cd $t
        echo 'int main() {}' >probe.c; gcc probe.c -o probe; rm probe
        CPATH=include g++ -DVERSION=1 -fPIC -shared lib/answer.cpp -o libanswer.so
        mkdir \"$here/out\"; cp libanswer.so \"$here/out\"; cd \"$here\"; rm -r $t
        echo '#define VERSION 1' >out/version.h
        g++ -Iout app/main.cpp -Lout -lanswer -o out/app";
    import(
        &fixture,
        "--run 'cd out && LD_LIBRARY_PATH=. ./app' --stdout '1 42'",
        script,
    )
    .exits(0);
    let yaml = standing_alone(&fixture);
    assert!(!yaml.contains("probe"), "{yaml}");
}

#[test]
fn an_outside_library_is_required_and_its_absence_at_run_time_is_a_load_error() {
    let fixture = Fixture::fake();
    project(&fixture);
    let outside = fixture.aside("vendor");
    write(
        &outside.join("answer.c"),
        "int _Z6answerv() { return 7; }\n",
    );
    let mut compile = fixture.command_of("gcc");
    Ran::of(
        compile
            .current_dir(&outside)
            .args(["-shared", "answer.c", "-o", "libvendor.so"]),
    )
    .exits(0);
    let script = format!(
        "touch app/version.h; g++ -DVERSION=1 app/main.cpp {}/libvendor.so -Wl,-soname,x -o a; \
        g++ -DVERSION=1 app/main.cpp -L{0} -lvendor -o b",
        outside.display()
    );
    import(&fixture, "--run ./b", &script)
        .exits(0)
        .says("expect: load-error");
    assert!(standing_alone(&fixture).contains("requires: { libraries: [vendor] }"));
    std::fs::remove_dir_all(outside).unwrap();
    fixture.linkpit("run bug").says("needs the library vendor");
}

#[test]
fn a_link_that_a_typed_step_would_repair_keeps_its_own_command() {
    let fixture = Fixture::fake();
    fixture.write("main.cpp", "int main() { delete new int; }\n");
    let ran = import(&fixture, "", "g++ -c main.cpp; gcc main.o -o app").exits(0);
    ran.says("host-link-error at app saying \"undefined reference to `operator new");
    assert!(standing_alone(&fixture).contains("command: [gcc, main.o, -o, app]"));
}

#[test]
fn what_cannot_be_imported_or_replayed_is_said() {
    let fixture = Fixture::fake_with_gpu();
    fixture.write(
        "main.cpp",
        "#include <stdlib.h>\nint main() { return getenv(\"HOME\") ? 3 : 0; }\n",
    );
    import(&fixture, "", "true").exits(2).says("up to date");
    for earlier in ["g++ -c main.cpp", "g++ --no-such-option"] {
        import(&fixture, "", &format!("{earlier}; false"))
            .exits(2)
            .says("no compiler, archiver or linker did");
    }
    fixture
        .linkpit("import bug -- no-such-make")
        .exits(2)
        .says("not a program");
    assert!(!fixture.path("scenarios/bug.yaml").exists());

    let mut command = fixture.command("import bug --run ./app -- g++ main.o -o app");
    let ran = Ran::of(command.env("HOME", fixture.aside(""))).exits(1);
    ran.says("the build gave exit 3, and the replay success")
        .says("found 1 file up to date");
    import(&fixture, "", "touch ran")
        .exits(2)
        .says("is there already");
    assert!(!fixture.path("ran").exists());
}

#[test]
#[ignore = "needs cmake and make: apt install cmake make"]
fn cmake_with_a_preset_gives_a_scenario_for_any_toolkit() {
    let fixture = Fixture::real_with_nvcc();
    fixture.write("k.cu", KERNEL);
    fixture.write(
        "main.cpp",
        "#include <cuda_runtime.h>\nextern \"C\" void launch();\nint main() { launch(); }\n",
    );
    fixture.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(p CXX CUDA)\nfind_package(CUDAToolkit)\nadd_library(k STATIC k.cu)\n\
         target_compile_options(k PRIVATE -rdc=true)\nadd_executable(app main.cpp)\ntarget_link_libraries(app k CUDA::cudart_static)\n",
    );
    fixture.write(
        "CMakePresets.json",
        r#"{"version":3,"configurePresets":[{"name":"p","binaryDir":"out","cacheVariables":{"CMAKE_CUDA_ARCHITECTURES":"80"}}]}"#,
    );
    let ran = import(&fixture, "", "cmake --preset p; cmake --build out -j2").exits(0);
    ran.says("4 steps")
        .says("undefined reference to `__cudaRegisterLinkedBinary_");
    let yaml = standing_alone(&fixture);
    assert!(
        yaml.contains("rdc: true, arch: [80-virtual, 80-real]"),
        "{yaml}"
    );
    assert!(
        !yaml.contains("toolkits/") && !yaml.contains("CompilerId"),
        "{yaml}"
    );
}

#[test]
fn cargo_gives_what_its_build_script_compiled() {
    let fixture = Fixture::real_with_nvcc();
    fixture.write("k.cu", KERNEL);
    fixture.write(
        "Cargo.toml",
        "[package]\nname = \"p\"\nedition = \"2021\"\n[workspace]\n",
    );
    fixture.write("src/lib.rs", "extern \"C\" { pub fn launch(); }\n");
    fixture.write("src/main.rs", "fn main() { unsafe { p::launch() } }\n");
    fixture.write(
        "build.rs",
        r#"fn main() {
            let out = std::env::var("OUT_DIR").unwrap();
            let script = "nvcc -dc -Xcompiler -fPIC k.cu -o \"$OUT_DIR/k.o\" && ar crs \"$OUT_DIR/libk.a\" \"$OUT_DIR/k.o\"";
            std::process::Command::new("sh").args(["-c", script]).status().unwrap();
            println!("cargo:rustc-link-search=native={out}\ncargo:rustc-link-lib=static=k");
        }"#,
    );
    let mut cargo = fixture.command("import rust -- cargo build --offline");
    Ran::of(cargo.env_remove("CARGO_TARGET_DIR"))
        .exits(0)
        .says("expect: host-link-error");
    fixture.linkpit("run rust --no-skips").exits(0);
}

#[test]
fn a_thousand_files_fit() {
    let fixture = Fixture::fake();
    let includes = (0..1000).map(|n| {
        fixture.write(
            &format!("h/{n}.h"),
            &format!("// {}\n", "long ".repeat(100)),
        );
        format!("#include \"h/{n}.h\"\n")
    });
    fixture.write("main.cpp", &String::from_iter(includes));
    import(&fixture, "", "g++ -c main.cpp")
        .exits(0)
        .says("1001 sources");
    assert!(standing_alone(&fixture).contains("h/999.h: { file: bug.sources/h/999.h }"));
}
