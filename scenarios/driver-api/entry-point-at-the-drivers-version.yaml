title: cuGetProcAddress asked for the installed driver's version of a function
why: >
  cuGetProcAddress returns the newest revision of a function that the given version knew.
  Passing the driver's own version means that a driver update can change the signature under
  a finished program. From CUDA 12.2 cuMemAdvise takes a location structure in place of a
  device number, and reads device 0 as an invalid kind of location.
references:
  - https://docs.nvidia.com/cuda/cuda-programming-guide/04-special-topics/driver-entry-point-access.html
requires: { libraries: [cuda], toolkit: ">=12", driver-cuda: ">=12.2" }

sources:
  version.h: |
    static int version() {
      int installed;
      LP_CHECK(cuDriverGetVersion(&installed));
      return installed;
    }
  main.cpp: |
    #include <cuda.h>
    #include <cuda_runtime_api.h>
    #include <linkpit.h>
    #include "version.h"
    int main() {
      CUresult (*advise)(CUdeviceptr, size_t, CUmem_advise, CUdevice);
      CUdeviceptr buffer;
      int location = -1, got = 0;
      LP_CHECK(cudaSetDevice(0));
      LP_CHECK(cuGetProcAddress("cuMemAdvise", (void **)&advise, version(), 0, nullptr));
      LP_CHECK(cuMemAllocManaged(&buffer, 4, CU_MEM_ATTACH_GLOBAL));
      LP_CHECK(advise(buffer, 4, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, 0));
      LP_CHECK(cuMemRangeGetAttribute(&location, sizeof location,
                                      CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, buffer, 4));
      LP_EXPECT(location, 0);
      LP_CHECK(cuMemsetD32(buffer, 42, 1));
      LP_CHECK(cuMemcpyDtoH(&got, buffer, 4));
      LP_EXPECT(got, 42);
    }

build:
  app: { kind: executable, inputs: [main.cpp], with: host, cudart: static, libs: [cuda] }

expect: { outcome: CUDA_ERROR_INVALID_VALUE, at: advise(buffer, finds: unpinned-entry-point }

variants:
  version-of-the-signature:
    fix: Pass the fixed version whose signature the code was written for.
    sources:
      version.h: |
        static int version() { return 8000; }
    expect: success
