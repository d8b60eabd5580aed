//! What the calls of a traced run bear out, and what they rule out.
#![cfg(target_arch = "x86_64")]

use super::traced::Traced;
use super::*;
use crate::check::ran::Use;

const READS: &str = "ld.global.u32 %r1, [v]; st.global.u32 [%rd1], %r1;";
const WRITES: &str = "st.global.u32 [v], %r1;";

#[test]
fn a_copy_is_unset_only_if_a_launched_kernel_reads_it_and_nothing_may_have_written_it() {
    for level in ["-O0", "-O2"] {
        let it = Traced::new(&["app"]);
        it.source("a", 90, "fill", WRITES, "");
        it.source("b", 90, "use", READS, "");
        it.link(&format!("{level} main.c a.c b.c -o app"));
        let [fill, read] = ["fill", "use"].map(|kernel| it.launch(kernel, 0, "main"));
        let [other, own] = ["v_a", "v_b"].map(|name| it.upload(0, name, "main"));
        let graph = it.call("cudaGraphAddKernelNode", 0, "main");
        run(&it.folder, Command::new("strip").arg("app"));
        for (uses, is_shown) in [
            (vec![&other, &read], true),
            (vec![&fill, &read], true),
            (vec![&other, &own, &read], false),
            (vec![&other, &fill], false),
            (vec![&read], false),
            (vec![&other, &read, &graph], false),
        ] {
            let uses = uses.into_iter().cloned().collect_vec();
            let wanted = Vec::from_iter(is_shown.then_some("variable-per-file"));
            assert_eq!(it.borne_out(&uses), wanted, "{level} {uses:?}");
        }
        let partial = it.check(&[other, read], false).findings;
        assert!(partial.iter().all(|it| !it.is_borne_out));
    }
}

#[test]
fn a_copy_that_its_own_source_counts_in_or_could_have_set_is_no_link_mistake() {
    let counts = format!("{READS} {WRITES}");
    for (body, host) in [(&*counts, ""), (READS, "void set(void) { upload(&v_b); }")] {
        let it = Traced::new(&["app"]);
        it.source("a", 90, "fill", WRITES, "");
        it.source("b", 90, "use", body, host);
        it.link("main.c a.c b.c -o app");
        let uses = [it.upload(0, "v_a", "main"), it.launch("use", 0, "main")];
        assert!(it.borne_out(&uses).is_empty(), "{body}");
    }
}

#[test]
fn an_upload_is_lost_where_the_loader_gives_its_function_to_another_library() {
    for (flags, wanted) in [("", &["merged-once-flag"][..]), ("-Wl,-Bsymbolic", &[])] {
        let it = Traced::new(&["app", "liba.so", "libb.so"]);
        for name in ["a", "b"] {
            let host = format!(
                "void set(void) {{ upload(&v_{name}); }} void {name}(void) {{ set(); launch(); }}"
            );
            it.source(name, 90, &format!("use_{name}"), READS, &host);
            it.link(&format!("-shared {name}.c {flags} -o lib{name}.so"));
        }
        it.link("main.c -la -lb -o app");
        let uses = [it.upload(1, "v_a", "set"), it.launch("use_b", 2, "b")];
        assert_eq!(it.borne_out(&uses), wanted);
    }
}

#[test]
fn an_empty_kernel_is_blamed_if_it_ran_from_older_code_and_had_somewhere_to_write() {
    for (arch, kernel, body, is_shown) in [
        (75, "_Z4fillPf", "", true),
        (90, "_Z4fillPf", "", false),
        (75, "_Z4fillPf", WRITES, false),
        (75, "_Z7warm_upv", "", false),
        (75, "_Z5checkPKfj", "", false),
    ] {
        let it = Traced::new(&["app"]);
        it.source("a", arch, kernel, body, "");
        it.link("main.c a.c -o app");
        let wanted = Vec::from_iter(is_shown.then_some("old-virtual-architecture"));
        assert_eq!(
            it.borne_out(&[it.launch(kernel, 0, "main")]),
            wanted,
            "{kernel}"
        );
        assert!(it.borne_out(&[]).is_empty());
    }
}

#[test]
fn a_reset_counts_only_if_it_was_called_between_another_files_uses_of_the_gpu() {
    let it = Traced::new(&["app", "liba.so"]);
    it.source(
        "a",
        90,
        "ka",
        WRITES,
        "int cudaDeviceReset(void); void end(void) { cudaDeviceReset(); }",
    );
    it.source("b", 90, "kb", WRITES, "");
    it.link("-shared a.c -o liba.so");
    it.link("main.c b.c -la -o app");
    let [get, copy, free] =
        ["cudaMalloc", "cudaMemcpy", "cudaFree"].map(|name| it.call(name, 0, "main"));
    let reset = it.call("cudaDeviceReset", 1, "end");
    for (uses, is_shown) in [
        (vec![&get, &reset, &copy], true),
        (vec![&reset, &get, &copy], false),
        (vec![&get, &copy, &reset], false),
        (vec![&get, &free, &reset, &copy], false),
    ] {
        let uses = uses.into_iter().cloned().collect_vec();
        assert_eq!(it.borne_out(&uses).len(), usize::from(is_shown), "{uses:?}");
        assert!(it.check(&uses, true).idle.calls.is_empty());
    }
    assert!(it.check(&[], true).idle.calls.contains("cudaDeviceReset"));
    assert!(it.check(&[], false).idle.calls.is_empty());
}

#[test]
fn a_split_singleton_is_shown_where_a_launch_takes_a_value_from_the_copy_that_is_never_set() {
    let header = r#"__attribute__((weak)) int state __asm__("_ZZ5statevE1s"); void give(int), work(void); __attribute__((weak)) void cudaMalloc(int *to) {}"#;
    let cases = [
        ("state = 4", "give(state)", true),
        ("cudaMalloc(&state); give(state)", "give(state)", true),
        ("state = 4", "if (state) give(1)", false),
        ("state = 4", "state = 2; give(0); give(state)", false),
        ("state++", "give(state)", false),
    ];
    for ((program, library, is_shown), level) in cases.into_iter().cartesian_product(["-O0", "-O2"])
    {
        let it = Traced::new(&["app", "liba.so"]);
        let host = format!(
            r#"{header} __attribute__((visibility("default"))) void work(void) {{ {library}; launch(); }}"#
        );
        it.source("a", 90, "k", WRITES, &host);
        it.folder.write(
            "main.c",
            format!("{header} int main(void) {{ {program}; work(); }}"),
        );
        it.link(&format!(
            "{level} -shared -fvisibility=hidden a.c -o liba.so"
        ));
        it.link(&format!("{level} main.c -la -o app"));
        let mut launch = it.launch("k", 1, "work");
        launch.stack.push(it.place(0, "main"));
        let wanted = Vec::from_iter(is_shown.then_some("split-singleton"));
        assert_eq!(
            it.borne_out(&[launch]),
            wanted,
            "{level}: {program}; {library}"
        );
    }
}

#[test]
fn a_call_that_fails_under_an_early_initialiser_is_blamed_on_the_order() {
    let early = "__attribute__((constructor)) void early(void) {}";
    let registering = "__attribute__((constructor)) void __sti____cudaRegisterAll(void) {}";
    for (host, is_shown) in [([early, registering], true), ([registering, early], false)] {
        let it = Traced::new(&["app"]);
        it.source("a", 90, "k", WRITES, &host.concat());
        it.link("main.c a.c -o app");
        let failed = |from| Use {
            has_failed: true,
            ..it.launch("", 0, from)
        };
        let wanted = Vec::from_iter(is_shown.then_some("launch-before-registration"));
        assert_eq!(it.borne_out(&[failed("early")]), wanted);
        assert!(
            it.borne_out(&[failed("main"), it.launch("k", 0, "early")])
                .is_empty()
        );
    }
}

#[test]
fn one_object_in_two_files_is_blamed_where_one_copy_is_set_and_the_other_used() {
    let it = Traced::new(&["app", "liba.so"]);
    it.source("a", 90, "use", READS, "void set(void) { upload(&v_a); }");
    it.link("-shared a.c -Wl,-Bsymbolic -o liba.so");
    it.link("main.c a.c -la -o app");
    let (set, [own, other]) = (
        it.upload(0, "v_a", "set"),
        [0, 1].map(|file| it.launch("use", file, "set")),
    );
    assert_eq!(
        it.borne_out(&[set.clone(), other.clone()]),
        ["variable-per-file"]
    );
    assert!(it.borne_out(&[set, own, other]).is_empty());
}

#[test]
fn a_module_for_another_gpu_is_blamed_only_for_a_load_that_failed() {
    for (arch, has_failed, is_shown) in [(100, true, true), (100, false, false), (80, true, false)]
    {
        let mut it = Traced::new(&["app"]);
        it.link("main.c -o app");
        let ptx =
            format!(".version 8.0\n.target sm_{arch}\n.visible .entry k(\n)\n{{\n\tret;\n}}\n");
        it.folder.write("k.ptx", ptx);
        it.modules.push("k.ptx");
        let load = Use {
            has_failed,
            ..it.call("cuModuleLoad", 0, "main")
        };
        assert!(
            it.borne_out(&[load.clone(), it.launch("other", 0, "main")])
                .is_empty()
        );
        assert_eq!(
            it.borne_out(&[load]),
            Vec::from_iter(is_shown.then_some("no-image-for-gpu"))
        );
    }
}

#[test]
fn a_launch_that_breaks_a_capture_is_blamed_on_stream_modes_only_if_they_differ() {
    let it = Traced::new(&["app"]);
    it.source("a", 90, "k", WRITES, "");
    it.link("main.c a.c -o app");
    let launch = Use {
        has_failed: true,
        ..it.launch("k", 0, "main")
    };
    for (name, wanted) in [
        (
            "cudaStreamBeginCapture_ptsz",
            &["mixed-default-streams"][..],
        ),
        ("cudaStreamBeginCapture", &[]),
    ] {
        let capture = it.call(name, 0, "main");
        assert_eq!(it.borne_out(&[capture, launch.clone()]), wanted);
    }
}

#[test]
fn a_copy_is_stale_if_the_run_reads_it_and_changes_only_another() {
    let mut it = Traced::new(&["app"]);
    for initialiser in ["", " = 7"] {
        it.initialiser = initialiser;
        it.source("a", 90, "fill", WRITES, "");
        it.source("b", 90, "use", READS, "");
        it.link("main.c a.c b.c -o app");
        let [fill, read] = ["fill", "use"].map(|kernel| it.launch(kernel, 0, "main"));
        let [changed, stale] = ["v_a", "v_b"].map(|name| Use {
            function: "cudaMemcpyFromSymbol".to_owned(),
            ..it.upload(0, name, "main")
        });
        for (uses, is_shown) in [
            (vec![&fill, &read], true),
            (vec![&fill, &stale], true),
            (vec![&fill, &changed, &stale], false),
            (vec![&read, &stale], false),
            (vec![&fill], false),
        ] {
            let uses = uses.into_iter().cloned().collect_vec();
            let wanted = Vec::from_iter(is_shown.then_some("variable-per-file"));
            assert_eq!(it.borne_out(&uses), wanted, "{initialiser} {uses:?}");
        }
    }
}

#[test]
fn a_table_is_split_where_one_library_fills_it_and_its_sibling_only_searches() {
    let header =
        r#"__attribute__((weak)) int table[9] __asm__("_ZZ5tablevE1s"); void give(int *, int);"#;
    for (search, is_shown) in [("", true), ("table[2]++;", false)] {
        let it = Traced::new(&["app", "liba.so", "libb.so"]);
        for (name, first) in [("a", "table[2]++;"), ("b", search)] {
            let host = format!(
                r#"{header} __attribute__((visibility("default"))) void {name}(void) {{ {first} give(table, table[1]); }}"#
            );
            it.folder.write(&format!("{name}.c"), host);
            it.link(&format!(
                "-O2 -shared -fvisibility=hidden {name}.c -o lib{name}.so"
            ));
        }
        it.link("main.c -la -lb -o app");
        let uses = [it.call("cudaMalloc", 1, "a"), it.call("cudaMalloc", 2, "b")];
        let wanted = Vec::from_iter(is_shown.then_some("split-singleton"));
        assert_eq!(it.borne_out(&uses), wanted);
        assert!(it.borne_out(&uses[..1]).is_empty());
    }
}

#[test]
fn a_library_with_the_old_string_is_blamed_only_if_its_strings_come_from_outside() {
    let calling = |name: &str, symbols: &[&str]| {
        let declared = symbols.iter().map(|it| format!("void {it}(void); {it}();"));
        format!("void {name}(void) {{ {} }}", declared.format(" "))
    };
    let (reads, makes) = ("_ZNKSs7compareEPKc", "_ZNSsC1EPKcRKSaIcE");
    let new = "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9_M_createERmm";
    for (program, library, is_shown) in [
        (new, &[reads][..], true),
        (new, &[reads, makes], false),
        (makes, &[reads], false),
    ] {
        let it = Traced::new(&["app", "liba.so"]);
        it.folder.write("a.c", calling("work", library));
        it.folder.write("own.c", calling("own", &[program]));
        it.link("-shared a.c -o liba.so");
        it.link("main.c own.c -la -shared -o app");
        let wanted = Vec::from_iter(is_shown.then_some("mixed-string-abi"));
        assert_eq!(it.borne_out(&[it.call("cudaMalloc", 1, "work")]), wanted);
    }
}
