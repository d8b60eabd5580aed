// A framework asks for its device and its last error several times for each kernel, and those
// callbacks are most of what watching costs. Such a question is no longer watched once it has
// been answered often, until a launch fails.

// By the start of their names. None of them names a kernel, a variable or a module.
static const char *const questions[] = {
    "cudaGetDevice", "cudaSetDevice", "cudaGetLastError", "cudaPeekAtLastError",
    "cudaDeviceGetAttribute", "cudaStreamIsCapturing", "cudaStreamGet", "cudaThreadExchange",
    "cuCtxGet", "cuCtxSetCurrent", "cuCtxPush", "cuCtxPop", "cuDeviceGet", "cuDevicePrimaryCtxGetState",
    "cuStreamIsCapturing", "cuStreamGet", "cuThreadExchange", "cuPointerGet", "cuKernelGetName",
    "cuKernelGetAttribute", "cuFuncGetAttribute", "__cudaPush", "__cudaPop",
};
enum { MUTED_AFTER = 1000 };

static void *subscriber;
static int (*enable_domain)(uint32_t, void *, int), (*enable_callback)(uint32_t, void *, int, uint32_t);
// Threads may lose each other's counts, which only delays the muting.
static uint16_t successes[2][2048];
static int has_muted;
// CUPTI asks that its switches be set by one thread at a time. Nobody waits for this.
static int is_switching;

static void count_success(int domain, uint32_t id, const char *function) {
  if (id >= COUNT(*successes)) return;
  uint16_t *count = &successes[domain == RUNTIME_API][id];
  if (*count > MUTED_AFTER || ++*count <= MUTED_AFTER) return;
  for (size_t i = 0; i < COUNT(questions); i++) {
    if (!after(function, questions[i])) continue;
    if (__atomic_exchange_n(&is_switching, 1, __ATOMIC_ACQUIRE)) return (void)(*count = 0);
    if (subscriber && enable_callback) enable_callback(0, subscriber, domain, id), has_muted = 1;
    return __atomic_store_n(&is_switching, 0, __ATOMIC_RELEASE);
  }
}

// To see whether the program reads the error.
static void unmute(void) {
  if (!has_muted || __atomic_exchange_n(&is_switching, 1, __ATOMIC_ACQUIRE)) return;
  if (subscriber) enable_domain(1, subscriber, RUNTIME_API), enable_domain(1, subscriber, DRIVER_API);
  memset(successes, has_muted = 0, sizeof successes);
  __atomic_store_n(&is_switching, 0, __ATOMIC_RELEASE);
}
