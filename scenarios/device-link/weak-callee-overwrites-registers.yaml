title: A device function that overrides a weak one overwrites its caller's registers
why: >
  This is a bug in ptxas before CUDA 13.0. Across a call to a weak function of the same file, it
  keeps values in scratch registers that this body leaves alone. nvlink then replaces the body with
  a strong one, which is free to use them. The link is to NVIDIA's documentation, as no public
  report is known.
references:
  - https://docs.nvidia.com/cuda/cuda-compiler-driver-nvcc/contents.html
requires: { compiler: nvcc }

sources:
  weak.h: |
    // Device code ignores `weak`, and host code ignores `nv_weak`.
    __attribute__((weak, nv_weak)) __device__ void hook(unsigned *words) { *words = 1; }
  hold.h: |
    // Keeps 30 words in registers while `meanwhile` runs, and sets the first word if one changed.
    template <class F> __device__ __forceinline__ void hold(volatile unsigned *words, F meanwhile) {
      unsigned held[30];
      _Pragma("unroll") for (int i = 0; i < 30; i++) held[i] = words[i + 1];
      meanwhile();
      _Pragma("unroll") for (int i = 0; i < 30; i++) if (held[i] != words[i + 1]) *words = 2;
    }
  strong.cu: |
    #include "hold.h"
    __device__ void hook(unsigned *words) { hold(words, [] {}); }
  main.cu: |
    #include <linkpit.h>
    #include "hold.h"
    #include "weak.h"
    __global__ void compute(unsigned *words) { hold(words, [=] { hook(words); }); }
    int main() {
      unsigned *words;
      LP_CHECK(cudaMallocHost(&words, 31 * sizeof *words));
      for (unsigned i = 0; i < 31; i++) words[i] = i;
      compute<<<1, 1>>>(words);
      LP_SYNC();
      LP_EXPECT(*words, 0u);
    }

build:
  app: { kind: executable, inputs: [main.cu, strong.cu], rdc: true }

expect:
  - when: { toolkit: "<13.0" }
    outcome: wrong-result
  - outcome: success

variants:
  own-file:
    fix: Define the weak function in a file that does not call it.
    sources:
      weak.h: |
        __device__ void hook(unsigned *words);
      weak.cu: |
        __attribute__((weak, nv_weak)) __device__ void hook(unsigned *words) { *words = 1; }
    build:
      app: { inputs: [main.cu, weak.cu, strong.cu] }
    expect: success
