#include <linkpit.h>
static __constant__ int table[3] = {10, 12, LAST};
__global__ void first(int *out);
__global__ void second(int *out) { *out = table[0] + table[1] + table[2]; }
int main() {
  int *sums;
  LP_CHECK(cudaMallocHost(&sums, 2 * sizeof *sums));
  first<<<1, 1>>>(sums);
  second<<<1, 1>>>(sums + 1);
  LP_SYNC();
  LP_EXPECT(sums[0], 42);
  LP_EXPECT(sums[1], 22 + LAST);
}
