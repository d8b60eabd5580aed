# What is printed by nvlink and the host linkers. log.rs has put gold's, lld's and mold's words into
# GNU ld's. wording.rs describes the keys.

- says: undefined <reference to|symbol:> __cudaregisterlinkedbinary
  cause: device-link/missing-device-link
- says: multiple definition of <(\S+ \S+ )?>__cudaregisterlinkedbinary
  cause: device-link/two-device-links-in-one-program
- says:
    - undefined <reference to|symbol:> __fatbinwrap_<\w*cuda_device_runtime>
    - 'nvlink error : undefined reference to <__cudacdp|cuda(launchdevice|getparameterbuffer)>'
  cause: device-link/device-runtime-left-out
- says: undefined <reference to|symbol:> __fatbinwrap_
  causes: [device-link/stale-device-link-object, device-link/device-runtime-left-out]
# The host linkers demangle names.
- says: ['nvlink error : undefined reference to', undefined reference to _z<\w+( in |$)>]
  causes:
    - device-link/cross-file-call-without-rdc
    - device-link/archive-hidden-from-nvlink
    - device-link/device-function-in-shared-library
    - device-link/device-function-in-a-cpp-file
- says: 'nvlink error : multiple definition of'
  causes: [visibility/variable-defined-in-header, device-link/two-copies-of-an-archive]
- says: sm arch (<\w+>) not found in
  cause: architectures/device-link-for-another-architecture
- says: <nvlink.*>newer than toolkit
  cause: mixed-versions/object-newer-than-device-linker
- says: with max regcount of <\d+> calls function
  cause: device-link/callee-over-register-budget
- says: uses too much <global constant data|data for compiler-generated constants>
  cause: device-link/constant-memory-summed-at-link
- says: size doesnt match for
  cause: device-link/array-declared-with-another-size
- says: elflink linker library load error
  cause: lto/back-end-not-found
- says: stack size for entry function <.*> cannot be statically determined
  warns: yes
  cause: device-link/recursion-overflows-default-stack
- says: symbol fatbindata is already defined
  cause: lto/host-lto-merges-fatbin-labels

- says: cannot find -l<:?(lib)?(cu(da|blas|dnn|fft|rand|solver|sparse|libos|pti|tensor)|nv(rtc|jitlink|infer|tools|idia-ml)|nccl|npp)>
  cause: host-link/runtime-folder-left-out
- says: undefined reference to cu<init|ctx|mem|module|device|launch|get|stream|event|func|link|tensormap>
  beside: libcuda.so.1, needed by
  cause: host-link/private-driver-dependency-without-a-driver
- says: libcuda.so.1, needed by
  cause: host-link/private-driver-dependency-without-a-driver
- says: undefined reference to cu<init|ctx|mem|module|device|launch|get|stream|event|func|link|tensormap>
  cause: host-link/driver-left-out
- says: undefined reference to <\w+>@<@?lib(cu|nv)>
  causes: [mixed-versions/older-runtime-found-first, library-left-out]
- says: undefined reference to cudagetdeviceproperties_v2
  causes: [mixed-versions/object-from-an-older-major, host-link/runtime-left-out]
- says:
    - undefined reference to cuda<(malloc|free|memcpy|memset|[gs]etdevice|getdevicecount|getlasterror|geterrorstring|devicesynchronize|launchkernel)\b>
    - undefined reference to __cuda<(un)?register(fatbinary|function|var)\b>
  cause: host-link/runtime-left-out
- says: undefined reference to <(__)?>cuda<[a-z]\w*(\s|$)>
  weak: yes
  causes: [host-link/runtime-left-out, mixed-versions/object-from-an-older-major, library-left-out]
- says: undefined reference to <cu(blas|dnn|fft|rand|solver|sparse)|nv(rtc|ml|jitlink|tx)|nccl>
  causes: [library-left-out, mixed-versions/older-runtime-found-first]
- says: undefined <reference to( symbol)?|symbol:> <__cxa_guard_|__gxx_personality|_zdlpv>
  cause: host-link/cxx-runtime-left-out
- says: undefined reference to <.*>@<@?(glibcxx|cxxabi|glibc)_>
  causes: [system-library-too-old, library-left-out]
- says: undefined reference to <.*(__cxx11|abi:cxx11|std::string)>
  weak: yes
  causes: [host-link/string-abi-differs, library-left-out]
- says: hidden symbol _z<\S+> isnt defined
  causes: [visibility/template-kernel-instantiated-elsewhere, visibility/kernel-launched-from-outside-its-library]
- says: undefined reference to <\S+ [\w:]+\x3c>
  weak: yes
  causes: [host-link/launcher-template-not-instantiated, visibility/template-kernel-instantiated-elsewhere, library-left-out]
- says: undefined reference
  weak: yes
  causes:
    - library-left-out
    - host-link/launcher-without-c-linkage
    - host-link/string-abi-differs
    - visibility/kernel-launched-from-outside-its-library
- says: multiple definition of <(\S+ \S+ )?>__device_stub_
  cause: visibility/kernel-defined-in-header
- says: multiple definition of
  weak: yes
  causes: [visibility/variable-defined-in-header, device-link/two-copies-of-an-archive]

- says: <(__nv_module_id|__fatbinwrap_|link\.o|\bdlink).*>recompile with -fpi
  cause: host-link/device-link-without-pic
- says: recompile with -fpi
  cause: host-link/kernel-archive-without-pic-in-pie
- says:
    - relocation truncated to fit
    - failed to convert gotpcrel relocation
    - relocation <r_\w+ (against .* )?>out of range
    - relocation overflow
  cause: host-link/device-array-over-2-gib
