// Takes CUBIN KERNEL,... STACK-BYTES SHARED-BYTES, once or more. It runs each kernel in one
// thread. A kernel stores 0 in its first word, or the number of a check that failed.
#include <cuda.h>
#include <linkpit.h>

int main(int argc, char **argv) {
  CUdevice device;
  CUcontext context;
  CUdeviceptr out;
  unsigned words[128], zero = 0, failed_check;
  LP_CHECK(cuInit(0));
  LP_CHECK(cuDeviceGet(&device, 0));
  LP_CHECK(cuDevicePrimaryCtxRetain(&context, device));
  LP_CHECK(cuCtxSetCurrent(context));
  LP_CHECK(cuMemAlloc(&out, sizeof words));
  for (unsigned i = 0; i < 128; i++) words[i] = i ? i : ~0u;
  for (char **word = argv + 1; word + 4 <= argv + argc; word += 4) {
    CUmodule module;
    size_t stack, wanted = atoi(word[2]);
    LP_CHECK(cuCtxGetLimit(&stack, CU_LIMIT_STACK_SIZE));
    if (stack != wanted) LP_CHECK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, wanted));
    LP_CHECK(cuModuleLoad(&module, word[0]));
    for (char *name = strtok(word[1], ","); name; name = strtok(nullptr, ",")) {
      CUfunction kernel;
      void *arguments[] = {&out, &zero};
      LP_CHECK(cuModuleGetFunction(&kernel, module, name));
      LP_CHECK(cuMemcpyHtoD(out, words, sizeof words));
      LP_CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, atoi(word[3]), nullptr, arguments, nullptr));
      LP_CHECK(cuMemcpyDtoH(&failed_check, out, sizeof failed_check));
      LP_EXPECT(failed_check, 0u);
    }
    LP_CHECK(cuModuleUnload(module));
    fputs("module passed\n", stderr);
  }
}
