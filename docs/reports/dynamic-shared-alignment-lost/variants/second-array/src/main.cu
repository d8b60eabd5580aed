#include <linkpit.h>
__global__ void addresses(char **out) {
  __shared__ char fixed[FIXED_BYTES];
  extern __shared__ __align__(128) char tile[];
  extern __shared__ __align__(16) char bytes[];
  out[0] = tile, out[1] = bytes, out[2] = fixed;
}
int main() {
  char **out;
  LP_CHECK(cudaMallocHost(&out, 3 * sizeof *out));
  addresses<<<1, 1, 128>>>(out);
  LP_SYNC();
  LP_EXPECT((size_t)out[0] % 128, 0u);
}
