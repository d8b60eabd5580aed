//! Chooses the toolkit to use when none is named: one whose programs this machine can run.

use super::error::MissingToolkit;
use super::{DEFAULT_RELEASE, KnownToolkits, ToolchainError, Toolkit, is_pinned, releases};
use base::gpu::Gpu;
use base::support::{Error, Result, Version, notice};

/// The GPU that is built for, with the newest CUDA that its driver supports if that is known.
#[derive(Clone)]
pub struct BuildTarget {
    pub sm: u32,
    pub driver_cuda: Option<Version>,
}

impl BuildTarget {
    pub fn of(sm: u32, gpu: Option<&Gpu>) -> Self {
        let driver_cuda = gpu
            .filter(|it| it.sm == sm)
            .map(|it| it.driver_cuda.clone());
        Self { sm, driver_cuda }
    }

    /// Why a toolkit's programs could not run there. A driver runs all of its major version.
    fn objection(&self, version: &Version, builds: bool) -> Option<String> {
        match &self.driver_cuda {
            Some(driver) if driver.part(0) < version.part(0) => {
                Some(format!("the driver supports CUDA up to {driver}"))
            }
            _ => (!builds).then(|| format!("it cannot build for sm_{}", self.sm)),
        }
    }

    fn objection_to(&self, toolkit: &Toolkit) -> Option<String> {
        let all = toolkit.architectures();
        let builds = all.is_none_or(|all| all.contains(&self.sm));
        self.objection(&toolkit.version, builds)
    }

    /// The default release, or the nearest to it that fits. One that is newer than the driver comes
    /// last, since the driver could not compile its PTX.
    fn release_to_install(&self) -> Option<Version> {
        let fits = |it: &&super::packages::PinnedRelease| {
            self.objection(&it.version(), it.builds_for(self.sm))
                .is_none()
        };
        let fitting = releases().iter().filter(fits);
        let fitting = Vec::from_iter(fitting.map(|it| it.version().release()));
        let usual = Version::new(&DEFAULT_RELEASE);
        let newest = self.driver_cuda.iter().fold(&usual, Ord::min);
        let known = fitting.iter().rfind(|it| *it <= newest);
        known.or(fitting.first()).cloned()
    }
}

impl KnownToolkits {
    /// The machine's own toolkits first, then linkpit's default release, then its other pinned ones.
    pub fn by_preference(&self) -> Vec<&Toolkit> {
        let usual = Version::new(&DEFAULT_RELEASE);
        let mut toolkits = Vec::from_iter(&self.toolkits);
        let rank = |it: &Version| (!it.is(&usual), !is_pinned(it));
        toolkits.sort_by_key(|it| it.managed.map(|_| rank(&it.version)));
        toolkits
    }

    /// If none that suits can be had, it is the usual one, and its canary says what is wrong.
    pub(super) fn default_for(&mut self, target: &BuildTarget) -> Result<Toolkit> {
        let mut passed_over = Vec::new();
        let suits = |toolkit: &&Toolkit| {
            let objection = target.objection_to(toolkit);
            passed_over.extend(objection.clone().map(|why| ((*toolkit).clone(), why)));
            objection.is_none()
        };
        let mut chosen = self.by_preference().into_iter().find(suits).cloned();
        let release = target.release_to_install().filter(|_| chosen.is_none());
        if let Some(release) = release.filter(|_| passed_over.is_empty() || !self.installer.offline)
        {
            let missing =
                match passed_over.is_empty() && release.is(&Version::new(&DEFAULT_RELEASE)) {
                    true => MissingToolkit::Any,
                    false => MissingToolkit::Fitting {
                        release: release.clone(),
                        sm: target.sm,
                    },
                };
            chosen = Some(self.install(&release, missing)?);
        }
        match (chosen, passed_over.into_iter().next()) {
            (Some(chosen), Some((usual, why))) => {
                let (version, usual) = (&chosen.version, usual.version);
                notice(&format!("using CUDA {version} and not {usual}: {why}"));
                Ok(chosen)
            }
            (Some(toolkit), None) | (None, Some((toolkit, _))) => Ok(toolkit),
            (None, None) => Err(Error::machine(ToolchainError::NoneFits(target.sm))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_release_to_install_suits_the_gpu_and_its_driver() {
        for (sm, driver, want) in [
            (90, "", "13.0"),
            (90, "13.5", "13.0"),
            (90, "12.4", "12.4"),
            (86, "12.3", "12.2"),
            (70, "13.0", "12.9"),
            (120, "12.8", "12.8"),
            (121, "12.8", "12.9"),
            (80, "11.8", ""),
            (37, "", ""),
        ] {
            let driver_cuda = driver.parse().ok();
            let release = BuildTarget { sm, driver_cuda }.release_to_install();
            assert_eq!(release, want.parse().ok(), "sm_{sm} {driver}");
        }
    }
}
