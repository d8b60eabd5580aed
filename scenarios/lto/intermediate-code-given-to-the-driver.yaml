title: A fatbin of LTO intermediate code loaded as a module
why: >
  The driver compiles PTX, but not the intermediate code of device LTO. A fatbin that holds
  nothing else builds without a warning and has no image that the driver can load.
references:
  - https://developer.nvidia.com/blog/cuda-12-0-compiler-support-for-runtime-lto-using-nvjitlink-library/
  - https://github.com/NVIDIA/cuda-python/issues/712
# Before CUDA 12, cudaSetDevice makes no context.
requires: { libraries: [cuda], toolkit: ">=12" }

sources:
  compute.cu: |
    extern "C" __global__ void compute(int *out) { *out = 42; }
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
      LP_CHECK(cuModuleLoad(&module, argv[1]));
      LP_CHECK(cuModuleGetFunction(&kernel, module, "compute"));
      LP_EXPECT(launch(kernel), 42);
    }

build:
  compute.fatbin:
    kind: fatbin
    inputs: [compute.cu]
    rdc: true
    arch: none
    flags: -gencode arch=compute_$(sm),code=lto_$(sm)
  app: { kind: executable, inputs: [main.cpp], with: host, cudart: static, libs: [cuda] }

run: { args: [compute.fatbin] }

expect: { outcome: CUDA_ERROR_NO_BINARY_FOR_GPU, at: cuModuleLoad, finds: unlinked-module-file }

variants:
  linked-first:
    fix: Turn the intermediate code into machine code with a device link.
    build:
      compute.cubin: { kind: cubin, inputs: [compute.fatbin], flags: -dlink -dlto }
    run: { args: [compute.cubin] }
    expect: success
