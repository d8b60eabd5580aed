title: A relocatable cubin loaded without a device link
why: >
  cuModuleLoad loads one image and links nothing. A cubin compiled with -rdc still has its
  calls to other files unresolved, yet the load succeeds. It is the lookup of the kernel
  that fails, with "named symbol not found", although the name is right and the missing
  symbol is the function that it calls.
references:
  - https://docs.nvidia.com/cuda/archive/12.5.0/cuda-driver-api/group__CUDA__MODULE.html
# Before CUDA 12, cudaSetDevice makes no context.
requires: { libraries: [cuda], toolkit: ">=12" }

sources:
  twice.cu: |
    __device__ int twice(int x) { return 2 * x; }
  compute.cu: |
    extern __device__ int twice(int);
    extern "C" __global__ void compute(int *out) { *out = twice(21); }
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
  twice.cubin:   { kind: cubin, inputs: [twice.cu], rdc: true }
  compute.cubin: { kind: cubin, inputs: [compute.cu], rdc: true }
  app:           { kind: executable, inputs: [main.cpp], with: host, cudart: static, libs: [cuda] }

run: { args: [compute.cubin] }

expect: { outcome: CUDA_ERROR_NOT_FOUND, at: cuModuleGetFunction, finds: unlinked-module-file }

variants:
  linked:
    fix: Device-link the cubins into one, and load that.
    build:
      linked.cubin: { kind: cubin, inputs: [compute.cubin, twice.cubin], flags: -dlink }
    run: { args: [linked.cubin] }
    expect: success
