//! YAML as a tree of text with spans.
//!
//! Scalars stay as they were written, so `12.10` is never 12.1 and `on` is never true. The tree is
//! kept, rather than deserialised, because variants merge into the base before either has a meaning.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use granit_parser::{Event, Parser, ScalarStyle, StrInput};
use indexmap::IndexMap;
use itertools::Itertools;

use crate::support::pattern;

/// Byte offsets into the text.
pub type Span = Range<usize>;

pub const MAX_DEPTH: usize = 32;
/// Limits on a document with every alias written out.
pub const MAX_NODES: usize = 1_000_000;
pub const MAX_TEXT: usize = 32 << 20;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct YamlError {
    pub message: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub span: Span,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Text(Rc<str>),
    List(Rc<Vec<Node>>),
    Map(Rc<Map>),
}

pub type Map = IndexMap<Rc<str>, Entry>;

#[derive(Clone, Debug)]
pub struct Entry {
    pub key_span: Span,
    pub node: Node,
}

impl Node {
    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match &self.value {
            Value::Map(map) => Some(map),
            _ => None,
        }
    }

    /// A list's items, or any other node as a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn error(&self, message: impl Into<String>) -> YamlError {
        error(&self.span, message)
    }
}

fn error(span: &Span, message: impl Into<String>) -> YamlError {
    YamlError {
        message: message.into(),
        span: span.clone(),
    }
}

pattern!(PLAIN = r"^-{0,2}[A-Za-z0-9]([A-Za-z0-9_./+= -]*[A-Za-z0-9])?$");

/// `text` as YAML that reads back the same, in quotes where it needs them.
pub fn scalar(text: &str) -> String {
    if PLAIN.is_match(text) && !text.eq_ignore_ascii_case("null") {
        return text.to_owned();
    }
    const UNPRINTED: &str = "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}";
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() || UNPRINTED.contains(c) => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// Parses one document. An empty one is null.
pub fn parse(text: &str) -> Result<Node, YamlError> {
    let mut reader = Reader {
        parser: Parser::new_from_str(text),
        anchors: HashMap::new(),
        size: Size::default(),
    };
    let mut document = None;
    while let Some((event, span)) = reader.event()? {
        if matches!(event, Event::DocumentStart { .. }) {
            match reader.node(0)? {
                Some(node) if node.is_null() => {}
                Some(_) if document.is_some() => {
                    return Err(error(&span, "a second document; a file contains one"));
                }
                node => document = node,
            }
        }
    }
    Ok(document.unwrap_or(Node {
        span: 0..0,
        value: Value::Null,
    }))
}

#[derive(Clone, Copy, Default)]
struct Size {
    nodes: usize,
    text: usize,
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, (Node, Size)>,
    size: Size,
}

impl<'a> Reader<'a> {
    fn event(&mut self) -> Result<Option<(Event<'a>, Span)>, YamlError> {
        match self.parser.next() {
            None => Ok(None),
            Some(Ok((event, span))) => Ok(Some((event, span.byte_range().unwrap_or(0..0)))),
            Some(Err(scan)) => {
                let at = scan.marker().byte_offset().unwrap_or(0);
                Err(error(&(at..at), scan.info()))
            }
        }
    }

    /// The next node, or `None` at the end of the enclosing list or map.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, YamlError> {
        let Some((event, span)) = self.event()? else {
            return Ok(None);
        };
        let before = self.size;
        let (value, anchor) = match event {
            Event::Anchor { .. } => return self.node(depth),
            Event::Alias { anchor_id, .. } => {
                let Some((node, size)) = self.anchors.get(&anchor_id).cloned() else {
                    return Err(error(&span, "an alias inside its own anchor"));
                };
                self.grow(size, &span)?;
                check_depth(depth + height(&node), &span)?;
                return Ok(Some(node));
            }
            Event::Scalar {
                value,
                style,
                anchor_id,
                ..
            } => {
                self.size.text += value.len();
                let plain = matches!(style, ScalarStyle::Plain { .. });
                if plain && ["", "~", "null", "Null", "NULL"].contains(&&*value) {
                    (Value::Null, anchor_id)
                } else {
                    (Value::Text(value.into()), anchor_id)
                }
            }
            Event::SequenceStart { anchor_id, .. } => {
                check_depth(depth + 1, &span)?;
                let items = std::iter::from_fn(|| self.node(depth + 1).transpose());
                (Value::List(Rc::new(items.try_collect()?)), anchor_id)
            }
            Event::MappingStart { anchor_id, .. } => {
                check_depth(depth + 1, &span)?;
                (Value::Map(Rc::new(self.map(depth + 1)?)), anchor_id)
            }
            _ => return Ok(None),
        };
        self.grow(Size { nodes: 1, text: 0 }, &span)?;
        let node = Node { span, value };
        if anchor != 0 {
            let size = Size {
                nodes: self.size.nodes - before.nodes,
                text: self.size.text - before.text,
            };
            self.anchors.insert(anchor, (node.clone(), size));
        }
        Ok(Some(node))
    }

    fn map(&mut self, depth: usize) -> Result<Map, YamlError> {
        let mut map = Map::new();
        let mut merged = Vec::new();
        while let Some(key) = self.node(depth)? {
            let (Value::Text(name), Some(node)) = (&key.value, self.node(depth)?) else {
                return Err(key.error("a key must be a word or a string"));
            };
            if &**name == "<<" {
                merged.extend_from_slice(node.items());
                continue;
            }
            let key_span = key.span.clone();
            if map.insert(name.clone(), Entry { key_span, node }).is_some() {
                return Err(key.error(format!("`{name}` is given twice")));
            }
        }
        for node in merged {
            let not_a_map = || node.error("`<<` merges maps only");
            for (name, entry) in node.as_map().ok_or_else(not_a_map)? {
                map.entry(name.clone()).or_insert_with(|| entry.clone());
            }
        }
        Ok(map)
    }

    fn grow(&mut self, by: Size, span: &Span) -> Result<(), YamlError> {
        self.size.nodes += by.nodes;
        self.size.text += by.text;
        if self.size.nodes > MAX_NODES || self.size.text > MAX_TEXT {
            let limit = format!("{MAX_NODES} values or {} MiB", MAX_TEXT >> 20);
            let message = format!("more than {limit}, with aliases written out");
            return Err(error(span, message));
        }
        Ok(())
    }
}

fn check_depth(depth: usize, span: &Span) -> Result<(), YamlError> {
    if depth > MAX_DEPTH {
        return Err(error(span, format!("nested more than {MAX_DEPTH} deep")));
    }
    Ok(())
}

fn height(node: &Node) -> usize {
    match &node.value {
        Value::Null | Value::Text(_) => 0,
        Value::List(items) => 1 + items.iter().map(height).max().unwrap_or(0),
        Value::Map(map) => 1 + map.values().map(|it| height(&it.node)).max().unwrap_or(0),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn text_at(node: &Node, path: &[&str]) -> String {
        let leaf = path
            .iter()
            .fold(node, |node, key| &node.as_map().unwrap()[*key].node);
        leaf.as_text().unwrap().to_owned()
    }

    #[test]
    fn scalars_stay_as_written() {
        let node = parse("a: 12.10\non: no\nb: 'null'\nc:\n").unwrap();
        assert_eq!(text_at(&node, &["a"]), "12.10");
        assert_eq!(text_at(&node, &["on"]), "no");
        assert_eq!(text_at(&node, &["b"]), "null");
        assert!(node.as_map().unwrap()["c"].node.is_null());
    }

    #[test]
    fn own_keys_win_over_merged_ones() {
        let node = parse("a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}").unwrap();
        assert_eq!(text_at(&node, &["b", "x"]), "1");
        assert_eq!(text_at(&node, &["b", "y"]), "3");
    }

    #[test]
    fn refuses_what_is_ambiguous_or_past_a_limit() {
        let mut bomb = "a0: &a0 [x, x]\n".to_owned();
        let mut tower = bomb.clone();
        for n in 1..40 {
            bomb += &format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1);
            tower += &format!("a{n}: &a{n} [*a{}]\n", n - 1);
        }
        for (text, message) in [
            ("a: 1\na: 2", "given twice"),
            ("a: 1\n---\na: 2", "second document"),
            ("a: &a [*a]", "its own anchor"),
            ("[a]: 1", "a key must be"),
            (&bomb, "aliases written out"),
            (&tower, "nested more than"),
            (&("[".repeat(40) + &"]".repeat(40)), "nested more than"),
        ] {
            let error = parse(text).unwrap_err();
            assert!(error.message.contains(message), "{text}: {error}");
        }
    }

    proptest! {
        #![proptest_config(crate::support::testing::seeded())]

        #[test]
        fn an_error_points_inside_the_text(text in "[a-cé:,&*<>|'\"\\[\\]{}#!\n\r\t -]{0,40}") {
            if let Err(error) = parse(&text) {
                prop_assert!(error.span.start <= text.len());
            }
        }

        #[test]
        fn json_strings_read_back(value in "\\PC{0,20}") {
            let node = parse(&format!("k: {}", serde_json::json!(value))).unwrap();
            prop_assert_eq!(text_at(&node, &["k"]), value);
        }
    }
}
