//! What a snapshot keeps beside a result: a tool's message, or how a file was linked.

use std::convert::Infallible;
use std::str::FromStr;

use crate::support::made_of_pieces;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FactKind {
    MachineCode,
    Ptx,
    LtoIr,
    Runtime,
    DeviceLinked,
    NotDeviceLinked,
    ExportedKernels,
    Unreadable,
    /// What compute-sanitizer saw.
    Sanitizer,
    /// A warning or an error of a compiler, a linker or the loader.
    Message,
}

/// How each kind starts. Only a label that ends in a space has a detail after it.
const LABELS: [(FactKind, &str); 9] = [
    (FactKind::MachineCode, "machine code: "),
    (FactKind::Ptx, "PTX: "),
    (FactKind::LtoIr, "LTO-IR: "),
    (FactKind::Runtime, "runtime: "),
    (FactKind::DeviceLinked, "device-linked"),
    (
        FactKind::NotDeviceLinked,
        "relocatable code with no device link",
    ),
    (FactKind::ExportedKernels, "exports kernels: "),
    (FactKind::Unreadable, "unreadable"),
    (FactKind::Sanitizer, "compute-sanitizer: "),
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fact {
    /// The step or the file that it is about.
    pub about: Option<String>,
    pub kind: FactKind,
    pub detail: String,
}

impl Fact {
    pub fn new(kind: FactKind, detail: impl Into<String>) -> Self {
        let (about, detail) = (None, detail.into());
        Self {
            about,
            kind,
            detail,
        }
    }

    /// As it will be read back, which differs where a file's name has a colon.
    pub fn about(mut self, name: &str) -> Self {
        self.about = Some(name.to_owned());
        match name.contains(": ") {
            true => Self::read(&self.to_string()),
            false => self,
        }
    }

    fn labelled(text: &str) -> Option<Self> {
        LABELS.iter().find_map(|(kind, label)| {
            let detail = text.strip_prefix(label)?;
            (label.ends_with(' ') || detail.is_empty()).then(|| Self::new(*kind, detail))
        })
    }

    /// Any text is a fact. The loader's lines start with the program that they are about.
    pub fn read(text: &str) -> Self {
        let body =
            |text| Self::labelled(text).unwrap_or_else(|| Self::new(FactKind::Message, text));
        match (body(text), text.split_once(": ")) {
            (whole, _) if whole.kind == FactKind::Sanitizer => whole,
            (_, Some((name, rest))) => body(rest).about(name),
            (whole, None) => whole,
        }
    }

    fn pieces(&self) -> [&str; 4] {
        let label = LABELS.iter().find(|(kind, _)| *kind == self.kind);
        let (about, colon) = self.about.as_deref().map_or(("", ""), |name| (name, ": "));
        let label = label.map_or("", |(_, label)| label);
        [about, colon, label, &self.detail]
    }
}

impl FromStr for Fact {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self::read(text))
    }
}

made_of_pieces!(Fact);

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_fact_has_its_file_and_its_kind() {
        let runtime = Fact::new(FactKind::Runtime, "static");
        assert_eq!(Fact::read("app: runtime: static"), runtime.about("app"));
        assert_eq!(Fact::read("app: unreadable name").kind, FactKind::Message);
        assert_eq!(Fact::read("compute-sanitizer: no error").about, None);
    }

    proptest! {
        #![proptest_config(crate::support::testing::seeded())]

        #[test]
        fn facts_keep_their_text_and_its_order(texts in ["(a|é|: |PTX: |unreadable){0,4}"; 2]) {
            let [a, b] = [0, 1].map(|at| Fact::read(&texts[at]));
            prop_assert_eq!(&a.to_string(), &texts[0]);
            prop_assert_eq!(a.cmp(&b), texts[0].cmp(&texts[1]));
        }
    }
}
