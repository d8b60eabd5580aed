title: A C++ kernel looked up by the name it has in the source
why: >
  A module lists its kernels under their linker names, and CUDA is C++, so compute(int *) is
  there as _Z7computePi. The driver compares strings and does no demangling.
references:
  - https://github.com/nlesc-recruit/cudawrappers/issues/281
# Before CUDA 12, cudaSetDevice makes no context.
requires: { libraries: [cuda], toolkit: ">=12" }

sources:
  compute.cu: |
    __global__ void compute(int *out) { *out = 42; }
  launch.h: |
    #include <cuda.h>
    #include <cuda_runtime_api.h>
    #include <linkpit.h>
    static int launch(CUfunction kernel) {
      int got = 0;
      CUdeviceptr out;
      void *arguments[] = {&out};
      LP_CHECK(cuMemAlloc(&out, sizeof got));
      LP_CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
      LP_CHECK(cuMemcpyDtoH(&got, out, sizeof got));
      return got;
    }
  main.cpp: |
    #include "launch.h"
    int main(int, char **argv) {
      CUmodule module;
      CUfunction kernel;
      LP_CHECK(cudaSetDevice(0));
      LP_CHECK(cuModuleLoad(&module, "compute.cubin"));
      LP_CHECK(cuModuleGetFunction(&kernel, module, argv[1]));
      LP_EXPECT(launch(kernel), 42);
    }

build:
  compute.cubin: { kind: cubin, inputs: [compute.cu] }
  app:           { kind: executable, inputs: [main.cpp], with: host, cudart: static, libs: [cuda] }

run: { args: [compute] }

expect: { outcome: CUDA_ERROR_NOT_FOUND, at: cuModuleGetFunction }

variants:
  mangled-name:
    fix: Look up the mangled name.
    run: { args: [_Z7computePi] }
    expect: success
  c-linkage:
    fix: Declare the kernel extern "C".
    sources:
      compute.cu: |
        extern "C" __global__ void compute(int *out) { *out = 42; }
    expect: success
