#include <device_types.h>
__attribute__((nv_weak)) __device__ void function12(unsigned *out, unsigned z) {
  *out = 8;
}
extern "C" __global__ void check14(unsigned *out, unsigned z) {
  *out = 0;
  unsigned local140[30];
  _Pragma("unroll") for (int i = 0; i < 30; i++) local140[i] = ((volatile unsigned *)out)[i + 1];
  function12(out, z);
  _Pragma("unroll") for (int i = 0; i < 30; i++) if (local140[i] != ((volatile unsigned *)out)[i + 1]) *out = 13;
}
