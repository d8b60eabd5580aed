//! Finds the toolkits that are already on the machine.

use std::env;
use std::path::{Path, PathBuf};

use itertools::{Itertools, chain};

use super::{Installer, ToolchainError, Toolkit};
use base::support::files::{entries, entries_starting, name_of};
use base::support::{Error, Result};

/// The machine's own toolkits, as a shell would choose, and then linkpit's from the newest down.
pub fn all(installer: &Installer) -> Vec<Toolkit> {
    let managed = installer.installed();
    let roots = places().into_iter().flat_map(|place| roots_in(&place));
    let roots = roots.flat_map(|root| root.canonicalize()).unique();
    let roots = roots.filter(|root| managed.iter().all(|it| it.root != *root));
    // A folder with only part of a toolkit is passed over here; naming it says what it lacks.
    let own = roots.flat_map(|root| Toolkit::at(&root)).collect();
    [own, managed].concat()
}

/// The toolkit at a path that the user gave: its root, its nvcc, or a Python environment.
pub fn at(installer: &Installer, path: &Path) -> Result<Toolkit> {
    let Some(root) = roots_in(path).into_iter().next() else {
        return Err(Error::input(ToolchainError::NotAToolkit(path.to_owned())));
    };
    let toolkit = Toolkit::at(&root)?;
    let mut managed = installer.installed().into_iter();
    Ok(managed
        .find(|it| it.root == toolkit.root)
        .unwrap_or(toolkit))
}

fn places() -> Vec<PathBuf> {
    if let Some(only) = env::var_os("LINKPIT_TOOLKIT_PATH") {
        return env::split_paths(&only)
            .filter(|place| !place.as_os_str().is_empty())
            .collect();
    }
    let variable = |name| env::var_os(name).filter(|it| !it.is_empty());
    let variables = |names: [&'static str; 2]| names.into_iter().filter_map(variable).map_into();
    let places = chain!(
        variables(["CUDA_HOME", "CUDA_PATH"]),
        which::which_all("nvcc").into_iter().flatten(),
        variables(["CONDA_PREFIX", "VIRTUAL_ENV"]),
        entries_starting(Path::new("/usr/local"), "cuda"),
        entries_starting(Path::new("/opt"), "cuda"),
        which::which("python3").ok().and_then(prefix_of),
        env::home_dir().map(|home| home.join(".local")),
    );
    places.collect()
}

/// The folder whose `bin` the program is in.
fn prefix_of(program: PathBuf) -> Option<PathBuf> {
    Some(program.parent()?.parent()?.to_owned())
}

/// The folders with a `bin/nvcc` that `place` stands for.
fn roots_in(place: &Path) -> Vec<PathBuf> {
    if place.is_file() {
        let nvcc = place.canonicalize().ok().filter(|it| name_of(it) == "nvcc");
        return Vec::from_iter(nvcc.and_then(prefix_of));
    }
    let pythons = entries_starting(&place.join("lib"), "python").into_iter();
    let sites = pythons.flat_map(|it| ["site-packages", "dist-packages"].map(|name| it.join(name)));
    let wheels = chain(sites, [place.to_owned()]).flat_map(|site| entries(&site.join("nvidia")));
    let roots = chain([place.to_owned()], wheels);
    roots.filter(|it| it.join("bin/nvcc").is_file()).collect()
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
