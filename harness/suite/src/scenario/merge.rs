//! Applies a variant's changes to the base.

use std::rc::Rc;

use super::reader::Reader;
use base::support::yaml::{Entry, Map, Node, Value};

const INHERITED: [&str; 6] = ["requires", "matrix", "uses", "sources", "build", "run"];
/// The lists of which one text is split into words. With `+` after its key, a list is added to.
const WORDS: [&str; 10] = [
    "inputs",
    "needs",
    "flags",
    "libs",
    "command",
    "target",
    "args",
    "libraries",
    "programs",
    "python",
];
const OTHER_LISTS: [&str; 3] = ["arch", "library-path", "stdout"];

pub fn is_list(key: &str) -> bool {
    WORDS.contains(&key) || OTHER_LISTS.contains(&key)
}

/// The map of one variant, as if it had been written out in full.
pub fn variant(reader: &mut Reader<'_>, base: &Node, changes: &Entry) -> Node {
    let mut merged = base.as_map().cloned().unwrap_or_default();
    merged.retain(|key, _| INHERITED.contains(&&**key));
    for (key, change) in changes.node.as_map().into_iter().flatten() {
        // The names of sources and steps are the user's, and may end in anything.
        let fields_at = match &**key {
            "build" => Some(2),
            "run" | "requires" => Some(1),
            _ => None,
        };
        // At this level a null stays: `run: null` is not the same as no `run`.
        set(reader, &mut merged, key, change, fields_at);
    }
    Node {
        span: changes.key_span.clone(),
        value: Value::Map(Rc::new(merged)),
    }
}

/// `fields_at` is how many levels further down the keys are those of fields.
fn set(
    reader: &mut Reader<'_>,
    map: &mut Map,
    key: &Rc<str>,
    change: &Entry,
    fields_at: Option<usize>,
) {
    let mut entry = change.clone();
    if let Some(list) = key
        .strip_suffix('+')
        .filter(|it| fields_at == Some(0) && is_list(it))
    {
        let Some(old) = map
            .get(list)
            .filter(|it| !it.node.is_null())
            .map(|it| it.node.clone())
            .or_else(|| empty(list, change))
        else {
            let message =
                format!("the base has no `{list}` to add to; write the whole list, without `+`");
            return reader.report(&change.key_span, message);
        };
        let all = [items(reader, list, &old), items(reader, list, &change.node)].concat();
        entry.node.value = Value::List(Rc::new(all));
        map.insert(list.into(), entry);
        return;
    }
    let old = map.get(key).and_then(|old| old.node.as_map());
    let below = fields_at.and_then(|it| it.checked_sub(1));
    // The base may have no `run` or `requires` at all.
    let none = Map::new();
    if let Some((old, changes)) = old
        .or((below == Some(0)).then_some(&none))
        .zip(change.node.as_map())
    {
        entry.node.value = Value::Map(Rc::new(apply(reader, old, changes, below)));
    }
    map.insert(key.clone(), entry);
}

/// `None` for a list whose default has items, which one that is added to would lose.
fn empty(list: &str, change: &Entry) -> Option<Node> {
    let (span, value) = (change.node.span.clone(), Value::List(Rc::default()));
    (!["arch", "library-path"].contains(&list)).then_some(Node { span, value })
}

fn items(reader: &mut Reader<'_>, list: &str, node: &Node) -> Vec<Node> {
    if node.as_text().is_none() || !WORDS.contains(&list) {
        return node.items().to_vec();
    }
    let word = |(word, span): (String, _)| Node {
        span,
        value: Value::Text(word.into()),
    };
    reader.spanned_words(node).into_iter().map(word).collect()
}

/// A null that removes nothing is left in, so that the reader can report a misspelt name.
fn apply(reader: &mut Reader<'_>, base: &Map, changes: &Map, fields_at: Option<usize>) -> Map {
    let removed = |key: &str| changes.get(key).is_some_and(|change| change.node.is_null());
    let mut merged = base.clone();
    merged.retain(|key, _| !removed(key));
    for (key, change) in changes {
        if !(change.node.is_null() && base.contains_key(key)) {
            set(reader, &mut merged, key, change, fields_at);
        }
    }
    merged
}
