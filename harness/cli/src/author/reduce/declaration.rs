//! What a declaration outside any function declares, read from its tokens alone.

use std::ops::Range;

use super::outline::Outline;
use base::cxx::is_name;
use base::support::pattern;

// What may stand before a `(` without being the name that is declared.
pattern!(
    SPECIFIER = r"^(__attribute__|__declspec|__launch_bounds__|__align__|__location__|_Pragma|alignas|decltype|explicit|noexcept|requires)$"
);
pattern!(
    KEYWORD = r"^(void|int|float|double|char|long|bool|unsigned|const|final|static_assert|public|private|protected)$"
);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    Class,
    Enum,
    Function,
    /// A variable, an alias, or anything else.
    #[default]
    Other,
}

/// Each number is a token's.
#[derive(Debug, Default)]
pub struct Declaration {
    pub kind: Kind,
    /// `None` for an operator too.
    pub name: Option<usize>,
    /// What is in the angle brackets after the name.
    pub specialisation: Option<Range<usize>>,
    pub parameters: Option<Range<usize>>,
    /// The colon before its bases, or before its members' initialisers.
    pub colon: Option<usize>,
    /// With the braces.
    pub body: Option<Range<usize>>,
}

impl Outline<'_> {
    /// The token after the `>` that closes the `<` at `open`.
    fn after_angles(&self, open: usize, end: usize) -> Option<usize> {
        let (mut at, mut depth) = (open, 0);
        while at < end {
            match self.word(at) {
                "<" if is_name(self.word(at.wrapping_sub(1))) && self.word(at + 1) != "<" => {
                    depth += 1
                }
                ">" if depth <= 1 => return Some(at + 1),
                ">" => depth -= 1,
                _ => at = self.closer(at).unwrap_or(at),
            }
            at += 1;
        }
        None
    }

    pub fn declaration(&self, tokens: &Range<usize>) -> Declaration {
        let (mut found, mut at, end) = (Declaration::default(), tokens.start, tokens.end);
        while at < end {
            let (word, next) = (self.word(at), self.word(at + 1));
            let mut after = self.closer(at).unwrap_or(at) + 1;
            match word {
                "template" if next == "<" => after = self.after_angles(at + 1, end).unwrap_or(end),
                "[" if next == "[" => {}
                _ if next == "(" && SPECIFIER.is_match(word) => {
                    after = self.closer(at + 1).unwrap_or(at) + 1
                }
                "enum" => found.kind = Kind::Enum,
                "class" | "struct" | "union" if found.kind == Kind::Enum => {}
                "class" | "struct" | "union" => found.kind = Kind::Class,
                "operator" => {
                    (found.name, found.specialisation) = (None, None);
                    after = (at + 2..end)
                        .find(|it| self.word(*it) == "(")
                        .unwrap_or(end);
                }
                // A pointer to a function, or a reference to an array.
                "(" if matches!(next, "*" | "&") => {
                    found.name = (at..after).rfind(|it| is_name(self.word(*it)));
                    break;
                }
                "(" => {
                    (found.kind, found.parameters) =
                        (Kind::Function, Some(at + 1..after.max(at + 2) - 1));
                    break;
                }
                "[" | "{" | "=" | ";" | ":" | "," => break,
                _ if is_name(word) && !KEYWORD.is_match(word) => {
                    let closed = (next == "<")
                        .then(|| self.after_angles(at + 1, end))
                        .flatten();
                    (found.name, found.specialisation) =
                        (Some(at), closed.map(|it| at + 2..it - 1));
                    after = closed.unwrap_or(after);
                }
                _ => {}
            }
            at = after;
        }
        while at < end && found.kind != Kind::Other {
            let after = self.closer(at).filter(|it| *it < end).unwrap_or(at) + 1;
            match self.word(at) {
                ":" if found.body.is_none() => found.colon = found.colon.or(Some(at)),
                "{" if after > at + 1 => found.body = Some(at..after),
                _ => {}
            }
            at = after;
        }
        if self.word(tokens.start) == "static_assert" {
            return Declaration::default();
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_is_found_behind_templates_attributes_and_return_types() {
        for (text, kind, name, body) in [
            (
                "template <class T, bool = sizeof(T) < 2> struct alignas(8) A final : B<T{}> { int x; };",
                Kind::Class,
                "A",
                "{ int x; }",
            ),
            ("template <> struct is<A<int>> {};", Kind::Class, "is", "{}"),
            (
                "[[nodiscard]] std::enable_if_t<(N > 1), A<T>> B<T>::f(int a) const { g(); }",
                Kind::Function,
                "f",
                "{ g(); }",
            ),
            (
                "A(int a) : x{a}, y(2) { z(); }",
                Kind::Function,
                "A",
                "{ z(); }",
            ),
            ("T operator()(int i) { }", Kind::Function, "", "{ }"),
            ("struct S* make();", Kind::Function, "make", ""),
            (
                "typedef void (*callback)(int);",
                Kind::Other,
                "callback",
                "",
            ),
            (
                "template <class T> using same = A<T, T>;",
                Kind::Other,
                "same",
                "",
            ),
            ("enum class E : int { a };", Kind::Enum, "E", "{ a }"),
            ("static_assert(f(1));", Kind::Other, "", ""),
        ] {
            let outline = Outline::new(text);
            let found = outline.declaration(&outline.units[0].tokens);
            let own = found.body.map_or("", |it| &text[outline.bytes(&it)]);
            assert_eq!(
                (
                    found.kind,
                    found.name.map_or("", |it| outline.word(it)),
                    own
                ),
                (kind, name, body),
                "{text}"
            );
        }
    }
}
