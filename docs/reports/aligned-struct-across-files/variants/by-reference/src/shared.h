struct __align__(16) Triple { int a, b, c; };
__device__ __noinline__ void sum(int *out, int start, PARAMETER triple);
