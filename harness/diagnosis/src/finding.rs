//! A mistake that a detector found.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::PitfallId;
use base::support::unbroken;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// It will fail when that code is reached.
    Error,
    /// A heuristic: it may well fail.
    Warning,
}

impl Severity {
    pub fn error_if(certain: bool) -> Self {
        if certain { Self::Error } else { Self::Warning }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    pub rule: PitfallId,
    pub files: Vec<String>,
    #[serde(default)]
    pub symbols: Vec<String>,
    /// What is wrong, and what will happen.
    #[serde(default)]
    pub message: String,
    #[serde(default)]
    pub fix: String,
    /// The scenario that shows it happening.
    #[serde(default)]
    pub scenario: String,
    /// The GPUs that it is true of. Empty if its rule takes no account of the GPU.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sm: Vec<u32>,
}

impl Finding {
    /// With its pitfall's fix and scenario.
    pub fn new(rule: PitfallId, severity: Severity, files: Vec<String>, message: String) -> Self {
        Self {
            severity,
            rule,
            files,
            symbols: Vec::new(),
            message,
            fix: rule.fix.to_owned(),
            scenario: rule.scenarios.iter().copied().take(1).collect(),
            sm: Vec::new(),
        }
    }

    pub fn headline(&self) -> String {
        format!(
            "{}[{}]: {}",
            self.severity,
            self.rule,
            unbroken(&self.message)
        )
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.headline())?;
        for file in &self.files {
            writeln!(f, "  file: {}", unbroken(file))?;
        }
        writeln!(f, "   fix: {}", self.fix)?;
        write!(f, "   see: linkpit explain {}", self.rule)
    }
}
