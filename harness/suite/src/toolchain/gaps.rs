//! Fills the gaps in a toolkit's packaging, which must not be recorded as its behaviour.

use std::path::Path;

use super::clients::{conda, conda_client, pip};
use super::error::{InstallError, InstallFault, failed};
use super::packages;
use super::served::Wheels;
use super::toolkit::lib_folder;
use base::support::{IoContext, Result, Version, files, notice};

/// Makes the wheels at `root` link as any other toolkit does.
pub fn complete_wheels(name: &str, root: &Path, nvcc: &Version) -> Result<()> {
    let lib = lib_folder(root).ok_or_else(|| failed(name, InstallFault::Lacks("runtime")))?;
    add_linker_names(&lib)?;
    add_expected_paths(root)?;
    // nvcc compiles these when it links. The first wheel of 13.0 lacks them, and a later one has them.
    let stubs = ["link.stub", "prelink.stub"];
    let folder = root.join("bin/crt");
    if !stubs.iter().all(|it| folder.join(it).exists()) {
        let wheel = format!("{}=={}.*", packages::WHEEL_NVCC, nvcc.release());
        take_files(
            |aside| pip(name, aside, &[&wheel, "--no-deps"]),
            &format!("nvidia/cu{}/bin/crt", nvcc.part(0)),
            &stubs,
            &folder,
        )?;
    }
    if conda_client().is_none() {
        return Ok(());
    }
    let package = ["--no-deps", packages::STUB_FOR_WHEELS];
    let stub = take_files(
        |aside| conda(name, "create", aside, &package),
        "targets/x86_64-linux/lib/stubs",
        &["libcuda.so"],
        &lib.join("stubs"),
    );
    try_for("the libcuda stub", stub)
}

/// Adds static cuFFT to the conda toolkit at `root`, which was made of `pinned`, if it is packaged.
pub fn add_static_cufft(name: &str, root: &Path, nvcc: &Version, pinned: &[String]) -> Result<()> {
    let install = |package: &str| {
        let packages = [pinned, &[package.to_owned()]].concat();
        conda(name, "install", root, &packages)
    };
    let lib = lib_folder(root).ok_or_else(|| failed(name, InstallFault::Lacks("runtime")))?;
    // It needs this library, which was part of the runtime's package until 13.0.
    let culibos = "libculibos.a";
    let attempt = || {
        install(packages::STATIC_CUFFT)?;
        if lib.join(culibos).exists() {
            return Ok(());
        }
        match install(packages::CULIBOS) {
            Err(error) if error.cause::<InstallError>().is_some() => take_files(
                |aside| Wheels::of(name, nvcc, aside)?.install(name, aside, &["culibos"]),
                &format!("nvidia/cu{}/lib", nvcc.part(0)),
                &[culibos],
                &lib,
            ),
            other => other,
        }
    };
    try_for("static cuFFT", attempt())
}

/// Has `install` put a package aside, and copies from its folder `from` those of `names` that `to` lacks.
fn take_files(
    install: impl Fn(&Path) -> Result<()>,
    from: &str,
    names: &[&str],
    to: &Path,
) -> Result<()> {
    let aside = to.join("package");
    files::create_parent(&aside)?;
    let copy = |name: &&str| {
        let copied = std::fs::copy(aside.join(from).join(name), to.join(name));
        copied.map(drop).doing("create", &to.join(name))
    };
    let mut lacking = names.iter().filter(|it| !to.join(it).exists());
    let taken = install(&aside).and_then(|()| lacking.try_for_each(copy));
    files::remove_folder(&aside).and(taken)
}

/// Goes on without a part that only some scenarios need; those are then skipped.
fn try_for(part: &str, attempt: Result<()>) -> Result<()> {
    match attempt {
        Err(error) if error.cause::<InstallError>().is_some() => {
            notice(&format!("going on without {part}, which could not be had"));
            Ok(())
        }
        other => other,
    }
}

/// Wheels have `libcudart.so.13` and the like, but not the `libcudart.so` that `-l` looks for.
fn add_linker_names(lib: &Path) -> Result<()> {
    for path in files::entries(lib) {
        let name = files::name_of(&path);
        if let Some((stem, _)) = name.split_once(".so.") {
            add_link(name, &lib.join(format!("{stem}.so")))?;
        }
    }
    Ok(())
}

/// Wheels have every library in `lib`, but the nvcc of early ones links from `lib64`, and for
/// link-time optimisation nvlink opens `nvvm/lib64/libnvvm.so`. The first has cicc in `bin`.
fn add_expected_paths(root: &Path) -> Result<()> {
    add_link("lib", &root.join("lib64"))?;
    add_link("../../bin/cicc", &root.join("nvvm/bin/cicc"))?;
    add_link("../../lib/libnvvm.so", &root.join("nvvm/lib64/libnvvm.so"))
}

fn add_link(target: &str, link: &Path) -> Result<()> {
    match link.exists() {
        true => Ok(()),
        false => files::link(target, link),
    }
}
