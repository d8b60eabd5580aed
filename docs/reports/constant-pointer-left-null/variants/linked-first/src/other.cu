#include "shared.h"
__device__ int other() { return answer<int>; }
