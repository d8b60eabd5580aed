//! Conditions on an environment, as `when` and `requires` state them.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::reader::{Fields, Reader};
use crate::model::{Axis, AxisScope, Environment, KnownEnvironment};
use base::support::yaml::Node;
use base::support::{Range, Version, join, version};

/// No axis: it follows from the driver, and snapshots do not have it.
pub const DRIVER_CUDA: &str = "driver-cuda";

const EITHER: &str = " or ";

/// `gcc`, `gcc >=13`, `>=13`, or several families with no range: `lld or mold`.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub family: Option<String>,
    pub range: Option<Range>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "StoredWhen", into = "StoredWhen")]
pub struct When {
    pub axes: BTreeMap<Axis, Condition>,
    pub driver_cuda: Option<Range>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub enum Applies {
    No,
    /// It depends on the driver, and nothing has been run.
    Perhaps,
    Yes,
}

impl Condition {
    fn parse(axis: Axis, text: &str) -> Result<Self, version::BadVersion> {
        let (lower, families) = (text.to_lowercase(), axis.families());
        let (family, range) = match families.iter().find(|it| lower.starts_with(**it)) {
            _ if lower.split(EITHER).all(|it| families.contains(&it)) => (Some(lower), None),
            Some(family) => (
                Some(family.to_string()),
                Some(lower[family.len()..].trim().parse()?),
            ),
            None => (None, Some(text.parse()?)),
        };
        Ok(Self { family, range })
    }

    pub fn admits_family(&self, family: &str) -> bool {
        let is_named = |own: &str| own.split(EITHER).any(|it| it == family);
        self.family.as_deref().is_none_or(is_named)
    }

    pub fn applies(&self, axis: Axis, on: &Environment) -> Applies {
        let values = on.values(axis);
        let met = values.iter().any(|(family, version)| {
            self.admits_family(family.unwrap_or_default())
                && self.range.iter().all(|it| it.contains(version))
        });
        match met {
            true => Applies::Yes,
            false if values.is_empty() && axis.about().scope == AxisScope::Run => Applies::Perhaps,
            false => Applies::No,
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let range = self.range.iter().map(Range::to_string);
        f.write_str(&join(self.family.iter().cloned().chain(range), " "))
    }
}

impl When {
    /// Makes it apply only where `axis` has this family and this very version.
    pub fn pin(&mut self, axis: Axis, family: Option<&str>, version: Option<&Version>) {
        let family = family.map(str::to_owned);
        let range = version.and_then(|it| format!("={it}").parse().ok());
        self.axes.insert(axis, Condition { family, range });
    }

    pub fn range(&self, axis: Axis) -> Option<&Range> {
        self.axes.get(&axis)?.range.as_ref()
    }

    pub fn applies(&self, known: KnownEnvironment<'_>) -> Applies {
        let driver_cuda = match (&self.driver_cuda, known.driver_cuda) {
            (Some(_), None) => Applies::Perhaps,
            (Some(range), Some(version)) if !range.contains(version) => Applies::No,
            _ => Applies::Yes,
        };
        let axes = self.axes.iter();
        axes.fold(driver_cuda, |all, (axis, it)| {
            all.min(it.applies(*axis, known.environment))
        })
    }

    /// The first condition that `on` does not meet, as the reason for a skip.
    pub fn unmet_by(&self, on: &Environment) -> Option<String> {
        let mut axes = self.axes.iter();
        let (axis, condition) = axes.find(|(axis, it)| it.applies(**axis, on) == Applies::No)?;
        Some(format!("needs {} {condition}", axis.about().key))
    }

    /// Each key with its condition, as a scenario has them.
    pub fn entries(&self) -> impl Iterator<Item = (&'static str, String)> {
        let axes = self.axes.iter();
        let axes = axes.map(|(axis, it)| (axis.about().key, it.to_string()));
        let driver_cuda = self.driver_cuda.as_ref();
        axes.chain(driver_cuda.map(|it| (DRIVER_CUDA, it.to_string())))
    }
}

/// Empty where it always applies.
impl fmt::Display for When {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = self.entries().map(|(key, it)| format!("{key} {it}"));
        f.write_str(&join(entries, " and "))
    }
}

/// As bundles have it, with a family under a key of its own: `host-family`.
type StoredWhen = BTreeMap<String, Option<String>>;

impl From<When> for StoredWhen {
    fn from(when: When) -> Self {
        let text = |range: Option<Range>| range.map(|range| range.to_string());
        let mut stored = Self::from([(DRIVER_CUDA.to_owned(), text(when.driver_cuda))]);
        for (axis, Condition { family, range }) in when.axes {
            let key = axis.about().key;
            stored.insert(key.to_owned(), text(range));
            stored.insert(format!("{key}-family"), family);
        }
        stored
    }
}

impl TryFrom<StoredWhen> for When {
    type Error = version::BadVersion;

    fn try_from(stored: StoredWhen) -> Result<Self, version::BadVersion> {
        let text = |key: &str| stored.get(key).cloned().flatten();
        let range = |key| text(key).map(|range| range.parse()).transpose();
        let mut axes = BTreeMap::new();
        for axis in Axis::ALL {
            let key = axis.about().key;
            let (family, range) = (text(&format!("{key}-family")), range(key)?);
            if family.is_some() || range.is_some() {
                axes.insert(*axis, Condition { family, range });
            }
        }
        range(DRIVER_CUDA).map(|driver_cuda| Self { axes, driver_cuda })
    }
}

pub fn keys(wanted: fn(Axis) -> bool) -> Vec<&'static str> {
    let axes = Axis::ALL.iter().filter(|axis| wanted(**axis));
    Vec::from_iter(axes.map(|axis| axis.about().key).chain([DRIVER_CUDA]))
}

pub fn read(reader: &mut Reader<'_>, node: &Node) -> Option<When> {
    let fields = reader.fields(node, &keys(|_| true))?;
    Some(read_fields(reader, &fields))
}

pub fn read_fields(reader: &mut Reader<'_>, fields: &Fields<'_>) -> When {
    let condition = |axis: &Axis| {
        let node = fields.get(axis.about().key)?;
        let condition = Condition::parse(*axis, reader.text(node)?.trim());
        Some((*axis, reader.checked(&node.span, condition)?))
    };
    When {
        axes: Axis::ALL.iter().filter_map(condition).collect(),
        driver_cuda: reader.optional(fields, DRIVER_CUDA, Reader::parsed),
    }
}
