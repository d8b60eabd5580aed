//! The statements of a function's checks. One that fails stores its kind in `*out`. `z` is always
//! zero, which the compiler cannot know.

use itertools::Itertools;

use super::model::{Check, Id, MOST_SPELLED, Program, Reading, Record, Space, Value, Variable};
use super::source::{name_of, number_type, record_name};

/// What a failed check was about. Its number is what the program reports.
#[derive(Clone, Copy)]
pub enum Subject {
    Global = 1,
    Constant,
    Address,
    Alignment,
    Apart,
    Identity,
    Record,
    Weak,
    Literal,
    Shared,
    DynamicShared,
    Stack,
    Registers,
    DynamicAlignment,
    StackAlignment,
}

/// In the order of [`Subject`].
pub const SUBJECTS: [&str; 15] = [
    "a global variable has another value",
    "a constant has another value",
    "an initialiser has another address",
    "a variable is not aligned as declared",
    "a store to one variable changes another",
    "two functions have two addresses for one variable",
    "a struct that is passed by value changes",
    "a weak function runs in the place of a strong one",
    "a literal has another value",
    "static shared memory is overwritten",
    "dynamic shared memory is overwritten",
    "a function's stack is overwritten",
    "a function's registers are overwritten",
    "dynamic shared memory is not aligned as declared",
    "a local array is not aligned as declared",
];

/// Each is false.
pub const LITERALS: [&str; 7] = [
    r#""device link"[z + 7] != 'l'"#,
    r#""link"[z + 3] != 'k'"#,
    "(z + 1.0) * 1.2345678901234 != 1.2345678901234",
    "(z + 1.0) / (z + 3.0) != 1.0 / 3.0",
    "(z + 5000000000ull) / (z + 7000000000ull) != 0",
    "[=] { const int t[] = {3, 1, 4, 1, 5, 9, 2, 6, 5}; return t[z + 5]; }() != 9",
    "[=] { const double t[] = {2.5, 7.25, 1.125}; return t[z + 2]; }() != 1.125",
];

/// What the loader gives every kernel.
pub const DYNAMIC_BYTES: usize = 256;

/// Each with the name that shows a file to need it.
pub const HELPERS: [(&str, &str); 4] = [
    (
        "hidden(",
        r#"template <class T> static __device__ T *hidden(T *pointer) {
  asm volatile("" : "+l"(pointer));
  return pointer;
}"#,
    ),
    (
        "fill(",
        "static __device__ void fill(volatile void *to, unsigned bytes, unsigned key) {
#pragma unroll 1
  for (unsigned i = 0; i < bytes; i++) ((volatile unsigned char *)to)[i] = key + i;
}",
    ),
    (
        "differs(",
        "static __device__ bool differs(volatile void *from, unsigned bytes, unsigned key) {
#pragma unroll 1
  for (unsigned i = 0; i < bytes; i++)
    if (((volatile unsigned char *)from)[i] != (unsigned char)(key + i)) return true;
  return false;
}",
    ),
    (
        "invert(",
        "static __device__ void invert(volatile void *what, unsigned bytes) {
#pragma unroll 1
  for (unsigned i = 0; i < bytes; i++) ((volatile unsigned char *)what)[i] ^= 255;
}",
    ),
];

pub fn failing_if(condition: &str, subject: Subject) -> String {
    format!("if ({condition}) *out = {};", subject as u32)
}

fn misaligned(what: &str, alignment: usize, subject: Subject) -> String {
    failing_if(
        &format!("(unsigned long)hidden({what}) % {alignment}"),
        subject,
    )
}

/// Field `n` counts up from `n + 1`.
pub fn record_value(record: &Record) -> String {
    let fields = record
        .fields
        .iter()
        .enumerate()
        .map(|(at, (kind, length))| {
            let values = (0..*length).map(|it| format!("({kind})(z + {})", at + it + 1));
            format!("{{{}}}", values.format(", "))
        });
    format!("{{{}}}", fields.format(", "))
}

pub fn record_check(record: &Record, name: &str) -> String {
    let ends = record
        .fields
        .iter()
        .enumerate()
        .flat_map(|(at, (_, length))| {
            let indices = [0, length - 1].into_iter().dedup();
            indices.map(move |it| format!("{name}.m{at}[{it}] != {}", at + it + 1))
        });
    failing_if(&ends.format(" || ").to_string(), Subject::Record)
}

fn numbers_check(variable: &Variable, array: &str, reading: Reading, subject: Subject) -> String {
    let last = variable.length - 1;
    if reading == Reading::LastElement {
        let last = last.min(MOST_SPELLED - 1);
        return failing_if(
            &format!("{array}[{last}] != {}u", variable.element(last)),
            subject,
        );
    }
    let counted = format!(
        "({})({}u + i)",
        number_type(variable.width),
        variable.element(0)
    );
    let wanted = match variable.value {
        Value::Counting(_) if last < MOST_SPELLED => counted,
        Value::Counting(_) => format!("(i < {MOST_SPELLED} ? {counted} : 0)"),
        _ => "0".to_owned(),
    };
    let check = failing_if(&format!("{array}[i] != {wanted}"), subject);
    format!("#pragma unroll 1\n  for (unsigned i = z; i <= {last}; i++) {check}")
}

fn value_check(program: &Program, id: Id, reading: Reading) -> Option<Vec<String>> {
    let (variable, name) = (program.variable(id)?, name_of(program, id));
    let array = match reading {
        Reading::ByPointer => format!("hidden({name})"),
        _ => name,
    };
    let Value::Addresses(targets) = &variable.value else {
        let subject = match variable.space {
            Space::Constant => Subject::Constant,
            _ => Subject::Global,
        };
        return Some(vec![numbers_check(variable, &array, reading, subject)]);
    };
    let check = |(at, &(id, index)): (usize, &(Id, usize))| {
        let target = program.variable(id)?;
        let (kind, wanted) = (number_type(target.width), target.element(index));
        let condition = format!("*(const {kind} *){array}[z + {at}] != {wanted}u");
        Some(failing_if(&condition, Subject::Address))
    };
    targets.iter().enumerate().map(check).collect()
}

fn call(program: &Program, id: Id, local: &str) -> Option<Vec<String>> {
    let callee = program.function(id)?;
    let mut arguments = vec!["out".to_owned(), "z".to_owned()];
    arguments.extend(callee.recurs.then(|| "z + 2".to_owned()));
    arguments.extend(callee.takes.iter().map(record_value));
    arguments.extend(callee.shares.map(|it| name_of(program, it)));
    let call = format!("{}({});", name_of(program, id), arguments.join(", "));
    Some(match &callee.gives {
        Some(record) => vec![
            format!("{} {local} = {call}", record_name(id, "Result")),
            record_check(record, local),
        ],
        None => vec![call],
    })
}

/// What comes before the function's later checks, and what after them. `key` is the check's own.
pub fn of(program: &Program, check: &Check, key: usize) -> Option<[Vec<String>; 2]> {
    let local = format!("local{key}");
    let held = |mut before: Vec<String>, what: &str, bytes: usize, key: usize, subject| {
        let arguments = format!("{what}, z + {bytes}, {}", key * 37 % 251);
        before.push(format!("fill({arguments});"));
        [
            before,
            vec![failing_if(&format!("differs({arguments})"), subject)],
        ]
    };
    let aligned = |declaration: String, alignment: usize, subject| {
        let check = (alignment > 1).then(|| misaligned(&local, alignment, subject));
        Vec::from_iter([declaration].into_iter().chain(check))
    };
    let plain = match *check {
        Check::Value(id, reading) => value_check(program, id, reading)?,
        Check::Alignment(id) => {
            let variable = program.variable(id)?;
            vec![misaligned(
                &name_of(program, id),
                variable.alignment.unwrap_or(variable.width),
                Subject::Alignment,
            )]
        }
        Check::Apart(first, second) => {
            let name = name_of(program, first);
            let invert = format!("invert({name}, z + sizeof {name});");
            let array = format!("hidden({})", name_of(program, second));
            let check = numbers_check(
                program.variable(second)?,
                &array,
                Reading::ByPointer,
                Subject::Apart,
            );
            vec![invert.clone(), check, invert]
        }
        Check::Call(id) => call(program, id, &local)?,
        Check::CallThrough(id, entry) => {
            vec![format!("{}[z + {entry}](out, z);", name_of(program, id))]
        }
        Check::Barrier(number) => vec![format!(r#"asm volatile("bar.sync {number};");"#)],
        Check::Literal(which) => vec![failing_if(LITERALS.get(which)?, Subject::Literal)],
        // Whoever fills one array gives it the same bytes, so a callee may use it too.
        Check::Shared(id) => {
            let variable = program.variable(id)?;
            let bytes = variable.width * variable.length;
            return Some(held(
                Vec::new(),
                &name_of(program, id),
                bytes,
                id + 1,
                Subject::Shared,
            ));
        }
        Check::DynamicShared(alignment) => {
            let declaration = format!("extern __shared__ __align__({alignment}) char {local}[];");
            return Some(held(
                aligned(declaration, alignment, Subject::DynamicAlignment),
                &local,
                DYNAMIC_BYTES,
                0,
                Subject::DynamicShared,
            ));
        }
        Check::Stack(bytes, alignment) => {
            let declaration = format!("__align__({alignment}) char {local}[{bytes}];");
            return Some(held(
                aligned(declaration, alignment, Subject::StackAlignment),
                &local,
                bytes,
                key,
                Subject::Stack,
            ));
        }
        // After its first word, the loader fills `out` with 1, 2, 3 and so on.
        Check::Registers(count) => {
            let each = format!(r#"_Pragma("unroll") for (int i = 0; i < {count}; i++)"#);
            let load = format!("{each} {local}[i] = ((volatile unsigned *)out)[i + 1];");
            let check = failing_if(
                &format!("{local}[i] != ((volatile unsigned *)out)[i + 1]"),
                Subject::Registers,
            );
            return Some([
                vec![format!("unsigned {local}[{count}];"), load],
                vec![format!("{each} {check}")],
            ]);
        }
    };
    Some([plain, Vec::new()])
}
