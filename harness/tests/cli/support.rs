//! A suite in a temporary folder, and the `linkpit` command run in it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

pub struct Fixture {
    folder: TempDir,
    env: BTreeMap<&'static str, OsString>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).map(PathBuf::from)
}

fn users_cache() -> PathBuf {
    let caches =
        variable("XDG_CACHE_HOME").unwrap_or_else(|| std::env::home_dir().unwrap().join(".cache"));
    variable("LINKPIT_CACHE").unwrap_or_else(|| caches.join("linkpit"))
}

/// Where linkpit installs toolkits for this user, so that the tests download none twice.
pub fn users_toolkits() -> PathBuf {
    variable("LINKPIT_INSTALL_DIR").unwrap_or_else(|| users_cache().join("toolkits"))
}

/// A scenario for the fake toolkit, whose program is the shell script `script`.
pub fn script_scenario(script: &str, rest: &str) -> String {
    let script = serde_json::json!(script);
    format!(
        "title: t\nsources: {{ app.cu: {script} }}\nbuild: {{ app: {{ kind: executable, inputs: [app.cu] }} }}\n{rest}\n"
    )
}

impl Fixture {
    /// With the real default toolkit, a build cache of its own, and no GPU.
    pub fn real() -> Self {
        let folder = TempDir::with_prefix("linkpit").unwrap();
        let mut fixture = Self {
            folder,
            env: BTreeMap::new(),
        };
        fs::create_dir_all(fixture.path("scenarios")).unwrap();
        fixture.set("LINKPIT_CACHE", fixture.aside("cache"));
        fixture.set("LINKPIT_INSTALL_DIR", users_toolkits());
        fixture.set("CUDA_VISIBLE_DEVICES", "");
        fixture
    }

    /// The same, with that toolkit's nvcc and `linkpit` on `PATH`, as a user has them.
    pub fn real_with_nvcc() -> Self {
        let mut fixture = Self::real();
        let yaml = "title: t\nrun: null\nexpect: built\n\
            build: { out: { kind: command, command: [sh, -c, 'dirname \"$CUDACXX\"; touch out'] } }";
        fixture.write("where.yaml", yaml);
        let ran = fixture.linkpit("build where.yaml --json").exits(0).json();
        let toolkit = ran["results"][0]["build"]["commands"][0]["output"]
            .as_str()
            .unwrap();
        let own = Path::new(env!("CARGO_BIN_EXE_linkpit")).parent().unwrap();
        let path = std::env::var("PATH").unwrap();
        fixture.set(
            "PATH",
            format!("{}:{}:{path}", own.display(), toolkit.trim()),
        );
        fixture
    }

    /// With only `fakes/nvcc`, as toolkit 99.0.1, and no GPU.
    pub fn fake() -> Self {
        let mut fixture = Self::real();
        fixture.set("LINKPIT_INSTALL_DIR", fixture.aside("installed"));
        fixture.set("LINKPIT_OFFLINE", "1");
        fixture.set("LINKPIT_TOOLKIT_PATH", "");
        fixture.add_fake_toolkit("99.0.1");
        fixture
    }

    /// With `fakes/nvcc`, and `fakes/driver.cpp` as driver 900.10.01.
    pub fn fake_with_gpu() -> Self {
        let mut fixture = Self::fake();
        fixture.set("LD_LIBRARY_PATH", fixture.add_fake_driver("900.10.01"));
        fixture
    }

    /// Returns its root, where the file `canary` is the script that its canary runs.
    pub fn add_fake_toolkit(&mut self, version: &str) -> PathBuf {
        let root = self.aside(&format!("toolkit-{version}"));
        for (name, text) in [
            ("version", version),
            ("canary", "echo 'linkpit: right got' >&2"),
            ("include/cuda_runtime.h", ""),
            ("lib/libcudart_static.a", ""),
            ("bin/nvcc.profile", ""),
        ] {
            write(&root.join(name), text);
        }
        // Copied by another process: a file that this one had open could not be run by a sibling test.
        let nvcc = Path::new(CHECKOUT).join("harness/tests/cli/fakes/nvcc");
        assert!(
            Command::new("install")
                .arg(nvcc)
                .arg(root.join("bin"))
                .status()
                .unwrap()
                .success()
        );
        let mut search = self.env["LINKPIT_TOOLKIT_PATH"].clone();
        search.push(format!(":{}", root.display()));
        self.set("LINKPIT_TOOLKIT_PATH", search);
        root
    }

    /// Leaves no toolkit to be found, and `fakes/micromamba` to install one as 13.0.88.
    pub fn use_fake_package_manager(&mut self) {
        let package = self.add_fake_toolkit("13.0.88");
        let path = std::env::var("PATH").unwrap();
        self.set("PATH", format!("{CHECKOUT}/harness/tests/cli/fakes:{path}"));
        self.set("FAKE_PACKAGE", package);
        self.set("LINKPIT_TOOLKIT_PATH", "");
        self.set("LINKPIT_OFFLINE", "0");
    }

    /// Returns its folder. It turns sick once `aside("sick")` exists.
    pub fn add_fake_driver(&self, version: &str) -> PathBuf {
        self.add_fake_driver_with(version, &[])
    }

    pub fn add_fake_driver_with(&self, version: &str, defines: &[&str]) -> PathBuf {
        let folder = self.aside(&format!("driver-{version}"));
        let library = format!("libcuda.so.{version}");
        fs::create_dir_all(&folder).unwrap();
        let mut compile = Command::new("c++");
        compile
            .args(["-shared", "-fPIC", "-o"])
            .arg(folder.join(&library));
        compile.args(defines);
        compile.arg(format!("-DSICK=\"{}\"", self.aside("sick").display()));
        assert!(
            compile
                .arg(Path::new(CHECKOUT).join("harness/tests/cli/fakes/driver.cpp"))
                .status()
                .unwrap()
                .success()
        );
        std::os::unix::fs::symlink(library, folder.join("libcuda.so.1")).unwrap();
        folder
    }

    pub fn share_cache(&mut self) {
        self.set("LINKPIT_CACHE", users_cache());
    }

    pub fn set(&mut self, variable: &'static str, value: impl Into<OsString>) {
        self.env.insert(variable, value.into());
    }

    /// A path in the suite, whose folder has a space in its name as users' do.
    pub fn path(&self, name: &str) -> PathBuf {
        self.aside("my suite").join(name)
    }

    /// A path outside the suite.
    pub fn aside(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        write(&self.path(name), text);
    }

    /// Written by another process: a file that this one had open could not be run by a sibling test.
    pub fn program(&self, path: &Path, script: &str) {
        let draft = self.aside("script");
        write(&draft, &format!("#!/bin/sh\n{script}\n"));
        Ran::of(self.command_of("install").arg("-D").arg(draft).arg(path)).exits(0);
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn scenario(&self, id: &str, yaml: &str) {
        self.write(&format!("scenarios/{id}.yaml"), yaml);
    }

    /// `program`, to be run in the suite with this fixture's settings and none of the user's.
    pub fn command_of(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        for (name, _) in std::env::vars_os() {
            let name = name.to_string_lossy();
            if ["LINKPIT_", "INSTA_", "NEXTEST"]
                .iter()
                .any(|ours| name.starts_with(ours))
                && name != "LINKPIT_OFFLINE"
            {
                command.env_remove(&*name);
            }
        }
        command.current_dir(self.path("")).envs(&self.env);
        command
    }

    /// `line` is split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.command_of(env!("CARGO_BIN_EXE_linkpit"));
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn linkpit(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    /// Runs a script in the suite, and asserts that it succeeds.
    #[track_caller]
    pub fn shell(&self, script: &str) -> Ran {
        Ran::of(self.command_of("sh").args(["-ec", script])).exits(0)
    }
}

pub fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that either stream contains `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }

    /// One field of each result in the JSON on standard output.
    #[track_caller]
    pub fn each(&self, field: &str) -> Vec<Value> {
        self.json()["results"]
            .as_array()
            .unwrap()
            .iter()
            .map(|result| result[field].clone())
            .collect()
    }
}
