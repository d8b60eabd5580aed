//! Which types in some headers a macro changes, and which functions take those types.

use std::collections::{BTreeMap, BTreeSet};

use super::{Branching, Directive, is_name, words};
use crate::support::pattern;

/// It chooses between two layouts of `std::string` and `std::list`.
pub const STRING_ABI: &str = "_GLIBCXX_USE_CXX11_ABI";

// How the body of a macro starts if that is a type or a size, and not an attribute or a statement.
pattern!(
    TYPE_OR_SIZE = r"^(\(*\d|(un)?signed\b|char\b|short\b|int\b|long\b|float\b|double\b|(std::)?u?int\d+_t\b|(std::)?size_t\b|_*half\b)"
);
pattern!(ATTRIBUTE = r"^(alignas|decltype|sizeof|noexcept|__\w+__)$");

#[derive(Default)]
struct Class<'a> {
    name: Option<&'a str>,
    /// The type or macro that changes it.
    cause: Option<&'a str>,
    /// It has had a member that is there only under the macro.
    has_extra: bool,
    methods: Vec<&'a str>,
}

/// What depends on one macro, in the headers that it has read.
pub struct Dependence<'a> {
    subject: &'a str,
    /// Whether members that only follow all the others count. They move nothing but in an array.
    counts_last_members: bool,
    pub types: BTreeSet<&'a str>,
    /// Those that are only declared there, each with such a type that it takes or gives.
    pub functions: BTreeMap<&'a str, &'a str>,
}

/// The name before the first parenthesis that opens parameters.
fn function_name<'a>(statement: &[&'a str]) -> Option<&'a str> {
    let head = statement.split(|it| *it == "=").next()?;
    let opens = |it: &&[&str]| is_name(it[0]) && !ATTRIBUTE.is_match(it[0]) && it[1] == "(";
    let found = head.windows(3).find(opens).filter(|it| it[2] != "*");
    found.map(|it| it[0]).filter(|_| !head.contains(&"typedef"))
}

impl<'a> Dependence<'a> {
    pub fn on(subject: &'a str, counts_last_members: bool) -> Self {
        Self {
            types: BTreeSet::from([subject]),
            functions: BTreeMap::new(),
            counts_last_members,
            subject,
        }
    }

    fn cause_in(&self, tokens: &[&'a str]) -> Option<&'a str> {
        let is_standard = |it: &&[&str]| {
            self.subject == STRING_ABI && matches!(it, ["std", "::", "string" | "wstring" | "list"])
        };
        let own = tokens.iter().copied().find(|it| self.types.contains(it));
        own.or_else(|| Some(tokens.windows(3).find(is_standard)?[2]))
    }

    fn define(&mut self, directive: Directive<'a>, is_conditional: bool) {
        if let Some(name) = directive.subject_of("define") {
            let body = directive
                .operand
                .strip_prefix(name)
                .filter(|it| !it.starts_with('('));
            let body = body.unwrap_or_default().trim();
            let uses_one = words(body).next().is_some_and(|it| self.types.contains(it));
            if uses_one || is_conditional && TYPE_OR_SIZE.is_match(body) {
                self.types.insert(name);
            }
        }
    }

    /// `branch` is `Some` under a condition on the macro, and true if that is not its first branch.
    fn declare(
        &mut self,
        statement: &[&'a str],
        class: Option<&mut Class<'a>>,
        branch: Option<bool>,
    ) {
        let cause = self.cause_in(statement);
        let has = |all: &[&str]| statement.iter().any(|it| all.contains(it));
        match (function_name(statement), class) {
            (Some(name), class) => {
                self.functions.extend(cause.map(|it| (name, it)));
                class.into_iter().for_each(|it| it.methods.push(name));
            }
            (None, Some(class))
                if !statement.is_empty() && !has(&["typedef", "using", "static", "friend"]) =>
            {
                let moves = match branch {
                    Some(is_other) => is_other || self.counts_last_members,
                    None => class.has_extra,
                };
                class.has_extra |= branch.is_some();
                class.cause = class.cause.or(cause).or(moves.then_some(self.subject));
            }
            _ if (cause.is_some() || branch.is_some())
                && has(&["typedef", "using", "const", "constexpr"]) =>
            {
                let head = statement.split(|it| ["=", "[", ")"].contains(it)).next();
                self.types
                    .extend(head.into_iter().flatten().rfind(|it| is_name(it)));
            }
            _ => {}
        }
    }

    /// A header is read after those that it includes, or else again.
    pub fn read(&mut self, text: &'a str) {
        // For each conditional, whether it tests the macro and is past its first branch.
        let mut conditions: Vec<(bool, bool)> = Vec::new();
        // `None` is a namespace.
        let mut scopes: Vec<Option<Class<'a>>> = Vec::new();
        let (mut statement, mut skipped_depth) = (Vec::new(), 0_usize);
        for token in words(text) {
            let branch = conditions.iter().rfind(|it| it.0).map(|it| it.1);
            if let Some(directive) = Directive::parse(token) {
                let tests = words(directive.operand).any(|it| it == self.subject);
                match (directive.branching(), conditions.last_mut()) {
                    (Some(Branching::If), _) => conditions.push((tests, false)),
                    (Some(Branching::Else), Some(last)) => *last = (last.0 || tests, true),
                    (Some(_), _) => drop(conditions.pop()),
                    (None, _) => self.define(directive, branch.is_some()),
                }
                continue;
            }
            match token {
                "{" if skipped_depth > 0 => skipped_depth += 1,
                "}" if skipped_depth > 0 => skipped_depth -= 1,
                _ if skipped_depth > 0 => {}
                "{" => {
                    let keyword = statement
                        .iter()
                        .rposition(|it| ["struct", "class", "union"].contains(it));
                    let is_function =
                        function_name(&statement).is_some() || statement.last() == Some(&")");
                    if statement.contains(&"namespace") || statement == ["extern", "\"C\""] {
                        scopes.push(None);
                    } else if let Some(at) =
                        keyword.filter(|_| !is_function && !statement.contains(&"enum"))
                    {
                        let head = statement[at + 1..]
                            .split(|it| *it == ":")
                            .next()
                            .unwrap_or_default();
                        scopes.push(Some(Class {
                            name: head
                                .iter()
                                .copied()
                                .rfind(|it| is_name(it) && *it != "final"),
                            cause: self.cause_in(&statement[at + 1 + head.len()..]),
                            ..Class::default()
                        }));
                    } else {
                        skipped_depth = 1;
                        if !is_function {
                            continue;
                        }
                    }
                    statement.clear();
                }
                "}" => {
                    statement.clear();
                    if let Some(Class {
                        name,
                        cause: Some(cause),
                        methods,
                        ..
                    }) = scopes.pop().flatten()
                    {
                        self.types.extend(name);
                        self.functions
                            .extend(methods.into_iter().map(|it| (it, name.unwrap_or(cause))));
                        // What follows is the name of a member, or that which a typedef gives.
                        statement.extend(
                            scopes
                                .last()
                                .is_none_or(Option::is_none)
                                .then_some("typedef"),
                        );
                        statement.push(self.subject);
                    }
                }
                ";" => {
                    self.declare(
                        &statement,
                        scopes.last_mut().and_then(Option::as_mut),
                        branch,
                    );
                    statement.clear();
                }
                _ => statement.push(token),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn takers(subject: &str, text: &str, counts_last_members: bool) -> Vec<String> {
        let mut found = Dependence::on(subject, counts_last_members);
        found.read(text);
        Vec::from_iter(found.functions.keys().map(|it| (*it).to_owned()))
    }

    #[test]
    fn a_function_depends_on_a_macro_only_through_a_layout() {
        let takes = "extern \"C\" {\nvoid f(const S *s);\nvoid g(int);\n}";
        for (types, is_found) in [
            (
                "#ifdef M\ntypedef double real;\n#else\nusing real = float;\n#endif\nstruct S { real x; };",
                true,
            ),
            (
                "#if M\n#define N 4\n#else\n#define N 2\n#endif\ntypedef struct { int a[N]; } S;",
                true,
            ),
            (
                "namespace n { struct S { char *p;\n#ifdef M\nint d = 0;\n#endif\nint w{1}; }; }",
                true,
            ),
            (
                "struct B { M x; }; class __align__(8) S : public B { int y; };",
                true,
            ),
            ("struct S { int w;\n#ifdef M\nint d;\n#endif\n};", false),
            (
                "struct S {\n#ifdef M\nvoid dump() const { M; }\nstatic int n;\n#endif\nint w; };",
                false,
            ),
            (
                "#ifdef M\n#define API __attribute__((weak))\n#endif\nstruct API S { int w; };",
                false,
            ),
            ("#ifdef OTHER\ntypedef double S;\n#endif", false),
        ] {
            let found = takers("M", &format!("{types}\n{takes}"), false);
            assert_eq!(found, Vec::from_iter(is_found.then_some("f")), "{types}");
        }
        assert_eq!(
            takers("M", "struct S { S();\n#ifdef M\nint d;\n#endif\n};", true),
            ["S"]
        );
        let text = "struct S { std::string name; }; bool f(S &); void g(char *string);";
        assert_eq!(takers(STRING_ABI, text, false), ["f"]);
    }

    proptest! {
        #![proptest_config(crate::support::testing::seeded())]

        #[test]
        fn nothing_depends_on_a_macro_that_is_never_named(
            text in "(struct |typedef |S |f|[(){};=:*]|\n#if A\n|\n#else\n|\n#endif\n|\n#define S 1\n){0,40}",
        ) {
            prop_assert!(takers("M", &text, true).is_empty());
            prop_assert!(takers("A", &text, true).iter().all(|it| is_name(it)));
        }
    }
}
