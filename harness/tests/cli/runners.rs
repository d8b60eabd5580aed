//! Machines unlike the one that the snapshots come from: other GPUs, drivers, layouts and paths.

use std::fs;

use std::path::Path;

use crate::support::{Fixture, script_scenario, write};

const RIGHT: &str = "echo 'linkpit: right x' >&2";

fn with_a_scenario(fixture: Fixture) -> Fixture {
    fixture.scenario("a", &script_scenario(RIGHT, "expect: success"));
    fixture
}

#[test]
fn the_default_toolkit_is_one_that_the_driver_and_the_gpu_can_run() {
    for (device, why) in [
        ("-DCUDA=12040", "the driver supports CUDA up to 12.4"),
        ("-DMAJOR=7", "it cannot build for sm_70"),
    ] {
        let mut fixture = with_a_scenario(Fixture::fake());
        fixture.set("LINKPIT_TOOLKIT_PATH", "");
        write(
            &fixture.add_fake_toolkit("13.0.88").join("codes"),
            "sm_75\nsm_90\n",
        );
        write(
            &fixture.add_fake_toolkit("12.4.131").join("codes"),
            "sm_70\nsm_90\n",
        );
        fixture.set(
            "LD_LIBRARY_PATH",
            fixture.add_fake_driver_with("550.54.15", &[device]),
        );
        let ran = fixture
            .linkpit("run --json")
            .exits(0)
            .says(&format!("using CUDA 12.4.131 and not 13.0.88: {why}"));
        assert_eq!(ran.each("status"), ["passed"]);
    }
}

#[test]
fn a_toolkit_that_lacks_the_architecture_is_skipped_in_a_matrix() {
    let mut fixture = with_a_scenario(Fixture::fake());
    write(
        &fixture.add_fake_toolkit("12.4.131").join("codes"),
        "sm_90\n",
    );
    fixture.set(
        "LD_LIBRARY_PATH",
        fixture.add_fake_driver_with("900.1", &["-DMAJOR=12"]),
    );
    fixture
        .linkpit("build --toolkit all --bundle b.lpb")
        .exits(0);
    for line in ["run --toolkit all --json", "run b.lpb --json"] {
        let ran = fixture
            .linkpit(line)
            .exits(0)
            .says("CUDA 12.4 cannot build for sm_120");
        assert_eq!(ran.each("status"), ["skipped", "passed"]);
    }
    fixture.linkpit("run --toolkit 12.4").exits(3);
}

#[test]
fn check_reads_the_code_of_the_gpu_that_it_is_asked_about() {
    let fixture = Fixture::real();
    fixture.scenario(
        "a",
        r#"
title: The kernel has no body for one GPU only
sources:
  main.cu: |
    template <class T> __global__ void fill(T *p) { *p = 1; }
    int main() {
    #if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ == 900
      fill<<<1, 1>>>((int *)0);
    #endif
    }
build: { app: { kind: executable, inputs: main.cu, arch: [80-real, 90-real] } }
expect: [success, invalid-device-function]"#,
    );
    let findings = |sm: u32| {
        fixture
            .linkpit(&format!("build --arch {sm} --json"))
            .exits(0)
            .each("findings")[0]
            .to_string()
    };
    assert!(
        findings(86).contains("kernel-without-code")
            && !findings(90).contains("kernel-without-code")
    );
}

#[test]
fn a_driver_with_no_version_in_its_name_is_asked_through_nvml() {
    let mut fixture = with_a_scenario(Fixture::fake());
    let folder = fixture.add_fake_driver("900.1");
    fs::rename(folder.join("libcuda.so.900.1"), folder.join("libcuda.so.1")).unwrap();
    fs::copy(
        folder.join("libcuda.so.1"),
        folder.join("libnvidia-ml.so.1"),
    )
    .unwrap();
    fixture.set("LD_LIBRARY_PATH", folder);
    let driver = fixture
        .linkpit("run --require-gpu --json")
        .exits(0)
        .each("driver");
    // A machine with a kernel module has that to go by.
    assert!(driver == ["566.36"] || Path::new("/proc/driver/nvidia/version").exists());
}

#[test]
fn under_mps_what_may_fault_is_skipped_unless_it_is_allowed() {
    for by_pipe in [false, true] {
        let mut fixture = with_a_scenario(Fixture::fake());
        fixture.scenario(
            "b",
            &script_scenario(
                "echo 'linkpit: error cudaError 715 at sync'",
                "expect: device-fault",
            ),
        );
        fixture.set(
            "LD_LIBRARY_PATH",
            fixture.add_fake_driver_with("900.1", &[&format!("-DMPS={}", !by_pipe)]),
        );
        fixture.set("CUDA_MPS_PIPE_DIRECTORY", fixture.aside("mps"));
        write(
            &fixture.aside(if by_pipe { "mps/control" } else { "mps/other" }),
            "",
        );
        assert_eq!(
            fixture
                .linkpit("run --json")
                .says("under MPS")
                .each("status"),
            ["passed", "skipped"]
        );
        assert_eq!(
            fixture.linkpit("run --json --allow-faults").each("status"),
            ["passed"; 2]
        );
    }
}

#[test]
fn a_distributions_toolkit_brings_its_own_compiler_and_none_of_the_system() {
    let mut fixture = Fixture::fake_with_gpu();
    let root = fixture.aside("toolkit-99.0.1");
    let lib = root.join(format!("lib/{}-linux-gnu", std::env::consts::ARCH));
    fs::remove_file(root.join("lib/libcudart_static.a")).unwrap();
    for name in [
        "libcudart_static.a",
        "libcudart.so.99",
        "libcuda.so.1",
        "libcurl.so.4",
    ] {
        write(&lib.join(name), "");
    }
    fixture.program(
        &root.join("lib/nvidia-cuda-toolkit/bin/g++"),
        "exec g++ \"$@\"",
    );
    fixture.set("CXX", "");
    let script = "ls $(echo $LD_LIBRARY_PATH | cut -d: -f2)";
    fixture.scenario("a", &script_scenario(script, "expect: success"));
    let ran = fixture
        .linkpit("run --json")
        .exits(0)
        .says("nvidia-cuda-toolkit/bin/g++");
    assert_eq!(
        ran.each("run")[0]["commands"][0]["output"],
        "libcudart.so.99\nlibcudart_static.a\n"
    );
}

#[test]
fn the_driver_on_record_is_the_one_that_the_program_loaded() {
    let fixture = Fixture::fake_with_gpu();
    let other = fixture.add_fake_driver("901.5");
    let script = format!("LD_PRELOAD={}/libcuda.so.1 env true", other.display());
    fixture.scenario("a", &script_scenario(&script, "expect: success"));
    let ran = fixture
        .linkpit("run --json")
        .exits(0)
        .says("loaded driver 901.5, and not 900.10.01");
    assert_eq!(ran.each("driver"), ["901.5"]);
}

#[test]
fn a_compiler_gets_the_libraries_that_it_needs_and_no_runtime() {
    let mut fixture = Fixture::fake();
    let [module, cuda] = ["module/lib", "cuda/lib"].map(|name| fixture.aside(name));
    write(&cuda.join("libcudart.so.12"), "");
    let compiler = fixture.aside("module/bin/g++");
    let script = format!(
        "[ \"${{LD_LIBRARY_PATH-}}\" = {} ] && exec g++ \"$@\"",
        module.display()
    );
    fixture.program(&compiler, &script);
    fixture.set(
        "LD_LIBRARY_PATH",
        std::env::join_paths([module, cuda]).unwrap(),
    );
    fixture.set("LINKPIT_HOST_COMPILER", compiler);
    fixture.scenario("a", "title: t\nsources: { a.cpp: '' }\nbuild: { a.o: { kind: object, with: host, inputs: a.cpp } }\nrun: null\nexpect: built");
    fixture.linkpit("build").exits(0).says("1 passed");
}

#[test]
fn a_cxx_that_nvcc_cannot_use_is_passed_over() {
    let mut fixture = with_a_scenario(Fixture::fake());
    fixture.program(&fixture.aside("nvc++"), "exec g++ -D__NVCOMPILER \"$@\"");
    fixture.set("CXX", fixture.aside("nvc++"));
    let ran = fixture
        .linkpit("build --dry-run")
        .exits(0)
        .says("is no working g++ or clang++");
    assert!(!ran.stdout.contains("nvc++"), "{ran:?}");
}

#[test]
fn a_path_with_a_space_works_and_leaves_no_trace_and_an_impossible_one_is_refused() {
    let fixture = Fixture::real();
    fixture.scenario("a", "title: t\nsources: { a.cpp: 'int main() {}', b.cpp: 'int main() {}' }\nbuild: { app: { kind: executable, inputs: [a.cpp, b.cpp] } }\nexpect: host-link-error");
    fixture.linkpit("build --arch 90").exits(0);
    fixture.linkpit("accept").exits(0);
    let build = |cache: &str| {
        fixture.linkpit(&format!(
            "build --arch 90 --strict --cache \"{}\"",
            fixture.aside(cache).display()
        ))
    };
    build("my cache (2)").exits(0).says("1 passed");
    build("a:b").exits(2).says("loader cannot take the `:`");
    build("a,b").exits(2).says("nvcc cannot take the `,`");
}
