use super::prelude::*;
use crate::check::upgrade::{OLDEST, THOR, asked_for, follows_toolkit, is_default};
use base::support::join;
use binary::Entry;

pub const PITFALL: Pitfall = Pitfall {
    summary: "nvcc no longer builds for Maxwell, Pascal or Volta.",
    when: "`nvcc --list-gpu-arch` starts after it.",
    scenarios: &["toolchain/architecture-dropped-by-the-toolkit"],
    fix: "Start the list of architectures at sm_75, and write sm_110 for sm_101. Older GPUs need a CUDA 12 build.",
    sole_cause_of: &[Phase::Compile.says(&[
        r"unsupported gpu architecture <(compute|sm)_([1-6]\d|7[02])\b>",
        r"value <(compute|sm)_([1-6]\d|7[02])> is not defined for option",
    ])],
    usual_cause_of: &[
        (ARCHITECTURE_101, 1),
        (UNSUPPORTED_ARCHITECTURE, 3),
        (COMPILER_PROBE_FAILS, 3),
    ],
    release: Some((13, 0)),
    worst: Severity::Error,
    detectors: &[Detector::UpgradedFile(dropped)],
    ..DEFAULT
};

/// It is an error if every module has such a target, and none can have it by the toolkit's choice.
fn dropped(file: &File, upgrade: &Upgrade) -> Option<Hit> {
    let is_dropped = |entry: &&Entry| entry.arch.number < OLDEST || entry.arch.number == THOR;
    let all = asked_for(file);
    let mut old = all.clone();
    old.retain(|module| !is_default(module) && module.entries.iter().any(|it| is_dropped(&it)));
    let entries = old.iter().flat_map(|it| &it.entries).filter(is_dropped);
    let targets: BTreeMap<_, _> = entries.map(|it| ((it.format, it.arch), it)).collect();
    if targets.is_empty() {
        return None;
    }
    let targets = join(targets.values().map(|entry| entry.target()), ", ");
    let doubt = if old.iter().all(|module| follows_toolkit(module)) {
        Some("the list comes from -arch=all or all-major, or from a prebuilt archive")
    } else {
        (old.len() < all.len()).then_some("that part of the file is from a prebuilt archive")
    };
    let unless = doubt.map_or(String::new(), |doubt| format!(", unless {doubt}"));
    let message = format!(
        "{file} is built for {targets}, which {upgrade} has dropped. The compile will stop with `Unsupported gpu architecture`{unless}."
    );
    Some(Hit::new(
        Severity::error_if(doubt.is_none()),
        &[file],
        message,
    ))
}
