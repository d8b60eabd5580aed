//! The status codes of the runtime, the driver and the libraries.
//!
//! A line of `codes.tsv` contains the enum's tag as a compiler prints it, a number, a name, and the
//! messages that the library gives for it. They come from the headers of CUDA 13.5 (13.1 for the
//! libraries), the runtimes of 12.0 and 13.5, and driver 595.

use std::collections::HashMap;
use std::sync::LazyLock;

use itertools::Itertools;

use super::Outcome;

const RUNTIME: &str = "cudaError";
const DRIVER: &str = "cudaError_enum";

#[derive(Debug)]
pub struct ErrorCode {
    tag: &'static str,
    number: i64,
    pub name: &'static str,
    pub messages: Vec<&'static str>,
}

static CODES: LazyLock<Vec<ErrorCode>> = LazyLock::new(|| {
    let code = |line: &'static str| {
        let mut fields = line.split('\t');
        Some(ErrorCode {
            tag: fields.next()?,
            number: fields.next()?.parse().ok()?,
            name: fields.next()?,
            messages: fields.collect(),
        })
    };
    include_str!("codes.tsv").lines().filter_map(code).collect()
});

/// The numbers that each folded phrase stands for. The runtime and the driver number alike.
static PHRASES: LazyLock<HashMap<String, Vec<i64>>> = LazyLock::new(|| {
    let core = CODES.iter().filter(|code| code.is_core());
    let phrases = core.flat_map(|code| {
        let stem = fold(code.name).replacen("cudaerror", "", 1);
        let phrases = code.messages.iter().map(|it| fold(it)).chain([stem]);
        phrases.map(|phrase| (phrase, code.number))
    });
    phrases.into_group_map()
});

/// The letters and digits of `text` in lower case, so that spellings compare equal.
pub fn fold(text: &str) -> String {
    text.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

impl ErrorCode {
    pub fn all() -> &'static [Self] {
        &CODES
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        CODES.iter().find(|code| code.name == name)
    }

    pub fn numbered(tag: &str, number: i64) -> Option<&'static Self> {
        CODES
            .iter()
            .find(|code| code.tag == tag && code.number == number)
    }

    /// The start of the name, in lower case: `cufft`, or `cuda` for the runtime and the driver.
    pub fn library(&self) -> String {
        let start = self.name.split('_').next().filter(|_| !self.is_core());
        start.unwrap_or("cuda").to_lowercase()
    }

    pub fn number(&self) -> i64 {
        self.number
    }

    /// Whether this is `other`, or the same error as the runtime or the driver calls it.
    pub fn is_like(&self, other: &Self) -> bool {
        self.number == other.number && (self.tag == other.tag || self.is_core() && other.is_core())
    }

    /// The code with this name, or those of the runtime and the driver with these words.
    pub fn meant_by(word: &str) -> Vec<&'static Self> {
        if let Some(code) = CODES.iter().find(|it| it.name.eq_ignore_ascii_case(word)) {
            return vec![code];
        }
        let numbers = PHRASES.get(&fold(word)).map_or(&[][..], Vec::as_slice);
        let is_meant = |code: &&Self| code.is_core() && numbers.contains(&code.number);
        CODES.iter().filter(is_meant).collect()
    }

    /// This code's messages as they are written in `expect`: `invalid-device-symbol`.
    pub fn words(&self) -> impl Iterator<Item = String> {
        self.messages
            .iter()
            .map(|message| message.to_lowercase().replace(' ', "-"))
    }

    pub fn outcome(&self) -> Outcome {
        Outcome::Cuda(self.name.to_owned())
    }

    fn is_core(&self) -> bool {
        self.tag == RUNTIME || self.tag == DRIVER
    }

    /// Illegal address, stack error, illegal instruction, misaligned address, invalid PC, launch failure.
    pub fn is_device_fault(&self) -> bool {
        self.is_core() && [700, 714, 715, 716, 718, 719].contains(&self.number)
    }

    /// Whether this usually speaks of the machine: no memory, no device, a busy, faulty or mismatched one.
    pub fn blames_machine(&self) -> bool {
        let core = matches!(self.number, 2 | 35 | 46 | 100 | 102 | 214 | 220 | 802..=810);
        self.is_core() && core
            || ["_ALLOC_FAILED", "_ALLOCATION_FAILED", "_OUT_OF_MEMORY"]
                .iter()
                .any(|end| self.name.ends_with(end))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_the_table_is_read() {
        assert_eq!(CODES.len(), include_str!("codes.tsv").lines().count());
        let code = ErrorCode::numbered("cufftResult_t", 6).unwrap();
        assert_eq!(code.name, "CUFFT_EXEC_FAILED");
    }
}
