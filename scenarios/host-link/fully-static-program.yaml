title: A CUDA program linked with -static
why: >
  The static runtime is only a front for the driver, which it opens with dlopen. In a fully
  static program that loads a second glibc beside the built-in one, and the process crashes
  at its first CUDA call, even on the machine that built it. The link only warns about
  dlopen.
references:
  - https://github.com/utaresearch/gPET/issues/1

sources:
  main.cu: |
    #include <linkpit.h>
    __device__ int result;
    __global__ void compute() { result = 42; }
    int main() {
      int got = 0;
      compute<<<1, 1>>>();
      LP_SYNC();
      LP_CHECK(cudaMemcpyFromSymbol(&got, result, sizeof got));
      LP_EXPECT(got, 42);
    }

build:
  main.o: { kind: object, inputs: [main.cu] }
  app:    { kind: executable, inputs: [main.o], with: host, cudart: static, flags: -static }

expect: { outcome: signal, finds: fully-static-program }

variants:
  dynamic-glibc:
    fix: Link the C++ and CUDA runtimes statically, and leave glibc dynamic.
    build:
      app: { flags: -static-libstdc++ -static-libgcc }
    expect: success
    exempt:
      upgrade-needs-libstdcxx: Its link has libstdc++, and takes nothing from it under CUDA 12.
