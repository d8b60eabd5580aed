#include "shared.h"
__device__ void sum(int *out, int start, PARAMETER triple) {
  *out = start + triple.a + 10 * triple.b + 100 * triple.c;
}
__global__ void other(int *out, int n) { sum(out, n, {n, n + 1, n + 2}); }
