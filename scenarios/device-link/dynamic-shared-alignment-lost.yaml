title: Aligned dynamic shared memory beside a static shared variable, in relocatable code
why: >
  This is a bug of CUDA up to 13.0. In relocatable code, ptxas does not record the alignment of an
  extern __shared__ array, so nvlink starts it at the next multiple of 16 after the static shared
  memory. A whole program keeps the alignment. No tool warns. From 13.1 the symbol has it, but a
  second array with less alignment can still undo it.
references:
  - https://github.com/NVIDIA/cccl/pull/5122
requires: { compiler: nvcc }

sources:
  main.cu: |
    #include <linkpit.h>
    __global__ void addresses(char **out) {
      __shared__ char fixed[FIXED_BYTES];
      extern __shared__ __align__(128) char tile[];
      out[0] = tile;
      out[1] = fixed;
    }
    int main() {
      char **out;
      LP_CHECK(cudaMallocHost(&out, 2 * sizeof *out));
      addresses<<<1, 1, 128>>>(out);
      LP_SYNC();
      LP_EXPECT((size_t)out[0] % 128, 0u);
    }

build:
  app: { kind: executable, inputs: [main.cu], rdc: true, flags: -DFIXED_BYTES=4 }

expect:
  - when: { toolkit: "<=13.0" }
    outcome: wrong-result
    finds: dynamic-shared-alignment-lost
  - outcome: success

variants:
  whole-program:
    fix: Compile without -rdc=true.
    build:
      app: { rdc: false }
    expect: success
  padded:
    fix: Pad the static shared memory to a multiple of the alignment.
    build:
      app: { flags: -DFIXED_BYTES=128 }
    expect: success
  second-array:
    sources:
      main.cu: |
        #include <linkpit.h>
        __global__ void addresses(char **out) {
          __shared__ char fixed[FIXED_BYTES];
          extern __shared__ __align__(128) char tile[];
          extern __shared__ __align__(16) char bytes[];
          out[0] = tile, out[1] = bytes, out[2] = fixed;
        }
        int main() {
          char **out;
          LP_CHECK(cudaMallocHost(&out, 3 * sizeof *out));
          addresses<<<1, 1, 128>>>(out);
          LP_SYNC();
          LP_EXPECT((size_t)out[0] % 128, 0u);
        }
    expect: { outcome: wrong-result, finds: dynamic-shared-alignment-lost }
