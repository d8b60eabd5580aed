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
#[serde(try_from = "Stored", into = "Stored")]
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
    fn parse(axis: Axis, text: &str) -> Result<Self, version::Error> {
        let lower = text.to_lowercase();
        if lower
            .split(EITHER)
            .all(|word| axis.families().contains(&word))
        {
            return Ok(Self {
                family: Some(lower),
                range: None,
            });
        }
        let family = axis
            .families()
            .iter()
            .find(|family| lower.starts_with(**family));
        let range = family.map_or(text, |family| &lower[family.len()..]).trim();
        Ok(Self {
            family: family.map(|family| (*family).to_owned()),
            range: (family.is_none() || !range.is_empty())
                .then(|| range.parse())
                .transpose()?,
        })
    }

    pub fn applies(&self, axis: Axis, on: &Environment) -> Applies {
        let values = on.values(axis);
        let met = values.iter().any(|(family, version)| {
            self.family
                .as_ref()
                .is_none_or(|own| own.split(EITHER).any(|it| Some(it) == *family))
                && self
                    .range
                    .as_ref()
                    .is_none_or(|range| range.contains(version))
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
        let axes = self
            .axes
            .iter()
            .map(|(axis, it)| it.applies(*axis, known.environment));
        axes.fold(driver_cuda, Ord::min)
    }

    /// Each key with its condition, as a scenario has them.
    pub fn entries(&self) -> impl Iterator<Item = (&'static str, String)> {
        let axes = self
            .axes
            .iter()
            .map(|(axis, it)| (axis.about().key, it.to_string()));
        axes.chain(
            self.driver_cuda
                .iter()
                .map(|range| (DRIVER_CUDA, range.to_string())),
        )
    }
}

/// Empty where it always applies.
impl fmt::Display for When {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&join(
            self.entries().map(|(key, it)| format!("{key} {it}")),
            " and ",
        ))
    }
}

/// As bundles have it, with a family under a key of its own: `host-family`.
type Stored = BTreeMap<String, Option<String>>;

impl From<When> for Stored {
    fn from(when: When) -> Self {
        let text = |range: Option<Range>| range.map(|range| range.to_string());
        let mut stored = Self::from([(DRIVER_CUDA.to_owned(), text(when.driver_cuda))]);
        for (axis, Condition { family, range }) in when.axes {
            let key = axis.about().key;
            stored.extend([
                (key.to_owned(), text(range)),
                (format!("{key}-family"), family),
            ]);
        }
        stored
    }
}

impl TryFrom<Stored> for When {
    type Error = version::Error;

    fn try_from(stored: Stored) -> Result<Self, version::Error> {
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
        Ok(Self {
            axes,
            driver_cuda: range(DRIVER_CUDA)?,
        })
    }
}

pub fn keys(wanted: fn(Axis) -> bool) -> Vec<&'static str> {
    let axes = Axis::ALL.iter().filter(|axis| wanted(**axis));
    axes.map(|axis| axis.about().key)
        .chain([DRIVER_CUDA])
        .collect()
}

pub fn read(reader: &mut Reader<'_>, node: &Node) -> Option<When> {
    let fields = reader.fields(node, &keys(|_| true))?;
    Some(read_fields(reader, &fields))
}

pub fn read_fields(reader: &mut Reader<'_>, fields: &Fields<'_>) -> When {
    let condition = |axis: &Axis| {
        let node = fields.get(axis.about().key)?;
        let condition = Condition::parse(*axis, reader.text(node)?.trim());
        let condition = condition.map_err(|error| reader.report(&node.span, error.to_string()));
        Some((*axis, condition.ok()?))
    };
    When {
        axes: Axis::ALL.iter().filter_map(condition).collect(),
        driver_cuda: reader.optional(fields, DRIVER_CUDA, Reader::parsed),
    }
}
