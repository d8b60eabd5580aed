#include "hold.h"
__device__ void hook(unsigned *words) { hold(words, [] {}); }
