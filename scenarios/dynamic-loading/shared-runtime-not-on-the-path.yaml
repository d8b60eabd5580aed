title: The shared runtime is found by the linker but not by the loader
why: >
  -L tells only the linker where libcudart is. The program records the library's name and no
  folder, and the driver does not bring a runtime with it, so the loader stops before main. The
  name carries the major version, so a runtime of another major version is no use. A toolkit's
  installer hides the mistake by giving ldconfig its folder, so the loader is started here without
  that cache.
references:
  - https://github.com/ollama/ollama/issues/602
  - https://github.com/NVIDIA/cuda-samples/issues/79
requires: { programs: [ld.so] }

sources:
  main.cpp: |
    #include <cuda_runtime_api.h>
    #include <linkpit.h>
    int main() {
      void *data;
      char got = 0;
      LP_CHECK(cudaMalloc(&data, 1));
      LP_CHECK(cudaMemset(data, 42, 1));
      LP_CHECK(cudaMemcpy(&got, data, 1, cudaMemcpyDeviceToHost));
      LP_EXPECT(got, 42);
    }

build:
  app: { kind: executable, inputs: [main.cpp], with: host, cudart: shared }

run: { program: ld.so, args: [--inhibit-cache, ./app], library-path: [] }

expect:
  - when: { toolkit: "<12" }
    outcome: load-error
    message: "libcudart.so.11.0: cannot open shared object file"
  - when: { toolkit: "<13" }
    outcome: load-error
    message: "libcudart.so.12: cannot open shared object file"
  - outcome: load-error
    message: "libcudart.so.13: cannot open shared object file"

variants:
  on-the-library-path:
    fix: Put the toolkit's library folder on LD_LIBRARY_PATH.
    run: { library-path: [$(lib)] }
    expect: success
  static-runtime:
    fix: Link the runtime statically, so that no search takes place.
    build:
      app: { cudart: static }
    expect: success
