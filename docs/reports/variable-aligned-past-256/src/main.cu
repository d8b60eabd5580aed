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
