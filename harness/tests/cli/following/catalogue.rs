//! The catalogue's own failed builds and loads, exported and then traced as a user's would be.

use super::*;

/// One for each detector that needs nvcc's output.
const SCENARIOS: [&str; 20] = [
    "cmake/device-link-of-a-cxx-layer",
    "device-link/archive-hidden-from-nvlink",
    "device-link/cross-file-call-without-rdc",
    "device-link/device-function-in-a-cpp-file",
    "device-link/device-function-in-shared-library",
    "device-link/device-runtime-left-out",
    "device-link/device-runtime-not-last",
    "device-link/missing-device-link",
    "device-link/two-copies-of-an-archive",
    "device-link/two-device-links-in-one-program",
    "host-link/device-link-without-pic",
    "host-link/driver-left-out",
    "host-link/kernel-archive-without-pic-in-pie",
    "host-link/runtime-left-out",
    "libraries/thrust-type-between-cu-and-cpp",
    "toolchain/compiler-flag-given-to-the-linker",
    "toolchain/host-linker-flag-given-to-nvcc",
    "visibility/kernel-defined-in-header",
    "visibility/kernel-launched-from-outside-its-library",
    "visibility/template-kernel-instantiated-elsewhere",
];

#[test]
#[ignore = "needs cmake and `linkpit toolkit install 13.0`"]
fn each_gets_the_pitfall_that_it_shows() {
    let fixture = Fixture::real();
    for id in SCENARIOS {
        fixture.shell("rm -rf bug");
        fixture
            .linkpit(&format!(
                "export --catalogue {id} --toolkit 13.0 --arch sm_90 --output bug"
            ))
            .exits(0);
        let answer = trace(&fixture, "cd bug && rm -rf variants && ./build.sh").is("link");
        assert_eq!(answer.json["scenario"], id, "{}", answer.ran.stderr);
    }
}

#[test]
#[ignore = "needs `linkpit toolkit install 13.0`"]
fn a_device_symbol_is_followed_into_an_object_that_cannot_give_it() {
    let fixture = Fixture::real_with_nvcc();
    fixture.write(
        "main.cu",
        "__device__ int twice(int); __global__ void k(int *p) { *p = twice(1); } int main() {}",
    );
    fixture.write("twice.cu", "__device__ int twice(int x) { return 2 * x; }");
    fixture.shell("nvcc -arch=sm_90 -dc main.cu").exits(0);
    for (compile, pitfall, text) in [
        (
            "-arch=sm_90 -c",
            "cross-file-call-without-rdc",
            "twice.o defines it, but was compiled without -rdc=true",
        ),
        (
            "-gencode arch=compute_80,code=sm_80 -dc",
            "device-link-architecture",
            "defines it only for sm_80",
        ),
    ] {
        let script = format!("nvcc {compile} twice.cu && nvcc -arch=sm_90 main.o twice.o");
        trace(&fixture, &script).names(pitfall, &[text]);
    }
    trace(&fixture, "nvcc -c twice.cu -o x.o -lm pthread")
        .names("host-linker-flag-given-to-nvcc", &["`pthread`"]);
}

#[test]
#[ignore = "needs `linkpit toolkit install 13.0`"]
fn a_link_by_nvcc_with_no_device_link_is_told_what_kept_it_out() {
    let fixture = Fixture::real_with_nvcc();
    fixture.write("main.cpp", "void run(); int main() { run(); }");
    fixture.write(
        "run.cu",
        "__global__ void k() {} void run() { k<<<1, 1>>>(); }",
    );
    let prepare = "c++ -c main.cpp && nvcc -dc run.cu && ar rcs librun.a run.o && rm run.o";
    fixture.shell(prepare).exits(0);
    for (words, fix) in [
        ("-Xlinker librun.a", "Name librun.a as an input of nvcc"),
        (
            "--no-device-link librun.a",
            "Remove --no-device-link from the link of app",
        ),
        ("-nodlink -L. -lrun", "Remove -nodlink from the link of app"),
    ] {
        trace(&fixture, &format!("nvcc main.o {words} -o app"))
            .names("missing-device-link", &[fix]);
    }
    for cured in ["librun.a", "-L. -lrun"] {
        let link = format!("nvcc main.o {cured} -o app");
        fixture.shell(&link).exits(0);
    }
}

#[test]
#[ignore = "needs `linkpit toolkit install 13.0`"]
fn of_several_sources_in_one_command_only_one_that_can_need_the_function_is_named() {
    let fixture = Fixture::real_with_nvcc();
    fixture.write("twice.cu", "__device__ int twice(int x) { return 2 * x; }");
    fixture.write("other.cu", "int other;");
    fixture.write(
        "main.cu",
        "__device__ int twice(int); __global__ void k(int *p) { *p = twice(1); } int main() {}",
    );
    for (sources, user) in [
        ("twice.cu main.cu", "main.cu"),
        ("other.cu twice.cu main.cu", "The build"),
    ] {
        let command = format!("nvcc {sources} -o app");
        let need = format!("{user} needs `twice(int)`");
        trace(&fixture, &command).names("cross-file-call-without-rdc", &[&need, "twice.cu:1"]);
        fixture.shell(&format!("{{ echo {command}; ! {command}; }} >log 2>&1"));
        let log = std::fs::File::open(fixture.path("log")).unwrap();
        let explained = Ran::of(fixture.command("explain").stdin(log)).says(&need);
        explained.says("error[cross-file-call-without-rdc]");
    }
}

#[test]
#[ignore = "needs cmake, ninja and `linkpit toolkit install 13.0`"]
fn a_device_function_of_a_shared_target_has_one_cure_however_far_that_is_built() {
    let fixture = Fixture::real_with_nvcc();
    fixture.write("twice.cu", "__device__ int twice(int x) { return 2 * x; }");
    fixture.write(
        "main.cu",
        "__device__ int twice(int); __global__ void k(int *p) { *p = twice(1); } int main() {}",
    );
    let lists = "cmake_minimum_required(VERSION 3.18)
set(CMAKE_CUDA_ARCHITECTURES 90)
project(p CUDA)
set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
add_library(kernels SHARED twice.cu)
add_executable(app main.cu)
";
    fixture.write("CMakeLists.txt", lists);
    fixture.shell("cmake -B b -G Ninja").exits(0);
    for built in [
        "build.ninja",
        "CMakeFiles/kernels.dir/twice.cu.o",
        "kernels",
    ] {
        trace(&fixture, &format!("ninja -C b {built} && ninja -C b app")).names(
            "device-function-in-shared-library",
            &["add_library(kernels STATIC", "among the libraries of app"],
        );
    }
    let cured = lists.replace("SHARED", "STATIC") + "target_link_libraries(app PRIVATE kernels)";
    fixture.write("CMakeLists.txt", &cured);
    fixture.shell("ninja -C b app").exits(0);

    // An object that lacks the function shows another cause, in the step's own target or not, though
    // the last build's device link has it.
    fixture.write(
        "twice.cu",
        "#ifdef TWICE\n__device__ int twice(int x) { return 2 * x; }\n#endif",
    );
    fixture.write("CMakeLists.txt", lists);
    let script =
        "rm b/libkernels.* && ninja -C b CMakeFiles/kernels.dir/twice.cu.o && ninja -C b app";
    let other = trace(&fixture, script);
    fixture.write(
        "CMakeLists.txt",
        &lists.replace("twice.cu", "twice.cu main.cu"),
    );
    for answer in [other, trace(&fixture, "ninja -C b kernels")] {
        answer.names("defined-nowhere", &["under `#ifdef TWICE`"]);
    }

    // So does one that the step has, and cannot use.
    fixture.write("twice.cu", "static __device__ __noinline__ int twice(int x) { return 2 * x; }\n__global__ void t(int *p) { *p = twice(*p); }");
    let answer = trace(&fixture, "ninja -C b kernels").is("link");
    assert_ne!(answer.json["cause"], "device-function-in-shared-library");
}
