#include <linkpit.h>
#include "hold.h"
#include "weak.h"
__global__ void compute(unsigned *words) { hold(words, [=] { hook(words); }); }
int main() {
  unsigned *words;
  LP_CHECK(cudaMallocHost(&words, 31 * sizeof *words));
  for (unsigned i = 0; i < 31; i++) words[i] = i;
  compute<<<1, 1>>>(words);
  LP_SYNC();
  LP_EXPECT(*words, 0u);
}
