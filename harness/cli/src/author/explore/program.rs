//! Writes CUDA sources that are right by construction.
//!
//! A program is a header, some core files, and some user files that call into those. Each file has one
//! entry function, which tries all that the file has, and each try sets what it reads. So any of the
//! user files make a right program with their core files, and no code in it goes unused.

use super::random::Random;

pub const HEADER: &str = "common.cuh";
/// What a program prints before each try, which then names the place of a failure.
pub const TRYING: &str = "trying ";
const CORES: usize = 2;
const USERS: usize = 4;

const COMMON: &str = r#"#pragma once
#include <linkpit.h>
#define API __attribute__((visibility("default")))
template <int N> __global__ void fill(int* out) { *out = N; }
template <int N> inline void fill_with(int* out) { fill<N><<<1, 1>>>(out); }
inline void launch(void (*kernel)(int*), int* out) { kernel<<<1, 1>>>(out); }
template <class Kernel> void launch_by_api(Kernel kernel, int* out) {
  void* arguments[] = {&out};
  LP_CHECK(cudaLaunchKernel((const void*)kernel, 1, 1, arguments, 0, 0));
}
__device__ __noinline__ inline int twice(int x) { return 2 * x; }
"#;

pub struct SourceFile {
    /// Of the file without `.cu`. Its entry function is `run_NAME`.
    pub name: String,
    /// The core files that it calls, as places among the files.
    pub needs: Vec<usize>,
    /// Those of them whose device functions or variables it uses, and so must be device-linked with.
    pub device_needs: Vec<usize>,
    pub needs_rdc: bool,
    declarations: String,
    tries: String,
}

pub struct Program {
    pub header: String,
    /// The core files, and then the user files.
    pub files: Vec<SourceFile>,
}

/// What a core file has for others, by name, with the value that it gives.
#[derive(Clone)]
enum Offer {
    Launcher(String, usize),
    Kernel(String, usize),
    Address(String, usize),
    Function(String, usize),
    /// Its qualifier, its name, and its initial value if it has one.
    Variable(&'static str, String, Option<usize>),
}

/// A variable of the header, of which each file has its own.
#[derive(Clone)]
struct Table {
    name: String,
    qualifier: &'static str,
    values: Option<Vec<usize>>,
}

struct Writer<'a> {
    random: &'a mut Random,
    file: SourceFile,
    names: usize,
}

fn qualifier(random: &mut Random) -> &'static str {
    random.pick([
        "__constant__",
        "__constant__",
        "__device__",
        "__device__",
        "__managed__",
    ])
}

impl SourceFile {
    pub fn text(&self) -> String {
        let Self {
            name,
            declarations,
            tries,
            ..
        } = self;
        format!(
            "#include \"{HEADER}\"\n{declarations}extern \"C\" API void run_{name}() {{\n  int* out;\n  \
             LP_CHECK(cudaMallocHost(&out, sizeof *out));\n{tries}}}\n"
        )
    }
}

impl Writer<'_> {
    fn name(&mut self, what: &str) -> String {
        self.names += 1;
        format!("{}_{what}{}", self.file.name, self.names)
    }

    fn value(&mut self) -> usize {
        1 + self.random.below(99)
    }

    fn declare(&mut self, line: String) {
        if !self.file.declarations.contains(&line) {
            self.file.declarations += &(line + "\n");
        }
    }

    /// `statements` are to leave `value` in `*out`.
    fn attempt(&mut self, what: &str, statements: &str, value: usize) {
        self.file.tries += &format!(
            "  fputs(\"{TRYING}{what}\\n\", stderr);\n  *out = 0;\n  {statements}\n  LP_SYNC();\n  LP_EXPECT(*out, {value});\n"
        );
    }

    /// Defines a kernel that stores `expression`, and gives its name.
    fn kernel(&mut self, linkage: &str, expression: &str) -> String {
        let name = self.name("kernel");
        self.declare(format!(
            "{linkage}__global__ void {name}(int* out) {{ *out = {expression}; }}"
        ));
        name
    }

    fn private_kernel(&mut self, expression: &str) -> String {
        let linkage = self.random.pick(["", "", "static "]);
        self.kernel(linkage, expression)
    }

    /// A way to launch `kernel`, with its name.
    fn launch(&mut self, kernel: &str) -> (&'static str, String) {
        match self.random.below(8) {
            0 => ("an inline helper", format!("launch({kernel}, out);")),
            1 => ("cudaLaunchKernel", format!("launch_by_api({kernel}, out);")),
            _ => ("<<<>>>", format!("{kernel}<<<1, 1>>>(out);")),
        }
    }

    fn attempt_kernel(&mut self, what: &str, kernel: &str, value: usize) {
        let (how, launch) = self.launch(kernel);
        self.attempt(&format!("{what}, by {how}"), &launch, value);
    }

    /// The statement that gives `variable` a new value, and that value.
    fn set(&mut self, qualifier: &str, variable: &str, element: &str) -> (String, usize) {
        let value = self.value();
        let statement = match qualifier {
            "__managed__" => format!("{variable}{element} = {value};"),
            _ => format!(
                "{{ int value = {value}; LP_CHECK(cudaMemcpyToSymbol({variable}, &value, sizeof value)); }}"
            ),
        };
        (statement + "\n  ", value)
    }

    fn add_own(&mut self, tables: &[Table]) {
        let value = self.value();
        match self.random.below(8) {
            0 => {
                let kernel = self.private_kernel(&value.to_string());
                self.attempt_kernel("its own kernel", &kernel, value);
            }
            1 | 2 => {
                let value = 1 + self.random.below(2);
                self.attempt_kernel("a template kernel", &format!("fill<{value}>"), value);
            }
            3 => {
                let value = 1 + self.random.below(2);
                self.attempt(
                    "an inline launcher",
                    &format!("fill_with<{value}>(out);"),
                    value,
                );
            }
            4 => {
                let kernel = self.private_kernel(&format!("twice({value} + threadIdx.x)"));
                self.attempt_kernel("an inline device function", &kernel, 2 * value);
            }
            _ => {
                let Table {
                    name,
                    qualifier,
                    values,
                } = &tables[self.random.below(tables.len())];
                let index = self.random.below(values.as_ref().map_or(1, Vec::len));
                let (setting, value) = match values {
                    Some(values) => (String::new(), values[index]),
                    None => self.set(qualifier, name, "[0]"),
                };
                let kernel = self.private_kernel(&format!("{name}[threadIdx.x + {index}]"));
                let what = format!("a header's {qualifier} variable");
                self.attempt(&what, &format!("{setting}{kernel}<<<1, 1>>>(out);"), value);
            }
        }
    }

    fn add_offer(&mut self, has_device_symbols: bool) -> Offer {
        let value = self.value();
        let offer = match self.random.below(if has_device_symbols { 7 } else { 4 }) {
            0 | 1 => {
                let (kernel, name) = (
                    self.private_kernel(&value.to_string()),
                    self.name("launcher"),
                );
                self.declare(format!(
                    "API void {name}(int* out) {{ {kernel}<<<1, 1>>>(out); }}"
                ));
                Offer::Launcher(name, value)
            }
            2 => Offer::Kernel(self.kernel("", &value.to_string()), value),
            3 => {
                let (kernel, name) = (
                    self.private_kernel(&value.to_string()),
                    self.name("address"),
                );
                self.declare(format!(
                    "API const void* {name}() {{ return (const void*){kernel}; }}"
                ));
                Offer::Address(name, value)
            }
            4 => {
                let name = self.name("function");
                self.declare(format!(
                    "__device__ int {name}(int x) {{ return x + {value}; }}"
                ));
                Offer::Function(name, value)
            }
            _ => {
                let (qualifier, name) = (qualifier(self.random), self.name("variable"));
                let initial = self.random.percent(50).then_some(value);
                let initialiser = initial.map(|it| format!(" = {it}")).unwrap_or_default();
                self.declare(format!("{qualifier} int {name}{initialiser};"));
                let kernel = self.private_kernel(&name);
                self.declare(format!(
                    "API void read_{name}(int* out) {{ {kernel}<<<1, 1>>>(out); }}"
                ));
                Offer::Variable(qualifier, name, initial)
            }
        };
        self.add_use(&offer, true);
        offer
    }

    fn add_use(&mut self, offer: &Offer, is_own: bool) {
        let whose = if is_own { "its own" } else { "another file's" };
        let import = |writer: &mut Self, line: String| {
            if !is_own {
                writer.declare(line);
            }
        };
        match offer {
            Offer::Launcher(name, value) => {
                import(self, format!("API void {name}(int*);"));
                self.attempt(
                    &format!("{whose} launcher"),
                    &format!("{name}(out);"),
                    *value,
                );
            }
            Offer::Kernel(name, value) => {
                import(self, format!("__global__ void {name}(int*);"));
                self.attempt_kernel(&format!("{whose} kernel"), name, *value);
            }
            Offer::Address(name, value) => {
                import(self, format!("API const void* {name}();"));
                let launch = format!(
                    "{{ void* arguments[] = {{&out}}; LP_CHECK(cudaLaunchKernel({name}(), 1, 1, arguments, 0, 0)); }}"
                );
                self.attempt(&format!("{whose} kernel's address"), &launch, *value);
            }
            Offer::Function(name, value) => {
                import(self, format!("__device__ int {name}(int);"));
                let kernel = self.private_kernel(&format!("{name}(threadIdx.x)"));
                self.attempt_kernel(&format!("{whose} device function"), &kernel, *value);
            }
            Offer::Variable(qualifier, name, initial) => {
                import(
                    self,
                    format!("extern {qualifier} int {name};\nAPI void read_{name}(int*);"),
                );
                let (setting, value) = match initial {
                    Some(value) => (String::new(), *value),
                    None => self.set(qualifier, name, ""),
                };
                let read = match is_own || self.random.percent(50) {
                    true => format!("read_{name}(out);"),
                    false => format!("{}<<<1, 1>>>(out);", self.private_kernel(name)),
                };
                self.attempt(
                    &format!("{whose} {qualifier} variable"),
                    &(setting + &read),
                    value,
                );
            }
        }
    }
}

fn table(random: &mut Random, number: usize) -> (Table, String) {
    let (name, qualifier, length) = (
        format!("table{number}"),
        qualifier(random),
        1 + random.below(4),
    );
    let values = random
        .percent(60)
        .then(|| Vec::from_iter((0..length).map(|_| 1 + random.below(99))));
    let initialiser = values
        .as_ref()
        .map(|it| format!(" = {{{}}}", base::support::join(it, ", ")));
    let line = format!(
        "static {qualifier} int {name}[{length}]{};\n",
        initialiser.unwrap_or_default()
    );
    (
        Table {
            name,
            qualifier,
            values,
        },
        line,
    )
}

impl Program {
    pub const FIRST_USER: usize = CORES;

    pub fn new(random: &mut Random) -> Self {
        let (tables, lines): (Vec<Table>, String) =
            (0..1 + random.below(2)).map(|it| table(random, it)).unzip();
        let (mut files, mut offers) = (Vec::<SourceFile>::new(), Vec::<Vec<Offer>>::new());
        for at in 0..CORES + USERS {
            let file = SourceFile {
                name: if at < CORES {
                    format!("core{at}")
                } else {
                    format!("user{}", at - CORES)
                },
                needs: Vec::new(),
                device_needs: Vec::new(),
                needs_rdc: false,
                declarations: String::new(),
                tries: String::new(),
            };
            let mut writer = Writer {
                random,
                file,
                names: 0,
            };
            for _ in 0..usize::from(at >= CORES) + writer.random.below(2) {
                writer.add_own(&tables);
            }
            if at < CORES {
                let (count, has_device_symbols) =
                    (2 + writer.random.below(2), writer.random.percent(50));
                offers.push(
                    (0..count)
                        .map(|_| writer.add_offer(has_device_symbols))
                        .collect(),
                );
            }
            for (core, offers) in offers.iter().enumerate().filter(|_| at >= CORES) {
                if !writer.random.percent(55) {
                    continue;
                }
                let offer = &offers[writer.random.below(offers.len())];
                writer.add_use(offer, false);
                writer.declare(format!("extern \"C\" API void run_core{core}();"));
                writer.file.tries += &format!("  run_core{core}();\n");
                writer.file.needs.push(core);
                if matches!(offer, Offer::Function(..) | Offer::Variable(..)) {
                    writer.file.device_needs.push(core);
                    (writer.file.needs_rdc, files[core].needs_rdc) = (true, true);
                }
            }
            files.push(writer.file);
        }
        Self {
            header: format!("{COMMON}{lines}"),
            files,
        }
    }
}
