# What is printed by a running program. wording.rs describes the keys.

- codes: cudaErrorNoKernelImageForDevice
  cause: architectures/machine-code-for-another-gpu
- says: is not compatible with the current pytorch installation
  warns: yes
  cause: architectures/machine-code-for-another-gpu
- says: has no device code compatible with cuda arch
  cause: architectures/host-picks-path-that-default-arch-lacks
- codes: cudaErrorUnsupportedPtxVersion
  cause: architectures/ptx-newer-than-driver
- codes: cudaErrorInvalidPtx
  causes: [architectures/ptx-newer-than-driver, architectures/machine-code-for-another-gpu]
- codes: [cudaErrorInvalidKernelImage, cudaErrorInvalidSource]
  causes:
    - mixed-versions/runtime-newer-than-driver
    - architectures/machine-code-for-another-gpu
    - architectures/compression-newer-than-driver
    - toolchain/architecture-newer-than-the-toolkit
- codes: cudaErrorInvalidDeviceFunction
  causes:
    - architectures/machine-code-for-another-gpu
    - mixed-versions/structure-from-newer-headers
    - device-link/archive-in-two-libraries
    - runtime-copies/kernel-pointer-reaches-another-runtime
    - device-link/kernel-launched-only-on-host-pass
- codes: cudaErrorInvalidSymbol
  causes: [architectures/machine-code-for-another-gpu, driver-api/symbol-named-by-a-string, device-link/symbol-copy-from-unregistered-library]
- codes: cudaErrorSymbolNotFound
  causes: [architectures/relocatable-code-for-another-gpu, driver-api/kernel-looked-up-by-its-source-name, device-link/kernel-launched-only-on-host-pass]
- codes: cudaErrorInvalidResourceHandle
  causes:
    - driver-api/function-from-another-context
    - device-link/archive-in-two-libraries
    - runtime-copies/kernel-pointer-reaches-another-runtime
    - lifetime/launch-before-registration
- codes: cudaErrorMissingConfiguration
  causes: [visibility/template-kernel-in-two-libraries, host-link/kernel-called-as-a-function]
- codes: [cudaErrorDeviceUninitialized, cudaErrorContextIsDestroyed]
  causes: [driver-api/function-from-another-context, lifetime/library-resets-the-device, driver-api/dlsym-finds-the-first-version]

- says: driver on your system is too old
  codes: cudaErrorCallRequiresNewerDriver
  cause: mixed-versions/runtime-newer-than-driver
- codes: cudaErrorInsufficientDriver
  causes: [mixed-versions/runtime-newer-than-driver, driver-not-found, dynamic-loading/stub-driver-on-the-rpath]
- codes: cudaErrorStubLibrary
  cause: dynamic-loading/stub-driver-on-the-rpath
- says: [driver/library version mismatch, does not match dso version]
  codes: [cudaErrorSystemDriverMismatch, cudaErrorCompatNotSupportedOnDevice]
  cause: driver-halves-differ
- says: [no cuda gpus are available, cuda unknown error]
  codes: [cudaErrorNoDevice, cudaErrorUnknown]
  weak: yes
  causes: [gpu-not-available, driver-not-found, driver-halves-differ, mixed-versions/runtime-newer-than-driver]
- codes: [cudaErrorDevicesUnavailable, cudaErrorInvalidDevice, cudaErrorSystemNotReady, cudaErrorECCUncorrectable]
  cause: gpu-not-available
- says: cannot re-initialize cuda in forked subprocess
  cause: lifetime/fork-after-initialisation
- codes: cudaErrorInitializationError
  causes: [lifetime/fork-after-initialisation, gpu-not-available, driver-halves-differ]
# It often follows another failure, as the process ends.
- codes: cudaErrorCudartUnloading
  weak: yes
  cause: lifetime/free-in-a-global-destructor

- says: [cudnn_status_alloc_failed, cuda.memory.outofmemoryerror, "resource_exhausted: out of memory"]
  codes: [cudaErrorMemoryAllocation, CUBLAS_STATUS_ALLOC_FAILED, CUFFT_ALLOC_FAILED]
  cause: out-of-gpu-memory
- codes: [cudaErrorAssert, cudaErrorMisalignedAddress]
  cause: bug-in-a-kernel
- codes: [cudaErrorIllegalAddress, cudaErrorLaunchFailure]
  causes: [bug-in-a-kernel, function-pointers/object-constructed-on-host, device-link/recursion-overflows-default-stack]
- says: [illegal instruction (core dumped), "signal: illegal instruction"]
  cause: built-for-another-cpu
- codes: [cudaErrorIllegalInstruction, cudaErrorInvalidPc]
  causes: [function-pointers/table-across-files, bug-in-a-kernel]
- codes: cudaErrorInvalidConfiguration
  cause: bad-argument
- codes: cudaErrorLaunchOutOfResources
  causes: [bad-argument, device-link/callee-over-register-budget]
- codes: cudaErrorInvalidValue
  causes: [bad-argument, mixed-versions/structure-from-newer-headers]
- says:
    - cudnn_status_<not_initialized|internal_error|execution_failed|sublibrary>
    - dnn library initialization failed
    - cusolver internal error
    - dnn != nullptr
  codes: [CUBLAS_STATUS_NOT_INITIALIZED, CUBLAS_STATUS_EXECUTION_FAILED]
  weak: yes
  causes:
    - out-of-gpu-memory
    - mixed-versions/older-runtime-found-first
    - dynamic-loading/shared-runtime-not-on-the-path
    - architectures/machine-code-for-another-gpu
    - bug-in-a-kernel
