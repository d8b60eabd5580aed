//! Asks the package sources which releases they serve, and which packages belong to one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use itertools::Itertools;
use serde_json::Value;

use super::clients::{conda_client, conda_search, pip, pip_client, pip_versions};
use super::error::{InstallFault, failed};
use super::packages::{self, Extra, Origin, pinned};
use base::support::{IoContext, Result, Version, files, pattern};

pattern!(WHEEL_VERSIONS = r"(?m)^Available versions:(.*)");
// The version that a release shipped with is the one that it pins, or else the least that it allows.
pattern!(REQUIREMENT = r"(?m)^Requires-Dist: *([\w-]+)[^;\n]*?(?:==|>=) *(\d+(?:\.\d+)*)");

/// Each toolkit by nvcc's version, with the sources that have it, the preferred one first.
pub type Served = BTreeMap<Version, Vec<Origin>>;

/// A wheel that was only packed again, as `13.5.79.post1`, is its version.
fn listed_by_pip(said: &str) -> BTreeSet<Version> {
    let list = WHEEL_VERSIONS.captures(said).and_then(|it| it.get(1));
    let words = list.into_iter().flat_map(|it| it.as_str().split(','));
    let versions = words.filter_map(|it| it.trim().split(".post").next()?.parse().ok());
    versions.collect()
}

/// The clients lay out their answers differently, but describe a package alike.
fn listed_by_conda(answer: &Value, package: &str) -> BTreeSet<Version> {
    let within = |it| listed_by_conda(it, package);
    match answer {
        Value::Object(fields) if answer["name"] == package => {
            let version = fields.get("version").and_then(Value::as_str);
            version.into_iter().flat_map(str::parse).collect()
        }
        Value::Object(fields) => fields.values().flat_map(within).collect(),
        Value::Array(items) => items.iter().flat_map(within).collect(),
        _ => BTreeSet::new(),
    }
}

fn versions(origin: Origin, package: &str) -> Result<BTreeSet<Version>> {
    Ok(match origin {
        Origin::Conda => listed_by_conda(&conda_search(package)?, package),
        Origin::Pip => listed_by_pip(&pip_versions(package)?),
    })
}

impl Origin {
    pub fn has_client(self) -> bool {
        match self {
            Self::Conda => conda_client().is_some(),
            Self::Pip => pip_client().is_some(),
        }
    }

    /// The versions of nvcc that it serves now.
    pub fn serves(self) -> Result<BTreeSet<Version>> {
        match self {
            Self::Conda => versions(self, packages::CONDA_NVCC),
            Self::Pip => versions(self, packages::WHEEL_NVCC),
        }
    }
}

/// Of the versions of one part of a toolkit, the one that shipped with `nvcc`. A part that an update
/// leaves alone keeps its earlier number, and a few have a later one than the release's first nvcc.
fn shipped_with<'a>(nvcc: &Version, all: &'a BTreeSet<Version>) -> Option<&'a Version> {
    let mut own = all.iter().filter(|it| it.is(&nvcc.release()));
    own.clone().rfind(|it| *it <= nvcc).or(own.next())
}

pub fn conda_packages(nvcc: &Version, extras: &[Extra]) -> Result<Vec<String>> {
    let pin = pinned(nvcc).and_then(|it| it.conda_runtime);
    let shipped = |package: &str| -> Result<String> {
        let all = versions(Origin::Conda, package)?;
        Ok(shipped_with(nvcc, &all)
            .map_or_else(|| nvcc.release(), Version::clone)
            .to_string())
    };
    let runtime = pin.map_or_else(|| shipped("cuda-cudart-dev"), |it| Ok(it.to_owned()))?;
    let mut packages = vec![
        format!("cuda-version={}", nvcc.release()),
        format!("{}={nvcc}", packages::CONDA_NVCC),
        format!("cuda-cudart-dev={runtime}"),
        format!("cuda-cudart-static={runtime}"),
        "cuda-driver-dev_linux-64".to_owned(),
    ];
    for &extra in extras {
        let package = extra.conda_package();
        // cuFFT has numbers of its own. Left open, nvJitLink would be a later release's.
        packages.push(match extra {
            Extra::Cufft => package.to_owned(),
            _ => format!("{package}={}", shipped(package)?),
        });
    }
    Ok(packages)
}

/// A version of the `cuda-toolkit` wheel, which has no files and names all the others.
pub struct Wheels {
    version: String,
    parts: BTreeMap<String, String>,
}

fn parts_in(metadata: &str) -> BTreeMap<String, String> {
    let found = REQUIREMENT.captures_iter(metadata);
    found.map(|it| (it[1].into(), it[2].into())).collect()
}

impl Wheels {
    fn read(what: &str, version: String, aside: &Path) -> Result<Self> {
        let requirement = format!("{}=={version}", packages::WHEEL_OF_ALL);
        let read = pip(what, aside, &[&requirement, "--no-deps"]).and_then(|()| {
            let about = files::entries_starting(aside, "cuda_toolkit-").pop();
            let file = about.unwrap_or(aside.to_owned()).join("METADATA");
            std::fs::read_to_string(&file).doing("read", &file)
        });
        files::remove_folder(aside)?;
        let parts = parts_in(&read?);
        Ok(Self { version, parts })
    }

    /// The pinned one, or else the first that has this nvcc, which no later one can displace.
    /// It uses the folder `aside` meanwhile.
    pub fn of(what: &str, nvcc: &Version, aside: &Path) -> Result<Self> {
        if let Some(version) = pinned(nvcc).and_then(|it| it.wheel) {
            return Self::read(what, version.to_owned(), aside);
        }
        let all = versions(Origin::Pip, packages::WHEEL_OF_ALL)?;
        for version in all.iter().filter(|it| it.is(&nvcc.release())) {
            let wheels = Self::read(what, version.to_string(), aside)?;
            if wheels.parts.get(packages::WHEEL_NVCC) == Some(&nvcc.to_string()) {
                return Ok(wheels);
            }
        }
        Err(failed(what, InstallFault::Unnamed))
    }

    /// Installs the parts that `cuda-toolkit` calls so. It allows any later nvJitLink, and the
    /// parts do not pin each other, so all are held to the versions that they shipped in.
    pub fn install(&self, what: &str, prefix: &Path, parts: &[&str]) -> Result<()> {
        let held = self.parts.iter();
        let held = held.map(|(name, version)| format!("{name}=={version}.*\n"));
        let file = prefix.join("constraints.txt");
        files::create_parent(&file)?;
        files::replace(&file, held.collect::<String>().as_bytes())?;
        let (all, parts) = (packages::WHEEL_OF_ALL, parts.iter().join(","));
        let requirement = format!("{all}[{parts}]=={}", self.version);
        let held = format!("--constraint={}", file.display());
        pip(what, prefix, &[requirement, held])
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use base::support::join;

    fn set(text: &str) -> BTreeSet<Version> {
        text.split(' ').flat_map(str::parse).collect()
    }

    #[test]
    fn a_part_is_the_one_that_shipped_with_nvcc() {
        let runtimes = set("12.6.37 12.6.68 12.6.77 13.2.51 13.2.75 13.2.86");
        for (nvcc, want) in [
            ("13.2.78", "13.2.75"),
            ("13.2.86", "13.2.86"),
            ("12.6.20", "12.6.37"),
            ("13.3.33", ""),
        ] {
            let got = shipped_with(&nvcc.parse().unwrap(), &runtimes);
            assert_eq!(got, want.parse().ok().as_ref());
        }
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn each_client_gives_the_versions_that_it_lists(
            all in prop::collection::btree_set("1[2-4]\\.[0-9]\\.[1-9][0-9]{0,2}", 0..6),
            junk in "[^A]{0,30}",
        ) {
            let want = set(&join(&all, " "));
            let listed = all.iter().map(|it| format!("{it}.post1, {it}, {it}rc1"));
            let said = format!("{junk}\nAvailable versions: {}\r\n  LATEST: 9.9", join(listed, ", "));
            prop_assert_eq!(&listed_by_pip(&said), &want);
            let one = |it| [json!({ "name": "a", "version": it }), json!({ "name": "b", "version": "1" })];
            let found = Vec::from_iter(all.iter().flat_map(one));
            for answer in [json!({ "result": { "pkgs": found, "msg": junk } }), json!({ "a": found })] {
                prop_assert_eq!(&listed_by_conda(&answer, "a"), &want);
            }
        }

        #[test]
        fn a_pin_or_a_least_version_is_read(version in "1[0-9](\\.[0-9]{1,2}){2,3}", form in 0..3usize) {
            let forms = ["==V.*", "<14,>=V", " (>= V, <14)"];
            let range = forms[form].replace('V', &version);
            let text = format!("Requires-Dist: nvidia-a{range}; extra == 'a'\nRequires-Dist: b; c == 1");
            prop_assert_eq!(parts_in(&text), [("nvidia-a".to_owned(), version)].into());
        }
    }
}
