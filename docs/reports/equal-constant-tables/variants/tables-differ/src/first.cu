static __constant__ int table[3] = {10, 12, 20};
__global__ void first(int *out) { *out = table[0] + table[1] + table[2]; }
