title: Two dynamic shared arrays with different alignments, beside a static shared variable
why: >
  Every extern __shared__ array of a kernel should start at the same address. In a whole program,
  ptxas rounds each one's start up to its own alignment. No tool warns. The link is to NVIDIA's
  documentation, as no public report is known.
references:
  - https://docs.nvidia.com/cuda/cuda-c-programming-guide/index.html
requires: { compiler: nvcc }

sources:
  main.cu: |
    #include <linkpit.h>
    __global__ void addresses(char **out) {
      __shared__ char fixed[4];
      extern __shared__ __align__(FIRST) char bytes[];
      extern __shared__ __align__(1024) char tile[];
      out[0] = bytes, out[1] = tile, out[2] = fixed;
    }
    int main() {
      char **out;
      LP_CHECK(cudaMallocHost(&out, 3 * sizeof *out));
      addresses<<<1, 1, 1024>>>(out);
      LP_SYNC();
      LP_EXPECT(out[1] - out[0], 0);
    }

build:
  app: { kind: executable, inputs: [main.cu], flags: -DFIRST=128 }

expect: wrong-result

variants:
  same-alignment:
    fix: Give both arrays the same alignment.
    build:
      app: { flags: -DFIRST=1024 }
    expect: success
