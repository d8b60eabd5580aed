//! Flags that name an output.

use clap::builder::{PathBufValueParser, TypedValueParser};

use crate::store::{OutputFile, OutputKind};

/// Refuses, as the flag is read, a file that output of this `kind` must not replace.
pub fn output_of(kind: OutputKind) -> impl TypedValueParser<Value = OutputFile> {
    PathBufValueParser::new().try_map(move |path| kind.at(path))
}
