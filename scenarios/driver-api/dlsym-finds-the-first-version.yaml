title: A driver function fetched with dlsym under its documented name
why: >
  cuda.h maps cuMemAlloc to cuMemAlloc_v2 with a macro, which a string escapes. The driver
  still exports the plain name for programs from before CUDA 3.2, with 32-bit sizes and
  pointers, and that version refuses to work in a modern context.
references:
  - https://github.com/pytorch/tensorpipe/pull/252
  - https://docs.nvidia.com/cuda/cuda-programming-guide/04-special-topics/driver-entry-point-access.html
# Before CUDA 12, cudaSetDevice makes no context.
requires: { toolkit: ">=12" }

sources:
  open.h: |
    #include <dlfcn.h>
    #include <linkpit.h>
    static void *open_library(const char *name, int flags = RTLD_NOW) {
      void *library = dlopen(name, flags);
      if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
      }
      return library;
    }
  main.cpp: |
    #include <cuda.h>
    #include <cuda_runtime_api.h>
    #include "open.h"
    int main(int, char **argv) {
      auto allocate = (decltype(&cuMemAlloc))dlsym(open_library("libcuda.so.1"), argv[1]);
      char got = 0;
      CUdeviceptr buffer = 0;
      LP_CHECK(cudaSetDevice(0));
      LP_CHECK(allocate(&buffer, 1));
      LP_CHECK(cudaMemset((void *)buffer, 42, 1));
      LP_CHECK(cudaMemcpy(&got, (void *)buffer, 1, cudaMemcpyDeviceToHost));
      LP_EXPECT(got, 42);
    }

build:
  app: { kind: executable, inputs: [main.cpp], with: host, cudart: static, libs: [dl] }

run: { args: [cuMemAlloc] }

expect: { outcome: CUDA_ERROR_INVALID_CONTEXT, at: allocate }

variants:
  versioned-name:
    fix: Ask for the name that the header's macro expands to.
    run: { args: [cuMemAlloc_v2] }
    expect: success
