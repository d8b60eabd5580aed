//! Proposes the few rewrites that free whole lines: without them, what a statement merely mentions
//! could never be cut. All other work on tokens is left to C-Vise.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;

use super::candidate::{Cut, Edit};
use super::cuts::{Cutter, Document};
use super::outline::{Outline, Unit};
use base::cxx::is_name;

/// The longest line that joining a block's lines may make.
const WIDTH: usize = 100;

/// Tokens, and what takes their place.
type Rewrite = (Range<usize>, String);

/// The name of the variable that `tokens` declare as `TYPE name = ...;`, as a token.
fn initialised(outline: &Outline<'_>, tokens: &Range<usize>) -> Option<usize> {
    let equals = tokens.clone().find(|at| outline.word(*at) == "=")?;
    let is_type = |word: &str| is_name(word) || ["*", "&", "::", "<", ">"].contains(&word);
    let is_declaration = equals >= tokens.start + 2
        && is_name(outline.word(tokens.start))
        && is_name(outline.word(equals - 1))
        && outline.words(tokens.start..equals).all(is_type);
    is_declaration.then_some(equals - 1)
}

fn uses(outline: &Outline<'_>, tokens: Range<usize>, name: &str) -> Vec<usize> {
    let is_member = |at: usize| matches!(outline.word(at.wrapping_sub(1)), "." | "->");
    Vec::from_iter(tokens.filter(|at| outline.word(*at) == name && !is_member(*at)))
}

impl Document<'_> {
    fn rewrites(&self, all: Vec<Rewrite>) -> Option<Vec<Cut>> {
        let ranges = Vec::from_iter(all.iter().map(|(tokens, _)| self.outline.bytes(tokens)));
        let cuts = self.cuts(ranges)?.into_iter().zip(all);
        Some(cuts.map(|(cut, (_, text))| Cut { text, ..cut }).collect())
    }

    fn text(&self, tokens: &Range<usize>) -> &str {
        &self.outline.text[self.outline.bytes(tokens)]
    }

    /// A variable of a function goes, and a number or its one use's value takes its place.
    fn local(&self, unit: &Unit) -> Option<Vec<Vec<Rewrite>>> {
        let outline = &self.outline;
        let (at, end) = (initialised(outline, &unit.tokens)?, unit.tokens.end);
        let (name, function) = (outline.word(at), &outline.units[unit.function?]);
        let used = uses(outline, end..function.tokens.end, name);
        let value = Some(at + 2..end - 1).filter(|it| !it.is_empty() && !used.is_empty())?;
        if outline.word(end) == name && outline.word(end + 1).ends_with('=') {
            return Some(vec![vec![(at + 1..end + 2, "=".to_owned())]]);
        }
        let is_single =
            value.len() == 1 || matches!(outline.word(used[0] + 1), ";" | "," | ")" | "]");
        let own = match self.text(&value) {
            text if is_single => text.to_owned(),
            text => format!("({text})"),
        };
        // A step of 0 would end no loop.
        let has_loop = outline.has(function.tokens.clone(), &["for", "while"]);
        let values = [
            (used.len() == 1).then_some(own),
            Some(u8::from(has_loop).to_string()),
        ];
        let replaced = |value: String| {
            let each = used.iter().map(|at| (*at..at + 1, value.clone()));
            each.chain([(unit.tokens.clone(), String::new())]).collect()
        };
        Some(values.into_iter().flatten().map(replaced).collect())
    }

    /// The body of an `if`, or of a loop with no other in it, takes its place. A counter is then 0.
    fn unwrapped(&self, unit: &Unit) -> Option<Vec<Cut>> {
        let (outline, Range { start, end }) = (&self.outline, unit.tokens.clone());
        let close = outline.closer(start + 1)?;
        let braces = usize::from(outline.word(close + 1) == "{");
        let body = close + 1 + braces..end - braces;
        let is_control = matches!(outline.word(start), "if" | "for" | "while");
        if !is_control || body.is_empty() || outline.has(body.clone(), &["for", "while", "else"]) {
            return None;
        }
        let counter = initialised(outline, &(start + 2..close)).map(|at| outline.word(at));
        let (mut text, mut from) = (String::new(), outline.tokens[body.start].start);
        for at in counter.map_or(Vec::new(), |it| uses(outline, body.clone(), it)) {
            text += &format!("{}0", &outline.text[from..outline.tokens[at].start]);
            from = outline.tokens[at].end;
        }
        text += &outline.text[from..outline.bytes(&body).end];
        self.rewrites(vec![(start..end, text)])
    }

    /// A block with at most one statement goes on one line.
    fn joined(&self, unit: &Unit) -> Option<Cut> {
        let (outline, open) = (&self.outline, unit.body?);
        let block = open..outline.closer(open)? + 1;
        let (range, own) = (outline.bytes(&block), self.text(&block));
        let column = outline.text[..range.start].rsplit('\n').next()?.len();
        let text = match block.len() {
            2 => "{}".to_owned(),
            _ => own.lines().map(str::trim).join(" "),
        };
        let ends = outline.words(block).filter(|it| matches!(*it, ";" | "{"));
        let is_simple = ends.count() <= 2;
        let fits =
            is_simple && own.contains('\n') && !own.contains(['#', '\\']) && !own.contains("//");
        (fits && column + text.len() <= WIDTH).then(|| Cut {
            file: self.name.clone(),
            range,
            text,
        })
    }
}

impl Cutter<'_> {
    pub fn locals(&self) -> Vec<Edit> {
        let mut edits = Vec::new();
        for (document, unit) in self.units() {
            let rewrites = document.local(unit).into_iter().flatten();
            let cuts = rewrites.filter_map(|it| document.rewrites(it));
            edits.extend(cuts.chain(document.unwrapped(unit)).map(Edit::Cut));
        }
        edits
    }

    /// For each name, its declarations go. A call of it leaves its arguments, and any other use a 1.
    pub fn globals(&self) -> Vec<Edit> {
        let mut all: BTreeMap<&str, Vec<Vec<Rewrite>>> = BTreeMap::new();
        let documents = Vec::from_iter(self.cxx());
        for (at, document) in documents.iter().enumerate() {
            for (name, unit) in document.globals() {
                if !matches!(document.outline.word(unit.tokens.start), "struct" | "class") {
                    let each = all.entry(name).or_insert(vec![Vec::new(); documents.len()]);
                    each[at].push((unit.tokens.clone(), String::new()));
                }
            }
        }
        for (at, document) in documents.iter().enumerate() {
            let outline = &document.outline;
            for token in 0..outline.tokens.len() {
                let Some(own) = all.get_mut(outline.word(token)).map(|each| &mut each[at]) else {
                    continue;
                };
                let is_qualified = outline.word(token.wrapping_sub(1)) == "::";
                let start = token.saturating_sub(if is_qualified { 2 } else { 0 });
                match outline.closer(token + 1) {
                    _ if own.iter().any(|(it, _)| it.contains(&token)) => {}
                    Some(close) if outline.word(token + 1) == "(" && close > token + 2 => {
                        let call = [start..token + 2, close..close + 1];
                        own.extend(call.map(|it| (it, String::new())));
                    }
                    close => own.push((start..close.unwrap_or(token) + 1, "1".to_owned())),
                }
            }
        }
        let edit = |each: Vec<Vec<Rewrite>>| {
            Edit::all_of(documents.iter().zip(each).map(|(it, own)| it.rewrites(own)))
        };
        all.into_values().filter_map(edit).collect()
    }

    pub fn short_blocks(&self) -> Vec<Edit> {
        let cuts = self.units().filter_map(|(it, unit)| it.joined(unit));
        cuts.map(|it| Edit::Cut(vec![it])).collect()
    }
}
