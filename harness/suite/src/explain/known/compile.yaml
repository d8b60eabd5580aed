# What is printed while configuring and compiling. wording.rs describes the keys.

- says:
    - unsupported gpu architecture <(compute|sm)_([1-6]\d|7[02])\b>
    - value <(compute|sm)_([1-6]\d|7[02])> is not defined for option
  cause: toolchain/architecture-dropped-by-the-toolkit
- says: unsupported gpu architecture <(compute|sm)_101>
  causes: [toolchain/architecture-dropped-by-the-toolkit, toolchain/architecture-newer-than-the-toolkit]
- says:
    - unsupported gpu architecture <(compute|sm)_(75|[89]\d|1\d\d)>
    - value <(compute|sm)_(75|[89]\d|1\d\d)[af]?> is not defined for option
    - gpu arch <sm_\w+> is supported by cuda versions between
    - invalid value for --gpu-architecture
  cause: toolchain/architecture-newer-than-the-toolkit
- says: ptxas does not support cc
  warns: yes
  cause: toolchain/architecture-newer-than-the-toolkit
- says:
    - unsupported gpu architecture
    - value <\S*> is not defined for option gpu-
  causes: [architecture-not-given, toolchain/architecture-newer-than-the-toolkit, toolchain/architecture-dropped-by-the-toolkit]
- says: [unknown cuda arch (, unknown cuda architecture name]
  cause: architecture-unknown-to-the-framework
- says:
    - arch_list[-1] += +ptx
    - cuda_architectures is empty for target
    - cuda_architectures is set to native, but no
  cause: architecture-not-given
- says: not supported on .target <sm_(90|1\d\d)\b>
  causes: [architectures/sm-90a-instruction-in-generic-ptx, architecture-too-old-for-the-source]
- says:
    - requires .target sm_
    - identifier <__(h[a-z0-9_]+|dp[24]a|ldg|shfl\w*|nanosleep)> is undefined
    - no instance of overloaded function atomicadd
  causes: [architecture-too-old-for-the-source, source-for-another-toolkit]

- says:
    - unsupported <gnu|clang> version
    - than the maximum required version by cuda
    - <std_function\.h.*>parameter packs not expanded
  cause: toolchain/host-compiler-too-new
- says: exception specification is incompatible with that of previous function <cospi|sinpi|rsqrt>
  cause: c-library-too-new
- says:
    - identifier <_float\d+x?|__builtin_\w+> is undefined
    - '/include/c++/<\S+\(\d+\)>: error'
  causes: [toolchain/host-compiler-too-new, c-library-too-new]
- says:
    - mismatches the version that was used to compile
    - were compiled with different cuda
    - does not match the version torch was compiled with <[\d.]+>, unable
  cause: toolkit-differs-from-framework
- says:
    - cuda compiler and cuda toolkit headers are incompatible
    - <ptxas.*>unsupported .version
  cause: toolkits-mixed

- says:
    - 'nvcc: <(command )?not found|no such file>'
    - 'no such file or directory: <\S*>nvcc'
    - cuda_home environment variable is not set
    - no cmake_cuda_compiler could be found
    - could not find nvcc
    - failed to find nvcc
    - cuda_toolkit_root_dir not found
    - libdevice not found
    - cant find libdevice directory
    - couldnt <find a suitable version of|invoke> ptxas
  cause: toolkit-not-found
- says:
    - could not find cuda<(toolkit)?\b>
    - cuda toolkit not found
  weak: yes
  causes: [toolkit-not-found, toolkits-mixed]
- says:
    - the cuda compiler identification is unknown
    - compiling the cuda compiler identification source file
    - failed to detect a default cuda architecture
    - cmake_cuda_architectures must be non-empty
    - failed checking for nvcc
  weak: yes
  causes: [toolkit-not-found, toolchain/host-compiler-too-new, toolchain/architecture-dropped-by-the-toolkit, architecture-not-given]
- says:
    - '<\b(cuda\w*|cu(blas|dnn|fft|rand|solver|sparse)\w*|nccl|nvrtc|nvinfer\w*)>.h: no such file'
    - <\b(cuda\w*|cu(blas|dnn|fft|rand|solver|sparse)\w*|nccl|nvrtc|nvinfer\w*)>.h file not found
    - cannot open source file <cuda\w*\.h>
  cause: headers-not-found
- says:
    - identifier <cu(da|blas|dnn|fft|sparse|solver|_)\w+> is undefined<$>
    - <\bcu(da|blas|dnn|fft|sparse|solver|_)\w+> was not declared in this scope
    - <cudadeviceprop.*>has no member
    - texture is not a template
  causes: [source-for-another-toolkit, toolkits-mixed]
- says: <\b(blockidx|threadidx|blockdim|__syncthreads)> was not declared in this scope
  cause: device-code-given-to-the-host-compiler
- says: killed signal terminated program
  cause: out-of-host-memory

- says: unresolved extern function
  cause: device-link/cross-file-call-without-rdc
- says: 'nvcc fatal : unknown option <-?wl,|-?(fpic|pthread|rdynamic)>'
  cause: toolchain/host-linker-flag-given-to-nvcc
- says:
    - calling a __host__ function(cudadevicesynchronize)
    - identifier cudadevicesynchronize is undefined in device code
  cause: device-link/parent-kernel-waits-for-child
- says: must have internal linkage when the program is compiled in whole program mode
  cause: visibility/inline-variable-without-rdc
- says: is treated as a static definition
  warns: yes
  cause: device-link/extern-variable-without-rdc
