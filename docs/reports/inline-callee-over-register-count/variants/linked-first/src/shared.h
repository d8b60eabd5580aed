inline __device__ __noinline__ void work(int *out) {
  long long a = *out, b = a + 1, c = a + 2, d = a + 3, e = a + 4, f = a + 5, g = a + 6;
  long long h = a + 1, i = a + 2, j = a + 3, k = a + 4, l = a + 5, m = a + 6, n = a + 7;
  *out = a + b + c + d + e + f + g + h + i + j + k + l + m + n - 14 * a - 7;
}
extern __device__ void (*pointer)(int *);
