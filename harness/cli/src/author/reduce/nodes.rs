//! The declarations of a source, each with what must be in use for it to be needed.

use std::collections::HashSet;
use std::ops::Range;

use super::declaration::{Declaration, Kind};
use super::outline::{Outline, Unit};
use base::cxx::{self, is_name};

/// Stands for the name of a `static_assert`, which nothing needs unless it is the failure.
pub const ASSERTION: &str = "static assertion";

/// A declaration outside any function.
pub struct Node<'a> {
    pub document: usize,
    pub tokens: Range<usize>,
    /// The class that it is a member of.
    pub class: Option<usize>,
    /// The token of its name, which is no use of that name.
    pub own: Option<usize>,
    /// Whether it may be used after a `.`, as a member or its definition outside its class may.
    pub is_member: bool,
    /// One of these must be used. With none it stays.
    pub names: Vec<&'a str>,
    /// Those of these that are classes must be used too.
    pub signature: Vec<&'a str>,
    /// The tokens of its members, which are nodes of their own.
    pub members: Range<usize>,
}

/// Whether a compiler emits it although nothing uses it.
pub fn is_emitted(outline: &Outline<'_>, unit: &Unit, own: &Declaration) -> bool {
    let head = unit.tokens.start..own.name.unwrap_or(outline.head(unit).end);
    let lazy = [
        "template",
        "static",
        "inline",
        "__inline__",
        "__forceinline__",
        "constexpr",
        "using",
        "typedef",
        "namespace",
    ];
    let has_storage = match own.kind {
        Kind::Function => own.body.is_some(),
        Kind::Other => own.name.is_some() && !outline.has(head.clone(), &["extern"]),
        Kind::Class | Kind::Enum => false,
    };
    let start = unit.tokens.start;
    let is_instance = outline.word(start) == "template"
        && (outline.word(start + 1) != "<" || outline.word(start + 2) == ">" && has_storage);
    is_instance && !outline.has(head.clone(), &["inline", "constexpr"])
        || has_storage && !outline.has(head, &lazy)
}

/// The names by which a declaration is used, or none if it is needed without being named.
fn names_of<'a>(
    outline: &Outline<'a>,
    unit: &Unit,
    own: &Declaration,
    class: Option<&str>,
) -> Vec<&'a str> {
    let start = unit.tokens.start;
    let pragma = outline
        .directive(start)
        .and_then(|it| it.subject_of("pragma"));
    if outline.word(start) == "_Pragma" || pragma.is_some_and(|it| !["once", "pack"].contains(&it))
    {
        return vec!["#pragma"];
    }
    if let Some(directive) = outline.directive(start) {
        return Vec::from_iter(
            directive
                .subject_of("define")
                .or(directive.subject_of("undef")),
        );
    }
    if outline.word(start) == "static_assert" {
        return vec![ASSERTION];
    }
    let name = own.name.map(|it| outline.word(it));
    let has = |words: &[&str]| outline.has(outline.head(unit), words);
    let is_implicit = match (class, own.kind) {
        (_, Kind::Enum) => false,
        _ if outline.word(start) == "using" && outline.word(start + 1) == "namespace" => true,
        (Some(class), Kind::Function) => name == Some(class) || has(&["virtual", "override"]),
        (Some(_), Kind::Other) => !has(&["using", "typedef", "static"]),
        (Some(_), Kind::Class) => false,
        (None, _) => is_emitted(outline, unit, own),
    };
    let enumerators = own
        .body
        .clone()
        .filter(|_| own.kind == Kind::Enum && !has(&["class", "struct"]));
    let enumerators = enumerators
        .into_iter()
        .flatten()
        .filter(|it| matches!(outline.word(it - 1), "{" | ","));
    // As in `typedef struct { ... } name;`.
    let last = own
        .body
        .iter()
        .filter(|_| own.kind != Kind::Function)
        .flat_map(|it| it.end..unit.tokens.end);
    let others = enumerators
        .chain(last)
        .map(|it| outline.word(it))
        .filter(|it| is_name(it));
    name.into_iter()
        .chain(others)
        .filter(|_| !is_implicit)
        .collect()
}

fn signature_of<'a>(outline: &Outline<'a>, unit: &Unit, own: &Declaration) -> Vec<&'a str> {
    let mut all = Vec::new();
    for part in [&own.specialisation, &own.parameters].into_iter().flatten() {
        // A default argument, or a condition, may name a class that the caller has never seen.
        let words = outline
            .words(part.clone())
            .take_while(|it| *it != "=" && !it.contains("enable_if"));
        all.extend(words.filter(|it| is_name(it)));
    }
    let is_friend = own.kind == Kind::Class && outline.has(outline.head(unit), &["friend"]);
    let before = own
        .name
        .filter(|it| *it >= 2 && outline.word(it - 1) == "::" && !is_friend);
    all.extend(before.map(|it| outline.word(it - 2)));
    all
}

pub fn add_nodes<'a>(
    outline: &Outline<'a>,
    document: usize,
    nodes: &mut Vec<Node<'a>>,
    classes: &mut HashSet<&'a str>,
) {
    let (mut around, mut inner_end) = (Vec::<(usize, &str)>::new(), 0);
    for unit in &outline.units {
        if unit.tokens.start < inner_end || outline.is_group(unit) {
            continue;
        }
        while around
            .pop_if(|it| nodes[it.0].tokens.end <= unit.tokens.start)
            .is_some()
        {}
        let (own, class) = (outline.declaration(&unit.tokens), around.last().copied());
        let name = own.name.map_or("", |it| outline.word(it));
        let body = own.body.clone().filter(|_| own.kind == Kind::Class);
        match body {
            Some(_) => around.push((nodes.len(), name)),
            None => inner_end = unit.tokens.end,
        }
        classes.extend(
            (matches!(own.kind, Kind::Class | Kind::Enum)
                && class.is_none()
                && own.specialisation.is_none())
            .then_some(name),
        );
        nodes.push(Node {
            document,
            tokens: unit.tokens.clone(),
            class: class.map(|it| it.0),
            own: own
                .name
                .filter(|_| class.is_some() && own.kind == Kind::Function),
            is_member: class.is_some()
                || own
                    .name
                    .is_some_and(|it| outline.word(it.wrapping_sub(1)) == "::"),
            names: names_of(outline, unit, &own, class.map(|it| it.1)),
            signature: signature_of(outline, unit, &own),
            members: body.unwrap_or_default(),
        });
    }
}

/// Each name among `tokens`, and whether it can only be a member's.
pub fn uses<'a>(
    outline: &Outline<'a>,
    tokens: impl Iterator<Item = usize>,
) -> Vec<(&'a str, bool)> {
    let mut all = Vec::new();
    for at in tokens {
        let (word, before) = (outline.word(at), outline.word(at.wrapping_sub(1)));
        let is_member = matches!(before, "." | "->") && outline.word(at.wrapping_sub(2)) != "."
            || before == "::" && outline.word(at.wrapping_sub(2)) == "std";
        match word.starts_with('#') {
            true => all.extend(cxx::names(word).map(|it| (&word[it], false))),
            false => all.extend(is_name(word).then_some((word, is_member))),
        }
    }
    all
}
