//! The settings that the CLI takes as flags and `cargo test` takes as `LINKPIT_*` variables.

use std::path::PathBuf;

use clap::builder::FalseyValueParser;

use crate::model::{Linker, Stage};
use crate::pipeline::build::Cache;
use crate::store::{ScenarioFilter, Shard, Suite, built_in};
use crate::toolchain::{Installer, Lanes};
use base::gpu::names::parse_sm;
use base::support::{Error, IoContext, Result, pattern};

#[derive(Debug, thiserror::Error)]
#[error("there is no home folder; set LINKPIT_CACHE")]
struct NoHome;

pattern!(SIZE = r"(?i)^(\d+)\s*([kmgt]?)(?:i?b)?$");

/// Where linkpit reads and writes.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Places")]
pub struct Places {
    /// The folder with scenarios/ and snapshots/ [default: the nearest upwards]
    #[arg(long, env = "LINKPIT_SUITE", value_name = "FOLDER")]
    pub suite: Option<PathBuf>,
    /// Use the built-in catalogue, as it does where there is no scenarios/
    #[arg(long)]
    pub catalogue: bool,
    /// Where toolkits and builds are kept [default: ~/.cache/linkpit]
    #[arg(long, env = "LINKPIT_CACHE", value_name = "FOLDER")]
    pub cache: Option<PathBuf>,
    /// Where toolkits and drivers are installed [default: toolkits/ in the cache]
    #[arg(long, env = "LINKPIT_INSTALL_DIR", value_name = "FOLDER")]
    pub install_dir: Option<PathBuf>,
    /// Never download or install anything
    #[arg(long, env = "LINKPIT_OFFLINE", value_parser = FalseyValueParser::new())]
    pub offline: bool,
}

impl Places {
    pub fn suite(&self) -> Result<Suite> {
        let own = Suite::find(self.suite.as_deref())?;
        let has_scenarios = own.scenarios_folder().is_dir();
        if !self.catalogue && (has_scenarios || self.suite.is_some()) {
            return Ok(own);
        }
        let recorded = |stage: &Stage| own.snapshots.folder.join(stage.name()).is_dir();
        let own_snapshots = !has_scenarios && Stage::BOTH.iter().any(recorded);
        Ok(match built_in::unpack(&self.cache_root()?)? {
            Some(built_in) => own.with_catalogue(built_in, own_snapshots),
            None => own,
        })
    }

    /// The built-in catalogue, if this executable has one.
    pub fn built_in_suite(&self) -> Result<Option<Suite>> {
        Ok(built_in::unpack(&self.cache_root()?)?.map(|root| Suite::at(&root)))
    }

    pub fn cache_root(&self) -> Result<PathBuf> {
        let xdg = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        let xdg = xdg.filter(|path| path.is_absolute());
        let users = xdg.or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let root = self.cache.clone().or(users.map(|it| it.join("linkpit")));
        let root = root.ok_or_else(|| Error::machine(NoHome))?;
        std::path::absolute(&root).doing("find", &root)
    }

    pub fn open_cache(&self, reuses: bool) -> Result<Cache> {
        Cache::open(&self.cache_root()?, reuses)
    }

    pub fn installer(&self) -> Result<Installer> {
        let folder = match &self.install_dir {
            Some(folder) => std::path::absolute(folder).doing("find", folder)?,
            None => self.cache_root()?.join("toolkits"),
        };
        let offline = self.offline;
        Ok(Installer { folder, offline })
    }
}

/// `cargo test` reads them all. A command reads those that it has a use for.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Settings {
    /// A toolkit's version or path, `latest`, or `all`; may be repeated
    #[arg(
        long = "toolkit",
        env = "LINKPIT_TOOLKIT",
        value_delimiter = ',',
        value_name = "TOOLKIT"
    )]
    pub toolkits: Vec<String>,
    /// The g++ or clang++ to build with
    #[arg(long, env = "LINKPIT_HOST_COMPILER", value_name = "PROGRAM")]
    pub host_compiler: Option<PathBuf>,
    /// What compiles CUDA: nvcc, clang, clang-VERSION or a path; may be repeated [default: nvcc]
    #[arg(
        long = "compiler",
        env = "LINKPIT_COMPILER",
        value_delimiter = ',',
        value_name = "COMPILER"
    )]
    pub compilers: Vec<String>,
    /// bfd, gold, lld or mold; may be repeated [default: the host compiler's own]
    #[arg(long = "linker", env = "LINKPIT_LINKER", value_delimiter = ',', value_parser = parse_linker, value_name = "LINKER")]
    pub linkers: Vec<&'static str>,
    /// The -O of host code, 0 to 3; may be repeated [default: no flag]
    #[arg(long = "opt-level", env = "LINKPIT_OPT_LEVEL", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(0..=3), value_name = "LEVEL")]
    pub opt_levels: Vec<u32>,
    /// What `native` stands for, such as sm_80 [default: the GPU's, else sm_90]
    #[arg(long, env = "LINKPIT_ARCH", value_parser = parse_sm, value_name = "SM")]
    pub arch: Option<u32>,
    /// How many variants to work on at once [default: one per core]
    #[arg(long, short, env = "LINKPIT_JOBS", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// Fail where a requirement is unmet, instead of skipping
    #[arg(long, env = "LINKPIT_NO_SKIPS", value_parser = FalseyValueParser::new())]
    pub no_skips: bool,
    /// Fail on a stale or missing snapshot, or a difference from the nearest recorded environment
    #[arg(long, env = "LINKPIT_STRICT", value_parser = FalseyValueParser::new())]
    pub strict: bool,
    /// Keep every variant's files, not only those of failures
    #[arg(long, env = "LINKPIT_KEEP", value_parser = FalseyValueParser::new())]
    pub keep: bool,
    /// Run every build step, and replace what the cache has of it
    #[arg(long, env = "LINKPIT_NO_CACHE", value_parser = FalseyValueParser::new())]
    pub no_cache: bool,
    /// The most that cached builds may take
    #[arg(long, env = "LINKPIT_CACHE_SIZE", default_value = "10G", value_parser = parse_size, value_name = "SIZE")]
    pub cache_size: u64,
    /// A forward-compatibility driver to run under: its folder, or a version to install
    #[arg(long, env = "LINKPIT_DRIVER")]
    pub driver: Option<String>,
    /// Exit with 3 if there is no usable GPU
    #[arg(long, env = "LINKPIT_REQUIRE_GPU", value_parser = FalseyValueParser::new())]
    pub require_gpu: bool,
    /// Run each program at least this often, and collect the set of results
    #[arg(long, env = "LINKPIT_REPEAT", value_parser = clap::value_parser!(u32).range(1..=1000), value_name = "N")]
    pub repeat: Option<u32>,
    /// Rerun under compute-sanitizer, and report any error that the program swallowed
    #[arg(long, env = "LINKPIT_SANITIZE", value_parser = FalseyValueParser::new())]
    pub sanitize: bool,
    /// Start programs sooner, by giving them CUDA_DEVICE_MAX_CONNECTIONS=1
    #[arg(long, env = "LINKPIT_FAST_START", value_parser = FalseyValueParser::new())]
    pub fast_start: bool,
    /// Run the scenarios that are unsafe here too: faults under MPS, and function-pointers/ under --driver
    #[arg(long, env = "LINKPIT_ALLOW_FAULTS", value_parser = FalseyValueParser::new())]
    pub allow_faults: bool,
    #[command(flatten)]
    pub places: Places,
}

impl Settings {
    pub fn lanes(&self) -> Lanes {
        Lanes {
            compilers: self.compilers.clone(),
            linkers: self.linkers.clone(),
            opt_levels: self.opt_levels.clone(),
            names_defaults: false,
        }
    }
}

#[derive(clap::Args)]
pub struct SuitePart {
    /// Leave out the scenarios whose id contains this; may be repeated
    #[arg(
        long,
        env = "LINKPIT_EXCLUDE",
        value_delimiter = ',',
        value_name = "FILTER"
    )]
    pub exclude: Vec<String>,
    /// Take only the Ith of N stable parts
    #[arg(long, env = "LINKPIT_SHARD", value_name = "I/N")]
    pub shard: Option<Shard>,
}

impl SuitePart {
    pub fn selection(&self, targets: Vec<String>) -> ScenarioFilter {
        ScenarioFilter {
            targets,
            exclude: self.exclude.clone(),
            shard: self.shard,
        }
    }
}

fn parse_linker(text: &str) -> Result<&'static str, &'static str> {
    let mut families = Linker::FAMILIES.iter().copied();
    families
        .find(|it| it.eq_ignore_ascii_case(text.trim()))
        .ok_or("expected bfd, gold, lld or mold")
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    let bytes = SIZE.captures(text).and_then(|parts| {
        let is_unit = |unit: &&str| unit.eq_ignore_ascii_case(&parts[2]);
        let power = ["", "k", "m", "g", "t"].iter().position(is_unit)?;
        parts[1].parse::<u64>().ok()?.checked_mul(1 << (10 * power))
    });
    bytes.ok_or("expected a size such as 500M or 10G")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn a_size_is_exact_or_refused(number: u64, shift in 0..64u32, unit in "[gG](i?B)?") {
            let number = number >> shift;
            prop_assert_eq!(parse_size(&format!("{number}{unit}")).ok(), number.checked_mul(1 << 30));
        }


    }
}
