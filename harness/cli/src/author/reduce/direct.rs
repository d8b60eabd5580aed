//! Writes a kernel that does nothing but use one symbol. A library such as Kokkos reaches its user's
//! device code through many templates, and with this kernel none of them is needed.

use itertools::Itertools;

use base::cxx::is_name;

/// Splits at each `mark` that is in no bracket.
fn outer_parts<'a>(text: &'a str, mark: &str) -> Vec<&'a str> {
    let (mut parts, mut depth, mut start) = (Vec::new(), 0, 0);
    for (at, letter) in text.char_indices() {
        depth += i32::from("<([".contains(letter)) - i32::from(">)]".contains(letter));
        if depth == 0 && at >= start && text[at..].starts_with(mark) {
            parts.push(text[start..at].trim());
            start = at + mark.len();
        }
    }
    parts.push(text[start..].trim());
    parts
}

/// The name and the parameters of a demangled function.
fn signature(symbol: &str) -> Option<(&str, Vec<&str>)> {
    let (mut depth, end) = (0, symbol.rfind(')')?);
    let mut letters = symbol[..=end].char_indices().rev();
    let (open, _) = letters.find(|(_, letter)| {
        depth += i32::from(*letter == ')') - i32::from(*letter == '(');
        depth == 0
    })?;
    let parameters = outer_parts(&symbol[open + 1..end], ",").into_iter();
    // A template's name comes after its result's type.
    let name = outer_parts(&symbol[..open], " ").pop()?;
    Some((name, parameters.filter(|it| !it.is_empty()).collect()))
}

/// A demangled symbol without its scopes, its template's arguments and its parameters. An operator
/// goes by its class.
pub fn bare_name(symbol: &str) -> Option<String> {
    let scopes = outer_parts(signature(symbol).map_or(symbol, |it| it.0), "::");
    let own = scopes.into_iter().rfind(|it| !it.starts_with("operator"))?;
    let own = own.split('<').next()?.rsplit([' ', '~']).next()?;
    Some(own.to_owned()).filter(|it| is_name(it))
}

fn kernel(parameters: &[String], statement: &str) -> String {
    let (list, zeros) = (
        parameters.join(", "),
        vec!["0"; parameters.len()].join(", "),
    );
    // nvlink may leave out a kernel that no host code launches.
    format!(
        "__global__ void uses_it({list}) {{ {statement}; }}\nvoid launches_it() {{ uses_it<<<1, 1>>>({zeros}); }}\n"
    )
}

/// The ways to use `symbol`, which is demangled. Its name does not tell a class from a namespace.
pub fn kernels_using(symbol: &str) -> Vec<String> {
    let Some((name, types)) = signature(symbol) else {
        return vec![kernel(
            &["size_t* address".to_owned()],
            &format!("*address = (size_t)&{symbol}"),
        )];
    };
    // A kernel takes no reference, and a pointer needs no more of a class than its name.
    let pointer = |(rank, name): (usize, &&str)| format!("{}* a{rank}", name.trim_end_matches('&'));
    let parameters = types.iter().enumerate().map(pointer).collect_vec();
    let arguments = (0..types.len()).map(|it| format!("*a{it}")).join(", ");
    let mut scopes = outer_parts(name, "::");
    let (own, class) = (scopes.pop().unwrap_or_default(), scopes.join("::"));
    if scopes
        .last()
        .is_some_and(|it| it.split('<').next() == Some(own))
    {
        return vec![kernel(&parameters, &format!("(void){class}({arguments})"))];
    }
    let with_object = [&[format!("{class}* object")], &parameters[..]].concat();
    let method =
        (!class.is_empty()).then(|| kernel(&with_object, &format!("object->{own}({arguments})")));
    [kernel(&parameters, &format!("{name}({arguments})"))]
        .into_iter()
        .chain(method)
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_kernel_is_written_for_a_function_a_method_a_constructor_and_a_variable() {
        for (symbol, rank, want) in [
            (
                "double n::f<A<int, 2> >(A<int, 2> const&, unsigned int)",
                0,
                "(A<int, 2> const* a0, unsigned int* a1) { n::f<A<int, 2> >(*a0, *a1); }",
            ),
            (
                "n::S<n::T>::operator()() const",
                1,
                "(n::S<n::T>* object) { object->operator()(); }",
            ),
            ("S<int>::S(int)", 0, "(int* a0) { (void)S<int>(*a0); }"),
            (
                "n::table",
                0,
                "(size_t* address) { *address = (size_t)&n::table; }",
            ),
        ] {
            let written = &kernels_using(symbol)[rank];
            assert!(written.contains(want), "{written}");
        }
        assert_eq!(
            bare_name("A<n::B> n::S<int>::f<n::C>(n::D) const").unwrap(),
            "f"
        );
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn any_text_gives_a_kernel(symbol in "([<>(),& é]|::|:|a){0,16}") {
            prop_assert!(kernels_using(&symbol)[0].starts_with("__global__"));
        }
    }
}
