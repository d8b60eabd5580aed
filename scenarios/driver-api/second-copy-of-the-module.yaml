title: The program's own device code loaded again, to reach its variables
why: >
  Loading an image makes a new module with new variables, even if the runtime has already
  loaded the same code. The lookup and the copy succeed, and concern a variable that the
  program's kernels never see.
references:
  - https://docs.nvidia.com/cuda/archive/13.0.1/cuda-runtime-api/group__CUDART__DRIVER.html
  - https://docs.nvidia.com/cuda/archive/12.5.0/cuda-driver-api/group__CUDA__MODULE.html
# Before CUDA 12, cudaSetDevice makes no context.
requires: { libraries: [cuda], toolkit: ">=12" }

sources:
  device.cu: |
    __device__ int result;
    __global__ void compute() { result = 42; }
    void start() { compute<<<1, 1>>>(); }
  module.h: |
    static void get_module(CUmodule *module) { LP_CHECK(cuModuleLoad(module, "device.cubin")); }
  main.cpp: |
    #include <cuda.h>
    #include <cuda_runtime_api.h>
    #include <linkpit.h>
    void compute(), start();
    #include "module.h"
    int main() {
      int got = 0;
      CUmodule module;
      CUdeviceptr address;
      LP_CHECK(cudaSetDevice(0));
      get_module(&module);
      start();
      LP_SYNC();
      LP_CHECK(cuModuleGetGlobal(&address, nullptr, module, "result"));
      LP_CHECK(cuMemcpyDtoH(&got, address, sizeof got));
      LP_EXPECT(got, 42);
    }

build:
  device.o:     { kind: object, inputs: [device.cu] }
  device.cubin: { kind: cubin, inputs: [device.cu] }
  app:          { kind: executable, inputs: [main.cpp, device.o], with: host, cudart: static, libs: [cuda] }

expect: { outcome: wrong-result, finds: module-loaded-twice }

variants:
  the-runtimes-module:
    fix: Use the module that the runtime loaded.
    requires: { compiler: nvcc }
    sources:
      module.h: |
        static void get_module(CUmodule *module) {
          CUfunction kernel;
          LP_CHECK(cudaGetFuncBySymbol(&kernel, (const void *)compute));
          LP_CHECK(cuFuncGetModule(module, kernel));
        }
    expect: success
