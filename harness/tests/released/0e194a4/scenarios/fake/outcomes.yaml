title: One variant for each kind of result
why: The programs are shell scripts, for the fake nvcc.
sources: { app.cu: "echo 'linkpit: error cudaError 715 at cudaMemcpy(a, b)' >&2; exit 1" }
build:
  app: { kind: executable, inputs: [app.cu] }
expect:
  - { when: { toolkit: "<99", host: gcc >=5, driver-cuda: ">=12" }, outcome: timeout }
  - { when: { driver: ">=900", sm: 90 }, outcome: device-fault, at: cudaMemcpy }
  - { outcome: exit }
variants:
  wrong: { sources: { app.cu: "echo 'linkpit: wrong x: got 1, want 2' >&2; exit 1" }, expect: wrong-result }
  crash: { sources: { app.cu: "kill -SEGV $$" }, expect: signal }
  exit: { sources: { app.cu: "exit 3" }, expect: exit }
  unlisted: { sources: { app.cu: "echo 'linkpit: error cudaError 98 at launch' >&2" }, expect: invalid-device-function }
  loader:
    sources: { app.cu: "echo 'app: error while loading shared libraries: liba.so: cannot open shared object file' >&2; exit 127" }
    expect: { outcome: load-error, message: liba.so }
  refused:
    sources: { app.cu: "#compile:echo 'nvlink error   : Undefined reference to f' >&2; exit 1" }
    expect: { outcome: device-link-error, at: app, message: Undefined reference }
  only-built: { run: null, expect: built }
  skipped: { requires: { toolkit: "<13" }, run: { args: [x] }, expect: exit }
  cured:
    fix: Print the right value.
    requires: { driver: ">=900", driver-cuda: ">=12", sm: ">=70" }
    sources: { app.cu: "echo $1 $GREETING" }
    run: { args: ["$(sm)"], env: { GREETING: hello }, stdout: 90 hello, repeat: 2, timeout: 30, library-path: ["$(lib)"] }
    expect: success
