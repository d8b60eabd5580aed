//! What every rule imports.

pub use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

pub use super::unloadable::Unloadable;
pub use super::{Check, Need, Rule};
pub use crate::binary::{DeviceCode, HostCode, ImageKind, Role, Space, Use, targets};
pub use crate::check::file::File;
pub use crate::check::finding::{Groups, Hit, Names, named};
pub use crate::check::inputs::Inputs;
pub use crate::check::nvcc::*;
pub use crate::check::process::Process;
pub use crate::check::target::{Fit, Target};
pub use crate::model::Severity;
