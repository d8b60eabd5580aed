title: A constant pointer to a variable template that an earlier object defines too
why: >
  This is a bug in nvlink. It keeps the first object's copy of a template or an inline definition.
  With the later copy it drops that object's relocation in .nv.constant3, so the pointer stays
  null and no tool warns. A table of pointers to inline functions fails in the same way. Pointers
  in global memory are relocated. The link is to NVIDIA's documentation, as no public report is
  known.
references:
  - https://docs.nvidia.com/cuda/cuda-compiler-driver-nvcc/contents.html
requires: { compiler: nvcc }

sources:
  shared.h: |
    template <class T> __device__ T answer = 42;
  other.cu: |
    #include "shared.h"
    __device__ int other() { return answer<int>; }
  main.cu: |
    #include <linkpit.h>
    #include "shared.h"
    SPACE int *pointer = &answer<int>;
    __global__ void compute(int *out) { *out = pointer ? *pointer : 0; }
    int main() {
      int *out;
      LP_CHECK(cudaMallocHost(&out, sizeof *out));
      compute<<<1, 1>>>(out);
      LP_SYNC();
      LP_EXPECT(*out, 42);
    }

build:
  other.o: { kind: object, inputs: [other.cu], rdc: true }
  main.o:  { kind: object, inputs: [main.cu], rdc: true, flags: -DSPACE=__constant__ }
  app:     { kind: executable, inputs: [other.o, main.o] }

expect: { outcome: wrong-result, finds: constant-pointer-left-null }

variants:
  global-pointer:
    fix: Keep the pointer in global memory.
    build:
      main.o: { flags: -DSPACE=__device__ }
    expect: success
  linked-first:
    build:
      app: { inputs: [main.o, other.o] }
    expect: success
