//! The name of a pitfall, as a type.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use super::{Pitfall, PitfallId, RECORDS};
use base::support::{hint, nearest, serde_as_text};

#[derive(Debug, thiserror::Error)]
#[error("`check` has no rule `{0}`{hint}", hint = hint(*.1))]
pub struct UnknownPitfall(String, Option<&'static str>);

impl PitfallId {
    /// In the order of their names.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        RECORDS.iter().map(|(id, ..)| *id)
    }

    pub fn rules() -> impl Iterator<Item = Self> + Clone {
        Self::all().filter(|it| it.is_rule())
    }

    pub fn name(self) -> &'static str {
        RECORDS[self as usize].1
    }

    pub fn record(self) -> &'static Pitfall {
        &RECORDS[self as usize].2
    }

    /// The one of `among` that `text` names, in any letter case.
    pub fn find(
        text: &str,
        among: impl Iterator<Item = Self> + Clone,
    ) -> Result<Self, UnknownPitfall> {
        let is_it = |it: &Self| it.name().eq_ignore_ascii_case(text.trim());
        let found = among.clone().find(is_it);
        found.ok_or_else(|| UnknownPitfall(text.to_owned(), nearest(text, among.map(Self::name))))
    }
}

impl Deref for PitfallId {
    type Target = Pitfall;

    fn deref(&self) -> &Pitfall {
        self.record()
    }
}

impl FromStr for PitfallId {
    type Err = UnknownPitfall;

    fn from_str(text: &str) -> Result<Self, UnknownPitfall> {
        Self::find(text, Self::all())
    }
}

impl fmt::Display for PitfallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

serde_as_text!(PitfallId);
