//! What a variant needs of the machines that build and run it.

use serde::{Deserialize, Serialize};

use super::reader::Reader;
use super::when::{self, When};
use base::support::yaml::Node;

pub fn keys() -> Vec<&'static str> {
    let conditions = when::keys(|axis| axis.about().in_requires);
    [conditions, vec!["libraries", "programs", "python"]].concat()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Requires {
    #[serde(flatten)]
    pub when: When,
    /// Names as `-l` takes them.
    pub libraries: Vec<String>,
    pub programs: Vec<String>,
    /// What `python3` must have for the build: modules, or `Python.h`.
    pub python: Vec<String>,
}

pub fn read(reader: &mut Reader<'_>, node: &Node) -> Option<Requires> {
    let fields = reader.fields(node, &keys())?;
    let [libraries, programs, python] =
        ["libraries", "programs", "python"].map(|key| reader.optional(&fields, key, Reader::words));
    Some(Requires {
        when: when::read_fields(reader, &fields),
        libraries,
        programs,
        python,
    })
}
