title: A plugin that leaves the runtime to whoever loaded it
why: >
  A shared library may be linked with its runtime calls undefined. It then loads only if another
  library has put libcudart in the global scope. A library opened with RTLD_LOCAL, as Python opens
  its modules, does not.
references:
  - https://github.com/pytorch/pytorch/issues/43006
  - https://github.com/pytorch/pytorch/issues/3059

sources:
  answer.cu: |
    #include <linkpit.h>
    static __device__ int result;
    static __global__ void compute() { result = 42; }
    extern "C" int answer() {
      int got = 0;
      compute<<<1, 1>>>();
      LP_SYNC();
      LP_CHECK(cudaMemcpyFromSymbol(&got, result, sizeof got));
      return got;
    }
  framework.cpp: |
    #include <cuda_runtime_api.h>
    int synchronize() { return cudaDeviceSynchronize(); }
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
    #include "open.h"
    int main() {
      open_library("./libframework.so", RTLD_NOW | SCOPE);
      auto answer = (int (*)())dlsym(open_library("./libanswer.so"), "answer");
      LP_EXPECT(answer(), 42);
    }

build:
  libframework.so: { kind: shared, inputs: [framework.cpp], with: host, cudart: shared }
  answer.o:        { kind: object, inputs: [answer.cu] }
  libanswer.so:    { kind: shared, inputs: [answer.o], with: host, cudart: none }
  app:             { kind: executable, inputs: [main.cpp], with: host, libs: [dl], flags: -DSCOPE=RTLD_LOCAL }

expect:
  outcome: load-error
  message: "libanswer.so: undefined symbol: "
  finds: undefined-symbol

variants:
  global-scope:
    fix: Open the library that brings the runtime with RTLD_GLOBAL.
    build:
      app: { flags: -DSCOPE=RTLD_GLOBAL }
    expect: success
    exempt:
      undefined-symbol: The files do not show the flags of a dlopen, which are all that this changes.
  plugin-links-the-runtime:
    fix: Link the plugin against the runtime that it uses.
    build:
      libanswer.so: { cudart: shared }
    expect: success
