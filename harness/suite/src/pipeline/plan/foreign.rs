//! Steps that another build system carries out: how CMake, or any command, is told of the toolchain.

use std::collections::BTreeMap;
use std::path::PathBuf;

use itertools::{Itertools, chain};

use super::{Argv, Tools, text, words};
use crate::scenario::{Arch, Step, StepKind};
use base::support::shell_line;

impl Tools<'_> {
    /// The folder that comes first on the step's `PATH`. clang finds nvlink no other way.
    pub fn first_on_path(&self, step: &Step) -> Option<PathBuf> {
        let needed = step.kind == StepKind::Command || self.clang_of(step).is_some();
        needed.then(|| self.toolkit_of(step).bin())
    }

    /// The step's variables. None of linkpit's adds a search path, which would repair a link.
    pub fn variables(&self, step: &Step) -> BTreeMap<String, String> {
        let (toolkit, mut all) = (self.toolkit_of(step), BTreeMap::new());
        if step.kind == StepKind::Command {
            let level = self.level_switch(step).unwrap_or_default();
            // Not LDFLAGS, which Meson gives to nvcc as they are.
            let linker = self.linker_of(step).and_then(|it| it.folder.as_deref());
            let own = [
                ("CUDA_HOME", text(&toolkit.home)),
                ("CUDA_PATH", text(&toolkit.home)),
                ("CUDACXX", text(&toolkit.nvcc)),
                ("CUDAHOSTCXX", text(&self.host.path)),
                ("NVCC_CCBIN", text(&self.host.path)),
                ("CXX", text(&self.host.path)),
                ("NVCC_PREPEND_FLAGS", level.clone()),
                ("COMPILER_PATH", linker.map(text).unwrap_or_default()),
                ("CXXFLAGS", level),
            ];
            let own = own.into_iter().filter(|(_, value)| !value.is_empty());
            all.extend(own.map(|(name, value)| (name.to_owned(), value)));
        }
        let folders = self.folders(toolkit);
        let expanded =
            |(name, value): (&String, &String)| (name.clone(), folders.expand(value, self.sm));
        all.extend(step.env.iter().map(expanded));
        all
    }

    pub(super) fn cmake(&self, step: &Step) -> Vec<Argv> {
        let cmake = text(self.cmake.as_deref().unwrap_or("cmake".as_ref()));
        let input = step.inputs.first().map_or("", String::as_str);
        let project = input
            .trim_end_matches("CMakeLists.txt")
            .trim_end_matches('/');
        let project = if project.is_empty() { "." } else { project };
        let toolkit = self.toolkit_of(step);
        let target = |(sm, code)| Arch::Target { sm: Some(sm), code };
        let architectures = self.targets(step).into_iter().map(target).join(";");
        let architectures = Some(architectures).filter(|list| !list.is_empty());
        // A variable on the command line would outrank the preset's.
        let has_preset = step.flags.iter().any(|flag| flag.starts_with("--preset"));
        let architectures = architectures.filter(|_| !has_preset || step.arch != [Arch::NATIVE]);
        let linker = Some(shell_line(self.linker_switches(step))).filter(|it| !it.is_empty());
        let variables = [
            ("CMAKE_CUDA_COMPILER", Some(text(&toolkit.nvcc))),
            ("CUDAToolkit_ROOT", Some(text(&toolkit.root))),
            ("CMAKE_CUDA_HOST_COMPILER", Some(text(&self.host.path))),
            ("CMAKE_CXX_COMPILER", Some(text(&self.host.path))),
            ("CMAKE_CUDA_ARCHITECTURES", architectures),
            ("CMAKE_CXX_FLAGS_INIT", self.level_switch(step)),
            ("CMAKE_CUDA_FLAGS_INIT", self.level_switch(step)),
            ("CMAKE_EXE_LINKER_FLAGS_INIT", linker.clone()),
            ("CMAKE_SHARED_LINKER_FLAGS_INIT", linker.clone()),
            ("CMAKE_MODULE_LINKER_FLAGS_INIT", linker),
            // So that the build folder still works after it has been cached or bundled.
            ("CMAKE_BUILD_RPATH_USE_ORIGIN", Some("ON".to_owned())),
        ];
        let folder = step.name.as_str();
        let variables = variables.map(|(name, value)| Some(format!("-D{name}={}", value?)));
        let start = words([&cmake, "-S", project, "-B", folder, "--no-warn-unused-cli"]);
        let configure = chain!(
            start,
            variables.into_iter().flatten(),
            self.expand(step, &step.flags)
        )
        .collect();
        let targets = step.targets.iter().flat_map(|it| words(["--target", it]));
        vec![
            configure,
            words([&cmake, "--build", folder]).chain(targets).collect(),
        ]
    }
}
