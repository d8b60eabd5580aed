//! What the functions in PTX do to the variables of their module, and whether they do anything.

use std::collections::{HashMap, HashSet};

use super::module::Space;
use super::ptx;
use base::support::pattern;

pattern!(WORD = r"[%$A-Za-z_][\w$]*");
pattern!(DYNAMIC_SHARED = r"(?m)^\.extern \.shared \.align (\d+) \S+ ([\w$]+)\[\]");

/// The instructions that only work out one address from another.
const ARITHMETIC: [&str; 7] = ["mov", "cvta", "cvt", "add", "sub", "mad", "selp"];

#[derive(Debug, Default)]
pub struct Effects {
    pub is_kernel: bool,
    pub reads: HashSet<String>,
    /// The variables that it stores to, or whose address it lets go of.
    pub may_write: HashSet<String>,
    /// The functions that it calls, launches or takes the address of.
    pub names: HashSet<String>,
    /// It does more than return.
    pub has_work: bool,
    /// The `extern __shared__` arrays that it names, with their alignments.
    pub dynamic_arrays: HashMap<String, u64>,
}

/// Every `extern __shared__` array, with its alignment.
pub fn dynamic_arrays(text: &str) -> impl Iterator<Item = (&str, u64)> {
    let all = DYNAMIC_SHARED.captures_iter(text).map(|it| it.extract().1);
    all.filter_map(|[bytes, name]| Some((name, bytes.parse().ok()?)))
}

/// By function. The variables that an initialiser points to are written by one with no name.
pub fn read(text: &[u8]) -> HashMap<String, Effects> {
    let text = String::from_utf8_lossy(text);
    let declared = ptx::symbols(text.as_bytes()).into_iter();
    let spaces = HashMap::from_iter(declared.map(|it| (it.name, it.space)));
    let arrays = HashMap::from_iter(dynamic_arrays(&text));
    let mut found: HashMap<String, Effects> = HashMap::new();
    let (mut function, mut body, mut depth) = (None, Vec::<&str>::new(), 0_usize);
    for line in text.lines() {
        let line = line.split("//").next().unwrap_or("");
        // A call has a block of its own, and in a fatbin nothing is indented.
        depth = (depth + line.matches('{').count()).saturating_sub(line.matches('}').count());
        match line.starts_with('.').then(|| ptx::declaration(line)) {
            Some(Some(it)) if matches!(it.space, Space::Kernel | Space::Function) => {
                (function, body) = (Some(it), Vec::new());
            }
            Some(Some(_)) => {
                let value = line.split_once('=').map_or("", |it| it.1);
                let pointees = words(value).filter(|it| spaces.contains_key(*it));
                let nobody = found.entry(String::new()).or_default();
                nobody.may_write.extend(pointees.map(str::to_owned));
            }
            _ if line.trim_end() == "}" && depth == 0 => found.extend(function.take().map(|it| {
                let effects = Effects {
                    is_kernel: it.space == Space::Kernel,
                    ..of_body(&body.join(" "), &spaces, &arrays)
                };
                (it.name, effects)
            })),
            _ if line.trim_end() == "{" && depth == 1 => body.clear(),
            // These have no semicolon to end them.
            _ if line.trim_start().starts_with(".loc") || line.trim_end().ends_with(':') => {}
            _ => body.push(line),
        }
    }
    found
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    WORD.find_iter(text).map(|it| it.as_str())
}

/// An instruction's name without its types, and its operands.
fn instruction(statement: &str) -> Option<(&str, &str)> {
    let mut rest = statement.trim_matches(|c: char| c.is_whitespace() || "{}".contains(c));
    if rest.starts_with('@') {
        rest = rest.split_once(char::is_whitespace)?.1.trim_start();
    }
    let (name, operands) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    Some((name.split('.').next()?, operands)).filter(|it| !it.0.is_empty())
}

fn of_body(body: &str, spaces: &HashMap<String, Space>, arrays: &HashMap<&str, u64>) -> Effects {
    let instructions = Vec::from_iter(body.split(';').filter_map(instruction));
    let mut effects = Effects {
        has_work: instructions.iter().any(|it| it.0 != "ret"),
        ..Effects::default()
    };
    let mut pointing: HashMap<&str, HashSet<&str>> = HashMap::new();
    // The second pass sees the addresses that a loop carries round.
    for &(name, operands) in instructions.iter().chain(&instructions) {
        let mut operands = words(operands);
        let is_arithmetic = ARITHMETIC.contains(&name);
        let result = (is_arithmetic || name == "ld").then(|| operands.next());
        let mut variables = HashSet::new();
        for word in operands {
            let array = arrays.get(word).map(|it| (word.to_owned(), *it));
            effects.dynamic_arrays.extend(array);
            match spaces.get(word) {
                Some(Space::Kernel | Space::Function) => effects.names.extend([word.to_owned()]),
                Some(_) => variables.extend([word]),
                None => variables.extend(pointing.get(word).into_iter().flatten()),
            }
        }
        if let (Some(result), true) = (result.flatten(), is_arithmetic) {
            pointing.entry(result).or_default().extend(variables);
            continue;
        }
        for variable in variables {
            match name == "ld" || spaces.get(variable) == Some(&Space::Constant) {
                true => effects.reads.insert(variable.to_owned()),
                false => effects.may_write.insert(variable.to_owned()),
            };
        }
    }
    effects
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn of(body: &str) -> Effects {
        let head = ".extern .shared .align 128 .b8 tile[];\n.extern .shared .align 16 .b8 other[];\n.global .u32 v;\n.const .u32 c;\n.extern .func f\n()\n;\n.visible .entry k(\n\t.param .u64 p\n)";
        let text = format!("{head}\n{{\n\t.reg .b64 %rd<3>;\n{body}\n$L__END:\n\tret;\n}}\n");
        read(text.as_bytes()).remove("k").unwrap()
    }

    #[test]
    fn a_variable_is_only_read_if_its_address_goes_nowhere_but_to_loads() {
        let element = "\tmov.u64 %rd1, v;\n\tadd.s64 %rd2, %rd1, 4;\n";
        for (body, reads, writes) in [
            ("ld.global.u32 %r1, [v+4]; st.u32 [%rd0], %r1;", true, false),
            ("@%p1 ld.global.nc.v2.u32 {%r1, %r2}, [%rd2];", true, false),
            ("st.global.u32 [v], %r1;", false, true),
            ("atom.global.add.u32 %r1, [%rd2], 1;", false, true),
            ("st.param.b64 [param0], %rd2;", false, true),
            ("// ld.global.u32 %r1, [v];", false, false),
        ] {
            let it = of(&format!("{element}\t{body}"));
            let found = (it.reads.contains("v"), it.may_write.contains("v"));
            assert_eq!(found, (reads, writes), "{body}");
        }
    }

    #[test]
    fn callees_are_named_and_a_constant_is_never_written() {
        let it =
            of("\tmov.u64 %rd1, c;\n\t{\n\tst.param.b64 [a], %rd1;\n\tcall.uni\n\tf,\n\t(a);\n\t}");
        assert!(it.names.contains("f") && it.reads.contains("c") && it.may_write.is_empty());
        assert!(it.has_work && !of("").has_work);
    }

    #[test]
    fn a_block_that_is_not_indented_does_not_end_its_function() {
        let it = of(
            "ld.const.u32 %r1, [c];\n{\n.param .b32 a;\ncall.uni\nf,\n(a);\n}\nst.global.u32 [v], %r1;",
        );
        assert!(it.reads.contains("c") && it.names.contains("f") && it.may_write.contains("v"));
    }

    #[test]
    fn a_function_has_the_dynamic_shared_arrays_that_it_names() {
        for body in ["mov.u32 %r1, tile;", "ld.shared.u8 %r1, [tile+4];"] {
            let tile = HashMap::from([("tile".to_owned(), 128)]);
            assert_eq!(of(body).dynamic_arrays, tile, "{body}");
        }
        assert!(of("// tile").dynamic_arrays.is_empty());
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn any_body_can_be_read(body in "[@%a-z.;:{}é \t\n]{0,60}") {
            let text = format!(".entry k()\n{{\n{body}\n}}");
            prop_assert!(read(text.as_bytes()).values().all(|it| it.reads.is_empty()));
        }
    }
}
