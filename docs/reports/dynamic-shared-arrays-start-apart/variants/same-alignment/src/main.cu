#include <linkpit.h>
__global__ void addresses(char **out) {
  __shared__ char fixed[4];
  extern __shared__ __align__(FIRST) char bytes[];
  extern __shared__ __align__(1024) char tile[];
  out[0] = bytes, out[1] = tile, out[2] = fixed;
}
int main() {
  char **out;
  LP_CHECK(cudaMallocHost(&out, 3 * sizeof *out));
  addresses<<<1, 1, 1024>>>(out);
  LP_SYNC();
  LP_EXPECT(out[1] - out[0], 0);
}
