title: A debug build calls an inline function through a pointer that a later object takes
why: >
  This is a bug in nvlink. It keeps the first object's copy of the inline function, and forgets
  that the other object takes its address. So the kernel gets no registers for it, and the call
  faults although the pointer is right. The link is to NVIDIA's documentation, as no public report
  is known.
references:
  - https://docs.nvidia.com/cuda/cuda-compiler-driver-nvcc/contents.html
requires: { compiler: nvcc }

sources:
  shared.h: |
    inline __device__ __noinline__ void work(int *out) {
      long long a = *out, b = a + 1, c = a + 2, d = a + 3, e = a + 4, f = a + 5, g = a + 6;
      long long h = a + 1, i = a + 2, j = a + 3, k = a + 4, l = a + 5, m = a + 6, n = a + 7;
      *out = a + b + c + d + e + f + g + h + i + j + k + l + m + n - 14 * a - 7;
    }
    extern __device__ void (*pointer)(int *);
  other.cu: |
    #include "shared.h"
    __device__ void (*pointer)(int *) = work;
  main.cu: |
    #include <linkpit.h>
    #include "shared.h"
    __device__ void direct(int *out) { work(out); }
    __global__ void compute(int *out) { pointer(out); }
    int main() {
      int *out;
      LP_CHECK(cudaMallocHost(&out, sizeof *out));
      compute<<<1, 1>>>(out);
      LP_SYNC();
      LP_EXPECT(*out, 42);
    }

build:
  other.o: { kind: object, inputs: [other.cu], rdc: true, flags: -G }
  main.o:  { kind: object, inputs: [main.cu], rdc: true, flags: -G }
  app:     { kind: executable, inputs: [main.o, other.o], flags: -G }

expect: device-fault

variants:
  linked-first:
    fix: Link first the object that takes the address.
    build:
      app: { inputs: [other.o, main.o] }
    expect: success
