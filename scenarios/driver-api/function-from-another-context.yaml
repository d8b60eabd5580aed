title: A kernel launched in another context than the one that loaded it
why: >
  A module, and each function handle from it, belongs to the context that was current when it was
  loaded. Here that is a context of the program's own making. cudaSetDevice then makes the primary
  context current, where the handle means nothing.
references:
  - https://docs.nvidia.com/cuda/archive/13.0.1/cuda-runtime-api/group__CUDART__DRIVER.html
  - https://docs.nvidia.com/cuda/archive/13.0.0/cuda-driver-api/group__CUDA__LIBRARY.html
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
  context.h: |
    static void make_context(CUcontext *context) {
    #if CUDA_VERSION >= 13000
      LP_CHECK(cuCtxCreate(context, nullptr, 0, 0));
    #else
      LP_CHECK(cuCtxCreate(context, 0, 0));
    #endif
    }
  main.cpp: |
    #include "launch.h"
    #include "context.h"
    int main() {
      CUcontext context;
      CUmodule module;
      CUfunction kernel;
      LP_CHECK(cuInit(0));
      make_context(&context);
      LP_CHECK(cuCtxSetCurrent(context));
      LP_CHECK(cuModuleLoad(&module, "compute.cubin"));
      LP_CHECK(cuModuleGetFunction(&kernel, module, "compute"));
      LP_CHECK(cudaSetDevice(0));
      LP_EXPECT(launch(kernel), 42);
    }

build:
  compute.cubin: { kind: cubin, inputs: [compute.cu] }
  app:           { kind: executable, inputs: [main.cpp], with: host, cudart: static, libs: [cuda] }

expect: { outcome: CUDA_ERROR_INVALID_HANDLE, at: cuLaunchKernel, finds: context-beside-runtime }

variants:
  primary-context:
    fix: Retain the primary context, which the runtime uses too, in place of creating one.
    sources:
      context.h: |
        static void make_context(CUcontext *context) {
          LP_CHECK(cuDevicePrimaryCtxRetain(context, 0));
        }
    expect: success
