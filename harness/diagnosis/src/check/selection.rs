//! Which rules run.

use crate::PitfallId;

#[derive(Clone, Default)]
pub struct RuleSelection {
    /// These alone, in preview or not. Empty for the usual ones.
    pub select: Vec<PitfallId>,
    pub ignore: Vec<PitfallId>,
}

impl RuleSelection {
    pub fn has(&self, rule: PitfallId, preview: bool) -> bool {
        let is_usual = self.select.is_empty() && (preview || rule.preview.is_none());
        (is_usual || self.select.contains(&rule)) && !self.ignore.contains(&rule)
    }
}
