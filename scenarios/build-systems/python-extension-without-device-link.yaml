title: A Python extension built from relocatable code, with no device link
why: >
  setuptools links with the host compiler, so -rdc among nvcc's flags adds no device link. Each
  relocatable object calls a registration function that only a device link defines. An extension
  is linked with undefined symbols allowed, since the interpreter supplies its own, so the build
  succeeds and the import fails.
references:
  - https://github.com/pytorch/extension-cpp/issues/80
  - https://github.com/kokkos/kokkos/issues/1168
requires: { programs: [python3], python: [setuptools, Python.h] }

sources:
  setup.py: |
    import os
    from setuptools import Extension, setup

    module = Extension(
        "answer",
        ["module.cpp"],
        extra_objects=os.environ["OBJECTS"].split(),
        library_dirs=[os.environ["CUDA_LIB"]],
        libraries=["cudart_static", "dl", "rt", "pthread"],
        py_limited_api=True,
    )
    setup(name="answer", ext_modules=[module], py_modules=[])
  build.sh: |
    set -e
    trap 'rm -rf build' EXIT
    python3 setup.py build_ext --inplace
  compute.cu: |
    #include <linkpit.h>
    __device__ int result;
    __global__ void store() { result = 42; }
    int compute() {
      int got = 0;
      store<<<1, 1>>>();
      LP_SYNC();
      LP_CHECK(cudaMemcpyFromSymbol(&got, result, sizeof got));
      return got;
    }
  module.cpp: |
    #define Py_LIMITED_API 0x03090000
    #include <Python.h>
    int compute();
    static PyObject *get(PyObject *, PyObject *) { return PyLong_FromLong(compute()); }
    static PyMethodDef methods[] = {{"get", get, METH_NOARGS, nullptr}, {}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "answer", nullptr, -1, methods};
    PyMODINIT_FUNC PyInit_answer() { return PyModule_Create(&definition); }

build:
  compute.o: { kind: object, inputs: [compute.cu], rdc: true }
  answer.abi3.so:
    kind: command
    command: sh build.sh
    needs: [compute.o]
    env: { OBJECTS: compute.o, CUDA_LIB: $(lib) }

run:
  program: python3
  args:
    - -c
    - |
      from importlib.util import module_from_spec, spec_from_file_location
      print(module_from_spec(spec_from_file_location("answer", "./answer.abi3.so")).get())
  stdout: ["42"]

expect:
  outcome: load-error
  message: "answer.abi3.so: undefined symbol: __cudaRegisterLinkedBinary"
  finds: missing-device-link

variants:
  device-linked:
    fix: Run a device link, and add its object to the extension.
    build:
      linked.o: { kind: device-link, inputs: [compute.o] }
      answer.abi3.so: { needs: [compute.o, linked.o], env: { OBJECTS: compute.o linked.o } }
    expect: success
