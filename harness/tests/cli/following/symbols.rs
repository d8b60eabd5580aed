//! A symbol that is elsewhere, out of reach, nearly there, or there twice.

use super::*;

const MAIN: (&str, &str) = ("main.cpp", "int blur(int); int main() { return blur(0); }");
const BLUR: (&str, &str) = ("blur.cpp", "int blur(int rows) { return rows; }");
const ARCHIVE: &str = "c++ -c blur.cpp && ar rcs libblur.a blur.o && rm blur.o";

#[test]
fn a_library_of_the_project_is_named_and_the_edit_cures_it() {
    let fixture = project(
        &[MAIN, BLUR],
        &format!("{ARCHIVE} && mkdir lib && mv libblur.a lib"),
    );
    // The object is a temporary file, and is gone when the command has ended.
    let texts = [
        "main.cpp needs `blur(int)`",
        "blur.cpp (in lib/libblur.a)",
        "Put lib/libblur.a in the link of app",
    ];
    let answer = trace(&fixture, "c++ main.cpp -o app").names("library-left-out", &texts);
    assert_eq!(answer.json["failure"]["command"][1], "main.cpp");
    answer.ran.exits(1).says("undefined reference");
    trace(&fixture, "c++ main.cpp lib/libblur.a -o app").is("healthy");
    let texts = ["-lstdc++"];
    fixture.write("new.cpp", "int *p; int main() { p = new int; }");
    trace(&fixture, "cc new.cpp").names("library-left-out", &texts);
}

#[test]
fn a_tool_is_watched_though_its_variables_are_cleared() {
    let fixture = project(&[MAIN, BLUR], ARCHIVE);
    for command in ["c++ main.cpp", "sh -c 'c++ main.cpp'"] {
        trace(&fixture, &format!("env -i PATH=\"$PATH\" {command}"))
            .names("library-left-out", &["libblur.a"]);
    }
}

#[test]
fn a_library_comes_too_early() {
    let fixture = project(
        &[MAIN, BLUR],
        &format!("{ARCHIVE} && c++ -shared blur.cpp -o libshared.so"),
    );
    let rule = "library-before-its-user";
    trace(&fixture, "c++ -L. -lblur main.cpp")
        .names(rule, &["-lblur comes before main.cpp", "static library"]);
    trace(&fixture, "c++ -L. -Wl,--as-needed -lshared main.cpp")
        .names(rule, &["--as-needed drops"]);
}

#[test]
fn a_symbol_is_hidden_or_local() {
    let fixture = project(
        &[MAIN, BLUR],
        "c++ -shared -fvisibility=hidden blur.cpp -o libblur.so",
    );
    let rule = "symbol-not-exported";
    trace(&fixture, "c++ main.cpp -L. -lblur")
        .names(rule, &["libblur.so defines it at blur.cpp:1", "hidden"]);
    fixture.shell("rm libblur.so");
    fixture.write(
        "blur.cpp",
        "static int blur(int rows) { return rows; } int other() { return blur(1); }",
    );
    trace(&fixture, "c++ main.cpp blur.cpp").names(rule, &["static"]);
    fixture.write("blur.cpp", "inline int blur(int rows) { return rows; }");
    trace(&fixture, "c++ main.cpp blur.cpp").names(rule, &["as inline"]);
}

#[test]
fn a_near_miss_is_named_by_how_it_differs() {
    let string = "#include <string>\nint blur(std::string)";
    for (used, defined, flags, pitfall, text) in [
        (
            MAIN.1,
            "int blur(long) { return 0; }",
            "",
            "declared-differently",
            "`blur(long)`, with other parameters",
        ),
        (
            MAIN.1,
            "namespace gl { int blur(int) { return 0; } }",
            "",
            "declared-differently",
            "`gl::blur(int)`, in another namespace",
        ),
        (
            MAIN.1,
            "extern \"C\" int blur(int) { return 0; }",
            "-flto",
            "launcher-without-c-linkage",
            "Declare blur as extern \"C\"",
        ),
        (
            "extern \"C\" int blur_(); int main() { blur_(); }",
            "extern \"C\" int blur() { return 0; }",
            "",
            "fortran-name-differs",
            "bind(C, name=\"blur\")",
        ),
        (
            "template <class T> T blur(T); int main() { blur(1.0); }",
            "template <class T> T blur(T x) { return x; } template int blur(int);",
            "",
            "launcher-template-not-instantiated",
            "instantiation of `blur<double>(double)` to blur.cpp",
        ),
        (
            &format!("{string}; int main() {{ blur(\"\"); }}"),
            &format!("{string} {{ return 0; }}"),
            "-D_GLIBCXX_USE_CXX11_ABI=0",
            "mixed-string-abi",
            "Compile main.cpp with -D_GLIBCXX_USE_CXX11_ABI=0",
        ),
    ] {
        let fixture = project(
            &[("main.cpp", used), ("blur.cpp", defined)],
            &format!("c++ -c {flags} blur.cpp"),
        );
        trace(&fixture, "c++ main.cpp blur.o").names(pitfall, &[text]);
    }
}

#[test]
fn a_source_is_not_compiled_or_its_condition_does_not_hold() {
    let guarded = format!("#ifdef WITH_GPU\r\n{}\r\n#endif\r\n", BLUR.1);
    let fixture = project(&[MAIN, ("gpu/blur.cpp", &guarded)], ":");
    trace(&fixture, "c++ main.cpp").names("source-left-out", &["gpu/blur.cpp:2 defines it"]);
    trace(&fixture, "c++ main.cpp gpu/blur.cpp")
        .names("defined-nowhere", &["under `#ifdef WITH_GPU`"]);
    fixture.shell("rm -r gpu");
    trace(&fixture, "c++ main.cpp").names("defined-nowhere", &["No file defines it"]);
}

#[test]
fn a_symbol_is_defined_twice() {
    let users = [
        ("a.cpp", "#include \"blur.h\"\nint main() {}"),
        ("b.cpp", "#include \"blur.h\""),
    ];
    let fixture = project(&[users[0], users[1], ("blur.h", BLUR.1)], ":");
    let texts = [
        "the header blur.h:1",
        "a.cpp and b.cpp",
        "neither inline nor static",
    ];
    trace(&fixture, "c++ a.cpp b.cpp").names("variable-defined-in-header", &texts);

    let fixture = project(
        &[MAIN, BLUR, ("cpu.cpp", "int blur(int) { return 1; }")],
        "c++ -c blur.cpp && cp blur.o copy.o",
    );
    trace(&fixture, "c++ main.cpp cpu.cpp blur.o")
        .names("defined-in-two-sources", &["blur.cpp:1 and cpu.cpp:1"]);
    trace(&fixture, "c++ main.cpp blur.o copy.o").names(
        "two-copies-of-an-archive",
        &["from blur.o, and from copy.o"],
    );
}

#[test]
fn an_older_copy_is_loaded_and_the_variable_that_chose_it_is_named() {
    let prepare = "mkdir old new && c++ -shared -Wl,-soname,libblur.so.1 blur.cpp -o new/libblur.so.1 \
        && c++ -shared -Wl,-soname,libblur.so.1 old.cpp -o old/libblur.so.1 \
        && c++ main.cpp new/libblur.so.1 -Wl,--enable-new-dtags,-rpath,'$ORIGIN/new' -o app";
    let fixture = project(&[MAIN, BLUR, ("old.cpp", "int other;")], prepare);
    let texts = [
        "old/libblur.so.1, found through LD_LIBRARY_PATH",
        "Another copy has it: new/libblur.so.1",
    ];
    trace(&fixture, "LD_LIBRARY_PATH=old ./app").names("older-library", &texts);
}

#[test]
fn a_function_is_bound_before_its_library_is_opened() {
    let source = "#include <dlfcn.h>\nint nvmlInit_v2(void);\nint main() { return dlopen(\"libnvidia-ml.so.1\", 257) && nvmlInit_v2(); }";
    let link = "cc ctl.c -ldl -Wl,--export-dynamic,--unresolved-symbols=ignore-in-object-files,-z,now -o ctl";
    let fixture = project(&[("ctl.c", source)], link);
    trace(&fixture, "./ctl").names(
        "bound-too-early",
        &["opens libnvidia-ml.so.1", "-Wl,-z,lazy"],
    );
}

#[test]
fn a_lookup_is_a_link_problem_only_with_a_near_miss() {
    let source = "#include <dlfcn.h>\n#include <stdio.h>\nint main(int n, char **v) { return !dlsym(dlopen(\"./libblur.so\", 1), v[1]) && puts(dlerror()); }";
    let fixture = project(
        &[BLUR, ("host.c", source)],
        "c++ -shared blur.cpp -o libblur.so && cc host.c -ldl -o host",
    );
    trace(&fixture, "./host blur").names(
        "launcher-without-c-linkage",
        &["looks up `blur` in libblur.so"],
    );
    trace(&fixture, "./host optional").is("possible-link");
    trace(&fixture, "./host _Z4bluri; exit 1").is("unknown");
}

#[test]
fn a_stripped_program_is_known_by_its_strings_to_have_what_its_plugin_needs() {
    let host = "#include <dlfcn.h>\n#include <stdio.h>\nint setting(void) { return 1; }\nint main(void) { if (dlopen(\"./plugin.so\", RTLD_NOW)) return 0; fprintf(stderr, \"cannot start the plugin: %s\\n\", dlerror()); return 1; }";
    let plugin = "int setting(void);\nint work(void) { return setting(); }";
    let build = "cc -shared -fPIC plugin.c -o plugin.so && cc -O2 -s host.c -ldl -o host";
    let fixture = project(&[("host.c", host), ("plugin.c", plugin)], build);
    trace(&fixture, "./host").names("symbol-not-exported", &["--export-dynamic", "host.c:3"]);
}
