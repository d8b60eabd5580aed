title: Device LTO in a toolkit whose libnvvm has been moved
why: >
  nvlink compiles intermediate code with libnvvm, which it opens from one folder that nvcc
  names. A package that moves the library to the system's folder leaves ordinary builds
  working, and breaks -dlto with a message that names no file. Calling nvlink with another
  folder stands in for such a package here.
references:
  - https://github.com/Cytnx-dev/Cytnx/pull/876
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
  compute.fatbin: { kind: fatbin, inputs: [compute.cu], rdc: true, flags: -dlto }
  compute.cubin:
    kind: command
    needs: [compute.fatbin]
    command: $(toolkit)/bin/nvlink -dlto -nvvmpath . -arch sm_$(sm) compute.fatbin -L$(lib) -lcudadevrt -o compute.cubin
  app: { kind: executable, inputs: [main.cpp], with: host, cudart: static, libs: [cuda] }

run: { args: [compute.cubin] }

expect: { outcome: device-link-error, at: compute.cubin, message: elfLink linker library load error }

variants:
  nvvm-in-place:
    fix: Keep libnvvm in the toolkit's nvvm folder, where nvlink is told to look.
    build:
      compute.cubin:
        command: $(toolkit)/bin/nvlink -dlto -nvvmpath $(toolkit)/nvvm -arch sm_$(sm) compute.fatbin -L$(lib) -lcudadevrt -o compute.cubin
    expect: success
