//! `check` and `inspect` on software as it is shipped and installed.

use std::fs;
use std::io::Write;

use serde_json::{Value, json};

use crate::support::Fixture;

/// Builds `name`, a Python extension module that lacks its device link.
pub fn add_unlinked(fixture: &Fixture, name: &str) {
    let source = "int __cudaRegisterLinkedBinary_1_4_k_cu(void);
        int PyInit_f(void) { return __cudaRegisterLinkedBinary_1_4_k_cu(); }";
    fixture.write("unlinked.c", source);
    fixture.write(name, "");
    fixture.shell(&format!("cc -shared -fPIC unlinked.c -o '{name}'"));
}

/// Builds `name`, a library with one kernel, with the real nvcc.
pub fn add_kernel_library(fixture: &Fixture, name: &str, flags: &str) {
    let source = "__global__ void fill(int *out) { *out = 1; }
        void run(int *out) { fill<<<1, 1>>>(out); }";
    fixture.write("fill.cu", source);
    let lib = "$(dirname \"$(command -v nvcc)\")/../lib";
    let nvcc = format!("nvcc -shared -Xcompiler -fPIC -L\"{lib}\" fill.cu -o {name} {flags}");
    fixture.shell(&nvcc);
}

pub fn add_zip(fixture: &Fixture, name: &str, entries: &[(&str, &[u8])]) {
    fixture.write(name, "");
    let mut zip = zip::ZipWriter::new(fs::File::create(fixture.path(name)).unwrap());
    for (name, bytes) in entries {
        let options = zip::write::SimpleFileOptions::default();
        zip.start_file(*name, options).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap();
}

/// Writes and returns a tar archive of the folders. `tree/.` stands for what is in `tree`.
pub fn add_tar(fixture: &Fixture, name: &str, folders: &[&str]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    tar.follow_symlinks(false);
    for folder in folders {
        let inside = folder.rsplit('/').next().unwrap();
        tar.append_dir_all(inside, fixture.path(folder)).unwrap();
    }
    let bytes = tar.into_inner().unwrap();
    fixture.write(name, "");
    fs::write(fixture.path(name), &bytes).unwrap();
    bytes
}

/// Stored as it is, so that a test can damage one byte.
pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap()
}

/// The wheel `dist/my_ext-1.2-py3-none-any.whl`, whose one module is broken.
pub fn with_wheel() -> Fixture {
    let mut fixture = Fixture::fake();
    fs::create_dir(fixture.aside("tmp")).unwrap();
    fixture.set("TMPDIR", fixture.aside("tmp"));
    add_unlinked(&fixture, "tree/my_ext/_c.so");
    let module = fs::read(fixture.path("tree/my_ext/_c.so")).unwrap();
    let entries = [
        ("my_ext/_c.so", &module[..]),
        ("my_ext-1.2.dist-info/RECORD", b"my_ext/_c.so,,\r\n"),
    ];
    add_zip(&fixture, "dist/my_ext-1.2-py3-none-any.whl", &entries);
    fixture
}

#[track_caller]
pub fn only_finding(fixture: &Fixture, path: &str) -> Value {
    let json = fixture
        .linkpit(&format!("check {path} --json"))
        .exits(1)
        .json();
    assert_eq!(json["findings"].as_array().unwrap().len(), 1, "{json}");
    assert_eq!(fs::read_dir(fixture.aside("tmp")).unwrap().count(), 0);
    json["findings"][0].clone()
}

#[test]
fn a_wheel_is_read_by_name_or_in_its_folder_and_leaves_nothing_behind() {
    let fixture = with_wheel();
    let wheel = "dist/my_ext-1.2-py3-none-any.whl";
    for path in [wheel, "dist"] {
        let finding = only_finding(&fixture, path);
        assert_eq!(finding["files"], json!([format!("{wheel}/my_ext/_c.so")]));
        let package = json!({ "name": "my-ext", "version": "1.2", "installer": "pip" });
        assert_eq!(finding["packages"], json!([package]));
    }
}

#[test]
fn tar_archives_and_conda_packages_are_read_in_any_letter_case() {
    let fixture = with_wheel();
    fixture.write(
        "tree/info/index.json",
        r#"{"name": "my-ext", "version": "1.2"}"#,
    );
    let tar = add_tar(&fixture, "a.tar", &["tree/."]);
    fs::write(fixture.path("A.TAR.GZ"), gzip(&tar)).unwrap();
    let zstd = zstd::encode_all(&tar[..], 1).unwrap();
    fs::write(fixture.path("a.tar.zst"), &zstd).unwrap();
    add_zip(&fixture, "a.conda", &[("pkg-a.tar.zst", &zstd)]);
    let file = |name| fs::File::create(fixture.path(name)).unwrap();
    let mut bzip2 = bzip2::write::BzEncoder::new(file("a.tar.bz2"), bzip2::Compression::fast());
    bzip2.write_all(&tar).unwrap();
    bzip2.finish().unwrap();
    for name in "a.tar A.TAR.GZ a.tar.zst a.conda a.tar.bz2".split(' ') {
        let finding = only_finding(&fixture, name);
        assert_eq!(finding["files"], json!([format!("{name}/my_ext/_c.so")]));
        assert_eq!(finding["packages"][0]["installer"], "conda");
    }
}

#[test]
#[ignore = "needs tar and xz: install tar and xz-utils"]
fn what_tar_and_xz_write_is_read() {
    let fixture = with_wheel();
    fixture.shell("tar -C tree -cJf a.tar.xz .");
    let finding = only_finding(&fixture, "a.tar.xz");
    assert_eq!(finding["files"], json!(["a.tar.xz/my_ext/_c.so"]));
}

#[test]
fn a_thin_archive_does_not_lead_out_of_its_package() {
    let fixture = with_wheel();
    fixture.shell("mkdir in out && echo 'int f;' | cc -c -xc - -o in/f.o && cp in/f.o f.o");
    fixture.shell("(cd in && ar rcT f.a f.o) && ar rcT out/f.a \"$PWD/f.o\"");
    add_tar(&fixture, "in.tar", &["in"]);
    add_tar(&fixture, "out.tar", &["out", "tree"]);
    fixture.shell("truncate -s 70 f.o");
    fixture.linkpit("check in.tar").exits(0).says("2 files");
    only_finding(&fixture, "out.tar");
    fixture
        .linkpit("check out.tar")
        .says("out of a package (out.tar/out/f.a)");
}

#[test]
fn a_bad_archive_is_named_and_the_other_files_are_still_checked() {
    let fixture = with_wheel();
    add_zip(&fixture, "out.whl", &[("../../outside", b"x")]);
    fixture.write("text.whl", "no zip");
    for (name, cause) in [
        (
            "out.whl",
            "its entry ../../outside leads out of the archive",
        ),
        ("text.whl", "cannot unpack text.whl"),
    ] {
        let ran = fixture.linkpit(&format!("check {name} dist")).exits(2);
        ran.says(cause).says("error[missing-device-link]");
        let ran = fixture.linkpit(&format!("inspect {name}"));
        ran.exits(2).says(cause);
    }
    assert!(!fixture.aside("outside").exists());
    assert_eq!(fs::read_dir(fixture.aside("tmp")).unwrap().count(), 0);
}

#[test]
fn a_package_of_python_alone_passes_and_is_not_called_native() {
    let fixture = Fixture::fake();
    add_zip(&fixture, "pure.whl", &[("pure.py", b"")]);
    let ran = fixture.linkpit("check pure.whl --sm 90").exits(0);
    ran.says("no device code seen").says("0 files, 0 with CUDA");
}

#[test]
fn in_an_environment_findings_come_under_their_package_with_advice_for_the_installer() {
    let fixture = Fixture::fake();
    let site = "lib/python3.12/site-packages";
    add_unlinked(&fixture, &format!("venv/{site}/my_ext/_c.so"));
    fixture.write("venv/pyvenv.cfg", "");
    let record = format!("venv/{site}/my_ext-1.2.dist-info/RECORD");
    fixture.write(&record, "my_ext/_c.so,sha256=x,1\n");
    add_unlinked(&fixture, "conda/lib/_c.so");
    let record = r#"{"name": "other", "version": "3", "files": ["lib/_c.so"]}"#;
    fixture.write("conda/conda-meta/other-3-0.json", record);
    for (folder, name, version) in [("venv", "my-ext", "1.2"), ("conda", "other", "3")] {
        let ran = fixture.linkpit(&format!("check {folder}")).exits(1);
        ran.says(&format!("In {name} {version}:\n"))
            .says("fix: If you build it: ")
            .says(&format!(
                "If you installed it: Try another version of {name}"
            ));
    }
}

#[test]
fn inspect_and_the_summary_tell_native_from_jit_from_not_at_all() {
    let fixture = Fixture::real_with_nvcc();
    let code = "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=compute_90";
    add_kernel_library(&fixture, "libk.so", code);
    let json = fixture
        .linkpit("inspect libk.so --sm 75,86,90 --json")
        .exits(0)
        .json();
    let file = &json["files"][0];
    let each = |key: &str, field: &str| {
        Value::from_iter(
            file[key]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it[field].clone()),
        )
    };
    assert_eq!(
        each("gpus", "runs"),
        json!(["not-at-all", "natively", "by-jit"])
    );
    assert_eq!(each("machine-code", "arch"), json!(["80"]));
    assert_eq!(each("ptx", "arch"), json!(["90"]));
    assert!(file["machine-code"][0]["bytes"].as_u64().unwrap() > 500);
    assert_eq!(file["runtime"]["linkage"], "static");
    let release = fixture.shell("nvcc --version").stdout;
    let toolkit = file["toolkits"][0].as_str().unwrap();
    assert!(release.contains(&format!("release {toolkit},")), "{file}");
    assert_eq!(
        file["least-driver"],
        format!("{}.0", file["runtime"]["major"])
    );

    let table = fixture
        .linkpit("inspect libk.so --sm 75,86")
        .exits(0)
        .stdout;
    let row = Vec::from_iter(table.lines().nth(1).unwrap().split_whitespace());
    assert!(row.ends_with(&["no", "native", "80", "90"]), "{table}");

    let ran = fixture.linkpit("check libk.so --sm 75,86,90 --driver-cuda 99.0");
    ran.exits(1)
        .says("sm_75: kernels do not run in 1 file (libk.so)")
        .says("sm_86: kernels run natively in 1 file")
        .says("sm_90: kernels run by JIT only in 1 file (libk.so)")
        .says(", 1 with CUDA");
    fixture.shell("strip libk.so");
    let ran = fixture.linkpit("check libk.so").exits(0);
    ran.says("with no GPU, ")
        .says("with no symbol table in 1 file (libk.so), ");
}

#[test]
fn a_ptx_file_is_read_as_an_editor_saved_it() {
    let fixture = Fixture::fake();
    let ptx = "// Kernels\n\n.version 8.4\n.target sm_90\n.address_size 64\n.visible .entry k()\n{\nret;\n}\n";
    fixture.write("clean.ptx", ptx);
    fixture.write(
        "SAVED.PTX",
        &format!("\u{feff}{}", ptx.replace('\n', "\r\n")),
    );
    for name in ["clean.ptx", "SAVED.PTX"] {
        let json = fixture.linkpit(&format!("inspect {name} --sm 80,90 --json"));
        let gpus = json.exits(0).json()["files"][0]["gpus"].clone();
        assert_eq!(gpus[0]["runs"], "not-at-all");
        assert_eq!(
            gpus[1],
            json!({ "sm": 90, "runs": "by-jit", "least-driver": "12.4" })
        );
        let ran = fixture.linkpit(&format!("check {name} --sm 90 --driver-cuda 12.2"));
        ran.exits(1).says("error[ptx-newer-than-driver]");
    }
    fixture.write("far.ptx", &ptx.replace("8.4", "4294967295.0"));
    fixture.linkpit("inspect far.ptx --sm 90").exits(0);
}
