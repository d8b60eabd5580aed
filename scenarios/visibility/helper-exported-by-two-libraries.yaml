title: Two libraries export a helper of one name, and one runs the other's kernel
why: >
  Each library has a function `launch` that is meant only for itself, but is not static. The
  loader binds a name to the first file that exports it, even for a library's call to its own
  function. The second library therefore launches the first one's kernel, and no call fails.
references:
  - https://github.com/gpufit/Gpufit/issues/36

sources:
  one.cu: |
    static __global__ void store_one(int *out) { *out = 1; }
    void launch(int *out) { store_one<<<1, 1>>>(out); }
    void one(int *out) { launch(out); }
  two.cu: |
    static __global__ void store_two(int *out) { *out = 2; }
    void launch(int *out) { store_two<<<1, 1>>>(out); }
    void two(int *out) { launch(out); }
  main.cu: |
    #include <linkpit.h>
    void one(int *), two(int *);
    int main() {
      int *out;
      LP_CHECK(cudaMallocHost(&out, 2 * sizeof *out));
      one(out);
      two(out + 1);
      LP_SYNC();
      LP_EXPECT(out[0] + out[1], 3);
    }

build:
  libone.so: { kind: shared, inputs: [one.cu], cudart: shared }
  libtwo.so: { kind: shared, inputs: [two.cu], cudart: shared }
  app:       { kind: executable, inputs: [main.cu, libone.so, libtwo.so], cudart: shared }

expect: wrong-result

variants:
  static-helper:
    fix: Make the helper static.
    sources:
      two.cu: |
        static __global__ void store_two(int *out) { *out = 2; }
        static void launch(int *out) { store_two<<<1, 1>>>(out); }
        void two(int *out) { launch(out); }
    expect: success
