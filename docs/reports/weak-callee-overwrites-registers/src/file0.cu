#include <device_types.h>
__device__ void function12(unsigned *out, unsigned z) {
  unsigned local120[30];
  _Pragma("unroll") for (int i = 0; i < 30; i++) local120[i] = ((volatile unsigned *)out)[i + 1];
  _Pragma("unroll") for (int i = 0; i < 30; i++) if (local120[i] != ((volatile unsigned *)out)[i + 1]) *out = 13;
}
