//! What each host linker says for one fault, so that one text stands for all of them.

use std::sync::LazyLock;

use regex::Regex;

use base::support::pattern;

/// Each row is one fault. `{}` is the name that the linker gives, and `*` is any text.
const FAULTS: &[&[&str]] = &[
    &[
        "undefined reference to `{}'",
        "undefined reference to '{}'",
        "undefined symbol: {}",
        "undefined reference: {}",
        "undefined hidden symbol: {}",
    ],
    &[
        "hidden symbol `{}' isn't defined",
        "hidden symbol '{}' is not defined locally",
        "undefined hidden symbol: {}",
    ],
    &[
        "multiple definition of `{}'",
        "multiple definition of '{}'",
        "duplicate symbol: *: *: {}",
        "duplicate symbol: {}",
    ],
    &[
        "cannot find -l{}",
        "unable to find library -l{}",
        "library not found: {}",
    ],
    &[
        "relocation truncated to fit",
        "relocation overflow",
        "relocation * out of range",
    ],
    &["recompile with -fPIC", "recompile with -fPIE"],
];

static PATTERNS: LazyLock<Vec<(usize, Regex)>> = LazyLock::new(|| {
    let pattern = |wording: &str| {
        let text = regex::escape(wording).replace(r"\*", ".*?");
        let end = if wording.ends_with("{}") { "$" } else { "" };
        Regex::new(&(text.replace(r"\{\}", "(.+?)") + end)).ok()
    };
    let rows = FAULTS.iter().enumerate();
    rows.flat_map(|(fault, row)| row.iter().filter_map(move |it| Some((fault, pattern(it)?))))
        .collect()
});

/// Whether a linker's `output` has `message`, in its own words or in another linker's.
pub fn linker_says(output: &str, message: &str) -> bool {
    let reworded = |line: &str| {
        PATTERNS.iter().any(|(fault, pattern)| {
            let Some(found) = pattern.captures(line) else {
                return false;
            };
            let name = found.get(1).map_or("", |name| name.as_str());
            FAULTS[*fault]
                .iter()
                .any(|wording| wording.replace("{}", name).contains(message))
        })
    };
    output.contains(message) || output.lines().any(reworded)
}

// How gold, lld, mold and rustc put what GNU ld says.
pattern!(
    UNDEFINED =
        r"(?-u)((?:ld|mold)[\w.]*: error: )undefined (?:hidden |protected )?(?:symbol|reference):"
);
const REWORDINGS: [(&str, &str); 5] = [
    ("duplicate symbol:", "multiple definition of"),
    ("unable to find library -l", "cannot find -l"),
    ("fatal: library not found: ", "fatal: cannot find -l"),
    ("could not find native static library ", "cannot find -l"),
    ("nvlink error: ", "nvlink error : "),
];

/// A folded line as GNU ld would have put it.
pub fn in_lds_words(line: &str) -> String {
    let mut line = UNDEFINED
        .replace(line, "${1}undefined reference to")
        .into_owned();
    for (theirs, lds) in REWORDINGS {
        if line.contains(theirs) {
            line = line.replace(theirs, lds);
        }
    }
    line
}

#[cfg(test)]
mod tests {
    use super::linker_says;

    #[test]
    fn one_fault_is_found_in_each_linkers_words() {
        for (message, outputs) in [
            (
                "undefined reference to `cudaMalloc'",
                [
                    "a.o:a.cpp:function main:(.text+0x15): error: undefined reference to 'cudaMalloc'",
                    "ld.lld: error: undefined symbol: cudaMalloc\n>>> referenced by a.cpp",
                    "mold: error: undefined symbol: cudaMalloc",
                ],
            ),
            (
                "multiple definition of `k(int*)'",
                [
                    "ld.gold: error: b.o: multiple definition of 'k(int*)'",
                    "ld.lld: error: duplicate symbol: k(int*)",
                    "mold: error: duplicate symbol: b.o: a.o: k(int*)",
                ],
            ),
            (
                "library not found: cudart",
                [
                    "ld: cannot find -lcudart",
                    "ld.gold: error: cannot find -lcudart",
                    "ld.lld: error: unable to find library -lcudart",
                ],
            ),
        ] {
            for output in outputs {
                assert!(linker_says(output, message), "{output}");
            }
        }
    }

    #[test]
    fn another_name_or_another_fault_is_not() {
        let output = "ld.lld: error: undefined symbol: cudaMallocHost";
        assert!(!linker_says(output, "undefined reference to `cudaMalloc'"));
        assert!(!linker_says(output, "multiple definition"));
    }
}
