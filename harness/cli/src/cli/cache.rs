//! `cache info` and `cache clean`.

use super::say_line;
use base::support::Result;
use suite::frontend::{Exit, Places};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show where the cache is, and its size
    Info,
    /// Remove cached builds and kept files. Toolkits stay
    Clean,
}

pub fn main(places: &Places, command: &Command) -> Result<Exit> {
    let cache = places.open_cache(true)?;
    if let Command::Clean = command {
        cache.clean()?;
    }
    let (steps, bytes) = cache.size();
    let (root, size) = (places.cache_root()?, bytes as f64 / f64::from(1 << 20));
    say_line(format!("{}: {steps} steps, {size:.1} MiB", root.display()));
    Ok(Exit::Success)
}
