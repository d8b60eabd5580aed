//! Reads, writes and compares environments, axis by axis.

use std::fmt;

use super::axis::AxisValue;
use super::{Axis, AxisScope, Environment, Host};
use crate::support::{Version, join};

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("`{0}` does not describe an environment")]
pub struct BadEnvironment(pub(super) String);

/// An environment as far as it is known: it has no driver until something runs.
#[derive(Clone, Copy)]
pub struct KnownEnvironment<'a> {
    pub environment: &'a Environment,
    /// The newest CUDA that the driver supports.
    pub driver_cuda: Option<&'a Version>,
}

impl Environment {
    pub fn without(&self, unwanted: impl Fn(Axis) -> bool) -> Self {
        let mut rest = self.clone();
        for axis in Axis::ALL.iter().filter(|axis| unwanted(**axis)) {
            axis.set(&mut rest, None);
        }
        rest
    }

    /// The parts that a build depends on.
    pub fn for_build(&self) -> Self {
        self.without(|axis| axis.about().scope == AxisScope::Run)
    }

    /// The parts that every variant's build has.
    pub fn toolchain(&self) -> Self {
        self.without(|axis| axis.about().scope != AxisScope::Toolchain)
    }

    /// What `when` is compared with. A part that is not named has its default, and a kernel module
    /// the driver's version.
    pub fn values(&self, axis: Axis) -> Vec<AxisValue> {
        match axis {
            Axis::Module if self.module.is_none() => Axis::Driver.of(self).values(),
            Axis::Compiler if self.compiler.is_none() => vec![(Some("nvcc"), self.toolkit.clone())],
            Axis::Linker if self.linker.is_none() => vec![(Some("bfd"), Version::default())],
            Axis::OptLevel => vec![(None, Version::new(&[self.opt_level.unwrap_or(0)]))],
            _ => axis.of(self).values(),
        }
    }

    /// Every part but the toolkit: `driver 580.178.04, sm_90, gcc 12.4.0`.
    pub fn platform(&self) -> String {
        let axes = Axis::ALL.iter().filter(|axis| **axis != Axis::Toolkit);
        let parts = axes.flat_map(|axis| {
            let values = axis.of(self).values().into_iter();
            values.map(|(family, version)| match family {
                Some(family) => format!("{}{family} {version}", axis.about().prefix),
                None => format!("{}{version}", axis.about().prefix),
            })
        });
        join(parts, ", ")
    }

    pub fn is_in_default_lane(&self) -> bool {
        self.compiler.is_none() && self.linker.is_none() && self.opt_level.is_none()
    }

    /// The toolkit, with whichever of the compiler, linker and level were chosen: `13.0.88+lld+O2`.
    /// It tells apart the toolchains of one run.
    pub fn lane(&self) -> String {
        let compiler = self.compiler.iter();
        let compiler = compiler.map(|it| format!("{}-{}", it.family, it.version));
        let linker = self.linker.iter().map(|it| it.family.to_owned());
        let level = self.opt_level.iter().map(|level| format!("O{level}"));
        let toolkit = [self.toolkit.to_string()].into_iter();
        join(toolkit.chain(compiler).chain(linker).chain(level), "+")
    }

    /// The inverse of [`Self::platform`]. It has no toolkit yet.
    pub fn on_platform(platform: &str) -> Result<Self, BadEnvironment> {
        let mut on = Self::default();
        let read = platform.split(", ").all(|part| {
            let mut axes = Axis::ALL.iter().filter(|axis| **axis != Axis::Toolkit);
            axes.any(|axis| {
                let text = part.strip_prefix(axis.about().prefix);
                text.is_some() && axis.set(&mut on, text).is_some()
            })
        });
        let whole = read && on.sm != 0 && on.host != Host::default();
        whole
            .then_some(on)
            .ok_or_else(|| BadEnvironment(platform.to_owned()))
    }

    /// A kernel module that came with its driver is not a second cause.
    pub fn differing_axes(&self, other: &Self) -> Vec<Axis> {
        let differs = |axis: &Axis| {
            axis.compare(self, other).is_ne()
                && (*axis != Axis::Module || self.values(*axis) != other.values(*axis))
        };
        Axis::ALL.iter().copied().filter(differs).collect()
    }

    /// The one of `others` that differs on the fewest axes, then by the closest older version.
    pub fn nearest<'a>(&self, others: impl IntoIterator<Item = &'a Self>) -> Option<&'a Self> {
        let counted = |it| (self.differing_axes(it).len(), it);
        let others = others.into_iter().map(counted);
        let nearest = others.min_by(|(count_a, a), (count_b, b)| {
            Axis::ALL.iter().fold(count_a.cmp(count_b), |order, axis| {
                let older = |it: &Self| axis.compare(it, self).is_le();
                order.then_with(|| match older(a) && older(b) {
                    true => axis.compare(b, a),
                    false => axis.compare(a, b),
                })
            })
        });
        nearest.map(|(_, nearest)| nearest)
    }
}

impl fmt::Display for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "toolkit {}, {}", self.toolkit, self.platform())
    }
}
#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::testing::environment;

    #[test]
    fn the_nearest_moves_fewest_parts_then_is_the_closest_older() {
        let recorded = [
            environment("12.4.131", Some("580.1")),
            environment("12.6.85", Some("580.1")),
            environment("12.9.86", Some("580.1")),
            environment("12.8.93", Some("595.1")),
        ];
        let nearest = |toolkit, driver| environment(toolkit, Some(driver)).nearest(&recorded);
        assert_eq!(nearest("12.8.61", "580.1"), Some(&recorded[1]));
        assert_eq!(nearest("12.0.76", "580.1"), Some(&recorded[0]));
        assert_eq!(nearest("12.9.86", "580.2"), Some(&recorded[2]));
    }

    #[test]
    fn a_compatibility_driver_on_the_same_module_moves_one_part() {
        let mut compat = environment("13.2.51", Some("595.45.04"));
        compat.module = Some("580.1".parse().unwrap());
        assert_eq!(
            compat.differing_axes(&environment("13.2.51", Some("580.1"))),
            [Axis::Driver]
        );
    }

    proptest! {
        #![proptest_config(crate::support::testing::seeded())]

        #[test]
        fn a_platform_reads_back(
            text in "(driver 5[0-9]\\.0[0-9], )?(module 5[0-9], )?sm_[1-9][0-9], (gcc|clang) 1[0-9]\\.[0-9](, compiler clang 2[0-9])?(, linker (gold|mold) 2\\.[0-9])?(, -O[0-3])?(, cmake [34]\\.[0-9])?(, with 12\\.[0-9]){0,2}(, pinned lld 22)?"
        ) {
            let environment = Environment::on_platform(&text).unwrap();
            prop_assert_eq!(environment.platform(), text);
        }

        #[test]
        fn a_platform_without_its_parts_is_refused(text in "[^s]{0,20}") {
            prop_assert!(Environment::on_platform(&text).is_err());
        }
    }
}
