title: A cargo build script compiles each CUDA file in a cc::Build of its own
why: >
  The cc crate turns on relocatable device code only when one Build has more than one .cu file.
  A file that is alone in its Build is compiled as a whole program, so ptxas refuses a call to a
  device function in another file.
references:
  - https://github.com/rust-lang/cc-rs/pull/508
requires: { programs: [cargo] }

sources:
  Cargo.toml: |
    [package]
    name = "app"
    edition = "2021"

    [build-dependencies]
    cc = "=1.15.0"
    find-msvc-tools = "=0.1.18"
    shlex = "=2.0.1"

    [profile.dev]
    debug = false
    strip = "debuginfo"

    [workspace]
  build.sh: |
    set -e
    trap 'rm -rf target' EXIT
    cargo build --quiet --target-dir target
    mv target/debug/app .
  build.rs: |
    fn main() {
        let mut cuda = cc::Build::new();
        cuda.cuda(true).include(".").flag(env!("ARCH"));
        cuda.clone().file("check.cu").compile("check");
        cuda.clone().file("twice.cu").compile("twice");
    }
  src/main.rs: |
    extern "C" {
        fn check();
    }

    fn main() {
        unsafe { check() }
    }
  twice.cu: |
    __device__ int twice(int x) { return 2 * x; }
  check.cu: |
    #include <linkpit.h>
    extern __device__ int twice(int);
    __device__ int result;
    __global__ void compute() { result = twice(21); }
    extern "C" void check() {
      int got = 0;
      compute<<<1, 1>>>();
      LP_SYNC();
      LP_CHECK(cudaMemcpyFromSymbol(&got, result, sizeof got));
      LP_EXPECT(got, 42);
    }

build:
  app:
    kind: command
    command: sh build.sh
    env: { ARCH: -arch=sm_$(sm), RUSTFLAGS: -L $(lib) }

expect: { outcome: compile-error, message: Unresolved extern function '_Z5twicei' }

variants:
  one-build:
    fix: Put both files in one Build, which then compiles them as relocatable code and device-links them.
    sources:
      build.rs: |
        fn main() {
            let mut cuda = cc::Build::new();
            cuda.cuda(true).include(".").flag(env!("ARCH"));
            cuda.files(["check.cu", "twice.cu"]).compile("kernels");
        }
    expect: success
    exempt:
      upgrade-needs-libstdcxx: Its link has libstdc++, and takes nothing from it under CUDA 12.
