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
