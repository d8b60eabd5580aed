//! The child process that talks to the driver. It prints one line of JSON.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUdevice_attribute};
use cudarc::driver::{CudaContext, DriverError, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;
use serde::{Deserialize, Serialize};

use super::{DRIVER_VERSION, NoGpu};
use crate::support::files;

pub const VARIABLE: &str = "LINKPIT_INTERNAL_PROBE";
/// What stands before the JSON.
pub const ANSWER: &str = "linkpit answer: ";

/// Old enough for every driver that CUDA 12 runs on.
const KERNEL: &str = "
.version 7.0
.target sm_50
.address_size 64
.visible .entry answer(.param .u64 result) {
  .reg .u64 %address;
  ld.param.u64 %address, [result];
  st.u32 [%address], 42;
  ret;
}";

/// The task of telling which file `libcuda.so.1` is.
pub const LOCATE: &str = "locate";
/// That of running a kernel, describing the device, and keeping the context until standard input closes.
pub const CHECK: &str = "check";

#[derive(Serialize, Deserialize)]
pub struct Device {
    pub name: String,
    pub sm: u32,
    /// As `cuDriverGetVersion` gives it: 13000 for 13.0.
    pub cuda: u32,
    pub exclusive: bool,
    pub mps: bool,
    /// As NVML gives it, where the library's name does not.
    pub version: Option<String>,
    pub library: PathBuf,
}

/// If this process was started as the probe, does that job and returns true.
pub fn serve_if_asked() -> bool {
    match std::env::var(VARIABLE).as_deref() {
        Ok(LOCATE) => answer(&locate()),
        Ok(CHECK) => {
            let checked = initialise().and_then(|cuda| check(cuda, locate()?));
            answer(&checked.as_ref().map(|(device, _context)| device));
            std::io::stdin().read_to_end(&mut Vec::new()).ok();
        }
        _ => return false,
    }
    true
}

fn answer(value: &impl Serialize) {
    let json = serde_json::to_string(value).unwrap_or_default();
    println!("{ANSWER}{json}");
}

/// Loads the driver by the name that programs use.
fn locate() -> Result<PathBuf, NoGpu> {
    // SAFETY: loading runs the driver's initialisers, as every CUDA program does.
    let library = unsafe { libloading::Library::new("libcuda.so.1") };
    let _library = library.map_err(|_| NoGpu::NoDriver)?;
    let maps = std::fs::read_to_string("/proc/self/maps").map_err(|_| NoGpu::Unloadable)?;
    let paths = maps
        .lines()
        .filter_map(|line| Some(PathBuf::from(&line[line.find('/')?..])));
    let mut drivers = paths.filter(|path| files::name_of(path).starts_with("libcuda.so"));
    drivers.next().ok_or(NoGpu::NotADriver)
}

/// Returns the driver's CUDA version. The codes are taken as numbers, because a newer driver can
/// return one that cudarc's enum lacks.
fn initialise() -> Result<u32, NoGpu> {
    // SAFETY: the library is the driver, and these are the two functions' signatures in cuda.h.
    unsafe {
        if !sys::is_culib_present() {
            return Err(NoGpu::Unloadable);
        }
        type Init = unsafe extern "C" fn(u32) -> u32;
        type Version = unsafe extern "C" fn(*mut u32) -> u32;
        let (driver, missing, mut cuda) = (sys::culib(), |_| NoGpu::NotADriver, 0);
        let init = driver.get::<Init>("cuInit").map_err(missing)?;
        let version = driver.get::<Version>("cuDriverGetVersion");
        let version = version.map_err(missing)?;
        match [init(0), version(&raw mut cuda)] {
            [0, 0] => Ok(cuda),
            [0, code] | [code, _] => Err(NoGpu::Refused(code)),
        }
    }
}

/// Under WSL2 the driver's file has no version in its name, and there is no kernel module to ask.
fn nvml_version() -> Option<String> {
    let mut text = [0u8; 80];
    // SAFETY: these are the two functions' signatures in nvml.h, and the length is the buffer's.
    let answered = unsafe {
        let nvml = libloading::Library::new("libnvidia-ml.so.1").ok()?;
        type Init = unsafe extern "C" fn() -> u32;
        type Version = unsafe extern "C" fn(*mut u8, u32) -> u32;
        let init = nvml.get::<Init>("nvmlInit_v2").ok()?;
        let version = nvml.get::<Version>("nvmlSystemGetDriverVersion").ok()?;
        let answered = init() == 0 && version(text.as_mut_ptr(), text.len() as u32) == 0;
        // It may have started threads.
        std::mem::forget(nvml);
        answered
    };
    let text = std::ffi::CStr::from_bytes_until_nul(&text).ok()?;
    answered.then(|| text.to_string_lossy().into_owned())
}

/// A driver before CUDA 12.3 does not know the attribute, so the daemon's pipe counts too.
fn is_mps_client() -> bool {
    const CU_DEVICE_ATTRIBUTE_MPS_ENABLED: u32 = 133;
    let mut enabled = 0;
    // SAFETY: this is the function's signature in cuda.h, and device 0 has just been used.
    let known = unsafe {
        let ask = sys::culib()
            .get::<unsafe extern "C" fn(*mut i32, u32, i32) -> u32>(b"cuDeviceGetAttribute");
        ask.is_ok_and(|ask| ask(&raw mut enabled, CU_DEVICE_ATTRIBUTE_MPS_ENABLED, 0) == 0)
    };
    let pipes = std::env::var_os("CUDA_MPS_PIPE_DIRECTORY").unwrap_or("/tmp/nvidia-mps".into());
    known && enabled != 0 || PathBuf::from(pipes).join("control").exists()
}

fn failure(error: DriverError) -> NoGpu {
    NoGpu::Refused(error.0 as u32)
}

fn check(cuda: u32, library: PathBuf) -> Result<(Device, Arc<CudaContext>), NoGpu> {
    let context = CudaContext::new(0).map_err(failure)?;
    let run = || -> Result<(Device, Vec<u32>), DriverError> {
        let stream = context.default_stream();
        let module = context.load_module(Ptx::from_src(KERNEL))?;
        let kernel = module.load_function("answer")?;
        let mut result = stream.alloc_zeros::<u32>(1)?;
        let one_thread = LaunchConfig {
            grid_dim: (1, 1, 1),
            block_dim: (1, 1, 1),
            shared_mem_bytes: 0,
        };
        let mut launch = stream.launch_builder(&kernel);
        // SAFETY: the kernel takes one pointer, and writes the one word that it is given.
        unsafe { launch.arg(&mut result).launch(one_thread) }?;
        let got = stream.clone_dtoh(&result)?;
        stream.synchronize()?;
        let (major, minor) = context.compute_capability()?;
        let device = Device {
            name: context.name()?,
            sm: (major * 10 + minor).unsigned_abs(),
            exclusive: context.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)?
                != 0,
            mps: is_mps_client(),
            version: (!DRIVER_VERSION.is_match(files::name_of(&library)))
                .then(nvml_version)
                .flatten(),
            cuda,
            library,
        };
        Ok((device, got))
    };
    match run().map_err(failure)? {
        (device, got) if got == [42] => Ok((device, context)),
        _ => Err(NoGpu::WrongValue),
    }
}
