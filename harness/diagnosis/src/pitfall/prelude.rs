//! What every record imports.

pub use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
pub use std::path::{Path, PathBuf};

pub use itertools::Itertools;

pub use super::PitfallId::*;
pub use super::Sign::*;
pub(super) use super::followed::*;
pub(super) use super::remedy::{Audience, ONE_COPY, Remedy};
pub(super) use super::texts::*;
pub use super::unloadable::Unloadable;
pub(super) use super::{DEFAULT, Detector, OF_PACKAGES};
pub use super::{Need, Phase, Pitfall};
pub use crate::Severity;
pub use crate::check::finding::{Hit, Names, named};
pub(super) use crate::check::installed::{Cause, Mistake, Step};
pub use crate::check::nvcc::*;
pub use crate::check::nvidia::library_of_function;
pub use crate::check::target::{Fit, GpuTarget};
pub use crate::check::upgrade::Upgrade;
pub(super) use crate::check::{File, Inputs, Process};
pub use crate::error_text::faults::{Fault, Kind, Side};
pub use crate::follow::places::{family, is_shared, is_stub};
pub use crate::follow::sources::Source;
pub use crate::follow::{
    Closeness, Clue, Difference, Edit, Input, Lookup, Name, Origin, Scene, Sighting, Stage, System,
    Tier, Trail, Unit, capital, some_of, soname_of,
};
pub use crate::trace::{Api, Call, Run};
pub use base::support::files::{modified, name_of};
pub use base::support::grouped;
pub use binary::{DeviceCode, HostCode, ImageKind, Reach, Role, Space, targets};
