//! Code that was compiled and never ran, because a link or the loader took other code or none.
#![cfg(target_arch = "x86_64")]

use super::traced::Traced;
use super::*;
use crate::check::ran::Use;

/// A function that launches its file's kernel.
fn launcher(name: &str) -> String {
    format!("void {name}(void) {{ upload(stub); }}")
}

fn archive(it: &mut Traced, name: &str, host: &str) {
    it.source(name, 90, &format!("{name}_kernel"), "", host);
    it.folder.cc(&format!("-O2 -c {name}.c"));
    run(
        &it.folder,
        Command::new("ar").args(["rcs", "libops.a", &format!("{name}.o")]),
    );
    it.neighbours = vec!["libops.a"];
}

const REGISTERS: &str = r#"void add(const char *, void *);
    __attribute__((constructor)) static void registers(void) { add("soften", stub); }"#;
const REGISTRY: &str = "void add(const char *name, void *run) {}";

#[test]
fn an_operator_that_was_dropped_is_the_cause_if_it_is_asked_for_or_there_is_no_other() {
    for (own, asked, is_shown) in [
        ("", "other", true),
        ("own.c", "soften", true),
        ("own.c", "other", false),
    ] {
        for (file, rule) in [
            ("libops.a", "self-registering-member-dropped"),
            ("libops.so", "self-registering-plugin-dropped-as-needed"),
        ] {
            let mut it = Traced::new(&["app"]);
            archive(&mut it, "blur", REGISTERS);
            it.link("-shared blur.o -s -o libops.so");
            it.neighbours = vec![file];
            it.source("own", 90, "own_kernel", "", "");
            it.folder.write(
                "registry.c",
                format!("{REGISTRY} const char *asked = \"{asked}\";"),
            );
            it.link(&format!("main.c registry.c {own} libops.a -o app"));
            assert_eq!(
                it.borne_out(&[]),
                Vec::from_iter(is_shown.then_some(rule)),
                "{own} {asked}"
            );
        }
    }
}

#[test]
fn a_member_that_registers_nothing_or_that_another_program_has_is_not_missed() {
    let mut it = Traced::new(&["app"]);
    it.folder.write("registry.c", REGISTRY);
    it.link("main.c registry.c -o app");
    archive(&mut it, "plain", "");
    assert_eq!(it.borne_out(&[]), [""; 0]);
    archive(&mut it, "blur", REGISTERS);
    assert_eq!(it.borne_out(&[]), ["self-registering-member-dropped"]);
    it.link("main.c registry.c blur.o -o tests");
    it.neighbours.push("tests");
    assert_eq!(it.borne_out(&[]), [""; 0]);
}

#[test]
fn a_placeholder_is_the_cause_unless_the_real_one_was_linked_all_the_same() {
    let weak = "__attribute__((weak)) void solve(void) { puts(\"no GPU\"); }";
    let whole = "void solve(void) { puts(\"on the\"); puts(\"CPU\"); }";
    for (other, inputs, is_shown) in [
        (weak, "own.c libops.a", true),
        (weak, "own.c solver.o", false),
        ("void solve(void) {}", "own.c libops.a", true),
        (whole, "libops.a", true),
        (whole, "own.c libops.a", false),
    ] {
        let mut it = Traced::new(&["app"]);
        archive(&mut it, "solver", &launcher("solve"));
        it.source("own", 90, "own_kernel", "", "");
        it.folder
            .write("other.c", format!("int puts(const char *); {other}"));
        it.link(&format!("-O2 main.c other.c {inputs} -o app"));
        let wanted = Vec::from_iter(is_shown.then_some("other-definition-linked-first"));
        assert_eq!(it.borne_out(&[]), wanted, "{other} {inputs}");
    }
}

#[test]
fn the_weak_default_of_a_stripped_program_is_found_in_its_object() {
    for (attribute, is_shown) in [("__attribute__((weak))", true), ("", false)] {
        let mut it = Traced::new(&["app"]);
        archive(&mut it, "solver", &launcher("solve"));
        it.source("own", 90, "own_kernel", "", "");
        it.folder
            .write("other.c", format!("{attribute} void solve(void) {{}}"));
        it.link("-c other.c");
        it.link("-s main.c other.o own.c libops.a -o app");
        it.neighbours.push("other.o");
        let wanted = Vec::from_iter(is_shown.then_some("other-definition-linked-first"));
        assert_eq!(it.borne_out(&[]), wanted);
    }
}

#[test]
fn an_interposed_function_is_the_cause_if_only_it_leads_to_a_kernel() {
    for (kernel, flags, is_shown) in [
        ("b_kernel", "", true),
        ("b_kernel", "-s", true),
        ("b_kernel", "-Wl,-Bsymbolic", false),
        ("a_kernel", "", false),
    ] {
        let it = Traced::new(&["app", "liba.so", "libb.so"]);
        for (name, kernel) in [("a", "a_kernel"), ("b", kernel)] {
            let host = format!("{} void {name}(void) {{ helper(); }}", launcher("helper"));
            it.source(name, 90, kernel, "", &host);
            it.link(&format!("-O2 -shared {name}.c {flags} -o lib{name}.so"));
        }
        it.link("main.c -la -lb -o app");
        let wanted = Vec::from_iter(is_shown.then_some("interposed-symbol"));
        assert_eq!(
            it.borne_out(&[it.launch("a_kernel", 1, "helper")]),
            wanted,
            "{kernel} {flags}"
        );
        assert_eq!(it.borne_out(&[]), [""; 0]);
    }
}

#[test]
fn an_interposed_variable_is_the_cause_if_the_files_mean_two_things_by_it() {
    for (first, is_shown) in [(1, true), (2, false)] {
        let it = Traced::new(&["app", "liba.so", "libb.so"]);
        for (name, value) in [("a", first), ("b", 2)] {
            let host = format!(
                "long gain = {value}; void {name}(void) {{ upload((void *)gain); launch(); }}"
            );
            it.source(name, 90, &format!("{name}_kernel"), "", &host);
            it.link(&format!("-O2 -shared {name}.c -o lib{name}.so"));
        }
        it.link("main.c -la -lb -o app");
        let wanted = Vec::from_iter(is_shown.then_some("interposed-symbol"));
        assert_eq!(it.borne_out(&[it.launch("b_kernel", 2, "b")]), wanted);
    }
}

#[test]
fn a_programs_copy_of_a_variable_is_lost_on_a_library_that_is_bound_to_its_own() {
    for (flags, wanted) in [("-Wl,-Bsymbolic", &["split-singleton"][..]), ("", &[])] {
        let it = Traced::new(&["app", "liba.so"]);
        it.source(
            "a",
            90,
            "fill",
            "",
            "long steps = 1; void a(void) { upload((void *)steps); launch(); }",
        );
        it.link(&format!("-O2 -shared a.c {flags} -o liba.so"));
        it.folder.write(
            "main.c",
            "extern long steps; void a(void); int main(void) { steps = 9; a(); }",
        );
        it.link("-fno-pic -no-pie main.c -la -o app");
        assert_eq!(it.borne_out(&[it.launch("fill", 1, "a")]), wanted);
    }
}

#[test]
fn a_failed_call_is_explained_by_the_text_that_it_was_given() {
    let it = Traced::new(&["app"]);
    it.source("a", 90, "_Z4rampPi", "", "const char text[] = \"v\";");
    it.link("main.c a.c -o app");
    let lookup = |name: &str| Use {
        sought: name.to_owned(),
        ..it.call("cuModuleGetFunction", 0, "main")
    };
    for (call, wanted) in [
        (lookup("ramp"), &["kernel-looked-up-by-its-source-name"][..]),
        (lookup("rmap"), &[]),
        (it.upload(0, "text", "main"), &["symbol-named-by-string"]),
    ] {
        assert_eq!(
            it.borne_out(&[Use {
                has_failed: true,
                ..call
            }]),
            wanted
        );
    }
}

#[test]
fn members_that_only_the_caller_has_move_nothing_if_they_come_last() {
    for (members, is_shown) in [("EXTRA long a, b;", true), ("long a, b; EXTRA", false)] {
        let it = Traced::new(&["app"]);
        let header = format!("typedef struct {{ {members} }} Job; void solve(Job *);");
        let solve = format!("#define EXTRA\n{header} void solve(Job *job) {{ launch(); }}");
        it.source("a", 90, "fill", "", &format!("\n{solve}"));
        let main = format!(
            "#define EXTRA long more;\n{header} Job job; int main(void) {{ solve(&job); }}"
        );
        it.folder.write("main.c", main);
        it.link("-g main.c a.c -o app");
        let wanted = Vec::from_iter(is_shown.then_some("type-with-two-layouts"));
        assert_eq!(it.borne_out(&[it.launch("fill", 0, "solve")]), wanted);
    }
}

#[test]
fn a_damaged_object_or_library_gives_no_more_than_its_size_allows() {
    let mut it = Traced::new(&["app"]);
    archive(&mut it, "blur", REGISTERS);
    it.link("-shared blur.o -Wl,-z,noseparate-code -s -o libops.so");
    for (name, bytes) in ["blur.o", "libops.so"].map(|name| (name, it.folder.read(name))) {
        proptest!(base::support::testing::seeded(), |(damage in damage(8))| {
            it.folder.write(name, damaged(bytes.clone(), &damage));
            if let Ok(binary::Contents::Image(image)) = binary::read(&it.folder.join(name)) {
                let texts = image.initialisers().unwrap_or_default().texts;
                let outline = image.host_code().ok().flatten().and_then(|it| it.outline());
                let reached = outline.map_or(0, |it| it.behind(it.constructors.clone()).len());
                prop_assert!(texts.len() + reached < bytes.len());
            }
        });
    }
}

#[test]
fn a_stripped_library_that_cannot_set_what_it_reads_has_a_copy_of_its_own() {
    for (setter, wanted) in [
        ("", &["split-singleton"][..]),
        ("void set(void *it) { buffer = it; }", &[]),
    ] {
        let it = Traced::new(&["app", "liba.so"]);
        let host = format!(
            "__attribute__((visibility(\"hidden\"), aligned(256))) void *buffer; {setter} void a(void) {{ upload(buffer); launch(); }}"
        );
        it.source("a", 90, "fill", "", &host);
        it.link("-O2 -shared a.c -Wl,-z,norelro -s -o liba.so");
        it.link("main.c -la -o app");
        assert_eq!(it.borne_out(&[it.launch("fill", 1, "a")]), wanted);
    }
}

#[test]
fn a_plugin_that_gave_nothing_is_the_cause_if_its_entry_is_hidden_or_mangled() {
    for (name, flags, wanted) in [
        (
            "run",
            "-fvisibility=hidden -s",
            &["symbol-not-exported"][..],
        ),
        ("_Z3runv", "", &["launcher-without-c-linkage"]),
        ("run", "", &[]),
    ] {
        let mut it = Traced::new(&["app", "liba.so"]);
        it.source("a", 90, "fill", "", &launcher(name));
        it.link(&format!("-O2 -shared a.c {flags} -o liba.so"));
        it.folder.write("asks.c", "const char *entry = \"run\";");
        it.link("main.c asks.c -o app");
        it.opens_the_last = true;
        assert_eq!(it.borne_out(&[]), wanted, "{name}");
    }
}
