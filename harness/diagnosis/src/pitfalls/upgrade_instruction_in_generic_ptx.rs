use super::prelude::*;
use crate::check::upgrade::compiled;
use binary::{Format, Reach};

pub const PITFALL: Pitfall = Pitfall {
    summary: "ptxas checks the portable PTX that -arch=sm_90a adds, and refuses sm_90a instructions in it.",
    when: "The instruction needs an `a` target, and the build also makes code for the plain one.",
    scenarios: &["architectures/sm-90a-instruction-in-generic-ptx"],
    fix: "Ask for the specific target alone, as with -gencode arch=compute_90a,code=sm_90a.",
    usual_cause_of: &[(INSTRUCTION_NOT_ON_TARGET, 1)],
    release: Some((12, 9)),
    worst: Severity::Error,
    detectors: &[Detector::UpgradedFile(instruction_in_generic_ptx)],
    ..DEFAULT
};

/// Earlier toolkits embed the same PTX, and never show it to ptxas. Only a module that also has a
/// specific target is decompressed.
fn instruction_in_generic_ptx(file: &File, upgrade: &Upgrade) -> Option<Hit> {
    let (entry, instruction) = compiled(file).into_iter().find_map(|module| {
        let specific = module.entries.iter().map(|entry| entry.arch);
        let specific = specific.filter(|arch| arch.reach != Reach::Portable);
        let specific: BTreeSet<_> = specific.map(|arch| arch.number).collect();
        let mut generic = module.entries.iter().filter(|entry| {
            entry.format == Format::Ptx
                && entry.arch.reach == Reach::Portable
                && specific.contains(&entry.arch.number)
        });
        generic.find_map(|entry| Some((entry, entry.specific_instruction()?)))
    })?;
    let message = format!(
        "{file} has the instruction {instruction} in its {} PTX, a target that lacks it. {upgrade} checks that PTX, and the compile will stop with `not supported on .target`.",
        entry.target()
    );
    Some(Hit::error(&[file], message))
}
