# The mistake in a line, and its mechanism in a paragraph.
title: A device function called from another file without relocatable device code
why: >
  Without -rdc each file is compiled as a whole program, so ptxas must find every
  device function that it calls in that file.

# File name to its text, or to { file: PATH } for a file or folder beside this one.
sources:
  twice.cu: |
    __device__ int twice(int x) { return 2 * x; }
  main.cu: |
    #include <linkpit.h>
    extern __device__ int twice(int);
    __device__ int result;
    __global__ void compute() { result = twice(21); }
    int main() {
      int got = 0;
      compute<<<1, 1>>>();
      LP_SYNC();  // the launch was accepted, and ran to its end
      LP_CHECK(cudaMemcpyFromSymbol(&got, result, sizeof got));
      LP_EXPECT(got, 42);
    }

# Output file name to the step that makes it. One step is one command, which
# `linkpit build --dry-run` prints. Then `app` is run, unless `run` says otherwise.
#   kind: object, archive, device-link, shared, executable, ptx, cubin, fatbin, cmake, command
#   also: with: host, rdc, arch, cudart, pic, flags, libs, needs, toolkit
build:
  twice.o: { kind: object, inputs: [twice.cu] }
  main.o:  { kind: object, inputs: [main.cu] }
  app:     { kind: executable, inputs: [main.o, twice.o] }

# What the mistake leads to: success, wrong-result, compile-error, device-link-error,
# host-link-error, load-error, signal, exit, timeout, or a CUDA error by name or message.
expect:
  outcome: compile-error
  at: main.o
  message: Unresolved extern function

# Changes to all of the above: maps merge, lists and scalars replace, null removes.
variants:
  relocatable:
    fix: Compile both files with -rdc, so that the device linker joins them.
    build:
      twice.o: { rdc: true }
      main.o: { rdc: true }
    expect: success
