//! Applies a variant's changes to the base.

use std::rc::Rc;

use base::support::yaml::{Entry, Map, Node, Value};

const INHERITED: [&str; 4] = ["requires", "sources", "build", "run"];

/// The map of one variant, as if it had been written out in full.
pub fn variant(base: &Node, changes: &Entry) -> Node {
    let inherited = base.as_map().into_iter().flatten();
    let inherited = inherited.filter(|(key, _)| INHERITED.contains(&&***key));
    let mut merged: Map = inherited
        .map(|(key, entry)| (key.clone(), entry.clone()))
        .collect();
    for (key, change) in changes.node.as_map().into_iter().flatten() {
        // At this level a null stays: `run: null` is not the same as no `run`.
        set(&mut merged, key, change);
    }
    Node {
        span: changes.key_span.clone(),
        value: Value::Map(Rc::new(merged)),
    }
}

fn set(map: &mut Map, key: &Rc<str>, change: &Entry) {
    let node = match (
        map.get(key).and_then(|old| old.node.as_map()),
        change.node.as_map(),
    ) {
        (Some(old), Some(changes)) => Node {
            span: change.node.span.clone(),
            value: Value::Map(Rc::new(apply(old, changes))),
        },
        _ => change.node.clone(),
    };
    map.insert(
        key.clone(),
        Entry {
            key_span: change.key_span.clone(),
            node,
        },
    );
}

/// A null that removes nothing is left in, so that the reader can report a misspelt name.
fn apply(base: &Map, changes: &Map) -> Map {
    let removed = |key: &str| changes.get(key).is_some_and(|change| change.node.is_null());
    let mut merged = base.clone();
    merged.retain(|key, _| !removed(key));
    for (key, change) in changes {
        if !(change.node.is_null() && base.contains_key(key)) {
            set(&mut merged, key, change);
        }
    }
    merged
}
