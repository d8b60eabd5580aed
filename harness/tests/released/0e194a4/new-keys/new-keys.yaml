title: The keys that format-1/every-key lacks, and each way to write a timeout
why: It is read, and never built.
requires: { compiler: nvcc >=12, linker: lld, opt-level: ">=1" }
sources: { a.cu: "" }
build:
  a.o: { kind: object, inputs: [a.cu], compiler: clang }
  made: { kind: command, command: touch made, env: { CC: cc } }
  app: { kind: executable, inputs: [a.o], linker: mold }
expect:
  - { when: { compiler: clang, linker: gold <2.43, opt-level: 2, pinned: mold }, outcome: exit }
  - outcome: wrong-result
variants:
  exponent: { run: { timeout: 1e2 }, expect: exit }
  milliseconds: { run: { timeout: 2.5e3MS }, expect: exit }
  seconds: { run: { timeout: " .5 secs" }, expect: exit }
  minutes: { run: { timeout: +1.5 Minutes }, expect: exit }
  hours: { run: { timeout: 0.0166666666667h }, expect: exit }
