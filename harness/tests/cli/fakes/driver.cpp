// Stands in for libcuda where a test is about the harness's handling of a GPU:
// just enough for the health check. It turns sick once the file SICK exists.
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifndef CUDA
#define CUDA 13000
#endif
#ifndef MAJOR
#define MAJOR 9
#endif
#ifndef MPS
#define MPS false
#endif

#define SUCCEEDS(name) \
  int name() { return 0; }

extern "C" {
int cuInit() { return access(SICK, F_OK) == 0 ? 999 : 0; }
int cuDriverGetVersion(int *version) { return *version = CUDA, 0; }
int cuDeviceGet(int *device) { return *device = 0, 0; }
int cuDeviceGetName(char *name) { return strcpy(name, "Fake GPU"), 0; }
int cuDeviceGetAttribute(int *value, int attribute) {
  const int major_version = 75, mps_enabled = 133;
  return *value = attribute == major_version ? MAJOR : attribute == mps_enabled && MPS, 0;
}
// A copy of this library stands in for NVML.
int nvmlSystemGetDriverVersion(char *version) { return strcpy(version, "566.36"), 0; }
SUCCEEDS(nvmlInit_v2)
int cuCtxGetCurrent(void **context) { return *context = 0, 0; }
int cuDevicePrimaryCtxRetain(void **context) { return *context = context, 0; }
int cuMemcpyDtoHAsync_v2(int *host) { return *host = 42, 0; }
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2)
SUCCEEDS(cuEventCreate)
SUCCEEDS(cuEventDestroy_v2)
SUCCEEDS(cuEventRecord)
SUCCEEDS(cuLaunchKernel)
SUCCEEDS(cuMemAlloc_v2)
SUCCEEDS(cuMemFree_v2)
SUCCEEDS(cuMemsetD8Async)
SUCCEEDS(cuModuleGetFunction)
SUCCEEDS(cuModuleLoadData)
SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuStreamSynchronize)
SUCCEEDS(cuStreamWaitEvent)

// For the loader of `explore --programs`: a module fails its second check if it has this text.
#ifdef FAILING_TEXT
static bool fails;
int cuModuleLoad(void **, const char *path) {
  static char cubin[1 << 22];
  FILE *file = fopen(path, "rb");
  fails = memmem(cubin, fread(cubin, 1, sizeof cubin, file), FAILING_TEXT, strlen(FAILING_TEXT));
  return fclose(file);
}
int cuMemcpyDtoH_v2(int *host) { return *host = fails ? 2 : 0, 0; }
SUCCEEDS(cuCtxGetLimit)
SUCCEEDS(cuCtxSetLimit)
SUCCEEDS(cuGetErrorName)
SUCCEEDS(cuMemcpyHtoD_v2)
// The canary has no arguments, and its real runtime would refuse this driver.
__attribute__((constructor)) static void pass_the_canary(int argc, char **argv) {
  if (argc == 1 && !strcmp(basename(*argv), "app")) fputs("linkpit: right got\n", stderr), _exit(0);
}
#endif
}
