//! The exact packages of a toolkit that linkpit installed, which a result file keeps.

use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Extra, Origin, Toolkit};
use base::support::{files, pattern};

pattern!(CONDA_FILE = r"^(.+)-([^-]+)-([^-]+)\.json$");
pattern!(WHEEL_FOLDER = r"^([^-]+)-([^-]+)\.dist-info$");
// A result file may be a stranger's, and must not name an option, an address or anyone's wheel.
pattern!(CONDA_PACKAGE = r"^\w[\w.-]*=[\w.+!]+=[\w.+]+$");
pattern!(NVIDIA_WHEEL = r"^(cuda-toolkit|nvidia-[a-z0-9-]+)==[\w.]+$");

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Installed {
    pub from: Origin,
    /// Each as its package manager takes it.
    pub packages: Vec<String>,
}

fn package(from: Origin, record: &str) -> Option<String> {
    Some(match from {
        Origin::Conda => CONDA_FILE.captures(record)?.extract::<3>().1.join("="),
        Origin::Pip => {
            let [name, version] = WHEEL_FOLDER.captures(record)?.extract().1;
            format!("{}=={version}", name.replace('_', "-"))
        }
    })
}

impl Installed {
    /// From the package manager's own records.
    pub(super) fn in_prefix(prefix: &Path, from: Origin) -> Self {
        let records = files::entries(&match from {
            Origin::Conda => prefix.join("conda-meta"),
            Origin::Pip => prefix.to_owned(),
        });
        let packages = records
            .iter()
            .filter_map(|it| package(from, files::name_of(it)));
        Self {
            from,
            packages: packages.sorted().collect(),
        }
    }

    /// `None` for a toolkit that linkpit did not install.
    pub fn of(toolkit: &Toolkit) -> Option<Self> {
        let from = toolkit.managed?;
        let depth = if from == Origin::Pip { 2 } else { 0 };
        Some(Self::in_prefix(toolkit.root.ancestors().nth(depth)?, from))
    }

    /// The first entry that linkpit cannot have written.
    pub(super) fn stranger(&self) -> Option<&String> {
        self.packages.iter().find(|it| match self.from {
            Origin::Conda => !CONDA_PACKAGE.is_match(it),
            Origin::Pip => !NVIDIA_WHEEL.is_match(it),
        })
    }

    pub(super) fn has(&self, name: &str) -> bool {
        let mut names = self.packages.iter().filter_map(|it| it.split('=').next());
        names.contains(name)
    }

    pub(super) fn extras(&self) -> Vec<Extra> {
        let has = |extra: &Extra| match self.from {
            Origin::Conda => self.has(extra.conda_package()),
            Origin::Pip => self.has(extra.wheel()),
        };
        Extra::ALL.into_iter().filter(has).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn is_taken(from: Origin, package: Option<String>) -> bool {
        let packages = vec![package.unwrap()];
        Installed { from, packages }.stranger().is_none()
    }

    #[test]
    fn only_a_package_can_be_asked_for() {
        for word in [
            "--index-url=x",
            "a @ file:///a",
            "other::a=1=0",
            "a==1",
            "nvidia-a==1 -e",
        ] {
            for from in Origin::ALL {
                assert!(!is_taken(from, Some(word.to_owned())), "{word}");
            }
        }
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn what_is_recorded_can_be_asked_for(name in "[a-z]{1,4}(_[a-z0-9]{1,4}){0,2}", version in "[0-9](\\.[0-9]){0,2}(\\.post1)?") {
            let conda = package(Origin::Conda, &format!("{name}-64-{version}-h1_0.json"));
            prop_assert_eq!(&conda, &Some(format!("{name}-64={version}=h1_0")));
            prop_assert!(is_taken(Origin::Conda, conda));
            let wheel = package(Origin::Pip, &format!("nvidia_{name}-{version}.dist-info"));
            prop_assert!(is_taken(Origin::Pip, wheel));
        }
    }
}
