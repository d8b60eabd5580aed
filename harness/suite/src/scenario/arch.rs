//! The values of a step's `arch`.

use std::fmt;
use std::str::FromStr;

use base::support::{pattern, serde_as_text};

pattern!(ARCH = r"^(?:(?:sm_)?(\d{2,3}[af]?)|native)(?:-(real|virtual))?$");

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CodeKind {
    Both,
    Real,
    Virtual,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Arch {
    /// Code for `sm`, such as `90a`, or for the GPU where that is `None`.
    Target {
        sm: Option<String>,
        code: CodeKind,
    },
    /// Machine code that the GPU cannot run.
    Other,
    None,
}

impl Arch {
    pub const NATIVE: Self = Self::Target {
        sm: None,
        code: CodeKind::Both,
    };
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "`{0}` is not an architecture: use native, sm_80, 80-real, 80-virtual, native-real, native-virtual, other or none"
)]
pub struct BadArch(String);

impl FromStr for Arch {
    type Err = BadArch;

    fn from_str(text: &str) -> Result<Self, BadArch> {
        match text.to_ascii_lowercase().as_str() {
            "other" => Ok(Self::Other),
            "none" => Ok(Self::None),
            word => {
                let parts = ARCH.captures(word).ok_or_else(|| BadArch(text.into()))?;
                let code = match parts.get(2).map(|code| code.as_str()) {
                    Some("real") => CodeKind::Real,
                    Some(_) => CodeKind::Virtual,
                    None => CodeKind::Both,
                };
                let sm = parts.get(1).map(|sm| sm.as_str().to_owned());
                Ok(Self::Target { sm, code })
            }
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Other => f.write_str("other"),
            Self::None => f.write_str("none"),
            Self::Target { sm, code } => {
                f.write_str(sm.as_deref().unwrap_or("native"))?;
                f.write_str(match code {
                    CodeKind::Both => "",
                    CodeKind::Real => "-real",
                    CodeKind::Virtual => "-virtual",
                })
            }
        }
    }
}

serde_as_text!(Arch);

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn an_arch_reads_back_or_is_refused(text in "(SM_|sm_|native|other)?[0-9]{0,4}[afx]?(-real|-Virtual|-)?") {
            if let Ok(arch) = text.parse::<Arch>() {
                prop_assert_eq!(arch.to_string().parse::<Arch>(), Ok(arch));
            }
        }
    }
}
