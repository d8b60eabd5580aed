#include <linkpit.h>
#include "shared.h"
SPACE int *pointer = &answer<int>;
__global__ void compute(int *out) { *out = pointer ? *pointer : 0; }
int main() {
  int *out;
  LP_CHECK(cudaMallocHost(&out, sizeof *out));
  compute<<<1, 1>>>(out);
  LP_SYNC();
  LP_EXPECT(*out, 42);
}
