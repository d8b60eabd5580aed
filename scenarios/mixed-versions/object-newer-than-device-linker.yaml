title: Relocatable objects from a newer toolkit than the device linker
why: >
  nvlink accepts objects from its own release and older ones. Within CUDA 12 it says that an
  input is newer. CUDA 13 compresses device code in a way that the 12.4 nvlink cannot read,
  so there the message is about compression instead; turning compression off only uncovers
  the next incompatibility.
references:
  - https://github.com/ihaque/memtestG80/issues/15
  - https://github.com/pytorch/pytorch/pull/157791
requires: { sm: "<=90" }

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
  main.o: { kind: object, inputs: [main.cu], rdc: true }
  app:    { kind: executable, inputs: [main.o], toolkit: "12.4" }

expect:
  - when: { toolkit: "<12" }
    outcome: device-link-error
    at: app
    message: must be recompiled with toolkit >= Cuda 12.0
  - when: { toolkit: "<=12.4" }
    outcome: success
  - when: { toolkit: "<13" }
    outcome: device-link-error
    at: app
    message: newer than toolkit
  - outcome: device-link-error
    at: app
    message: Uncompress failed
exempt:
  upgrade-to: Only the build script shows that the device link will stay with the old toolkit.

variants:
  uncompressed:
    requires: { toolkit: ">=13" }
    build:
      main.o: { flags: -no-compress }
    expect: { outcome: device-link-error, at: app, message: arch does not match target }
  newest-linker:
    fix: Device-link with the newest toolkit that made any input.
    build:
      app: { toolkit: null }
    expect: success
