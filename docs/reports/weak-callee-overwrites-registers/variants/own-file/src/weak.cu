__attribute__((weak, nv_weak)) __device__ void hook(unsigned *words) { *words = 1; }
