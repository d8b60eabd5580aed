// Device code ignores `weak`, and host code ignores `nv_weak`.
__attribute__((weak, nv_weak)) __device__ void hook(unsigned *words) { *words = 1; }
