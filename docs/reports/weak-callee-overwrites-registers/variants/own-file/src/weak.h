__device__ void hook(unsigned *words);
