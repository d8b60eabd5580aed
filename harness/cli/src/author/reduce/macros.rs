//! Expands the macros that a text defines under no condition, so that its declarations can be told
//! by their brackets. The definitions stay, for the conditionals and the other macros that use them.

use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;

use base::cxx::{self, Branching, Directive, is_name};

/// How many tokens expansion may make for each of the text's own, and how deep arguments may nest.
const MOST_GROWTH: usize = 50;
const MOST_DEPTH: usize = 64;

#[derive(Clone)]
struct Token {
    /// The blank space before it.
    gap: Rc<str>,
    text: Rc<str>,
    /// The macros that it came from, which are not expanded in it again.
    hidden: Rc<Vec<Rc<str>>>,
}

struct Macro {
    /// The last is `__VA_ARGS__` if it takes any number.
    parameters: Option<Vec<Rc<str>>>,
    body: Vec<Token>,
}

const REST: &str = "__VA_ARGS__";

fn split(text: &str, places: impl Iterator<Item = std::ops::Range<usize>>) -> Vec<Token> {
    let (mut from, hidden) = (0, Rc::new(Vec::new()));
    let token = |place: std::ops::Range<usize>| {
        let gap = text[std::mem::replace(&mut from, place.end)..place.start].replace('\\', "");
        Token {
            gap: gap.into(),
            text: text[place].into(),
            hidden: hidden.clone(),
        }
    };
    places.map(token).collect()
}

impl Macro {
    fn read(operand: &str) -> Option<Self> {
        let mut body = split(
            operand,
            cxx::pieces(operand).filter(|it| !operand[it.clone()].trim().is_empty()),
        );
        let has_parameters = body
            .get(1)
            .is_some_and(|it| &*it.text == "(" && it.gap.is_empty());
        let head = if has_parameters {
            body.iter().position(|it| &*it.text == ")")?
        } else {
            0
        };
        let head = body
            .drain(..=head.min(body.len().checked_sub(1)?))
            .skip(1)
            .map(|it| it.text)
            .collect_vec();
        let mut names = head.iter().filter(|it| is_name(it)).cloned().collect_vec();
        if let Some(dots) = head.iter().position(|it| &**it == ".") {
            // A name before the dots is gcc's own form.
            names.push(Some(REST.into()).filter(|_| !is_name(&head[dots - 1]))?);
        }
        let is_plain = body.iter().all(|it| &*it.text != "__VA_OPT__");
        is_plain.then(|| Self {
            parameters: has_parameters.then_some(names),
            body,
        })
    }
}

/// Takes a call's arguments from the end of `rest`, which is in reverse.
fn take_arguments(rest: &mut Vec<Token>, parameters: &[Rc<str>]) -> Option<Vec<Vec<Token>>> {
    let is_open_ended = parameters.last().is_some_and(|it| &**it == REST);
    let (mut all, mut depth) = (vec![Vec::new()], 0);
    rest.last().filter(|it| &*it.text == "(")?;
    for (at, token) in rest.iter().enumerate().rev().skip(1) {
        match &*token.text {
            ")" if depth == 0 => {
                rest.truncate(at);
                return Some(all);
            }
            "," if depth == 0 && !(is_open_ended && all.len() == parameters.len()) => {
                all.push(Vec::new())
            }
            text if text.starts_with('#') => return None,
            text => {
                depth += i32::from(text == "(") - i32::from(text == ")");
                all.last_mut()?.push(token.clone());
            }
        }
    }
    None
}

struct Expander {
    macros: HashMap<Rc<str>, Rc<Macro>>,
    conditionals: usize,
    fuel: usize,
}

impl Expander {
    fn note(&mut self, directive: Directive<'_>) {
        match directive.branching() {
            Some(Branching::If) => self.conditionals += 1,
            Some(Branching::End) => self.conditionals = self.conditionals.saturating_sub(1),
            _ => {}
        }
        let defined = directive.subject_of("define");
        if let Some(name) = defined.or(directive.subject_of("undef")) {
            self.macros.remove(name);
            let read = defined
                .filter(|_| self.conditionals == 0)
                .and_then(|_| Macro::read(directive.operand));
            self.macros
                .extend(read.map(|it| (name.into(), Rc::new(it))));
        }
    }

    fn substituted(
        &mut self,
        own: &Macro,
        arguments: &[Vec<Token>],
        depth: usize,
    ) -> Option<Vec<Token>> {
        let argument = |token: &Token| {
            let at = own
                .parameters
                .as_ref()?
                .iter()
                .position(|it| *it == token.text)?;
            Some(arguments.get(at).cloned().unwrap_or_default())
        };
        let is_hash = |at: usize| own.body.get(at).is_some_and(|it| &*it.text == "#");
        let (mut made, mut at, mut was_empty) = (Vec::<Token>::new(), 0, false);
        while at < own.body.len() {
            let gap = own.body[at].gap.clone();
            let is_pasted = is_hash(at) && is_hash(at + 1);
            at += 2 * usize::from(is_pasted);
            let is_quoted = is_hash(at);
            at += usize::from(is_quoted);
            let token = own.body.get(at)?;
            let mut part = match argument(token) {
                Some(given) if is_quoted => {
                    let text = format!("{:?}", written(&given).split_whitespace().join(" "));
                    vec![Token {
                        text: text.into(),
                        ..token.clone()
                    }]
                }
                Some(given) if is_pasted || is_hash(at + 1) && is_hash(at + 2) => given,
                Some(given) => self.expanded(given, depth + 1)?,
                None => vec![token.clone()],
            };
            part.iter_mut().take(1).for_each(|it| it.gap = gap.clone());
            let is_empty = part.is_empty() && (!is_pasted || was_empty);
            match made.last_mut().filter(|_| is_pasted && !was_empty) {
                Some(last) if &*last.text == "," => drop(made.pop_if(|_| part.is_empty())),
                Some(last) if !part.is_empty() => {
                    last.text = format!("{}{}", last.text, part.remove(0).text).into()
                }
                _ => {}
            }
            self.fuel = self.fuel.checked_sub(part.len() + 1)?;
            made.extend(part);
            (at, was_empty) = (at + 1, is_empty);
        }
        Some(made)
    }

    fn expanded(&mut self, mut rest: Vec<Token>, depth: usize) -> Option<Vec<Token>> {
        MOST_DEPTH.checked_sub(depth)?;
        rest.reverse();
        let mut done = Vec::new();
        while let Some(token) = rest.pop() {
            Directive::parse(&token.text)
                .into_iter()
                .for_each(|it| self.note(it));
            let own = self
                .macros
                .get(&token.text)
                .filter(|_| !token.hidden.contains(&token.text))
                .cloned();
            let call = own.and_then(|own| {
                let arguments = own
                    .parameters
                    .as_ref()
                    .map_or(Some(Vec::new()), |it| take_arguments(&mut rest, it))?;
                Some((own, arguments))
            });
            let Some((own, arguments)) = call else {
                done.push(token);
                continue;
            };
            let made = self.substituted(&own, &arguments, depth)?;
            let hidden = Rc::new([&token.hidden[..], &[token.text]].concat());
            // What follows an empty expansion must not join what came before it.
            let keeps_gap = made.is_empty() && rest.last().is_some_and(|it| it.gap.contains('\n'));
            rest.extend(made.into_iter().rev().map(|it| Token {
                hidden: hidden.clone(),
                ..it
            }));
            rest.last_mut()
                .filter(|_| !keeps_gap)
                .into_iter()
                .for_each(|it| it.gap = token.gap.clone());
        }
        Some(done)
    }
}

fn written(tokens: &[Token]) -> String {
    tokens.iter().flat_map(|it| [&*it.gap, &*it.text]).collect()
}

/// `text` has no comments. `None` if it would grow beyond reason.
pub fn expanded(text: &str) -> Option<String> {
    let tokens = split(text, cxx::tokens(text));
    let mut expander = Expander {
        macros: HashMap::new(),
        conditionals: 0,
        fuel: tokens.len() * MOST_GROWTH,
    };
    Some(written(&expander.expanded(tokens, 0)?) + "\n")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn last_line(text: &str) -> Option<String> {
        Some(cxx::words(expanded(text)?.lines().last()?).join(" "))
    }

    #[test]
    fn macros_expand_as_a_preprocessor_expands_them() {
        let start = "#define E\n#define N 3\n#define CAT(a, b) a##b\n#define VIA(a, b) CAT(a, b)\n#define S(x) #x\n\
            #define LOG(f, ...) p(f, ##__VA_ARGS__)\n#define ALIAS CAT\n#define me me + 1\n\
            #ifdef __CUDA_ARCH__\n#define SIDE 1\n#endif\n#define OLD 1\n#undef OLD\n";
        for (line, want) in [
            ("E int E x = N;", "int x = 3 ;"),
            ("CAT(x, N) VIA(x, N) a CAT(, y) CAT(z, )", "xN x3 a y z"),
            ("S(a \"b\")", r#""a \"b\"""#),
            (
                "LOG(1) LOG(1, (2, 3), N)",
                "p ( 1 ) p ( 1 , ( 2 , 3 ) , 3 )",
            ),
            ("ALIAS(a, b) CAT; me", "ab CAT ; me + 1"),
            ("SIDE OLD", "SIDE OLD"),
        ] {
            assert_eq!(last_line(&format!("{start}{line}")).unwrap(), want);
        }
    }

    #[test]
    fn a_text_that_would_explode_is_left_alone() {
        let doubling = (1..60)
            .map(|it| format!("#define M{it} M{0} M{0}\n", it - 1))
            .join("");
        assert_eq!(expanded(&format!("{doubling}M59")), None);
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn any_text_keeps_its_directives(text in r"((\n#define [AB](\((x|\.\.\.)?\))? )|[ABx(),.] ?|x ?##? ?x|\n){0,30}") {
            let directives = |text: &str| cxx::directives(text).map(|it| it.1.operand.trim().to_owned()).filter(|it| it.starts_with(['A', 'B'])).count();
            prop_assert!(expanded(&text).is_none_or(|it| directives(&it) == directives(&text)));
        }
    }
}
