//! A snapshot as YAML, with environments grouped by result.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;

use super::{Rows, Snapshot};
use crate::model::{Environment, Observation, Subject};
use crate::scenario::BASE;
use base::support::yaml::{self, Map, Node, YamlError, scalar};
use base::support::{Version, join, version};

const FORMAT: &str = "1";

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "format: {FORMAT}")?;
        for (subject, rows) in self.0.iter().sorted_by_key(|(it, _)| it.variant != BASE) {
            let key = format!("{} {}", subject.variant, subject.fingerprint);
            writeln!(f, "{}:", scalar(&key))?;
            // Rows are in order of toolkit, so the groups are in the order in which they appeared.
            let mut groups: IndexMap<&Observation, BTreeMap<String, Vec<&Version>>> =
                IndexMap::new();
            for (environment, observation) in rows {
                let platforms = groups.entry(observation).or_default();
                let toolkits = platforms.entry(environment.platform()).or_default();
                toolkits.push(&environment.toolkit);
            }
            for (Observation { results, facts }, platforms) in groups {
                let list = results.iter().map(|it| scalar(&it.to_string())).join(", ");
                match results.len() {
                    1 => writeln!(f, "  - result: {list}")?,
                    _ => writeln!(f, "  - result: [{list}]")?,
                }
                if !facts.is_empty() {
                    writeln!(f, "    facts:")?;
                    facts.iter().try_for_each(|fact| {
                        writeln!(f, "      - {}", scalar(&fact.to_string()))
                    })?;
                }
                writeln!(f, "    on:")?;
                for (platform, toolkits) in platforms {
                    writeln!(f, "      {platform}: [{}]", join(toolkits, ", "))?;
                }
            }
        }
        Ok(())
    }
}

fn map(node: &Node) -> Result<&Map, YamlError> {
    node.as_map().ok_or_else(|| node.error("expected a map"))
}

fn text(node: &Node) -> Result<&str, YamlError> {
    node.as_text().ok_or_else(|| node.error("expected text"))
}

fn set_of<T: Ord + FromStr<Err: fmt::Display>>(node: &Node) -> Result<BTreeSet<T>, YamlError> {
    let read = |item| {
        text(item)?
            .parse()
            .map_err(|error: T::Err| item.error(error.to_string()))
    };
    node.items().iter().map(read).collect()
}

/// Makes each list of toolkits one scalar of the same length, `[12.0.76; 12.1.105]`. Those lists contain
/// most of a file's values, and YAML costs far more for each value than for each byte.
fn fuse_toolkits(text: &str) -> String {
    let in_list = |byte: u8| byte.is_ascii_digit() || b"., ]\n".contains(&byte);
    let is_platform = |key: &str| key.contains("sm_") && !key.contains(['"', '\'', '-']);
    let mut fused = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        match line.split_once('[') {
            Some((key, list)) if is_platform(key) && list.bytes().all(in_list) => {
                fused.extend([key, "[", &list.replace(", ", "; ")]);
            }
            _ => fused.push_str(line),
        }
    }
    fused
}

pub fn parse(text: &str) -> Result<Snapshot, YamlError> {
    let root = yaml::parse(&fuse_toolkits(text))?;
    let top = map(&root)?;
    if top.get("format").and_then(|entry| entry.node.as_text()) != Some(FORMAT) {
        return Err(root.error(format!("this linkpit reads snapshot format {FORMAT} only")));
    }
    let mut snapshot = Snapshot::default();
    let mut toolkits = Toolkits::new();
    for (key, entry) in top.iter().filter(|(key, _)| &***key != "format") {
        let (variant, fingerprint) = key
            .split_once(' ')
            .ok_or_else(|| entry.node.error("no fingerprint"))?;
        let mut listed = Vec::new();
        for group in entry.node.items() {
            read_group(group, &mut toolkits, &mut listed)?;
        }
        let (count, rows) = (listed.len(), Rows::from_iter(listed));
        if rows.is_empty() {
            return Err(entry.node.error("no rows"));
        }
        if rows.len() < count {
            let message = format!("an environment of `{variant}` has two results");
            return Err(entry.node.error(message));
        }
        snapshot.0.insert(Subject::new(variant, fingerprint), rows);
    }
    Ok(snapshot)
}

/// The toolkits that a file has named so far. It names the same few again and again.
type Toolkits<'a> = HashMap<&'a str, Version>;

fn read_toolkit<'a>(
    written: &'a str,
    known: &mut Toolkits<'a>,
) -> Result<Version, version::BadVersion> {
    Ok(match known.entry(written) {
        Entry::Occupied(known) => known.get().clone(),
        Entry::Vacant(new) => new.insert(written.parse()?).clone(),
    })
}

fn read_group<'a>(
    group: &'a Node,
    toolkits: &mut Toolkits<'a>,
    rows: &mut Vec<(Environment, Arc<Observation>)>,
) -> Result<(), YamlError> {
    let fields = map(group)?;
    if let Some(key) = fields
        .keys()
        .find(|key| !["result", "facts", "on"].contains(&&***key))
    {
        return Err(group.error(format!("unknown key `{key}`")));
    }
    let field = |key: &str| fields.get(key).map(|entry| &entry.node);
    let required = |key: &str| field(key).ok_or_else(|| group.error(format!("`{key}` is missing")));
    let observation = Arc::new(Observation {
        results: set_of(required("result")?)?,
        facts: field("facts").map(set_of).transpose()?.unwrap_or_default(),
    });
    for (platform, entry) in map(required("on")?)? {
        let platform = Environment::on_platform(platform)
            .map_err(|error| entry.node.error(error.to_string()))?;
        let mut listed = Vec::new();
        for node in entry.node.items() {
            for written in text(node)?.trim_end_matches(';').split(';') {
                let toolkit = read_toolkit(written.trim(), toolkits);
                listed.push(toolkit.map_err(|error| node.error(error.to_string()))?);
            }
        }
        for toolkit in listed.into_iter().sorted().dedup() {
            let mut on = platform.clone();
            on.toolkit = toolkit;
            rows.push((on, observation.clone()));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::Fact;
    use crate::model::testing::environment;

    const TEXT: &str = "format: 1
base 3fa9c1d2:
  - result: cudaErrorInvalidDeviceFunction at launch
    on:
      driver 580.178.04, sm_90, gcc 12.4.0: [12.0.76, 12.10.1]
  - result: [success, wrong-result]
    facts:
      - \"app: runtime: static\"
    on:
      driver 580.178.04, sm_90, gcc 12.4.0: [13.0.88]
";

    #[test]
    fn released_text_reads_and_is_written_back_unchanged() {
        assert_eq!(parse(TEXT).unwrap().to_string(), TEXT);
    }

    #[test]
    fn toolkits_read_the_same_in_any_layout_and_other_lists_are_left_alone() {
        for list in [
            "[12.0.76,12.10.1]",
            "[ 12.0.76 , 12.10.1, ]",
            "\n      - 12.10.1\n      - 12.0.76",
        ] {
            let other = TEXT.replace("[12.0.76, 12.10.1]", list);
            assert_eq!(parse(&other), parse(TEXT));
        }
        let numbers = TEXT.replace("\n      - \"app: runtime: static\"", " [1, 2]");
        let written = parse(&numbers).unwrap().to_string();
        assert!(written.contains("- 1\n      - 2\n"));
        assert!(parse(&TEXT.replace("76, ", "76 ")).is_err());
    }

    #[test]
    fn a_contradictory_misspelt_or_newer_file_is_refused() {
        let refusal = |old, new| parse(&TEXT.replace(old, new)).unwrap_err().message;
        assert_eq!(refusal("success", "sucess"), "unknown outcome `sucess`");
        assert!(refusal("13.0.88", "12.0.76").contains("two results"));
        assert!(refusal("format: 1", "format: 2").contains("format 1 only"));
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn any_snapshot_reads_back(rows in prop::collection::vec((
            "[a-z.+é-]{1,4}",
            "1[23]\\.[0-9]",
            prop::collection::btree_set("(success|exit 3|cudaErrorX at \\PC{0,9})".prop_map(|it| it.parse().unwrap()), 1..3),
            prop::collection::btree_set(any::<String>().prop_map(|it| Fact::read(&it)), 0..3),
        ), 0..5)) {
            let mut snapshot = Snapshot::default();
            for (variant, toolkit, results, facts) in rows {
                snapshot.set(Subject::new(&variant, "f"), environment(&toolkit, None), Observation { results, facts });
            }
            prop_assert_eq!(parse(&snapshot.to_string()), Ok(snapshot));
        }

        #[test]
        fn damage_is_refused_or_leaves_a_sound_snapshot(at in 0..TEXT.len(), cut in 1..20usize) {
            if let Ok(snapshot) = parse(&format!("{}{}", &TEXT[..at], &TEXT[(at + cut).min(TEXT.len())..])) {
                prop_assert_eq!(parse(&snapshot.to_string()), Ok(snapshot));
            }
        }
    }
}
