//! Reads the files under `known/`. They are built in, and the tests see that nothing in them is lost.

use crate::support::yaml::{self, Node};

/// Empty if `text` is no YAML.
pub fn parse(text: &str) -> Vec<Node> {
    yaml::parse(text).map_or(Vec::new(), |root| root.items().to_vec())
}

/// The texts under `key`, which has one or a list.
pub fn texts(entry: &Node, key: &str) -> Vec<String> {
    let value = entry.as_map().and_then(|fields| fields.get(key));
    let items = value.into_iter().flat_map(|it| it.node.items());
    let texts = items.filter_map(Node::as_text);
    texts.map(|text| text.trim().to_owned()).collect()
}

pub fn text(entry: &Node, key: &str) -> Option<String> {
    texts(entry, key).pop()
}
