#include <linkpit.h>
__global__ void addresses(char **out) {
  __shared__ char fixed[FIXED_BYTES];
  extern __shared__ __align__(128) char tile[];
  out[0] = tile;
  out[1] = fixed;
}
int main() {
  char **out;
  LP_CHECK(cudaMallocHost(&out, 2 * sizeof *out));
  addresses<<<1, 1, 128>>>(out);
  LP_SYNC();
  LP_EXPECT((size_t)out[0] % 128, 0u);
}
