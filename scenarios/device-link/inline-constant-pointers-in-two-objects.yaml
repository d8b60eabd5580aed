title: Two relocatable objects have an inline constant table of pointers
why: >
  This is a bug in nvlink up to CUDA 13.4. When it removes unused code it shrinks .nv.constant3,
  and keeps a relocation that lies past the new end. The link is to NVIDIA's documentation, as no
  public report is known.
references:
  - https://docs.nvidia.com/cuda/cuda-compiler-driver-nvcc/contents.html
requires: { compiler: nvcc }

sources:
  shared.h: |
    extern __device__ int a, b;
    inline __constant__ int *table[2] = {&a, &b};
  other.cu: |
    #include "shared.h"
    __device__ int a = 40, b = 42;
    __device__ int other(int i) { return *table[i]; }
  main.cu: |
    #include <linkpit.h>
    #include "shared.h"
    __global__ void compute(int *out, int i) { *out = *table[i]; }
    int main() {
      int *out;
      LP_CHECK(cudaMallocHost(&out, sizeof *out));
      compute<<<1, 1>>>(out, 1);
      LP_SYNC();
      LP_EXPECT(*out, 42);
    }

build:
  other.o: { kind: object, inputs: [other.cu], rdc: true }
  main.o:  { kind: object, inputs: [main.cu], rdc: true }
  app:     { kind: executable, inputs: [other.o, main.o] }

expect:
  - when: { toolkit: "<=13.4" }
    outcome: device-link-error
    message: relocation is past end of offset
  - outcome: success

variants:
  ignore-host-info:
    fix: Link with -Xnvlink --ignore-host-info, or with CUDA 13.5.
    build:
      app: { flags: -Xnvlink --ignore-host-info }
    expect: success
