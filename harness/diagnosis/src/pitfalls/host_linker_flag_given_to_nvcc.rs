use super::prelude::*;

pub const PITFALL: Pitfall = Pitfall {
    summary: "LDFLAGS written for gcc reach a link that nvcc drives.",
    scenarios: &["toolchain/host-linker-flag-given-to-nvcc"],
    fix: "Pass the option with -Xlinker.",
    sole_cause_of: &[
        Phase::Compile.says(&["nvcc fatal : unknown option <-?wl,|-?(fpic|pthread|rdynamic)>"])
    ],
    ..DEFAULT
};
