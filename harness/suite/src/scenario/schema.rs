//! The JSON Schema for editors. Its keys and choices are the reader's own tables.

use serde_json::{Map, Value, json};

use super::{
    FORMAT, MAX_VARIANTS, TOP_KEYS, VARIANT_KEYS, expect, graph, matrix, merge, requires, run,
    step, uses, when,
};
use crate::model::{Axis, Outcome};

/// A key's description and the schema of its value.
type Field = Option<(&'static str, Value)>;

pub fn schema() -> Value {
    let mut root = object(TOP_KEYS, top);
    root["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    root["title"] = json!("linkpit scenario");
    root["required"] = json!(["title", "build", "expect"]);
    let mut variant = object(VARIANT_KEYS, top);
    variant["required"] = json!(["expect"]);
    let mut clause = object(expect::CLAUSE_KEYS, clause);
    clause["required"] = json!(["outcome"]);
    let by_parameter = json!({ format!("^{}", regex::escape(matrix::PREFIX)): named("texts") });
    let mut when = object(&when::keys(|_| true), condition);
    when["patternProperties"] = by_parameter.clone();
    let mut step = object(step::KEYS, step);
    step["properties"]["when"] = json!({
        "description": "Has the step only for these values of the matrix.",
        "type": "object", "additionalProperties": false, "patternProperties": by_parameter,
    });
    root["definitions"] = json!({
        "variant": variant,
        "clause": clause,
        "step": step,
        "run": object(run::KEYS, run),
        "requires": object(&requires::keys(), condition),
        "when": when,
        "parameter": { "type": "string", "pattern": "\\$\\(matrix\\." },
        // Outcomes have too many spellings to list, so these only complete.
        "outcome": { "type": "string", "examples": Outcome::vocabulary() },
        "text": { "type": ["string", "number", "boolean"] },
        "texts": one_or_many(named("text")),
    });
    root
}

fn object(keys: &[&str], field: fn(&str) -> Field) -> Value {
    let property = |key: &&str| {
        let (description, value) = field(key).unwrap_or(("", json!({})));
        let property = json!({ "description": description, "anyOf": [value, { "type": "null" }, named("parameter")] });
        let added = merge::is_list(key).then(|| {
            let description = format!("In a variant, adds to the base's `{key}`.");
            (
                format!("{key}+"),
                json!({ "description": description, "anyOf": [named("texts")] }),
            )
        });
        [((*key).to_owned(), property)].into_iter().chain(added)
    };
    let properties: Map<_, _> = keys.iter().flat_map(property).collect();
    json!({ "type": "object", "additionalProperties": false, "properties": properties })
}

fn named(definition: &str) -> Value {
    json!({ "$ref": format!("#/definitions/{definition}") })
}

fn one_or_many(item: Value) -> Value {
    json!({ "anyOf": [item, { "type": "array", "items": item }] })
}

/// A null removes an entry that a variant inherits.
fn map_of(value: Value, most: Option<usize>) -> Value {
    let entry = json!({ "anyOf": [value, { "type": "null" }] });
    let mut map = json!({ "type": "object", "additionalProperties": entry });
    if let Some(most) = most {
        map["maxProperties"] = json!(most);
    }
    map
}

/// One of the names, in any letter case.
fn choice<T>(choices: &[(&str, T)]) -> Value {
    let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
    let either_case = |c: char| match c.to_ascii_uppercase() {
        upper if upper == c => c.to_string(),
        upper => format!("[{c}{upper}]"),
    };
    let any_case: String = names.join("|").chars().map(either_case).collect();
    let any_case = json!({ "type": "string", "pattern": format!("^({any_case})$") });
    json!({ "anyOf": [{ "enum": names }, any_case] })
}

fn switch() -> Value {
    json!({ "type": "boolean" })
}

fn top(key: &str) -> Field {
    let file = json!({
        "type": "object", "additionalProperties": false, "required": ["file"],
        "properties": { "file": named("text") },
    });
    let expect = [one_or_many(named("outcome")), one_or_many(named("clause"))];
    Some(match key {
        "format" => ("The format's version.", json!({ "const": FORMAT })),
        "title" => ("The mistake, in a line.", named("text")),
        "why" => ("The mechanism, in a paragraph.", named("text")),
        "references" => ("Public links.", named("texts")),
        "requires" => ("Skips the scenario where unmet.", named("requires")),
        "opt-in" => ("Run only when named.", switch()),
        "matrix" => (
            "Parameter to its values, or to their names and what each stands for. The product is the variants.",
            map_of(
                json!({ "anyOf": [named("texts"), map_of(named("texts"), None)] }),
                None,
            ),
        ),
        "uses" => (
            "Scenarios whose steps are built first: an id, a .yaml file, or { scenario, variant }.",
            one_or_many(json!({ "anyOf": [named("text"), object(uses::KEYS, used)] })),
        ),
        "sources" => (
            "File name to its text, or to { file: PATH } for a file or folder beside this one.",
            map_of(json!({ "anyOf": [named("text"), file] }), None),
        ),
        "build" => (
            "Output file name to the step that makes it.",
            map_of(named("step"), Some(graph::MAX_STEPS)),
        ),
        "run" => ("How to run the program; null only builds.", named("run")),
        "expect" => (
            "An outcome, a list of them, a clause, or clauses of which the first that applies wins.",
            json!({ "anyOf": expect }),
        ),
        "exempt" => (
            "A rule that is known to be wrong about this variant, to the reason.",
            map_of(named("text"), None),
        ),
        "variants" => (
            "Name to changes. Maps merge, lists and scalars replace, KEY+ adds to a list, null removes.",
            map_of(named("variant"), Some(MAX_VARIANTS)),
        ),
        "fix" => ("The cure, where this variant is one.", named("text")),
        _ => return None,
    })
}

fn used(key: &str) -> Field {
    let description = match key {
        "scenario" => "An id in this suite, or the path of a .yaml file from this one's folder.",
        _ => "Default: its first.",
    };
    Some((description, named("text")))
}

fn step(key: &str) -> Field {
    let texts = named("texts");
    Some(match key {
        "kind" => ("What the step makes.", choice(step::KINDS)),
        "inputs" => ("Sources, steps and -arguments, passed in order.", texts),
        "needs" => ("Steps that must come first but are not passed.", texts),
        "with" => ("The tool. Default: nvcc.", choice(step::TOOLS)),
        "rdc" => ("Relocatable device code. Default: false.", switch()),
        "arch" => (
            "native (default), sm_80, 80-real, 80-virtual, native-real, native-virtual, other or none.",
            texts,
        ),
        "cudart" => (
            "The runtime. Default: nvcc's own, and none for the host compiler.",
            choice(step::RUNTIMES),
        ),
        "pic" => ("Position-independent code. Default: true.", switch()),
        "flags" => ("More arguments: shell words, or a list.", texts),
        "libs" => ("Libraries, as -l names them.", texts),
        "toolkit" => ("Another toolkit's version.", named("text")),
        "target" => ("For kind: cmake. Builds only these targets.", texts),
        "command" => ("For kind: command. Run with no shell.", texts),
        "env" => ("Environment variables.", map_of(named("text"), None)),
        "compiler" => (
            "Pins the CUDA compiler.",
            json!({ "enum": crate::model::Compiler::FAMILIES }),
        ),
        "linker" => (
            "Pins the host linker.",
            json!({ "enum": crate::model::Linker::FAMILIES }),
        ),
        "opt-level" => (
            "Pins the -O of host code.",
            json!({ "enum": [0, 1, 2, 3, "0", "1", "2", "3"] }),
        ),
        _ => return None,
    })
}

fn run(key: &str) -> Field {
    let texts = named("texts");
    Some(match key {
        "program" => (
            "A built file, or a name in requires.programs. Default: app.",
            named("text"),
        ),
        "args" => ("Arguments: shell words, or a list.", texts),
        "env" => ("Environment variables.", map_of(named("text"), None)),
        "library-path" => ("Default: the program's folder and $(lib).", texts),
        "timeout" => (
            "Seconds, or a time such as 500ms or 2m. Default: 10.",
            json!({ "type": ["number", "string"], "exclusiveMinimum": 0, "maximum": run::MAX_SECONDS }),
        ),
        "repeat" => (
            "How often to run it. Every repeat must pass.",
            json!({ "type": "integer", "minimum": 1, "maximum": run::MAX_REPEAT }),
        ),
        "stdout" => ("Whole lines that a right result prints.", texts),
        "sanitize" => ("Rerun under compute-sanitizer.", switch()),
        _ => return None,
    })
}

fn clause(key: &str) -> Field {
    Some(match key {
        "outcome" => ("Any of these will do.", one_or_many(named("outcome"))),
        "when" => ("Where this clause applies.", named("when")),
        "message" => ("Text that the diagnostic contains.", named("text")),
        "at" => (
            "The failing step, or text in the failing call.",
            named("text"),
        ),
        "finds" => ("Rules of `check` that must fire.", named("texts")),
        _ => return None,
    })
}

fn condition(key: &str) -> Field {
    let range = named("text");
    Some(match key {
        when::DRIVER_CUDA => (
            "A range of the CUDA version that the driver supports.",
            range,
        ),
        "libraries" => ("Libraries, as -l names them.", named("texts")),
        "python" => (
            "Modules that the build's python3 must have, or Python.h.",
            named("texts"),
        ),
        "programs" => ("Programs that a step or the run needs.", named("texts")),
        _ => {
            let mut axes = Axis::ALL.iter().map(|axis| axis.about());
            (axes.find(|about| about.key == key)?.help, range)
        }
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_key_that_the_reader_takes_is_described() {
        let schema = super::schema();
        let objects = schema["definitions"].as_object().unwrap().values();
        let properties = objects
            .chain([&schema])
            .filter_map(|it| it["properties"].as_object());
        for (key, property) in properties.flatten() {
            assert_ne!(property["description"], "", "{key}");
        }
    }
}
