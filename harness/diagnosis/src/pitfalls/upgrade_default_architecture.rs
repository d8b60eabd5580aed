use super::prelude::*;
use crate::check::upgrade::{asked_for, is_default};

pub const PITFALL: Pitfall = Pitfall {
    summary: "nvcc's default architecture goes from sm_52 to sm_75.",
    scenarios: &["architectures/host-picks-path-that-default-arch-lacks"],
    fix: "Name the architectures, from sm_75 up, in every compile and in the device link.",
    release: Some((13, 0)),
    detectors: &[Detector::UpgradedFile(default_moves)],
    ..DEFAULT
};

fn default_moves(file: &File, upgrade: &Upgrade) -> Option<Hit> {
    asked_for(file).into_iter().any(is_default).then(|| {
        let message = format!(
            "{file} has code for sm_52 alone, which is nvcc's default. With {upgrade} the default is sm_75, so __CUDA_ARCH__ changes and older GPUs are left out; if the build names sm_52, it will stop."
        );
        Hit::warning( &[file], message)
    })
}
