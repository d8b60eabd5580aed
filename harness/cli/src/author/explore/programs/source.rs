//! A program as CUDA sources: one for each of its files, or one for the whole.

use std::collections::BTreeSet;

use itertools::{Itertools, chain};

use super::model::{
    Entity, Function, Id, Kind, Linkage, MOST_SPELLED, Program, Record, Role, Space, Value,
    Variable,
};
use super::statements::{self, HELPERS, Subject, failing_if, record_check, record_value};

/// How the name of each kernel that is launched starts.
pub const KERNEL: &str = "check";
pub const VARIABLE: &str = "var";

/// It has all that the programs use, and takes a small part of the time of `cuda_runtime.h`.
const INCLUDES: &str = "#include <device_types.h>";

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Declaration,
    Definition,
    /// The weak one that another file overrides.
    Default,
}

pub fn number_type(width: usize) -> &'static str {
    match width {
        1 => "unsigned char",
        2 => "unsigned short",
        4 => "unsigned",
        _ => "unsigned long long",
    }
}

pub fn record_name(function: Id, purpose: &str) -> String {
    format!("{purpose}{function}")
}

fn bare_name(id: Id, entity: &Entity) -> String {
    let start = match entity.function().map(|it| it.role) {
        None => VARIABLE,
        Some(Role::Device) => "function",
        Some(Role::Kernel) => KERNEL,
        Some(Role::Spare) => "spare",
    };
    format!("{start}{id}")
}

/// As an expression.
pub fn name_of(program: &Program, id: Id) -> String {
    let name = program
        .entities
        .get(&id)
        .map(|entity| match entity.linkage {
            Linkage::Template => bare_name(id, entity) + "<0>",
            Linkage::Local => bare_name(id, entity) + "()",
            _ => bare_name(id, entity),
        });
    name.unwrap_or_default()
}

fn aligned(alignment: Option<usize>) -> String {
    alignment
        .map(|it| format!("__align__({it}) "))
        .unwrap_or_default()
}

fn array(program: &Program, variable: &Variable, name: &str, form: Form) -> String {
    let (space, constant) = match variable.space {
        Space::Global => ("__device__", ""),
        Space::ReadOnly => ("__device__", "const "),
        Space::Constant => ("__constant__", ""),
        Space::Managed => ("__managed__", ""),
        Space::Shared => ("__shared__", ""),
    };
    let (length, spelled) = (variable.length, 0..variable.length.min(MOST_SPELLED));
    let numbers = format!("{constant}{} {name}[{length}]", number_type(variable.width));
    let (declarator, values) = match &variable.value {
        Value::Unset => (numbers, Vec::new()),
        Value::Zeros => (numbers, vec!["0".to_owned()]),
        Value::Counting(_) => (
            numbers,
            spelled
                .map(|it| format!("{}u", variable.element(it)))
                .collect(),
        ),
        Value::Addresses(all) => (
            format!("const void *{constant}{name}[{length}]"),
            Vec::from_iter(
                all.iter()
                    .map(|(id, at)| format!("&{}[{at}]", name_of(program, *id))),
            ),
        ),
        Value::Functions(all) => (
            format!("void (*{constant}{name}[{length}])(unsigned *, unsigned)"),
            Vec::from_iter(all.iter().map(|id| name_of(program, *id))),
        ),
    };
    let has_value = form != Form::Declaration && !values.is_empty();
    let value = has_value.then(|| format!(" = {{{}}}", values.join(", ")));
    format!(
        "{space} {}{declarator}{};",
        aligned(variable.alignment),
        value.unwrap_or_default()
    )
}

fn body(program: &Program, id: Id, function: &Function) -> Vec<String> {
    let (mut lines, mut last) = (Vec::new(), Vec::new());
    lines.extend((function.role != Role::Device).then(|| "*out = 0;".to_owned()));
    lines.extend(function.takes.iter().map(|it| record_check(it, "given")));
    let differs = |it| {
        failing_if(
            &format!("seen != {}", name_of(program, it)),
            Subject::Identity,
        )
    };
    lines.extend(function.shares.map(differs));
    for (at, check) in function.checks.iter().enumerate() {
        let [before, after] = statements::of(program, check, 10 * id + at).unwrap_or_default();
        lines.extend(before);
        last.extend(after);
    }
    if function.recurs {
        let rest = chain(
            function.takes.iter().map(|_| ", given"),
            function.shares.map(|_| ", seen"),
        )
        .join("");
        // Its own callees run once. A damaged argument cannot make it go deep.
        lines.insert(
            0,
            format!(
                "if (depth - 1 < 2) {}(out, z, depth - 1{rest});",
                name_of(program, id)
            ),
        );
        last.push(failing_if("depth > 2", Subject::Registers));
    }
    lines.extend(last.into_iter().rev());
    lines.extend(
        function
            .gives
            .iter()
            .map(|it| format!("return {};", record_value(it))),
    );
    lines
}

fn function(program: &Program, id: Id, function: &Function, name: &str, form: Form) -> String {
    let mut parameters = vec!["unsigned *out".to_owned(), "unsigned z".to_owned()];
    parameters.extend(function.recurs.then(|| "unsigned depth".to_owned()));
    parameters.extend(
        function
            .takes
            .iter()
            .map(|_| record_name(id, "Argument") + " given"),
    );
    parameters.extend(function.shares.map(|_| "const void *seen".to_owned()));
    let result = function
        .gives
        .as_ref()
        .map_or("void".to_owned(), |_| record_name(id, "Result"));
    let start = match (function.role, function.is_marked) {
        (Role::Device, false) => format!("__device__ {result}"),
        (Role::Device, true) => format!("__device__ __noinline__ {result}"),
        (_, false) => r#"extern "C" __global__ void"#.to_owned(),
        (_, true) => r#"extern "C" __global__ void __launch_bounds__(1024)"#.to_owned(),
    };
    let head = format!("{start} {name}({})", parameters.join(", "));
    let lines = match form {
        Form::Declaration => return head + ";",
        Form::Definition => body(program, id, function),
        Form::Default => {
            let result = function.gives.iter().map(|_| "return {};".to_owned());
            chain([format!("*out = {};", Subject::Weak as u32)], result).collect()
        }
    };
    format!("{head} {{\n  {}\n}}", lines.join("\n  "))
}

fn structure(name: &str, record: &Record) -> String {
    let fields = record.fields.iter().enumerate();
    let fields = fields.map(|(at, (kind, length))| format!("{kind} m{at}[{length}];"));
    format!(
        "struct {}{name} {{ {} }};",
        aligned(record.alignment),
        fields.format(" ")
    )
}

fn entity(program: &Program, id: Id, entity: &Entity, form: Form, is_whole: bool) -> Vec<String> {
    let (name, mut parts) = (bare_name(id, entity), Vec::new());
    let text = match &entity.kind {
        Kind::Variable(it) if entity.linkage == Linkage::Local => {
            let own = array(program, it, "value", form);
            return vec![format!(
                "inline __device__ auto &{name}() {{\n  static {own}\n  return value;\n}}"
            )];
        }
        Kind::Variable(it) => array(program, it, &name, form),
        Kind::Function(it) => {
            for (purpose, record) in [("Argument", &it.takes), ("Result", &it.gives)] {
                parts.extend(
                    record
                        .iter()
                        .map(|it| structure(&record_name(id, purpose), it)),
                );
            }
            function(program, id, it, &name, form)
        }
    };
    let variable = entity.variable();
    // A constant is otherwise private to its file.
    let is_constant = variable.is_some_and(|it| it.space == Space::ReadOnly);
    let is_extern = is_constant || form == Form::Declaration && variable.is_some();
    let start = if is_extern { "extern " } else { "" };
    parts.push(match entity.linkage {
        _ if form == Form::Declaration => format!("{start}{text}"),
        // Without relocatable code, nvcc allows an inline variable only if it is private.
        Linkage::Inline if is_whole && variable.is_some() => format!("static {text}"),
        Linkage::Static | Linkage::Header => format!("static {text}"),
        Linkage::Anonymous => format!("namespace {{\n{text}\n}}"),
        Linkage::Inline | Linkage::Local => format!("inline {text}"),
        Linkage::Template if is_constant && !is_whole => format!("template <int> inline {text}"),
        Linkage::Template => format!("template <int> {text}"),
        Linkage::Overriding(_) if form == Form::Definition => text,
        // Device code ignores `weak`.
        Linkage::Weak | Linkage::Overriding(_) => format!("__attribute__((nv_weak)) {text}"),
        Linkage::External => format!("{start}{text}"),
    });
    parts
}

fn with_prelude(parts: impl Iterator<Item = String>) -> String {
    let text = parts.format("\n").to_string();
    let helpers = HELPERS
        .iter()
        .filter(|it| text.contains(it.0))
        .map(|it| it.1);
    chain!([INCLUDES], helpers, [&*text]).join("\n") + "\n"
}

pub fn whole(program: &Program) -> String {
    let all = program.entities.iter();
    with_prelude(all.flat_map(|(id, it)| entity(program, *id, it, Form::Definition, true)))
}

/// `None` if nothing is in it. With `launches`, host code launches its kernels, as a program's does.
pub fn file(program: &Program, file: usize, launches: bool) -> Option<String> {
    let (mut needed, mut parts) = (BTreeSet::new(), Vec::new());
    for (&id, it) in program.entities.iter().rev() {
        let is_own = match it.linkage.is_in_each_user() {
            true => needed.contains(&id) || it.file == file && it.linkage == Linkage::Header,
            false => it.file == file,
        };
        let form = match it.linkage {
            _ if is_own => Form::Definition,
            Linkage::Overriding(other) if other == file => Form::Default,
            _ if needed.contains(&id) => Form::Declaration,
            _ => continue,
        };
        needed.extend(program.uses(it).into_iter().filter(|_| is_own));
        let mut own = entity(program, id, it, form, false);
        if launches && is_own && program.kernels().contains(&id) {
            let name = bare_name(id, it);
            own.push(format!(
                "void launch_{name}(unsigned *out) {{ {name}<<<1, 1>>>(out, 0); }}"
            ));
        }
        parts.push(own);
    }
    (!parts.is_empty()).then(|| with_prelude(parts.into_iter().rev().flatten()))
}
