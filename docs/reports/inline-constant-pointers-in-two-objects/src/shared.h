extern __device__ int a, b;
inline __constant__ int *table[2] = {&a, &b};
