title: The linker leaves out an archive's GPU operator that only registers itself
why: >
  The operator's only way in is a static constructor that adds it to a registry. The linker takes
  a member of an archive only for a symbol that is still undefined, and the program refers to
  none of this one's. The link is silent, the constructor never runs, and the lookup by name
  finds nothing.
references:
  - https://github.com/tensorflow/tensorflow/issues/4242

sources:
  registry.h: |
    using Operator = int (*)();
    bool add_operator(const char *name, Operator run);
  operators.cu: |
    #include <linkpit.h>
    #include "registry.h"
    static __device__ int result;
    static __global__ void compute() { result = 42; }
    static int answer() {
      int got = 0;
      compute<<<1, 1>>>();
      LP_SYNC();
      LP_CHECK(cudaMemcpyFromSymbol(&got, result, sizeof got));
      return got;
    }
    static bool added = add_operator("answer", answer);
  main.cpp: |
    #include <linkpit.h>
    #include <string.h>
    #include "registry.h"
    static Operator answer;
    bool add_operator(const char *name, Operator run) {
      if (!strcmp(name, "answer")) answer = run;
      return true;
    }
    int main() {
      if (!answer) fputs("no operator is registered as answer\n", stderr);
      LP_EXPECT(answer ? answer() : 0, 42);
    }

build:
  operators.o:    { kind: object, inputs: [operators.cu] }
  liboperators.a: { kind: archive, inputs: [operators.o] }
  app:            { kind: executable, with: host, cudart: static, inputs: [main.cpp, liboperators.a] }

expect: { outcome: wrong-result, message: no operator is registered }

variants:
  whole-archive:
    fix: Link the archive with --whole-archive.
    build:
      app:
        inputs: [main.cpp, "-Wl,--whole-archive", liboperators.a, "-Wl,--no-whole-archive"]
    expect: success
