#include <linkpit.h>
#include "shared.h"
__global__ void compute(int *out) { *out = other() == table<int>; }
int main() {
  int *out;
  LP_CHECK(cudaMallocHost(&out, sizeof *out));
  compute<<<1, 1>>>(out);
  LP_SYNC();
  LP_EXPECT(*out, 1);
}
