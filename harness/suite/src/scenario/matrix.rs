//! `matrix`: named parameters whose product is the variants. Each choice of values is written into
//! the YAML tree, which is then read as any variant's is.

use std::rc::Rc;

use itertools::Itertools;
use regex::Captures;

use super::MAX_VARIANTS;
use super::name::is_variant_name;
use super::reader::Reader;
use base::support::pattern;
use base::support::yaml::{Entry, Map, Node, Span, Value};

/// What a key of `when` starts with to test a parameter.
pub const PREFIX: &str = "matrix.";

pattern!(USE = r"\$\(matrix\.([^)]*)\)");

#[derive(Clone)]
struct Parameter {
    name: Rc<str>,
    /// The name of each value, and what it stands for.
    values: Vec<(String, Node)>,
}

/// One value for each parameter. With no matrix there is one choice, of nothing.
#[derive(Clone, Default)]
pub struct Choice(Vec<(Rc<Parameter>, usize)>);

fn read_parameter(reader: &mut Reader<'_>, name: &Rc<str>, entry: &Entry) -> Option<Parameter> {
    let values = match entry.node.as_map() {
        Some(map) => map
            .iter()
            .map(|(name, it)| (name.to_string(), it.node.clone()))
            .collect(),
        None => reader.each(&entry.node, |own, it| Some((own.trimmed(it)?, it.clone()))),
    };
    let problem = match &values[..] {
        _ if !is_variant_name(name) => "a parameter's name is letters, digits and `-_.+`",
        [] => "this parameter has no value",
        all if !all.iter().map(|it| it.0.to_lowercase()).all_unique() => {
            "this parameter has a value twice"
        }
        all if !all.iter().all(|it| is_variant_name(&it.0)) => {
            "a value becomes a part of a variant's name, so give it one, as in `{ symbolic: -Bsymbolic, plain: [] }`"
        }
        _ => {
            return Some(Parameter {
                name: name.clone(),
                values,
            });
        }
    };
    reader.fail(&entry.key_span, problem)
}

/// The last parameter changes fastest. `None` if the matrix has a problem.
pub fn choices(reader: &mut Reader<'_>, matrix: Option<&Node>) -> Option<Vec<Choice>> {
    let mut all = vec![Choice::default()];
    let Some(matrix) = matrix.filter(|it| !it.is_null()) else {
        return Some(all);
    };
    for (name, entry) in reader.limited(matrix, MAX_VARIANTS, "parameters")? {
        let parameter = Rc::new(read_parameter(reader, name, entry)?);
        if all.len() * parameter.values.len() > MAX_VARIANTS {
            return reader.fail(&matrix.span, format!("more than {MAX_VARIANTS} variants"));
        }
        let with = |(Choice(earlier), at): (Choice, usize)| {
            Choice([earlier, vec![(parameter.clone(), at)]].concat())
        };
        all = all
            .into_iter()
            .cartesian_product(0..parameter.values.len())
            .map(with)
            .collect();
    }
    Some(all)
}

impl Choice {
    /// Such as `rdc-true`, for each parameter.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.0
            .iter()
            .map(|(it, at)| format!("{}-{}", it.name, it.values[*at].0))
    }

    fn find(
        &self,
        reader: &mut Reader<'_>,
        name: &str,
        span: &Span,
    ) -> Option<(&Parameter, usize)> {
        let found = self.0.iter().find(|it| *it.0.name == *name);
        if found.is_none() {
            let known = self.0.iter().map(|it| &*it.0.name).collect_vec();
            reader.unknown(span, "parameter", name, &known);
        }
        found.map(|(parameter, at)| (&**parameter, *at))
    }

    /// A variant's map with this choice made. The text of its sources is left as it is.
    pub fn made_in(&self, reader: &mut Reader<'_>, variant: &Node) -> Node {
        let mut fields = variant.as_map().cloned().unwrap_or_default();
        for (key, entry) in fields.iter_mut() {
            match &**key {
                "build" => entry.node = self.applying(reader, &entry.node, true),
                "expect" => entry.node = self.applying(reader, &entry.node, false),
                "requires" | "run" | "uses" | "fix" => {}
                _ => continue,
            }
            entry.node = self.filled(reader, &entry.node);
        }
        Node {
            span: variant.span.clone(),
            value: Value::Map(Rc::new(fields)),
        }
    }

    /// The steps, or else the clauses, whose `when` admits this choice, without those conditions.
    fn applying(&self, reader: &mut Reader<'_>, node: &Node, are_steps: bool) -> Node {
        let value = match node.as_map().filter(|_| are_steps) {
            Some(steps) => {
                let kept = steps.iter().filter_map(|(name, it)| {
                    let node = self.if_admitted(reader, &it.node)?;
                    Some((name.clone(), Entry { node, ..it.clone() }))
                });
                Value::Map(Rc::new(kept.collect()))
            }
            None if are_steps || node.items().iter().all(|it| it.as_map().is_none()) => {
                return node.clone();
            }
            None => {
                let mut kept = Vec::new();
                for clause in node.items() {
                    let has_when =
                        |it: &Node| it.as_map().is_some_and(|it| it.contains_key("when"));
                    let Some(own) = self.if_admitted(reader, clause) else {
                        continue;
                    };
                    let is_decided = has_when(clause) && !has_when(&own);
                    kept.push(own);
                    // Those after it are for other choices.
                    if is_decided {
                        break;
                    }
                }
                Value::List(Rc::new(kept))
            }
        };
        Node {
            span: node.span.clone(),
            value,
        }
    }

    fn if_admitted(&self, reader: &mut Reader<'_>, node: &Node) -> Option<Node> {
        let mut fields = node.as_map().cloned().unwrap_or_default();
        let Some((conditions, when)) = fields
            .get_mut("when")
            .and_then(|it| Some((it.node.as_map()?.clone(), it)))
        else {
            return Some(node.clone());
        };
        let (own, others): (Map, Map) = conditions
            .into_iter()
            .partition(|it| it.0.starts_with(PREFIX));
        let mut is_admitted = true;
        for (key, entry) in &own {
            let (parameter, at) = self.find(reader, &key[PREFIX.len()..], &entry.key_span)?;
            let values = parameter
                .values
                .iter()
                .map(|it| &*it.0)
                .zip(0..)
                .collect_vec();
            let named = entry
                .node
                .items()
                .iter()
                .filter_map(|it| reader.choice(it, "value", &values));
            is_admitted &= named.collect_vec().contains(&at);
        }
        let is_decided = !own.is_empty() && others.is_empty();
        when.node.value = Value::Map(Rc::new(others));
        if is_decided {
            fields.shift_remove("when");
        }
        is_admitted.then(|| Node {
            span: node.span.clone(),
            value: Value::Map(Rc::new(fields)),
        })
    }

    /// What a text stands for that is one parameter and nothing else, which may be a list.
    fn whole(&self, text: &str) -> Option<&Node> {
        let name = text.strip_prefix("$(matrix.")?.strip_suffix(')')?;
        let (parameter, at) = self.0.iter().find(|it| *it.0.name == *name)?;
        Some(&parameter.values[*at].1)
    }

    fn text(&self, reader: &mut Reader<'_>, text: &Rc<str>, span: &Span) -> Rc<str> {
        if !text.contains("$(matrix.") {
            return text.clone();
        }
        let value = |found: &Captures<'_>| {
            let own = self
                .find(reader, &found[1], span)
                .map(|(it, at)| it.values[at].1.items());
            own.unwrap_or_default()
                .iter()
                .filter_map(Node::as_text)
                .join(" ")
        };
        USE.replace_all(text, value).into()
    }

    fn filled(&self, reader: &mut Reader<'_>, node: &Node) -> Node {
        let value = match &node.value {
            Value::Null => Value::Null,
            Value::Text(text) => match self.whole(text) {
                Some(whole) => return whole.clone(),
                None => Value::Text(self.text(reader, text, &node.span)),
            },
            Value::List(items) => {
                let mut all = Vec::new();
                for item in items.iter() {
                    match item.as_text().and_then(|it| self.whole(it)) {
                        Some(whole) => {
                            all.extend(whole.items().iter().filter(|it| !it.is_null()).cloned())
                        }
                        None => all.push(self.filled(reader, item)),
                    }
                }
                Value::List(Rc::new(all))
            }
            Value::Map(map) => {
                let each = map.iter().map(|(key, it)| {
                    let node = self.filled(reader, &it.node);
                    (
                        self.text(reader, key, &it.key_span),
                        Entry { node, ..it.clone() },
                    )
                });
                Value::Map(Rc::new(each.collect()))
            }
        };
        Node {
            span: node.span.clone(),
            value,
        }
    }
}
