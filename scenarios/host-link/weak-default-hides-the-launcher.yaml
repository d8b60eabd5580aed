title: A weak default is linked in the place of the launcher in an archive
why: >
  The program has a weak function that does nothing, for builds without CUDA, and the archive has
  the real one. A strong definition wins only if its object is in the link. The weak one leaves no
  symbol undefined, so the linker takes nothing from the archive, and no kernel runs.
references:
  - https://github.com/NVIDIA/nccl/issues/832

sources:
  solve.cu: |
    #include <linkpit.h>
    static __device__ int result;
    static __global__ void compute() { result = 42; }
    void solve(int *out) {
      compute<<<1, 1>>>();
      LP_SYNC();
      LP_CHECK(cudaMemcpyFromSymbol(out, result, sizeof *out));
    }
  main.cpp: |
    #include <linkpit.h>
    __attribute__((weak)) void solve(int *) {}
    int main() {
      int got = 0;
      solve(&got);
      LP_EXPECT(got, 42);
    }

build:
  solve.o:    { kind: object, inputs: [solve.cu] }
  libsolve.a: { kind: archive, inputs: [solve.o] }
  app:        { kind: executable, with: host, cudart: static, inputs: [main.cpp, libsolve.a] }

expect: wrong-result

variants:
  whole-archive:
    fix: Link the archive with --whole-archive.
    build:
      app:
        inputs: [main.cpp, "-Wl,--whole-archive", libsolve.a, "-Wl,--no-whole-archive"]
    expect: success
