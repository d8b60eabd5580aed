//! Finds the toolkits that are already on the machine.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};

use super::{Installer, ToolchainError, Toolkit};
use base::support::files::{entries, name_of};
use base::support::{Error, Result};

/// The machine's own toolkits, as a shell would choose, and then linkpit's from the newest down.
pub fn all(installer: &Installer) -> Vec<Toolkit> {
    let managed = installer.installed();
    let mut seen: HashSet<PathBuf> = managed.iter().map(|toolkit| toolkit.root.clone()).collect();
    let roots = places().into_iter().flat_map(|place| roots_in(&place));
    let roots = roots
        .filter_map(|root| root.canonicalize().ok())
        .filter(|root| seen.insert(root.clone()));
    // A folder with only part of a toolkit is passed over here; naming it says what it lacks.
    roots
        .filter_map(|root| Toolkit::at(&root).ok())
        .chain(managed)
        .collect()
}

/// The toolkit at a path that the user gave: its root, its nvcc, or a Python environment.
pub fn at(installer: &Installer, path: &Path) -> Result<Toolkit> {
    let Some(root) = roots_in(path).into_iter().next() else {
        return Err(Error::input(ToolchainError::NotAToolkit(path.to_owned())));
    };
    let toolkit = Toolkit::at(&root)?;
    Ok(installer
        .installed()
        .into_iter()
        .find(|own| own.root == toolkit.root)
        .unwrap_or(toolkit))
}

fn places() -> Vec<PathBuf> {
    if let Some(only) = env::var_os("LINKPIT_TOOLKIT_PATH") {
        return env::split_paths(&only)
            .filter(|place| !place.as_os_str().is_empty())
            .collect();
    }
    let variable = |name: &&str| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let mut places: Vec<PathBuf> = ["CUDA_HOME", "CUDA_PATH"]
        .iter()
        .filter_map(variable)
        .collect();
    places.extend(which::which_all("nvcc").into_iter().flatten());
    places.extend(["CONDA_PREFIX", "VIRTUAL_ENV"].iter().filter_map(variable));
    for folder in ["/usr/local", "/opt"] {
        places.extend(
            entries(Path::new(folder))
                .into_iter()
                .filter(|path| name_of(path).starts_with("cuda")),
        );
    }
    places.extend(
        which::which("python3")
            .ok()
            .and_then(|python| Some(python.parent()?.parent()?.to_owned())),
    );
    places.extend(env::home_dir().map(|home| home.join(".local")));
    places
}

/// The folders with a `bin/nvcc` that `place` stands for.
fn roots_in(place: &Path) -> Vec<PathBuf> {
    if place.is_file() {
        let nvcc = place
            .canonicalize()
            .ok()
            .filter(|path| name_of(path) == "nvcc");
        return nvcc
            .and_then(|nvcc| Some(nvcc.parent()?.parent()?.to_owned()))
            .into_iter()
            .collect();
    }
    let pythons = entries(&place.join("lib"))
        .into_iter()
        .filter(|path| name_of(path).starts_with("python"));
    let sites =
        pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)));
    let wheels = sites
        .chain([place.to_owned()])
        .flat_map(|site| entries(&site.join("nvidia")));
    [place.to_owned()]
        .into_iter()
        .chain(wheels)
        .filter(|root| root.join("bin/nvcc").is_file())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_layout_leads_to_its_root() {
        let top = tempfile::tempdir().unwrap();
        let top = top.path().canonicalize().unwrap();
        for (place, root) in [
            ("system", "system"),
            ("named/bin/nvcc", "named"),
            ("venv", "venv/lib/python3.12/site-packages/nvidia/cu13"),
            ("target", "target/nvidia/cu13"),
        ] {
            base::support::files::replace(&top.join(root).join("bin/nvcc"), b"").unwrap();
            assert_eq!(roots_in(&top.join(place)), [top.join(root)]);
        }
    }
}
