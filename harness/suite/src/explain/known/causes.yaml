# What `explain` says of a cause. A name with a slash is a scenario of the catalogue.
#
#   title  The cause. For a scenario, it is given where the cause is wider than the scenario's title.
#   when   What tells it from the other causes of the same text.
#   fix    What to do. For a scenario, it adds to the fixes that were run.
#   rules  Rules of `check` that show it, besides those that its scenario names.
#   link   `no` if it is no problem of building, linking or loading.

architectures/machine-code-for-another-gpu:
  title: The program, or a library of it, has no code for this GPU
  when: It was built on or for another GPU. `cuobjdump -lelf -lptx FILE` lacks the GPU's architecture.
  fix: >
    Install a build that includes the GPU, or rebuild with its architecture in -gencode,
    CMAKE_CUDA_ARCHITECTURES or TORCH_CUDA_ARCH_LIST. `nvidia-smi --query-gpu=compute_cap --format=csv` gives it.
architectures/relocatable-code-for-another-gpu:
  when: It is built with -rdc, and `cuobjdump -lelf FILE` lacks the GPU's architecture.
architectures/ptx-newer-than-driver:
  when: The toolkit that built it is newer than the CUDA version that `nvidia-smi` shows.
  fix: Update the driver, or use a build from a toolkit no newer than the CUDA version that `nvidia-smi` shows.
architectures/compression-newer-than-driver:
  when: It was built with CUDA 12.8 or later, and `nvidia-smi` shows a CUDA version before 12.4.
architectures/device-link-for-another-architecture:
  when: The device link has other -arch or -gencode flags than the compiles.
architectures/sm-90a-instruction-in-generic-ptx:
  when: The instruction needs an `a` target, and the build also makes code for the plain one.
build-systems/cargo-cudarc-feature-newer-than-driver:
  when: It is a Rust program, and cudarc's `cuda-*` feature is newer than the driver.
device-link/archive-hidden-from-nvlink:
  when: The definition is in an archive that the device link is not given.
device-link/archive-in-two-libraries:
  when: It is built with -rdc, and one static library is linked into two shared ones, or into one and the program.
device-link/cross-file-call-without-rdc:
  when: The file that defines it is compiled without -rdc=true, or is not in the link.
device-link/device-function-in-a-cpp-file:
  when: The definition is in a file that the host compiler builds.
device-link/device-function-in-shared-library:
  when: The definition is in a shared library.
device-link/device-runtime-left-out:
  when: The symbol names cuda_device_runtime, and the link lacks -lcudadevrt.
device-link/kernel-launched-only-on-host-pass:
  when: The kernel is a template, and its launch or its arguments depend on __CUDA_ARCH__.
device-link/recursion-overflows-default-stack:
  when: The build warned that a stack size cannot be statically determined.
device-link/stale-device-link-object:
  when: A clean build cures it, or an object of the device link is not in the host link.
device-link/symbol-copy-from-unregistered-library:
  when: It is built with -rdc, and two shared libraries contain the same static library.
device-link/two-copies-of-an-archive:
  when: The two files named are copies of one object or archive.
device-link/callee-over-register-budget:
  when: The kernel calls a function from another file, under -rdc.
driver-api/dlsym-finds-the-first-version:
  when: The program fetches driver functions with dlsym, by names with no _v2.
driver-api/function-from-another-context:
  when: The program uses several GPUs, threads or contexts, or mixes the driver API with a framework.
driver-api/function-newer-than-the-driver:
  title: The program needs a driver function that the installed driver lacks
  when: "`nm -D` of the installed libcuda.so.1 lacks the symbol."
driver-api/kernel-looked-up-by-its-source-name:
  when: The program looks the kernel up by name, and it is not extern "C".
driver-api/symbol-named-by-a-string:
  when: The call is given a string or an address, and not the variable itself.
dynamic-loading/extension-for-another-framework-version:
  title: An extension was built against another version or build of its framework
  when: It is a prebuilt extension, or its framework was upgraded after it was built.
  fix: >
    Install the extension's build for exactly this version of the framework and of CUDA, or rebuild it
    here: `pip install --force-reinstall --no-deps --no-build-isolation --no-cache-dir --no-binary NAME NAME`.
dynamic-loading/plugin-relies-on-rtld-global:
  title: A library was linked without a library that it calls
  when: "`readelf -d FILE` does not list the library that defines the symbol."
dynamic-loading/runpath-not-inherited:
  title: The library is installed, but not in a folder that the loader searches
  when: The file exists, and adding its folder to LD_LIBRARY_PATH cures it.
dynamic-loading/shared-runtime-not-on-the-path:
  title: A CUDA library of the version named is not installed, or not on the loader's path
  when: "`ldconfig -p` does not list the library, and it is in no folder of LD_LIBRARY_PATH."
  fix: >
    If the file exists, add its folder to LD_LIBRARY_PATH. If only another version does, install
    the one named, or a build of the program for the version that you have.
  rules: library-not-found
dynamic-loading/stub-driver-on-the-rpath:
  title: The toolkit's stub libcuda was loaded in place of the driver
  when: A `stubs` folder is in LD_LIBRARY_PATH or in the program's run path.
  fix: Keep `stubs` folders out of LD_LIBRARY_PATH and run paths, and open the driver as libcuda.so.1.
function-pointers/object-constructed-on-host:
  when: A kernel calls a virtual function of an object that the host constructed.
function-pointers/table-across-files:
  when: A kernel calls through a pointer, or a virtual function, from another file or library.
host-link/cxx-runtime-left-out:
  when: A C or Fortran compiler drives the link.
host-link/device-array-over-2-gib:
  title: Device code or device arrays take the program past the 2 GiB that its relocations reach
  fix: If the size is from device code, build for fewer architectures, compress it, or split the library.
host-link/driver-left-out:
  when: "`readelf -d FILE` does not list libcuda.so.1, or the link line lacks -lcuda."
host-link/kernel-archive-without-pic-in-pie:
  title: An object or a static library was compiled without -fPIC
  fix: Rebuild the file that the linker names with -Xcompiler -fPIC, or with POSITION_INDEPENDENT_CODE in CMake.
host-link/launcher-template-not-instantiated:
  when: The symbol is a template, defined in a .cu file and used with a new type elsewhere.
host-link/launcher-without-c-linkage:
  when: "`nm` shows the name mangled on one side and plain on the other."
host-link/runtime-folder-left-out:
  title: The linker is not told the folder of a CUDA library, or the library is not installed
  fix: >
    Add the folder that has the library with -L or LIBRARY_PATH. It is the toolkit's lib64, or lib under
    conda. For -lcuda it is the `stubs` folder below that.
host-link/runtime-left-out:
  when: The link line lacks -lcudart, or has it before the objects.
host-link/self-registering-plugin-dropped-as-needed:
  when: The plugin's library is on the link line, but `readelf -d PROGRAM` does not list it.
host-link/string-abi-differs:
  when: "`nm -DC` shows the same function in the library, with or without `__cxx11`."
lifetime/fork-after-initialisation:
  when: The error is in a child process, such as a data loader's or a server's worker.
lifetime/launch-before-registration:
  when: The error comes before main, from a global's constructor.
lifetime/library-resets-the-device:
  when: Something in the process has called cudaDeviceReset or destroyed the context.
mixed-versions/object-from-an-older-major:
  when: An object or a library was compiled with another major version of CUDA than the one linked.
mixed-versions/older-runtime-found-first:
  title: The library that is found first is of another version than the one built against
  when: There are two copies of the library, and `LD_DEBUG=libs` or `-Wl,--trace` shows the wrong one.
  fix: >
    Take the other copy's folder out of LD_LIBRARY_PATH, where a system toolkit hides pip's libraries,
    or install the version that the program was built with.
mixed-versions/runtime-newer-than-driver:
  when: "`nvidia-smi` shows an older CUDA version than the program was built with."
  fix: Update the driver, or install a build for the CUDA version that `nvidia-smi` shows.
mixed-versions/structure-from-newer-headers:
  title: The code was compiled with one CUDA version and runs with another's runtime
  when: "`nvcc --version` differs from the runtime that is loaded, such as `torch.version.cuda`."
runtime-copies/kernel-pointer-reaches-another-runtime:
  when: Several libraries link the runtime statically, and share kernels or launch helpers.
toolchain/architecture-dropped-by-the-toolkit:
  title: The build names an architecture that this toolkit has dropped
  when: "`nvcc --list-gpu-arch` starts after it."
toolchain/architecture-newer-than-the-toolkit:
  title: The build names an architecture that is newer than the toolkit in use
  when: "`nvcc --list-gpu-arch` ends before it. An old nvcc may be first on PATH."
toolchain/host-compiler-too-new:
  title: The host compiler is newer than the toolkit supports
  when: The full log has errors in system headers, or says `unsupported GNU version`.
visibility/kernel-launched-from-outside-its-library:
  when: The symbol is a kernel in a shared library, and the toolkit is CUDA 13 or later.
visibility/template-kernel-in-two-libraries:
  when: Two shared libraries instantiate the same kernel template, such as one of CUB or Thrust.
visibility/template-kernel-instantiated-elsewhere:
  when: The symbol is a kernel template that another file instantiates, and the toolkit is CUDA 13 or later.
visibility/variable-defined-in-header:
  title: A function, kernel or variable is defined in a header that two files include
  when: The two files named both include the definition.
host-link/kernel-called-as-a-function:
  when: A C++ file calls the kernel with no <<<...>>>.

# No scenario reproduces the causes below.

toolkit-not-found:
  title: The CUDA toolkit is not installed, or not where the build or the framework looks
  when: "`nvcc --version` fails in the same shell, or names another toolkit than you meant."
  fix: Install the toolkit, add its bin folder to PATH, and set CUDA_HOME (CUDACXX for CMake). A driver or a runtime package has no nvcc.
headers-not-found:
  title: The headers of a CUDA library are not installed, or not on the include path
  fix: Install the library's development package, and add its include folder with -I or CPATH.
library-not-installed:
  title: The library is not installed, or only another version of it is
  when: No file on the machine has that exact name.
  fix: Install the package that has it, or rebuild against the version that you have.
library-left-out:
  title: The file or library that defines the symbol is not in the link, or comes too early
  when: "`nm -C` finds the definition in none of the files that follow its user on the link line."
  fix: Add it to the link, after the objects that use it.
toolkit-differs-from-framework:
  title: nvcc, or a package, is of another CUDA version than the framework was built with
  when: "`nvcc --version` differs from `torch.version.cuda`."
  fix: Point CUDA_HOME at a toolkit of the framework's version, or install all the packages for one CUDA version.
toolkits-mixed:
  title: The build mixes the programs or headers of two toolkits
  when: "`which -a nvcc ptxas` lists more than one toolkit."
  fix: Put one toolkit first on PATH, point CUDA_HOME at it, and build in an empty folder.
source-for-another-toolkit:
  title: The source needs a newer or an older CUDA than this one
  when: The name is not in this toolkit's headers.
  fix: Build with a toolkit that the project supports, or take a version of the project that supports yours.
architecture-too-old-for-the-source:
  title: The source uses a feature that one of the target architectures lacks
  when: The build has no -arch, or its list starts at an old GPU.
  fix: Build only for architectures that have the feature, with -arch, CMAKE_CUDA_ARCHITECTURES or TORCH_CUDA_ARCH_LIST.
architecture-not-given:
  title: The build was given no usable architecture, and could not detect one
  when: The build sees no GPU, as in `docker build`, or the list of architectures is empty.
  fix: Name the architectures in CMAKE_CUDA_ARCHITECTURES, TORCH_CUDA_ARCH_LIST or -arch.
architecture-unknown-to-the-framework:
  title: The framework does not know the architecture that the build names or detects
  fix: Upgrade the framework, or set TORCH_CUDA_ARCH_LIST to architectures that it knows.
c-library-too-new:
  title: glibc's headers are newer than the toolkit supports
  when: The errors are in bits/mathcalls.h or bits/floatn.h.
  fix: Use a newer toolkit, or build in a container of a distribution that this one supports.
device-code-given-to-the-host-compiler:
  title: The host compiler is given CUDA source
  fix: Move kernels and launches to a .cu file, or compile this one with `nvcc -x cu`.
system-library-too-old:
  title: The libstdc++ or glibc that is found is older than the one built against
  when: The symbol's version, after the @, is not in that library. conda's compilers bring their own.
  fix: For GLIBCXX or CXXABI, put a newer libstdc++ first on the path; conda has its own. For GLIBC, use a build for an older system.
  rules: older-library
framework-not-loaded:
  title: The extension is loaded before its framework
  when: "`import torch` before the extension cures it."
  fix: Import the framework first, or give the extension a run path to the framework's libraries.
built-without-cuda:
  title: The installed package is a build without CUDA
  when: "`torch.version.cuda` is None, or the package was built where it found no toolkit."
  fix: Install its CUDA build, or rebuild it with the toolkit on PATH.
driver-not-found:
  title: No NVIDIA driver is installed, or the container was not given it
  when: "`nvidia-smi` fails in the same shell or container."
  fix: Install the driver, or start the container with `--gpus all`. The toolkit does not bring libcuda.so.1.
driver-halves-differ:
  title: The driver's library is of another version than its kernel module
  when: /proc/driver/nvidia/version differs from the version in the name of the libcuda.so that is loaded.
  fix: Take any `compat` folder, or other copy of libcuda, off the loader's path. After a driver update, reboot.
plugin-not-loaded:
  title: Nothing loaded or registered the TensorRT plugin
  when: The program neither calls initLibNvInferPlugins nor loads the plugin's library.
  fix: Call initLibNvInferPlugins, and load your own plugin's library (`trtexec --plugins`), before reading the engine.
engine-for-another-setup:
  title: The TensorRT engine was built with another TensorRT version, or for another GPU
  fix: Build the engine again, with the TensorRT and on the GPU that will run it.

gpu-not-available:
  title: The process may not use a GPU, or the driver is in a bad state
  when: CUDA_VISIBLE_DEVICES hides the GPU, or every CUDA program fails here.
  fix: Look at CUDA_VISIBLE_DEVICES, `nvidia-smi` and `dmesg`.
  link: no
operator-unsupported:
  title: This TensorRT has no such operator, and looked for a plugin in its place
  when: The error comes while an ONNX model is parsed, and names one of its operators.
  fix: Use a newer TensorRT, export the model without the operator, or write a plugin for it.
  link: no
out-of-gpu-memory:
  title: The GPU is out of memory
  when: "`nvidia-smi` shows its memory nearly full, or a smaller job works."
  fix: Use a smaller model or batch, or stop what else is using the GPU.
  link: no
out-of-host-memory:
  title: The compiler was killed, most often for lack of memory
  fix: Build with fewer jobs (-j, MAX_JOBS).
  link: no
bug-in-a-kernel:
  title: A kernel has a bug, or was given bad data, such as an index out of range
  when: It depends on the input.
  fix: Find the kernel with CUDA_LAUNCH_BLOCKING=1, and the access with compute-sanitizer.
  link: no
bad-argument:
  title: A call or a launch was given a size, a pointer or a shape that it cannot take
  when: It depends on the input or on the launch's size.
  fix: Print the arguments of the failing call, and compare them with the GPU's limits.
  link: no
built-for-another-cpu:
  title: The program uses instructions that this CPU lacks
  fix: Rebuild it on this machine, or without -march=native.
  link: no
