//! The compilers that ran and the tools that failed, from the files that `native/tools.h` writes.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::follow::Invocation;
use crate::follow::project::read_text;
use base::support::files;

pub struct FailedTool {
    pub pid: u32,
    /// How much of the log was used when it ended.
    pub offset: u64,
    /// Each with its name, from its parent up to the command.
    pub ancestors: Vec<(u32, String)>,
    pub invocation: Invocation,
    pub said: String,
}

/// `log` is the path of the log, which they lie beside.
pub fn read(log: &Path) -> Vec<FailedTool> {
    let start = format!("{}-", files::name_of(log));
    let folders = files::entries_starting(&log.with_file_name(""), &start);
    let mut all = Vec::from_iter(folders.iter().filter_map(|it| read_one(it, &start)));
    all.sort_by_key(|it| (it.offset, it.pid));
    all
}

/// Each call of a compiler, whether or not it failed.
pub fn compiles(log: &Path) -> Vec<Invocation> {
    let read = |path: &PathBuf| {
        let text = read_text(path)?;
        let mut words = text.split_terminator('\0').map(str::to_owned);
        Some(Invocation {
            folder: words.next()?.into(),
            words: words.collect(),
            ..Invocation::default()
        })
    };
    let start = format!("{}+", files::name_of(log));
    let all = files::entries_starting(&log.with_file_name(""), &start);
    all.iter().filter_map(read).collect()
}

fn read_one(folder: &Path, start: &str) -> Option<FailedTool> {
    let (offset, pid) = files::name_of(folder)
        .strip_prefix(start)?
        .split_once('-')?;
    let text =
        |name| Some(String::from_utf8_lossy(&fs::read(folder.join(name)).ok()?).into_owned());
    let list = |name| {
        Some(Vec::from_iter(
            text(name)?.split_terminator('\0').map(str::to_owned),
        ))
    };
    let variables = list("variables")?.into_iter().filter_map(|it| {
        let (name, value) = it.split_once('=')?;
        Some((name.to_owned(), value.to_owned()))
    });
    let mut invocation = Invocation {
        words: Some(list("command")?).filter(|it| !it.is_empty())?,
        folder: PathBuf::from_iter(Path::new(&text("folder")?)),
        variables: variables.collect(),
        kept: HashMap::new(),
    };
    let kept = files::entries(folder).into_iter().filter_map(|kept| {
        let word = invocation
            .words
            .get(files::name_of(&kept).parse::<usize>().ok()?)?;
        Some((invocation.path(word.trim_start_matches('@')), kept))
    });
    invocation.kept = kept.collect();
    let ancestors = list("ancestors")?.into_iter().map_while(|it| {
        let (pid, name) = it.split_once(" (")?;
        Some((
            pid.parse().ok().filter(|it| *it != std::process::id())?,
            name.to_owned(),
        ))
    });
    Some(FailedTool {
        pid: pid.parse().ok()?,
        offset: offset.parse().ok()?,
        ancestors: ancestors.collect(),
        said: text("said")?,
        invocation,
    })
}
