//! What every record imports.

pub use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

pub use super::PitfallId::*;
pub use super::Sign::*;
pub(super) use super::texts::*;
pub use super::unloadable::Unloadable;
pub(super) use super::{DEFAULT, Detector};
pub use super::{Need, Phase, Pitfall};
pub use crate::Severity;
pub use crate::check::finding::{Groups, Hit, Names, named};
pub use crate::check::nvcc::*;
pub use crate::check::target::{Fit, Target};
pub use crate::check::upgrade::Upgrade;
pub(super) use crate::check::{File, Inputs, Process};
pub use crate::trace::{Api, Call, Run};
pub use binary::{DeviceCode, HostCode, ImageKind, Role, Space, Use, targets};
