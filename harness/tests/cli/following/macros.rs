//! A run that fails since two sources were compiled with different macros.

use serde_json::json;

use super::{project, trace};
use crate::support::Fixture;

const HEADER: &str = "#ifdef WIDE\ntypedef double real;\n#else\ntypedef float real;\n#endif\nstruct Body { real mass, speed; };\nint is_right(const struct Body *body);\n";
const LIBRARY: &str =
    "#include \"body.h\"\nint is_right(const struct Body *body) { return body->speed == 2; }\n";
const PROGRAM: &str = "#include \"body.h\"\nint main(void) { struct Body body = {1, 2}; if (!is_right(&body)) *(volatile int *)0 = 0; return FAILS; }\n";
const CMAKE: &str = "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nadd_library(body SHARED body.c)\ntarget_compile_definitions(body PRIVATE WIDE)\nadd_executable(app main.c)\ntarget_compile_definitions(app PRIVATE FAILS=0)\ntarget_link_libraries(app body)\n";
const SAID: [&str; 3] = ["body.c with WIDE=1", "main.c without WIDE", "`Body`"];

fn prepared(script: &str) -> Fixture {
    project(
        &[
            ("body.h", HEADER),
            ("body.c", LIBRARY),
            ("main.c", PROGRAM),
            ("CMakeLists.txt", CMAKE),
        ],
        script,
    )
}

#[test]
fn a_build_that_is_traced_with_its_run_shows_the_macro() {
    let fixture = prepared("true");
    let build = |flags: &str| {
        format!(
            "cc -O2 -DWIDE -shared -fPIC body.c -o libbody.so && cc -O2 {flags} main.c ./libbody.so -o app && exec ./app"
        )
    };
    trace(&fixture, &build("-DFAILS=0")).names("type-with-two-layouts", &SAID);
    trace(&fixture, "exec ./app").is("unknown");
    // This macro differs too, and changes no type.
    trace(&fixture, &build("-DWIDE -DFAILS=1")).is("unknown");
}

#[test]
#[ignore = "needs CMake, make and ninja"]
fn the_files_of_a_build_folder_show_the_macro() {
    for options in [
        "-G 'Unix Makefiles'",
        "-G Ninja",
        "-G Ninja -DCMAKE_EXPORT_COMPILE_COMMANDS=ON && cmake --build out && rm out/build.ninja #",
    ] {
        let fixture = prepared(&format!("cmake -S . -B out {options} && cmake --build out"));
        trace(&fixture, "exec out/app").names("type-with-two-layouts", &SAID);
    }
}

#[test]
fn a_compilation_database_is_read_with_a_byte_order_mark_and_named_if_it_is_cut_short() {
    let compiles = [
        "cc -DWIDE -shared -fPIC body.c -o libbody.so",
        "cc -DFAILS=0 main.c ./libbody.so -o app",
    ];
    let fixture = prepared(&compiles.join(" && "));
    let entries = compiles.map(|it| json!({ "directory": fixture.path(""), "command": it }));
    let whole = json!(entries).to_string();
    fixture.write("compile_commands.json", &format!("\u{feff}{whole}\r\n"));
    trace(&fixture, "exec ./app").names("type-with-two-layouts", &SAID);
    fixture.write("compile_commands.json", whole.trim_end_matches(']'));
    let ran = trace(&fixture, "exec ./app").is("unknown").ran;
    ran.says("compile_commands.json: EOF while parsing");
}
