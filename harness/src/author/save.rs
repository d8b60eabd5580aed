//! Writes a scenario that was made in code, with a folder beside it for what YAML cannot contain.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::scenario::{FileName, Layout, Scenario, Source, Variant, to_yaml};
use crate::support::{Error, IoContext, Result, files};

/// `bug.sources` for `bug.yaml`.
pub fn folder_beside(file: &Path) -> PathBuf {
    file.with_extension("sources")
}

/// Text is written into the file as long as all of a variant's is at most `most_inline` bytes.
///
/// The file is whole at every moment: a source is put beside it first, and removed only afterwards.
pub fn save(
    file: &Path,
    variants: &[Variant],
    layout: &Layout<'_>,
    most_inline: usize,
) -> Result<()> {
    let folder = folder_beside(file);
    let mut beside = Vec::new();
    for variant in variants {
        let (text, data): (Vec<_>, Vec<_>) =
            variant.sources.iter().partition(|(_, it)| is_text(it));
        let is_long = text.iter().map(|(_, it)| it.bytes.len()).sum::<usize>() > most_inline;
        let named = data.into_iter().chain(text.into_iter().filter(|_| is_long));
        let placed = named.map(|(name, it)| Ok((name.to_string(), place(&folder, name, it)?)));
        beside.push(placed.collect::<Result<Vec<_>>>()?);
    }
    let all = Vec::from_iter(variants.iter().zip(beside.iter().map(Vec::as_slice)));
    let Some(((base, files), variants)) = all.split_first() else {
        return Ok(());
    };
    let layout = Layout {
        files,
        variants,
        ..*layout
    };
    let text = to_yaml(base, &layout).map_err(Error::input)?;
    files::create_parent(file)?;
    Scenario::parse("", file, &text)?;
    files::replace(file, text.as_bytes())?;

    let used: BTreeSet<&PathBuf> = beside.iter().flatten().map(|(_, path)| path).collect();
    if used.is_empty() {
        return files::remove_folder(&folder);
    }
    for name in files::walk(&folder)? {
        if !used.contains(&Path::new(files::name_of(&folder)).join(&name)) {
            fs::remove_file(folder.join(&name)).doing("remove", &folder.join(name))?;
        }
    }
    Ok(())
}

fn is_text(source: &Source) -> bool {
    !source.executable && !source.bytes.contains(&0) && std::str::from_utf8(&source.bytes).is_ok()
}

/// Puts a source in `folder`, under its name unless that has other content. Returns its path from
/// the scenario.
fn place(folder: &Path, name: &FileName, source: &Source) -> Result<PathBuf> {
    let is_taken = fs::read(folder.join(name)).is_ok_and(|own| own != *source.bytes);
    let below = match is_taken {
        true => Path::new(&files::digest(&source.bytes)[..12]).join(name),
        false => PathBuf::from(name.as_str()),
    };
    if !folder.join(&below).exists() {
        files::create(&folder.join(&below), &source.bytes, source.executable)?;
    }
    Ok(Path::new(files::name_of(folder)).join(below))
}
