#include "shared.h"
__device__ int a = 40, b = 42;
__device__ int other(int i) { return *table[i]; }
