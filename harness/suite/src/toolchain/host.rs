//! The host C++ compiler.

use std::path::{Path, PathBuf};

use super::error::{CompilerFault, ToolchainError};
use crate::model::Host;
use base::support::process::Command;
use base::support::{Error, Result, files, notice};

#[derive(Clone, Debug)]
pub struct HostCompiler {
    pub path: PathBuf,
    pub identity: Host,
    pub ar: PathBuf,

    /// Where its linker looks for `-l` libraries.
    pub library_folders: Vec<PathBuf>,
    /// The part of the user's `LD_LIBRARY_PATH` that it and its programs need, as where an environment
    /// module supplies it. Empty for most.
    pub library_path: Vec<PathBuf>,
}

impl HostCompiler {
    /// `CXX` if that is a g++ or a clang++, else `toolkits_own` if there is one, else the machine's.
    pub fn of_machine(toolkits_own: Option<PathBuf>) -> Result<Self> {
        let Some(named) = std::env::var_os("CXX").filter(|it| !it.is_empty()) else {
            return toolkits_own.map_or_else(Self::found_by_cc, |path| Self::at(&path));
        };
        Self::found_by_cc().or_else(|error| {
            let usual = Self::at(&toolkits_own.unwrap_or("g++".into())).map_err(|_| error)?;
            let (named, used) = (named.display(), usual.path.display());
            notice(&format!(
                "CXX={named} is no working g++ or clang++, so {used} is used"
            ));
            Ok(usual)
        })
    }

    fn found_by_cc() -> Result<Self> {
        let triple = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
        let mut build = cc::Build::new();
        // Never `cuda(true)`: that adds a device link, which hides the mistakes under test.
        build.cpp(true).target(&triple).host(&triple);
        build.opt_level(0).debug(false).cargo_metadata(false);
        build.cargo_warnings(false).emit_rerun_if_env_changed(false);
        let tool = build.try_get_compiler().map_err(ToolchainError::NoCompiler);
        Self::at(tool.map_err(Error::machine)?.path())
    }

    /// `name` is a path, or a program on `PATH`.
    pub fn at(name: &Path) -> Result<Self> {
        let unusable = |fault| Error::machine(ToolchainError::BadCompiler(name.to_owned(), fault));
        let path = which::which(name).map_err(|_| unusable(CompilerFault::NotFound))?;
        let ask_with = |library_path: &[PathBuf], args: &[&str]| -> Result<String> {
            let command = with_library_path(Command::new(&path), library_path);
            Ok(command.ask(args)?.stdout)
        };
        let macros = ["-E", "-dM", "-x", "c++", "/dev/null"];
        let (alone, mut library_path) = (identify(&ask_with(&[], &macros)?), inherited_libraries());
        let ask = |args: &[&str]| ask_with(&library_path, args);
        let tool = |name: &'static str| -> Result<PathBuf> {
            let answer: String = ask(&[&format!("-print-prog-name={name}")])?;
            which::which(answer.trim()).map_err(|_| unusable(CompilerFault::Lacks(name)))
        };
        let identity = match alone.clone() {
            Some(identity) => Some(identity),
            None => identify(&ask(&macros)?),
        };
        let ar = tool("ar");
        let folders = ask(&["-print-search-dirs"])?;
        let folders = folders
            .lines()
            .find_map(|line| line.strip_prefix("libraries: ="));
        if alone.is_some() {
            // It runs as it is, but its programs still need its own C++ library.
            let own = ask(&["-print-file-name=libstdc++.so.6"])?;
            let own = Path::new(own.trim()).canonicalize().ok();
            library_path
                .retain(|it| own.is_some() && it.join("libstdc++.so.6").canonicalize().ok() == own);
        }
        Ok(Self {
            library_path,
            identity: identity.ok_or_else(|| unusable(CompilerFault::Unknown))?,
            ar: ar?,

            library_folders: std::env::split_paths(folders.unwrap_or("")).collect(),
            path,
        })
    }

    /// The switches that give clang this compiler's C and C++ libraries, and no settings of its own.
    pub(super) fn switches_for_clang(&self) -> Result<Vec<String>> {
        if self.identity.family != "gcc" {
            return Ok(Vec::new());
        }
        let libgcc = self.ask("-print-libgcc-file-name")?;
        let sysroot = self.ask("-print-sysroot")?;
        let mut switches = vec!["--no-default-config".to_owned()];
        let folder = Path::new(&libgcc).parent();
        switches.extend(folder.map(|it| format!("--gcc-install-dir={}", it.display())));
        switches.extend((!sysroot.is_empty()).then(|| format!("--sysroot={sysroot}")));
        Ok(switches)
    }

    pub(super) fn ask(&self, switch: &str) -> Result<String> {
        let answer = self.equip(Command::new(&self.path)).ask(&[switch])?;
        Ok(answer.stdout.trim().to_owned())
    }

    /// Gives a build command what this compiler needs in order to start.
    pub fn equip(&self, command: Command) -> Command {
        with_library_path(command, &self.library_path)
    }

    /// The files that `-l<name>` could stand for, present or not.
    pub fn library_candidates(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        let names = [format!("lib{name}.so"), format!("lib{name}.a")];
        self.library_folders
            .iter()
            .flat_map(move |folder| names.clone().map(|name| folder.join(name)))
    }
}

/// `LD_LIBRARY_PATH` without the folders that have a CUDA runtime or a driver, which would hide mistakes.
fn inherited_libraries() -> Vec<PathBuf> {
    let is_cudas = |path: &PathBuf| files::name_of(path).starts_with("libcuda");
    let list = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders = std::env::split_paths(&list).filter(|it| it.is_absolute());
    folders
        .filter(|it| !files::entries(it).iter().any(is_cudas))
        .collect()
}

fn with_library_path(command: Command, folders: &[PathBuf]) -> Command {
    match std::env::join_paths(folders) {
        Ok(list) if !list.is_empty() => command.env("LD_LIBRARY_PATH", list),
        _ => command,
    }
}

/// Reads the predefined macros. Clang defines GCC's too, so it is tried first. So does nvc++, which
/// takes neither's flags.
fn identify(macros: &str) -> Option<Host> {
    let value = |name: &str| {
        let start = format!("#define {name} ");
        macros.lines().find_map(|line| line.strip_prefix(&start))
    };
    if value("__NVCOMPILER").is_some() {
        return None;
    }
    let read = |family, parts: [&str; 3]| {
        let [major, minor, patch] = parts.map(value);
        let text = format!("{family} {}.{}.{}", major?, minor?, patch?);
        text.parse().ok()
    };
    let clangs = ["__clang_major__", "__clang_minor__", "__clang_patchlevel__"];
    read("clang", clangs)
        .or_else(|| read("gcc", ["__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clang_is_not_taken_for_the_gcc_that_it_imitates() {
        let gcc = "#define __GNUC__ 4\n#define __GNUC_MINOR__ 2\n#define __GNUC_PATCHLEVEL__ 1\n";
        let clang = "#define __clang_major__ 14\n#define __clang_minor__ 0\n#define __clang_patchlevel__ 6\n";
        assert_eq!(identify(gcc).unwrap().to_string(), "gcc 4.2.1");
        assert_eq!(
            identify(&format!("{gcc}{clang}")).unwrap().to_string(),
            "clang 14.0.6"
        );
        assert_eq!(identify(""), None);
        assert_eq!(identify(&format!("{gcc}#define __NVCOMPILER 1\n")), None);
    }
}
