title: An aligned variable template in constant memory
why: >
  This is a bug in nvcc up to CUDA 13.0. The PTX of a variable template has only the alignment of
  its type, in any memory space. No tool warns. The link is to NVIDIA's documentation, as no
  public report is known.
references:
  - https://docs.nvidia.com/cuda/cuda-c-programming-guide/index.html
requires: { compiler: nvcc }

sources:
  main.cu: |
    #include <linkpit.h>
    struct TYPE_ALIGNMENT Bytes { char all[3]; };
    template <int> __constant__ __align__(64) Bytes table = {1};
    __global__ void addresses(const Bytes **out) { out[0] = &table<0>, out[1] = &table<1>; }
    int main() {
      const Bytes **out;
      LP_CHECK(cudaMallocHost(&out, 2 * sizeof *out));
      addresses<<<1, 1>>>(out);
      LP_SYNC();
      LP_EXPECT(((size_t)out[0] | (size_t)out[1]) % 64, 0u);
    }

build:
  app: { kind: executable, inputs: [main.cu], flags: -DTYPE_ALIGNMENT= }

expect:
  - when: { toolkit: "<=13.0" }
    outcome: wrong-result
  - outcome: success

variants:
  aligned-type:
    fix: Put the alignment on the type.
    build:
      app: { flags: ["-DTYPE_ALIGNMENT=alignas(64)"] }
    expect: success
