title: A kernel calls cudaDeviceSynchronize to wait for the kernel that it launched
why: >
  CUDA 12 replaced the device runtime, and the new one has no cudaDeviceSynchronize.
  CUDA_FORCE_CDP1_IF_SUPPORTED asks for the old one, which does not exist from sm_90 on. Work that
  needs the child's result belongs in a kernel on the tail-launch stream.
references:
  - https://github.com/iowarp/clio-core/issues/828
  - https://github.com/JuliaGPU/CUDA.jl/issues/2052
requires: { compiler: nvcc }

sources:
  parent.cuh: |
    __global__ void parent() {
      child<<<1, 1>>>();
      cudaDeviceSynchronize();
      result *= 2;
    }
  main.cu: |
    #include <linkpit.h>
    __device__ int result;
    __global__ void child() { result = 21; }
    #include "parent.cuh"
    int main() {
      int got = 0;
      parent<<<1, 1>>>();
      LP_SYNC();
      LP_CHECK(cudaMemcpyFromSymbol(&got, result, sizeof got));
      LP_EXPECT(got, 42);
    }

build:
  app: { kind: executable, inputs: [main.cu], rdc: true }

expect: &refused
  outcome: compile-error
  message: calling a __host__ function("cudaDeviceSynchronize")

variants:
  force-old-runtime:
    requires: { sm: ">=90" }
    build:
      app: { flags: -DCUDA_FORCE_CDP1_IF_SUPPORTED }
    expect: *refused
  tail-launch:
    fix: Move the rest of the parent into a kernel launched on cudaStreamTailLaunch.
    requires: { toolkit: ">=12" }
    sources:
      parent.cuh: |
        __global__ void finish() { result *= 2; }
        __global__ void parent() {
          child<<<1, 1>>>();
          finish<<<1, 1, 0, cudaStreamTailLaunch>>>();
        }
    expect: success
