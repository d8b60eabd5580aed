//! How each rule's mistake shows in a running program. A test compares this with the catalogue.

use Sign::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// The loader refuses a file, or a function at its first call.
    Load,
    /// CUDA cannot start, which is before any call can be watched.
    Start,
    /// A runtime or driver call returns this. The two number their errors alike.
    Status(i64),
    /// A kernel faults.
    Fault,
    /// Nothing fails and the result is wrong, whenever the code is reached.
    Silent,
    /// The result may be wrong, or what fails is no call of the runtime or the driver.
    Wrong,
    /// The program is killed by a signal.
    Crash,
    /// A launch is refused, and no call returns its error afterwards.
    Unread,
}

/// An invalid device function, and from CUDA 12.8 an invalid resource handle.
const NO_KERNEL: Sign = Status(98);
const NO_HANDLE: Sign = Status(400);
const NO_VARIABLE: Sign = Status(13);
const NO_IMAGE: Sign = Status(209);
const NOT_FOUND: Sign = Status(500);

/// Of two findings that fit a failure equally well, the earlier here is the cause: it stops a
/// program sooner, or the other may follow from it.
#[rustfmt::skip]
const RULES: &[(&str, &[Sign])] = &[
    ("library-not-found", &[Load]),
    ("older-library", &[Load]),
    ("missing-device-link", &[Load, NO_KERNEL, NO_HANDLE, NO_VARIABLE]),
    ("undefined-symbol", &[Load]),
    ("stub-driver", &[Start, Status(34), Status(35)]),
    ("mixed-toolkit-majors", &[Start, Status(35), Status(1), Wrong]),
    ("fully-static-program", &[Crash, Start, Status(304)]),
    ("device-link-architecture", &[NO_IMAGE, Status(222), Wrong]),
    ("compression-newer-than-driver", &[NO_IMAGE, Status(200)]),
    ("ptx-newer-than-driver", &[Status(222)]),
    ("no-image-for-gpu", &[NO_IMAGE, NOT_FOUND, NO_KERNEL, NO_VARIABLE, Status(223), Wrong]),
    ("duplicate-registration", &[NO_KERNEL, NO_HANDLE, NO_VARIABLE, Crash, Wrong]),
    ("mixed-runtimes", &[NO_KERNEL, NO_HANDLE, NO_VARIABLE, Crash]),
    ("incomplete-registration", &[NO_KERNEL, NO_HANDLE, NO_VARIABLE, Crash]),
    ("merged-kernel-stub", &[Silent, Status(52), Status(9)]),
    ("foreign-runtime-launch", &[Silent, NO_KERNEL, NO_HANDLE, NO_VARIABLE, Status(52), Status(9)]),
    ("merged-launch-helper", &[NO_KERNEL, NO_HANDLE]),
    ("kernel-without-code", &[NO_KERNEL, NO_HANDLE, NOT_FOUND]),
    ("folded-kernel-stubs", &[Silent]),
    ("constant-outside-its-section", &[Silent, Status(1)]),
    ("legacy-cufft-callback", &[Wrong]),
    ("launch-before-registration", &[NO_KERNEL, NO_HANDLE, NO_VARIABLE, Wrong]),
    ("kernel-removed-by-link", &[NOT_FOUND, NO_KERNEL]),
    ("unlinked-module-file", &[NOT_FOUND, NO_IMAGE]),
    ("kernel-called-as-function", &[Status(52)]),
    ("symbol-named-by-string", &[NO_VARIABLE]),
    ("lookup-without-module", &[NO_HANDLE]),
    ("context-beside-runtime", &[NO_HANDLE]),
    ("unpinned-entry-point", &[Status(1)]),
    ("host-vtable-on-device", &[Fault]),
    ("host-placeholder-called", &[Wrong]),
    ("stale-device-link", &[Wrong]),
    ("kernel-with-two-bodies", &[Wrong]),
    ("function-with-two-bodies", &[Wrong]),
    ("lowered-virtual-architecture", &[NO_KERNEL, Wrong]),
    ("old-virtual-architecture", &[Wrong]),
    ("variable-per-file", &[Wrong]),
    ("module-loaded-twice", &[Wrong]),
    ("bypassed-runtime-hook", &[Wrong]),
    ("error-in-another-runtime", &[Wrong, Unread]),
    ("device-reset-in-library", &[Wrong]),
    ("mixed-string-abi", &[Wrong, Crash]),
    ("call-after-shutdown", &[Status(4)]),
    ("fork-after-initialisation", &[Status(3)]),
    ("mixed-default-streams", &[Status(906)]),
    ("indirect-call-across-modules", &[Status(715), Status(718), Fault, Wrong]),
    ("kernel-only-traps", &[Fault]),
    ("unbounded-stack", &[Status(714), Fault]),
    ("merged-once-flag", &[Wrong]),
    ("variable-per-device-link", &[Wrong]),
    ("host-shadow-accessed", &[Wrong]),
    ("split-singleton", &[Wrong]),
    ("missing-start-files", &[Crash]),
];

pub fn shows_as(rule: &str, sign: Sign) -> bool {
    (RULES.iter()).any(|(name, signs)| *name == rule && signs.contains(&sign))
}

pub fn precedence(rule: &str) -> usize {
    RULES.iter().take_while(|(name, _)| *name != rule).count()
}
