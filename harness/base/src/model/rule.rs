//! The ids of `check`'s rules, by which scenarios name them. A test keeps the two alike.

#[rustfmt::skip]
pub const RULE_IDS: &[&str] = &[
    "bypassed-runtime-hook", "call-after-shutdown", "compression-newer-than-driver",
    "constant-outside-its-section", "context-beside-runtime", "device-link-architecture",
    "device-reset-in-library", "duplicate-registration", "error-in-another-runtime",
    "folded-kernel-stubs", "foreign-runtime-launch",
    "fork-after-initialisation", "fully-static-program", "function-with-two-bodies",
    "host-placeholder-called", "host-shadow-accessed", "host-vtable-on-device",
    "incomplete-registration", "indirect-call-across-modules", "kernel-called-as-function",
    "kernel-only-traps",
    "kernel-removed-by-link", "kernel-with-two-bodies", "kernel-without-code",
    "launch-before-registration", "legacy-cufft-callback", "library-not-found",
    "lookup-without-module", "lowered-virtual-architecture", "merged-kernel-stub",
    "merged-launch-helper", "merged-once-flag", "missing-device-link", "missing-start-files",
    "mixed-default-streams", "mixed-runtimes", "mixed-string-abi", "mixed-toolkit-majors",
    "module-loaded-twice", "no-image-for-gpu", "old-virtual-architecture", "older-library",
    "ptx-newer-than-driver", "split-singleton", "stale-device-link", "stub-driver",
    "symbol-named-by-string", "unbounded-stack", "undefined-symbol", "unlinked-module-file",
    "unpinned-entry-point", "variable-per-device-link", "variable-per-file",
];
