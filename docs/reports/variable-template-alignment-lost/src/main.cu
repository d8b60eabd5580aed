#include <linkpit.h>
struct TYPE_ALIGNMENT Bytes { char all[3]; };
template <int> __constant__ __align__(64) Bytes table = {1};
__global__ void addresses(const Bytes **out) { out[0] = &table<0>, out[1] = &table<1>; }
int main() {
  const Bytes **out;
  LP_CHECK(cudaMallocHost(&out, 2 * sizeof *out));
  addresses<<<1, 1>>>(out);
  LP_SYNC();
  LP_EXPECT(((size_t)out[0] | (size_t)out[1]) % 64, 0u);
}
