title: An inline const variable template has another address in each relocatable object
why: >
  This is a bug in nvcc before CUDA 12.6. An inline variable has external linkage even if it is const,
  but the device code of each file gets a private copy. The link is to NVIDIA's documentation, as
  no public report is known.
references:
  - https://docs.nvidia.com/cuda/cuda-c-programming-guide/index.html
requires: { compiler: nvcc }

sources:
  shared.h: |
    template <class T> inline __device__ QUALIFIER T table[2] = {1, 2};
    __device__ const int *other();
  other.cu: |
    #include "shared.h"
    __device__ const int *other() { return table<int>; }
  main.cu: |
    #include <linkpit.h>
    #include "shared.h"
    __global__ void compute(int *out) { *out = other() == table<int>; }
    int main() {
      int *out;
      LP_CHECK(cudaMallocHost(&out, sizeof *out));
      compute<<<1, 1>>>(out);
      LP_SYNC();
      LP_EXPECT(*out, 1);
    }

build:
  app: { kind: executable, inputs: [main.cu, other.cu], rdc: true, flags: -DQUALIFIER=const }

expect:
  - when: { toolkit: "<12.6" }
    outcome: wrong-result
  - outcome: success

variants:
  not-const:
    fix: Leave out the const.
    build:
      app: { flags: -DQUALIFIER= }
    expect: success
