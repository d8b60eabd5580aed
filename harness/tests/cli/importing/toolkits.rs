//! An imported scenario uses the toolkit under test, and never the one that it was imported with.

use super::import;
use crate::support::Fixture;

/// Toolkits 99.0.1 and 99.1.1, whose runtimes return their minor versions. The first is `$OLD`, and
/// is a conda environment, whose `lib` has links to the toolkit's libraries among others.
fn two_toolkits() -> Fixture {
    let mut fixture = Fixture::fake_with_gpu();
    fixture.set("OLD", fixture.aside("toolkit-99.0.1"));
    fixture.add_fake_toolkit("99.1.1");
    let target = match cfg!(target_arch = "aarch64") {
        true => "targets/sbsa-linux",
        false => "targets/x86_64-linux",
    };
    fixture.set("TARGET", target);
    fixture.shell(
        r#"for n in 0 1; do
            cd ../toolkit-99.$n.1
            echo "int minor() { return $n; }" | g++ -shared -xc++ - -Wl,-soname,libcudart.so.$n -o lib/libcudart.so.$n
            ln -s libcudart.so.$n lib/libcudart.so
        done
        cd "$OLD"; mkdir -p conda-meta $TARGET lib2; mv lib include $TARGET; mv lib2 lib
        ln -s ../$TARGET/lib/libcudart.so.0 lib/libcudart.so; ln -s ../$TARGET/lib/libcudart.so.0 lib
        echo 'int other() { return 0; }' | g++ -shared -xc++ - -o lib/libother.so"#,
    );
    fixture.write(
        "main.cpp",
        "#include <stdio.h>\nint minor();\nint main() { printf(\"minor %d\\n\", minor()); }\n",
    );
    fixture.shell("g++ -c main.cpp; ln -s \"$OLD/$TARGET\" cuda; mkdir deps; ln -s \"$OLD\"/lib/libcudart.so* deps");
    fixture
}

/// Returns the scenario, once the other toolkit has been seen to give it the other runtime.
fn imported(fixture: &Fixture, run: &str, flags: &str) -> String {
    fixture.shell("rm -rf scenarios/bug.*");
    let options = format!("--run '{run}' --stdout 'minor 0'");
    let script = format!("L=$OLD/$TARGET/lib; g++ main.o {flags} -o app");
    import(fixture, &options, &script)
        .exits(0)
        .says("the replay gave the same");
    let yaml = fixture.read("scenarios/bug.yaml");
    let ran = fixture.linkpit("run bug --toolkit 99.1 --json");
    assert!(
        ran.stdout.contains("minor 1"),
        "{flags}:\n{yaml}\n{}",
        ran.stdout
    );
    yaml
}

#[test]
fn every_spelling_of_a_path_into_the_toolkit_becomes_a_placeholder() {
    let fixture = two_toolkits();
    for flags in [
        "-L$L -lcudart -Wl,-rpath=$L/",
        "-L$OLD/lib -lcudart -Wl,-rpath,$OLD/lib",
        "$L/libcudart.so.0 -Xlinker -rpath -Xlinker $OLD/lib",
        "-Wl,-L$OLD/lib,-R$OLD/lib:/nowhere -lcudart",
        "-Wl,$OLD/lib/libcudart.so -Wl,-rpath -Wl,cuda/lib",
        "deps/libcudart.so -Wl,-rpath,\"$PWD/cuda/lib\"",
        "-L$L -lcudart '-Wl,-rpath,$ORIGIN/deps'",
        "-Ldeps -lcudart $(echo \"-rpath $L\" >args; echo -Wl,@args)",
    ] {
        let yaml = imported(&fixture, "./app", flags);
        assert!(
            !yaml.contains("toolkit-99") && !yaml.contains("libcudart.so.0"),
            "{flags}:\n{yaml}"
        );
    }
    let lib = fixture.aside("toolkit-99.0.1/lib").display().to_string();
    for run in [
        format!("LD_LIBRARY_PATH={lib} ./app --runtime={lib}/libcudart.so.0"),
        format!("export LD_LIBRARY_PATH={lib}; LD_PRELOAD={lib}/libcudart.so ./app"),
    ] {
        let yaml = imported(&fixture, &run, "-L$L -lcudart");
        assert!(!yaml.contains("toolkit-99"), "{yaml}");
    }
}

#[test]
fn a_folder_that_has_other_libraries_too_comes_after_the_toolkits() {
    let flags = "-L$OLD/lib -Wl,--no-as-needed -lother -lcudart -Wl,-rpath,$OLD/lib";
    let yaml = imported(&two_toolkits(), "./app", flags);
    assert!(
        yaml.contains("-rpath,$(lib):/") && yaml.contains("libraries: [other]"),
        "{yaml}"
    );
}

#[test]
fn a_toolkit_that_was_not_known_is_found_by_its_runtime() {
    let mut fixture = two_toolkits();
    fixture.set("LINKPIT_TOOLKIT_PATH", fixture.aside("toolkit-99.1.1"));
    let yaml = imported(&fixture, "./app", "-Lcuda/lib -lcudart -Wl,-rpath,$L");
    assert!(!yaml.contains("toolkit-99"), "{yaml}");
}

#[test]
fn a_source_with_a_path_into_the_toolkit_ties_the_scenario_to_it() {
    let fixture = two_toolkits();
    let script = "echo \"INPUT($OLD/lib/libcudart.so)\" >runtime.ld; g++ main.o runtime.ld -o app";
    import(&fixture, "", script)
        .exits(0)
        .says("requires CUDA 99.0.1")
        .says("paths: runtime.ld");
    fixture
        .linkpit("run bug --toolkit 99.1")
        .says("needs toolkit");
}
