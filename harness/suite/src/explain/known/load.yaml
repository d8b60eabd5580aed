# What is printed by the dynamic loader, and by frameworks as they load libraries. wording.rs
# describes the keys.

- says:
    - '<\blib(cuda|nvidia-ml)>.so<(\.1)?>: cannot open shared object'
    - unable to dynamically load the cuda shared library
    - found no nvidia driver on your system
  cause: driver-not-found
- says:
    - '<\blib(cu(dart|blas|dnn|fft|rand|solver|sparse|pti|tensor|file)|nv(rtc|jitlink|infer|onnx|tools|shmem|jpeg)|nccl|npp)[\w.-]*>: cannot open shared object'
    - cupy failed to load lib
    - unable to dynamically load the <cu\w+|nvrtc|nccl> shared library
    - library libcu<\S+> is not found or cannot be loaded
    - libcu<\S+> not found in the system path
    - unable to load any of {libcudnn
    - failed to open libnvrtc-builtins
  cause: dynamic-loading/shared-runtime-not-on-the-path
- codes: NVRTC_ERROR_BUILTIN_OPERATION_FAILURE
  cause: dynamic-loading/runpath-not-inherited
- says: 'libtorch_cuda_<cu|cpp>.so: cannot open shared object'
  cause: dynamic-loading/extension-for-another-framework-version
- says: '<\blib(torch|c10)_cuda>.so: cannot open shared object'
  causes: [built-without-cuda, framework-not-loaded]
- says:
    - '<\blib(torch\w*|c10)>.so: cannot open shared object'
    - 'undefined symbol: thpvariableclass'
  cause: framework-not-loaded
- says: cannot open shared object file
  weak: yes
  causes: [dynamic-loading/runpath-not-inherited, library-not-installed]

- says:
    - 'undefined symbol: <\w+>, version lib<cu|nv>'
    - symbol <\w+,?> version lib<(cu|nv)\S+> not defined in file
    - version lib<(cu|nv)\S+> not found
    - but source was compiled with
    - but jax was built against version
    - cudnn version incompatibility
  cause: mixed-versions/older-runtime-found-first
- says: version <(glibcxx|cxxabi|glibc)_[\d.]+> not found
  cause: system-library-too-old
- says: 'undefined symbol: _zn<k?(2at|3c10|5torch)\w*(ss\b|cxx11)>'
  causes: [dynamic-loading/extension-for-another-framework-version, host-link/string-abi-differs]
- says: 'undefined symbol: _zn<k?(2at|3c10|5torch|6caffe2|10tensorflow|3tsl)>'
  cause: dynamic-loading/extension-for-another-framework-version
- says: [operator torchvision::<\w+> does not exist, couldnt load custom c++ ops]
  cause: dynamic-loading/extension-for-another-framework-version
- says: xformers cant load c++/cuda extensions
  warns: yes
  cause: dynamic-loading/extension-for-another-framework-version
- says: '<libcuda\.so[.\d]*: >undefined symbol: cu'
  cause: driver-api/function-newer-than-the-driver
- says: 'undefined symbol: cu<init|ctx|mem|module|device|launch|get|stream|event|func|link|tensormap|graph|library|kernel|logs|green>'
  causes: [host-link/driver-left-out, driver-api/function-newer-than-the-driver, build-systems/cargo-cudarc-feature-newer-than-driver]
- says: 'undefined symbol: <_*(cu(da|blas|dnn|fft|rand|solver|sparse|pti)|nv(rtc|ml|jitlink)|nccl)>'
  causes: [mixed-versions/older-runtime-found-first, dynamic-loading/plugin-relies-on-rtld-global]
- says: undefined symbol
  weak: yes
  causes:
    - dynamic-loading/extension-for-another-framework-version
    - dynamic-loading/plugin-relies-on-rtld-global
    - library-left-out
    - mixed-versions/older-runtime-found-first
    - host-link/string-abi-differs

- says:
    - torch not compiled with cuda enabled
    - not compiled with <gpu|cuda> support
  cause: built-without-cuda
- says: a cuda-enabled jaxlib is not installed
  warns: yes
  cause: built-without-cuda
- says:
    - getplugincreator could not find plugin
    - iplugincreator not found in plugin registry
    - 'cannot find plugin: <\w+>, version'
    - plugin not found, are the plugin name, version, and namespace correct
  causes: [plugin-not-loaded, host-link/self-registering-plugin-dropped-as-needed, operator-unsupported]
- says:
    - the engine plan file is <not compatible|generated on an incompatible device>
    - <serialization.*>version tag does not match
  cause: engine-for-another-setup
