//! Patterns for files, as users write them in flags and settings.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use globset::{GlobBuilder, GlobMatcher};

use crate::support::serde_as_text;

/// It matches a path that ends in it, and all that is in a folder that does. `*` stays within a name.
#[derive(Clone, Debug)]
pub struct Glob {
    text: String,
    matcher: GlobMatcher,
}

impl Glob {
    pub fn matches(&self, path: impl AsRef<Path>) -> bool {
        let mut ends = path.as_ref().ancestors();
        ends.any(|path| path.file_name().is_some() && self.matcher.is_match(path))
    }
}

impl FromStr for Glob {
    type Err = globset::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bare = text.trim().trim_start_matches("./").trim_end_matches('/');
        let start = if bare.starts_with('/') { "" } else { "**/" };
        let pattern = format!("{start}{bare}");
        // `**/` alone would match everything.
        let pattern = if bare.is_empty() { "" } else { &pattern };
        let glob = GlobBuilder::new(pattern).literal_separator(true).build()?;
        Ok(Self {
            text: text.to_owned(),
            matcher: glob.compile_matcher(),
        })
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

serde_as_text!(Glob);

#[cfg(test)]
mod tests {
    #[test]
    fn a_pattern_matches_the_end_of_a_path_or_of_its_folder() {
        let matches = |pattern: &str| {
            let glob: super::Glob = pattern.parse().unwrap();
            glob.matches("./dist/a.whl/pkg/tests/libk.so")
        };
        for pattern in [
            "libk.so",
            "*.so",
            "tests/",
            "pkg/tests",
            "./dist",
            "dist/**/*.so",
        ] {
            assert!(matches(pattern), "{pattern}");
        }
        for pattern in ["k.so", "pkg/*.so", "/dist", "test", ""] {
            assert!(!matches(pattern), "{pattern}");
        }
    }
}
