// Keeps 30 words in registers while `meanwhile` runs, and sets the first word if one changed.
template <class F> __device__ __forceinline__ void hold(volatile unsigned *words, F meanwhile) {
  unsigned held[30];
  _Pragma("unroll") for (int i = 0; i < 30; i++) held[i] = words[i + 1];
  meanwhile();
  _Pragma("unroll") for (int i = 0; i < 30; i++) if (held[i] != words[i + 1]) *words = 2;
}
