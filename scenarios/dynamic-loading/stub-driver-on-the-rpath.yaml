title: The stub libcuda on the program's run path
why: >
  The toolkit's libcuda is a stub for linking on machines with no driver. Build machines often
  give it the real name, libcuda.so.1, and a build system that records link folders in DT_RPATH
  then makes the loader prefer it to the driver, and to LD_LIBRARY_PATH. Most runtimes
  say that they found a stub. Those of CUDA 12.0 and 12.1 say that the driver is too old, although
  the driver was never loaded.
references:
  - https://github.com/pytorch/pytorch/issues/52137
requires: { libraries: [cuda] }

sources:
  main.cu: |
    #include <linkpit.h>
    __device__ int result;
    __global__ void compute() { result = 42; }
    int main() {
      int got = 0;
      compute<<<1, 1>>>();
      LP_SYNC();
      LP_CHECK(cudaMemcpyFromSymbol(&got, result, sizeof got));
      LP_EXPECT(got, 42);
    }

build:
  libcuda.so.1: { kind: command, command: cp $(lib)/stubs/libcuda.so libcuda.so.1 }
  main.o:       { kind: object, inputs: [main.cu] }
  app:
    kind: executable
    with: host
    cudart: static
    flags: -Wl,--disable-new-dtags,-rpath,$ORIGIN
    inputs: [main.o]

run: { library-path: [] }

expect:
  - when: { toolkit: ">=12, <12.2" }
    outcome: cudaErrorInsufficientDriver
    at: launch
    finds: stub-driver
  - outcome: cudaErrorStubLibrary
    at: launch
    finds: stub-driver

variants:
  link-time-path-only:
    fix: Name the stub's folder with -L or -rpath-link, never with -rpath.
    build:
      app:
        flags: -Wl,--disable-new-dtags,-rpath-link,.
    expect: success
