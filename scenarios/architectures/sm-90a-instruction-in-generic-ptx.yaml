title: An sm_90a instruction built with -arch=sm_90a
why: >
  Instructions such as wgmma exist only on the sm_90a target. From CUDA 12.9 the shorthand
  -arch=sm_90a also asks for portable compute_90 PTX, and ptxas rejects the instruction in
  that copy, naming a target that the user never gave. Guarding the instruction and building
  for plain sm_90 compiles, and leaves a kernel that does nothing.
references:
  - https://github.com/HazyResearch/Megakernels/pull/10
  - https://github.com/HazyResearch/ThunderKittens/pull/126
requires: { sm: "=90", toolkit: ">=12" }

sources:
  main.cu: |
    #include <linkpit.h>
    __device__ int result;
    __global__ void compute() {
    #if !defined(GUARDED) || defined(__CUDA_ARCH_FEAT_SM90_ALL)
      asm volatile("wgmma.fence.sync.aligned;");
      result = 42;
    #endif
    }
    int main() {
      int got = 0;
      compute<<<1, 128>>>();
      LP_SYNC();
      LP_CHECK(cudaMemcpyFromSymbol(&got, result, sizeof got));
      LP_EXPECT(got, 42);
    }

build:
  app: { kind: executable, inputs: [main.cu], arch: none, flags: -arch=sm_90a }

expect:
  - when: { toolkit: "<12.9" }
    outcome: success
  - outcome: compile-error
    message: Instruction 'wgmma.fence' not supported on .target 'sm_90'

variants:
  guarded-for-sm-90:
    build:
      app: { flags: -arch=sm_90 -DGUARDED }
    expect: wrong-result
  only-sm-90a:
    fix: Ask for sm_90a machine code and nothing else.
    build:
      app:
        flags: -gencode arch=compute_90a,code=sm_90a
    expect: success
