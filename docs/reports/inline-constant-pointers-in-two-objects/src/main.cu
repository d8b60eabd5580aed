#include <linkpit.h>
#include "shared.h"
__global__ void compute(int *out, int i) { *out = *table[i]; }
int main() {
  int *out;
  LP_CHECK(cudaMallocHost(&out, sizeof *out));
  compute<<<1, 1>>>(out, 1);
  LP_SYNC();
  LP_EXPECT(*out, 42);
}
