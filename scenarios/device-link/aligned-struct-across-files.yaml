title: An aligned struct passed by value to a device function in another file
why: >
  This is a bug in nvcc. Where a file both defines and calls the function, its PTX declares the
  exported function's parameter with an alignment of 4. The other file's declaration and call have
  the struct's 16. The two then disagree on where the argument is, and nvlink does not compare
  them. The link is to NVIDIA's documentation, as no public report is known.
references:
  - https://docs.nvidia.com/cuda/cuda-c-programming-guide/index.html
requires: { compiler: nvcc }

sources:
  shared.h: |
    struct __align__(16) Triple { int a, b, c; };
    __device__ __noinline__ void sum(int *out, int start, PARAMETER triple);
  other.cu: |
    #include "shared.h"
    __device__ void sum(int *out, int start, PARAMETER triple) {
      *out = start + triple.a + 10 * triple.b + 100 * triple.c;
    }
    __global__ void other(int *out, int n) { sum(out, n, {n, n + 1, n + 2}); }
  main.cu: |
    #include <linkpit.h>
    #include "shared.h"
    __global__ void compute(int *out, int n) { sum(out, n, {n + 1, n + 2, n + 3}); }
    int main() {
      int *out;
      LP_CHECK(cudaMallocHost(&out, sizeof *out));
      compute<<<1, 1>>>(out, 0);
      LP_SYNC();
      LP_EXPECT(*out, 321);
    }

build:
  app: { kind: executable, inputs: [main.cu, other.cu], rdc: true, flags: -DPARAMETER=Triple }

expect: wrong-result

variants:
  by-reference:
    fix: Pass the struct by reference.
    build:
      app: { flags: ["-DPARAMETER=const Triple &"] }
    expect: success
