title: A constant pointer to a constant, with link-time optimisation
why: >
  This is a bug in the link-time optimiser. It makes PTX that reads constant memory at a plain
  number, which ptxas then refuses. The link is to NVIDIA's documentation, as no public report is
  known.
references:
  - https://docs.nvidia.com/cuda/cuda-compiler-driver-nvcc/contents.html
requires: { compiler: nvcc }

sources:
  main.cu: |
    #include <linkpit.h>
    __constant__ unsigned char answer[1] = {42};
    SPACE const void *pointers[1] = {answer};
    __global__ void compute(int *out, unsigned i) { *out = *(const unsigned char *)pointers[i]; }
    int main() {
      int *out;
      LP_CHECK(cudaMallocHost(&out, sizeof *out));
      compute<<<1, 1>>>(out, 0);
      LP_SYNC();
      LP_EXPECT(*out, 42);
    }

build:
  app: { kind: executable, inputs: [main.cu], rdc: true, flags: -dlto -DSPACE=__constant__ }

expect: { outcome: device-link-error, message: Immediate addresses allowed only for .local state space }

variants:
  no-lto:
    fix: Link without -dlto.
    build:
      app: { flags: -DSPACE=__constant__ }
    expect: success
