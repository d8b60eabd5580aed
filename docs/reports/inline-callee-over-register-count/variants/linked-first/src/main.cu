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
