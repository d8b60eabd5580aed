title: cuGetProcAddress asked for a function at a version before it existed
why: >
  When the version given is older than the function, cuGetProcAddress returns success and a
  null pointer. The reason goes only to its optional last argument, so a program that checks
  every return value still calls address zero.
references:
  - https://docs.nvidia.com/cuda/archive/12.0.1/cuda-driver-api/group__CUDA__DRIVER__ENTRY__POINT.html
  - https://docs.nvidia.com/cuda/cuda-programming-guide/04-special-topics/driver-entry-point-access.html
requires: { libraries: [cuda], toolkit: ">=12" }

sources:
  main.cpp: |
    #include <cuda.h>
    #include <cuda_runtime_api.h>
    #include <linkpit.h>
    int main(int, char **argv) {
      CUresult (*allocate)(CUdeviceptr *, size_t, CUstream) = nullptr;
      char got = 0;
      CUdeviceptr buffer;
      LP_CHECK(cudaSetDevice(0));
      LP_CHECK(cuGetProcAddress("cuMemAllocAsync", (void **)&allocate, atoi(argv[1]), 0, nullptr));
      LP_CHECK(allocate(&buffer, 1, nullptr));
      LP_CHECK(cuMemsetD8(buffer, 42, 1));
      LP_CHECK(cuMemcpyDtoH(&got, buffer, 1));
      LP_EXPECT(got, 42);
    }

build:
  app: { kind: executable, inputs: [main.cpp], with: host, cudart: static, libs: [cuda] }

run: { args: ["11000"] }

expect: signal

variants:
  version-that-added-it:
    fix: Pass the version that introduced the function, 11.2 for this one.
    run: { args: ["11020"] }
    expect: success
