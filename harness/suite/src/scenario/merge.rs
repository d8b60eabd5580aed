//! Applies a variant's changes to the base.

use std::rc::Rc;

use base::support::yaml::{Entry, Map, Node, Value};

const INHERITED: [&str; 4] = ["requires", "sources", "build", "run"];

/// The map of one variant, as if it had been written out in full.
pub fn variant(base: &Node, changes: &Entry) -> Node {
    let mut merged = base.as_map().cloned().unwrap_or_default();
    merged.retain(|key, _| INHERITED.contains(&&**key));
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
    let mut entry = change.clone();
    let old = map.get(key).and_then(|old| old.node.as_map());
    if let Some((old, changes)) = old.zip(change.node.as_map()) {
        entry.node.value = Value::Map(Rc::new(apply(old, changes)));
    }
    map.insert(key.clone(), entry);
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
