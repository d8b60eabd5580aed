title: A kernel launches a kernel, and the host link lacks the device runtime
why: >
  A launch from the device calls into libcudadevrt, which is relocatable device code. nvcc adds it
  to the device link unasked, and the output then refers to that library's object as it does to
  yours. The host link needs the library too, and g++ does not add it.
references:
  - https://github.com/ddemidov/amgcl/issues/232

sources:
  main.cu: |
    #include <linkpit.h>
    __device__ int result;
    __global__ void child() { result = 42; }
    __global__ void parent() { child<<<1, 1>>>(); }
    int main() {
      int got = 0;
      parent<<<1, 1>>>();
      LP_SYNC();
      LP_CHECK(cudaMemcpyFromSymbol(&got, result, sizeof got));
      LP_EXPECT(got, 42);
    }

build:
  main.o:  { kind: object, inputs: [main.cu], rdc: true }
  dlink.o: { kind: device-link, inputs: [main.o] }
  app:     { kind: executable, inputs: [main.o, dlink.o], with: host, cudart: static }

expect:
  outcome: host-link-error
  at: app
  message: undefined reference to `__fatbinwrap_

variants:
  missing-from-the-device-link:
    build:
      dlink.o: { flags: --cudadevrt none }
    expect:
      - when: { toolkit: "<12" }
        outcome: device-link-error
        at: dlink.o
        message: Undefined reference to 'cudaGetParameterBufferV2'
      - outcome: device-link-error
        at: dlink.o
        message: Undefined reference to '__cudaCDP2GetParameterBufferV2'
  link-cudadevrt:
    fix: Add -lcudadevrt to the host link.
    build:
      app: { libs: [cudadevrt] }
    expect: success
