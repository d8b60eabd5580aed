//! Which rules run.

use std::fmt;
use std::str::FromStr;

use super::rules::is_preview;
use super::upgrade::CHANGES;
use crate::model::RULE_IDS;
use crate::support::{hint, nearest, serde_as_text};

/// The id of a rule, or of a change that `--upgrade-to` finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RuleId(pub &'static str);

#[derive(Debug, thiserror::Error)]
#[error("there is no rule `{0}`{hint}", hint = hint(*.1))]
pub struct UnknownRule(String, Option<&'static str>);

impl FromStr for RuleId {
    type Err = UnknownRule;

    fn from_str(text: &str) -> Result<Self, UnknownRule> {
        let ids = || {
            RULE_IDS
                .iter()
                .copied()
                .chain(CHANGES.iter().map(|it| it.id))
        };
        let found = ids().find(|id| id.eq_ignore_ascii_case(text.trim()));
        found
            .map(Self)
            .ok_or_else(|| UnknownRule(text.to_owned(), nearest(text, ids())))
    }
}

impl fmt::Display for RuleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

serde_as_text!(RuleId);

#[derive(Clone, Default)]
pub struct Selection {
    /// These alone, in preview or not. Empty for the usual ones.
    pub select: Vec<RuleId>,
    pub ignore: Vec<RuleId>,
}

impl Selection {
    pub fn has(&self, rule: &str, preview: bool) -> bool {
        let is_in = |ids: &[RuleId]| ids.iter().any(|id| id.0 == rule);
        let is_usual = self.select.is_empty() && (preview || !is_preview(rule));
        (is_usual || is_in(&self.select)) && !is_in(&self.ignore)
    }
}
