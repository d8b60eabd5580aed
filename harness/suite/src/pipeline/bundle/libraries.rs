//! Which of a toolkit's shared libraries a program may load.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::pipeline::run::Program;
use base::support::files::{entries, name_of};

/// Libraries that open others by name, which no ELF header shows.
const COMPANIONS: [(&str, &str); 3] = [
    ("libnvrtc.so", "libnvrtc-builtins.so."),
    ("libcufft.so", "libnvJitLink.so."),
    ("libcufft.so", "libnvrtc.so."),
];

/// The files of `lib` that `program`, made of `files`, may load, relative to `lib`.
pub fn needed_from(lib: &Path, program: &Program, files: &[PathBuf]) -> BTreeSet<String> {
    let available = entries(lib)
        .iter()
        .map(|it| name_of(it).to_owned())
        .collect_vec();
    let starting = |prefix: &str| {
        Vec::from_iter(
            available
                .iter()
                .filter(|it| it.starts_with(prefix))
                .cloned(),
        )
    };
    let named = |name: &&String| program.run.words().any(|word| word.contains(*name));
    // The runtime is small, and a program may open it with dlopen; so may it a required library.
    let mut queue = starting("libcudart.so");
    for name in &program.requires.libraries {
        queue.extend(starting(&format!("lib{name}.so")));
    }
    queue.extend(available.iter().filter(named).cloned());
    queue.extend(files.iter().flat_map(|file| binary::needed(file)).flatten());
    if program.run.words().any(|word| word.contains("stubs")) {
        queue.extend(["stubs/libcuda.so", "stubs/libcuda.so.1"].map(str::to_owned));
    }
    let mut found = BTreeSet::new();
    while let Some(name) = queue.pop() {
        let path = lib.join(&name);
        if !name.starts_with(['/', '.']) && path.is_file() && found.insert(name.clone()) {
            queue.extend(binary::needed(&path).unwrap_or_default());
            let companions = COMPANIONS.iter().filter(|it| name.starts_with(it.0));
            queue.extend(companions.flat_map(|(_, opened)| starting(opened)));
        }
    }
    found
}
