//! What a tool's errors say, apart from where they happened.

use indexmap::IndexSet;

use base::support::{pattern, without_colour};

// The words of a linker or the loader, which need not follow `error:`.
pattern!(
    PHRASE = r"undefined (reference to|symbol:)|multiple definition of|duplicate symbol:|cannot find -l|relocation (truncated|\S+ against)|hidden symbol|DSO missing|error while loading shared libraries:|cannot open shared object file|version .[\w.]+' not found"
);
pattern!(ERROR = r"(?i)\b(error|fatal)( #[\w-]+)?\s*:\s*|\bld(\.\w+)?: (cannot|unrecognized)");
pattern!(WARNING = r"(?i)\b(warning|note|remark)( #[\w-]+)?\s*:");
// What only says that something above it failed.
pattern!(
    SUMMARY = r"^collect2:|^g?make|^ninja:|^linkpit: |linker command failed|^error: (linking with|aborting|could not compile)"
);
// Where the part begins that differs from build to build. Group 1 is still the same.
pattern!(
    UNSTABLE = r#"((?:__cudaRegisterLinkedBinary|__fatbinwrap|__nv_static|_GLOBAL__N|_INTERNAL)_)|\S*tmpxft_| in '|; |,? \(target|[\s'`"(]/|\b0x[0-9a-f]+"#
);

/// `text` up to a module's id, a temporary file or an absolute path.
pub fn stable_start(text: &str) -> &str {
    let end = UNSTABLE.captures(text).and_then(|found| {
        let id = found.get(1).map(|prefix| prefix.end());
        id.or(found.get(0).map(|all| all.start()))
    });
    text[..end.unwrap_or(text.len())].trim_end()
}

fn complaint(line: &str) -> Option<&str> {
    let phrase = PHRASE.find(line).map(|it| it.start());
    let error = || {
        let found = ERROR.captures(line)?;
        let verb = found.get(4).map(|verb| verb.start());
        verb.or(found.get(0).map(|all| all.end()))
    };
    let start = phrase.or_else(error)?;
    // rustc quotes the linker in a note.
    let lead = line[..start].trim_start().trim_start_matches("= note:");
    let counts = !WARNING.is_match(lead) && !SUMMARY.is_match(line);
    Some(stable_start(&line[start..])).filter(|text| counts && !text.is_empty())
}

/// The distinct errors in `output`, in order. Each is a piece of it, fit to be a clause's `message`.
pub fn complaints(output: &str) -> IndexSet<String> {
    let output = without_colour(output);
    let found = output.lines().filter_map(complaint);
    found.map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_error_keeps_its_symbol_and_loses_its_place() {
        for (line, want) in [
            (
                "/usr/bin/ld: b/libx.so: undefined reference to `__cudaRegisterLinkedBinary_18b3_7_math_cu_4'",
                Some("undefined reference to `__cudaRegisterLinkedBinary_"),
            ),
            (
                "ld: b.o:(.text+0x0): multiple definition of `f()'; a.o:(.text+0x0): first defined here",
                Some("multiple definition of `f()'"),
            ),
            (
                "nvlink error   : Undefined reference to '_Z1fv' in 'a.o' (target: sm_90)",
                Some("Undefined reference to '_Z1fv'"),
            ),
            (
                "a.cu(3): error: identifier \"x\" is undefined",
                Some("identifier \"x\" is undefined"),
            ),
            (
                "/usr/bin/ld: cannot find x.o: No such file",
                Some("cannot find x.o: No such file"),
            ),
            (
                "./app: symbol lookup error: ./a.so: undefined symbol: f",
                Some("undefined symbol: f"),
            ),
            ("ld: warning: relocation R_X86_64_32 against `x'", None),
            ("collect2: error: ld returned 1 exit status", None),
        ] {
            assert_eq!(complaint(line), want, "{line}");
        }
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn a_complaint_is_a_piece_of_the_output(output in "(error: |ld: cannot| in '|_INTERNAL_|[a-zé /'\n]){0,20}") {
            prop_assert!(complaints(&output).iter().all(|it| output.contains(it)));
        }
    }
}
