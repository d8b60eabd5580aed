template <class T> inline __device__ QUALIFIER T table[2] = {1, 2};
__device__ const int *other();
