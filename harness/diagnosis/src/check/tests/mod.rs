//! What the catalogue does not exercise: stripped files, folders, targets, baselines and
//! damage. The binaries are made with `cc`, in the shapes that nvcc gives them.

mod architectures;
mod false_alarms;
mod host_state;
mod layouts;
mod left_out;
mod loading;
mod noise;
mod pointers;
mod ran;
mod registration;
#[cfg(target_arch = "x86_64")]
mod traced;

use std::fs;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::Index;
use tempfile::TempDir;

use super::*;
use crate::Severity;
use crate::Severity::{Error as Fails, Warning};
use binary::sample::{Elf, LZ4, concatenated, cubin, damage, damaged, entry, fatbin};

pub fn run(folder: &Path, command: &mut Command) -> String {
    base::support::testing::output_of(command.current_dir(folder))
}

/// A place to build in, which starts with a `main.c`.
pub struct Folder(TempDir);

impl std::ops::Deref for Folder {
    type Target = Path;

    fn deref(&self) -> &Path {
        self.0.path()
    }
}

impl Folder {
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("main.c", "int main(void) { return 0; }");
        folder
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.join(name)).unwrap()
    }

    pub fn cc(&self, arguments: &str) {
        let mut cc = Command::new("cc");
        cc.args(["-fPIC", "-Wl,--no-as-needed", "-L."]);
        run(self, cc.args(arguments.split_whitespace()));
    }

    /// `lib<name>.so`, a device link of its own object and of one that others share.
    fn device_linked(&self, name: &str, flags: &str) {
        let code = entry(2, 90, LZ4, &cubin(&[&format!("{name}_kernel")]));
        self.write(&format!("{name}.fatbin"), fatbin(&[code]));
        let source = format!(
            r#"
            __asm__(".section .nv_fatbin, \"a\"; .balign 8; code: .incbin \"{name}.fatbin\"\n"
                    ".section .nvFatBinSegment, \"aw\"; .quad 0x2466243b1, code, 0\n"
                    ".section __nv_module_id, \"a\"; .asciz \"def _1_7_core_cu\", \"_1_7_core_cu\", \"def _2_{name}\", \"_2_{name}\"; .text");
            void __cudaRegisterLinkedBinary_1_7_core_cu(void) {{}}
            void __cudaRegisterLinkedBinary_2_{name}(void) {{}}
            __attribute__((constructor)) static void __sti____cudaRegisterAll(void) {{
              __cudaRegisterLinkedBinary_1_7_core_cu();
              __cudaRegisterLinkedBinary_2_{name}();
            }}"#
        );
        self.write(&format!("{name}.c"), source);
        self.cc(&format!("-shared {name}.c {flags} -o lib{name}.so"));
    }

    fn report(&self, names: &[&str], target: GpuTarget) -> CheckReport {
        let paths = names.iter().map(|name| self.join(name)).collect();
        check(&CheckRequest {
            subjects: Subjects::of(paths),
            target,
            preview: true,
            ..CheckRequest::default()
        })
    }

    /// The findings of one rule of plain `check`, whatever the others say.
    fn findings_of(&self, names: &[&str], rule: &str) -> Vec<Finding> {
        let paths = names.iter().map(|name| self.join(name)).collect();
        let report = check(&CheckRequest {
            subjects: Subjects::of(paths),
            ..CheckRequest::default()
        });
        assert!(report.unreadable.is_empty(), "{:?}", report.unreadable);
        let all = report.findings.into_iter();
        all.filter(|it| it.rule.name() == rule).collect()
    }

    /// Writes `<name>.c`, which holds a whole module for each of these entries.
    fn modules(&self, name: &str, entries: impl IntoIterator<Item = Vec<u8>>) {
        let modules = entries.into_iter().flat_map(|it| fatbin(&[it]));
        self.write(&format!("{name}.fatbin"), Vec::from_iter(modules));
        let source = format!(
            r#"__asm__(".section .nv_fatbin, \"a\"; .balign 8; .incbin \"{name}.fatbin\"; .text");"#
        );
        self.write(&format!("{name}.c"), source);
    }

    /// The severities with which `rule` fires. No other rule may.
    fn finds(&self, names: &[&str], rule: &str) -> Vec<Severity> {
        severities(&self.report(names, GpuTarget::default()), rule)
    }
}

fn severities(report: &CheckReport, rule: &str) -> Vec<Severity> {
    assert!(report.unreadable.is_empty(), "{:?}", report.unreadable);
    let findings = &report.findings;
    assert!(
        findings.iter().all(|it| it.rule.name() == rule),
        "{findings:#?}"
    );
    findings.iter().map(|finding| finding.severity).collect()
}

/// GPU 0 and an empty version stand for none.
pub fn target(sm: u32, driver_cuda: &str) -> GpuTarget {
    GpuTarget {
        sm: Some(sm).filter(|&sm| sm > 0),
        driver_cuda: driver_cuda.parse().ok(),
        jit_disabled: false,
    }
}

const DUPLICATE: &str = "duplicate-registration";

#[test]
fn stripping_hides_no_duplicate_registration() {
    let folder = Folder::new();
    for (flags, expected) in [
        ("", &[Fails][..]),
        ("-s", &[Fails]),
        ("-s -Wl,-Bsymbolic", &[]),
    ] {
        folder.device_linked("a", flags);
        folder.device_linked("b", flags);
        let found = folder.finds(&["liba.so", "libb.so"], DUPLICATE);
        assert_eq!(found, expected, "{flags}");
    }
}

#[test]
fn what_is_loaded_together_decides() {
    let folder = Folder::new();
    folder.device_linked("a", "");
    folder.device_linked("b", "");
    folder.cc("main.c -o host");
    folder.cc("main.c -la -o only_a");
    folder.cc("main.c -lb -o only_b");
    assert_eq!(folder.finds(&["."], DUPLICATE), []);
    // Two plugins clash only under RTLD_GLOBAL; a plugin and a linked library always do.
    let finds = |program| folder.finds(&[program, "liba.so", "libb.so"], DUPLICATE);
    assert_eq!([finds("host"), finds("only_a")], [[Warning], [Fails]]);
    folder.cc("main.c -la -lb -o both");
    folder.cc("main.c -la -lb -o both_again");
    assert_eq!(folder.finds(&["."], DUPLICATE), [Fails]);
}

#[test]
fn an_unversioned_symbol_is_blamed_on_the_older_copy() {
    let folder = Folder::new();
    folder.build("old/libx.so", "", "-shared");
    folder.build("new/libx.so", "void added(void) {}", "-shared");
    folder.write("user.c", "void added(void); int main(void) { added(); }");
    folder.cc("user.c -Lnew -lx -Wl,-rpath,$ORIGIN/old:$ORIGIN/new -o app");
    assert_eq!(folder.finds(&["app"], "older-library"), [Fails]);
    folder.cc("user.c -Lnew -lx -Wl,-z,now,-rpath,$ORIGIN/old -o app");
    assert_eq!(folder.finds(&["app"], "undefined-symbol"), [Fails]);
}

#[test]
fn code_is_compared_with_the_gpu_and_the_driver() {
    let folder = Folder::new();
    let code = |arch, flags| entry(2, arch, LZ4 | flags, &cubin(&["kernel"]));
    // The sample's PTX has ISA version 8.4, which came with CUDA 12.4.
    let ptx = |arch, flags| entry(1, arch, LZ4 | flags, b".visible .entry kernel(\n");
    let (no_image, too_new) = (Some("no-image-for-gpu"), Some("ptx-newer-than-driver"));
    let both = |arch, flags| vec![code(arch, flags), ptx(arch, flags)];
    for (entries, sm, driver, rule) in [
        (vec![code(80, 0)], 86, "12.0", None),
        (vec![code(86, 0)], 80, "12.4", no_image),
        (vec![code(80, 0)], 90, "12.4", no_image),
        (both(80, 0), 120, "12.4", None),
        (both(80, 0), 90, "12.3", too_new),
        (both(90, 0), 90, "12.3", None),
    ] {
        let mut library = Elf::library();
        library.section(".nv_fatbin", &fatbin(&entries));
        folder.write("lib.so", library.finish());
        let report = folder.report(&["lib.so"], target(sm, driver));
        let found = severities(&report, rule.unwrap_or_default());
        assert_eq!(found, rule.map(|_| Fails).as_slice(), "sm_{sm}, {driver}");
        assert_eq!(folder.finds(&["lib.so"], ""), []);
    }
}

#[test]
fn a_library_for_one_gpu_alone_is_no_error_on_another() {
    const EXACT: u64 = 0x10_0000;
    let (folder, code) = (
        Folder::new(),
        fatbin(&[entry(2, 100, LZ4 | EXACT, &cubin(&["kernel"]))]),
    );
    let mut library = Elf::library();
    library.section(".nv_fatbin", &code);
    folder.write("lib.so", library.finish());
    folder.write("k.fatbin", code);
    let (mut general, kernel) = (Elf::library(), cubin(&["kernel"]));
    let targets = [(80, LZ4), (86, LZ4), (90, LZ4 | EXACT)]
        .map(|(arch, flags)| entry(2, arch, flags, &kernel));
    general.section(".nv_fatbin", &fatbin(&targets));
    folder.write("general.so", general.finish());
    for (name, severity) in [
        ("lib.so", Warning),
        ("k.fatbin", Fails),
        ("general.so", Fails),
    ] {
        let report = folder.report(&[name], target(103, "13.0"));
        assert_eq!(severities(&report, "no-image-for-gpu"), [severity]);
    }
}

#[test]
fn concatenated_code_needs_a_driver_that_unpacks_it() {
    let folder = Folder::new();
    let cubins = [80, 90].map(|arch| (arch, cubin(&["kernel"])));
    folder.write("k.fatbin", fatbin(&[concatenated(&cubins)]));
    for (sm, driver, rule, expected) in [
        (90, "13.2", "", &[][..]),
        (90, "13.1", "compression-newer-than-driver", &[Warning]),
        (100, "13.0", "no-image-for-gpu", &[Fails]),
    ] {
        let report = folder.report(&["k.fatbin"], target(sm, driver));
        assert_eq!(severities(&report, rule), expected);
    }
}

#[test]
fn ptx_versions_map_to_releases() {
    let releases = [(7, 8), (8, 0), (8, 5), (8, 7), (8, 8), (9, 2)].map(target::release_of_ptx);
    assert_eq!(
        releases,
        [(11, 8), (12, 0), (12, 5), (12, 8), (12, 9), (13, 2)].map(Some)
    );
}

fn finding(severity: Severity, file: &str, symbols: &[&str]) -> Finding {
    let fields = serde_json::json!({ "rule": DUPLICATE, "severity": severity, "files": [file], "symbols": symbols });
    serde_json::from_value(fields).unwrap()
}

fn saved_baseline() -> String {
    let symbols = ["__cudaRegisterLinkedBinary_03be1d0c_4_k_cu_1234", "f()"];
    baseline_of(&[finding(Warning, "/build/liba.so.1.2", &symbols)])
}

fn baseline_of(findings: &[Finding]) -> String {
    serde_json::json!({ "format": 1, "findings": findings }).to_string()
}

#[test]
fn a_baseline_outlives_a_rebuild_and_hides_nothing_new() {
    let baseline = Baseline::parse(&format!("\u{feff}{}\r\n", saved_baseline())).unwrap();
    let has = |it: &Finding| baseline.among([&*it.files[0]].into_iter(), &[]).has(it);
    let rebuilt = "__cudaRegisterLinkedBinary_ffffffff_4_k_cu_9";
    assert!(has(&finding(Warning, "out/liba.so.1.3", &[rebuilt])));
    assert!(!has(&finding(Warning, "liba.so", &["f()", "g()"])));
    assert!(!has(&finding(Warning, "libb.so", &["f()"])));
    assert!(!has(&finding(Fails, "liba.so", &["f()"])));
}

#[test]
fn a_baseline_entry_is_about_one_file_of_its_name() {
    #[rustfmt::skip]
    let cases = [
        ("out/a/_c.so", "out", &["out/a/_c.so", "out/b/_c.so"][..], &[true, false][..]),
        ("out/a/_c.so", "out", &["out/b/_c.so"], &[false]),
        ("/ci/1/out/a/_c.so", ".", &["./a/_c.so", "./_c.so"], &[true, false]),
        ("old/a/_c.so", "", &["new/a/_c.so", "new/b/_c.so"], &[true, false]),
        ("old/libk.so.1", "new", &["new/libk.so.1", "new/libk.so.2"], &[true, false]),
        ("dist/p-1.2-cp312.whl/_c.so", "dist", &["dist/p-1.3-cp312.whl/_c.so", "dist/q-1.2-cp312.whl/_c.so"], &[true, false]),
        ("env/lib/python3.11/p/_c.so", "env", &["env/lib/python3.12/p/_c.so"], &[true]),
        ("/old/bin/../lib/libk.so", "new", &["new/lib/libk.so"], &[true]),
    ];
    for (old, named, files, known) in cases {
        let baseline = Baseline::parse(&baseline_of(&[finding(Fails, old, &[])])).unwrap();
        let named = Vec::from_iter((!named.is_empty()).then(|| named.into()));
        let baseline = baseline.among(files.iter().copied(), &named);
        let has = |it: &&str| baseline.has(&finding(Fails, it, &[]));
        assert_eq!(
            files.iter().map(has).collect_vec(),
            known,
            "{old}: {files:?}"
        );
    }
}

#[test]
fn a_damaged_library_is_checked_or_refused_by_name() {
    let folder = Folder::new();
    folder.device_linked("a", "-nostdlib");
    folder.device_linked("b", "-nostdlib -Wl,-z,noseparate-code,-z,norelro");
    let whole = folder.read("libb.so");
    proptest!(ProptestConfig { cases: 600, ..base::support::testing::seeded() }, |(damage in damage(11))| {
        folder.write("libb.so", damaged(whole.clone(), &damage));
        let report = folder.report(&["liba.so", "libb.so"], target(80, ""));
        prop_assert!(report.findings.iter().any(|finding| finding.files[0].ends_with("liba.so")));
        prop_assert!(report.unreadable.iter().all(|error| error.to_string().contains("libb.so")));
    });
}

proptest! {
    #![proptest_config(base::support::testing::seeded())]

    #[test]
    fn a_cut_baseline_is_refused(length in any::<Index>()) {
        let text = saved_baseline();
        prop_assert!(Baseline::parse(&text[..length.index(text.len())]).is_err());
    }

    #[test]
    fn a_source_name_is_part_of_its_symbol(id in "(_[0-9aé]{0,3}){0,5}") {
        let symbol = format!("__fatbinwrap{id}");
        prop_assert!(nvcc::source_of_symbol(&symbol).is_none_or(|source| id.contains(source)));
    }
}
