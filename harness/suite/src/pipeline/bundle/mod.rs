//! Built programs packed to be run on another machine.
//!
//! A bundle is [`MAGIC`], the SHA-256 of the rest in hexadecimal, and a tar archive as one zstd
//! stream. The archive contains each distinct file once, named by its digest, and then the manifest.
//! The stream's window is long enough that every static runtime after the first costs little.

mod libraries;
mod pack;
mod unpack;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use pack::Packer;
pub use unpack::Bundle;

use crate::model::VariantResult;
use crate::pipeline::run::Program;
use crate::scenario::{BadName, Expectation, FileName};
use crate::toolchain::Installed;

#[derive(Debug, thiserror::Error)]
enum BundleError {
    #[error("cannot be bundled: {0}")]
    BadName(BadName),
    #[error("cannot be bundled: the link {0} leads out of the sandbox")]
    LinkLeaves(String),
    #[error("not a bundle, nor named .yaml")]
    NotABundle,
    #[error("this linkpit reads bundle format 1 only")]
    Newer,
    #[error("the bundle is truncated or altered")]
    Altered,
    #[error("built for {0} processors, and this is {own}", own = std::env::consts::ARCH)]
    OtherProcessor(String),
    #[error("built for sm_{built}, and this GPU is sm_{own}; build it with --arch sm_{own}")]
    OtherGpu { built: u32, own: u32 },
    #[error("it lacks a file that it lists")]
    LacksFile,
    #[error("`{0}` lies in a file")]
    InsideFile(FileName),
    #[error("not a sound bundle: {0}")]
    Unreadable(std::io::Error),
    #[error(
        "not a sound bundle: it unpacks to more than 64 GiB, or its manifest to more than 1 GiB"
    )]
    TooLarge,
    #[error("not a sound bundle: it contains `{0}`")]
    Stranger(String),
    #[error("not a sound bundle: it has no manifest")]
    NoManifest,
}

/// How a bundle of any format starts.
const MAGIC: &[u8] = b"linkpit bundle 1\n";
const DIGEST_LENGTH: usize = 64;
const MANIFEST: &str = "manifest.json";
/// 64 MiB, which both the writer and the reader keep in memory.
const WINDOW_LOG: u32 = 26;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Content {
    File {
        digest: String,
        executable: bool,
    },
    /// A link's target only descends, so it cannot lead out of the folder.
    Link(FileName),
    /// A large library that the target machine is to supply.
    Left,
}

type Tree = BTreeMap<FileName, Content>;

#[derive(Debug, Serialize, Deserialize)]
pub struct Packed {
    /// As it stood after the build.
    #[serde(rename = "record")]
    pub result: VariantResult,
    #[serde(rename = "claim")]
    expectation: Expectation,
    /// Its paths are relative to the folder that [`Manifest::toolkits`] is unpacked in.
    program: Option<Program>,
    files: Tree,
    /// The libraries that it needs and the bundle leaves to the target.
    left: Vec<FileName>,
    /// Of a canary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub installed: Option<Installed>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Manifest {
    /// The processor, such as `x86_64`.
    machine: String,
    toolkits: Tree,
    canaries: Vec<Packed>,
    cases: Vec<Packed>,
}
