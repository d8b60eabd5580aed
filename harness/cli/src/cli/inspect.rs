//! `linkpit inspect`.

use std::path::PathBuf;

use super::JsonFlag;
use super::check::{complain_of, targets};
use crate::check_settings::CudaRelease;
use crate::render::inventory;
use base::support::process::check_interrupt;
use base::support::{Glob, Result};
use diagnosis::check::GpuTarget;
use diagnosis::check::inventory::inspect;
use suite::frontend::{Exit, parse_gpu};

#[derive(clap::Args)]
pub struct Args {
    /// Binaries, PTX files, folders, environments, wheels, conda packages or tar archives
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Say how the kernels run on these GPUs, such as 80,89,120 [default: this machine's]
    #[arg(long, value_delimiter = ',', value_parser = parse_gpu)]
    sm: Vec<u32>,
    /// The newest CUDA that the driver supports, such as 12.4 [default: this machine's, unless --sm is given]
    #[arg(long, value_name = "VERSION")]
    driver_cuda: Option<CudaRelease>,
    /// Leave out the files and folders that match, such as 'tests/*.so'; may be repeated
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<Glob>,
    #[command(flatten)]
    output: JsonFlag,
}

pub fn main(args: Args) -> Result<Exit> {
    let (gpus, target) = targets(args.sm, args.driver_cuda);
    let targets = gpus.iter().map(|&sm| GpuTarget {
        sm: Some(sm),
        ..target.clone()
    });
    let found = inspect(&args.files, &args.exclude, &Vec::from_iter(targets));
    check_interrupt()?;
    complain_of(&found.unreadable);
    let is_whole = found.unreadable.is_empty();
    let text = (is_whole || found.read > 0).then(|| inventory::text(&found, &gpus));
    let output = args.output.if_finished(is_whole && found.read > 0)?;
    output.show(&text.unwrap_or_default(), inventory::json(&found, &gpus))?;
    Ok(Exit::BadInput.when(!is_whole))
}
