title: Two global device variables with an alignment of 1024
why: >
  The cubin has the alignment, and the driver puts each of a module's global variables at the next
  multiple of 256. No call fails. The link is to NVIDIA's documentation, as no public report is
  known.
references:
  - https://docs.nvidia.com/cuda/cuda-c-programming-guide/index.html
requires: { compiler: nvcc }

sources:
  main.cu: |
    #include <linkpit.h>
    __device__ __align__(ALIGNMENT) char blank[3];
    __device__ __align__(ALIGNMENT) char filled[3] = {1};
    __global__ void addresses(char **out) { out[0] = blank, out[1] = filled; }
    int main() {
      char **out;
      LP_CHECK(cudaMallocHost(&out, 2 * sizeof *out));
      addresses<<<1, 1>>>(out);
      LP_SYNC();
      LP_EXPECT(((size_t)out[0] | (size_t)out[1]) % ALIGNMENT, 0u);
    }

build:
  app: { kind: executable, inputs: [main.cu], flags: -DALIGNMENT=1024 }

expect: wrong-result

variants:
  at-most-256:
    fix: Ask for at most 256, and round the address up for more.
    build:
      app: { flags: -DALIGNMENT=256 }
    expect: success
