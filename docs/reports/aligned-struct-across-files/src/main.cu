#include <linkpit.h>
#include "shared.h"
__global__ void compute(int *out, int n) { sum(out, n, {n + 1, n + 2, n + 3}); }
int main() {
  int *out;
  LP_CHECK(cudaMallocHost(&out, sizeof *out));
  compute<<<1, 1>>>(out, 0);
  LP_SYNC();
  LP_EXPECT(*out, 321);
}
