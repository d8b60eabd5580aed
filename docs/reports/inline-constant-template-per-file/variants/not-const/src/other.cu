#include "shared.h"
__device__ const int *other() { return table<int>; }
