#include "shared.h"
__device__ void (*pointer)(int *) = work;
