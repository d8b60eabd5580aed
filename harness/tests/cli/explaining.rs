//! `explain`, and the built-in catalogue.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::{CHECKOUT, Fixture, Ran, script_scenario};

const BUILT_IN: &str = "device-link/missing-device-link";

fn ranking(ran: Ran) -> Vec<String> {
    let json = ran.exits(0).json();
    let matches = json["matches"].as_array().unwrap().iter();
    matches
        .map(|it| it["scenario"].as_str().unwrap().to_owned())
        .collect()
}

fn explain_log(fixture: &Fixture, log: &[u8]) -> Ran {
    fs::write(fixture.aside("log"), log).unwrap();
    let log = fs::File::open(fixture.aside("log")).unwrap();
    Ran::of(fixture.command("explain --json").stdin(log))
}

fn with_no_suite(fixture: Fixture) -> Fixture {
    fs::remove_dir(fixture.path("scenarios")).unwrap();
    fixture
}

#[test]
fn a_message_is_found_in_a_noisy_log_from_another_program() {
    let log = b"[ 50%] Building CUDA object solver/CMakeFiles/solver.dir/kernel.cu.o\r\n\
        [100%] Linking CXX shared library libsolver\xff.so with a static archive\r\n\
        /usr/bin/ld: kernel.cu.o: in function `__sti____cudaRegisterAll()':\r\n\
        tmpxft_00001f-6_kernel.cudafe1.cpp:(.text+0x9c): \x1b[1mundefined\x1b[0m reference to \
        `__cudaRegisterLinkedBinary_5e1f09aa_9_kernel_cu_0c7d'\r\n\
        collect2: error: ld returned 1 exit status\r\n\
        make[2]: *** [solver/CMakeFiles/solver.dir/build.make:97: solver] Error 1\r\n";
    let ranking = ranking(explain_log(&Fixture::fake(), log));
    assert_eq!(ranking[0], BUILT_IN);
}

#[test]
fn each_kind_of_answer_says_how_sure_it_is() {
    let fixture = Fixture::fake();
    for (text, kind, code, says) in [
        (BUILT_IN, "scenario", 0, "verified on"),
        (
            "no kernel image is available for execution on the device",
            "cause",
            0,
            "Likely cause: ",
        ),
        ("sh: 1: nvcc: not found", "cause", 0, "set CUDA_HOME"),
        (
            "invalid device function",
            "undecided",
            0,
            "linkpit trace -- COMMAND",
        ),
        (
            "undefined reference to f",
            "undecided",
            0,
            "linkpit check FILE...",
        ),
        (
            "CUDA error: out of memory",
            "not-linking",
            2,
            "Usually no link problem",
        ),
        ("ValueError: bad shape", "unknown", 2, "is not known"),
        ("dlclose plugin", "unknown", 0, "1. dynamic-loading/"),
    ] {
        let ran = fixture.linkpit(&format!("explain '{text}' --json answer.json"));
        ran.exits(code).says(says);
        let json: Value = serde_json::from_str(&fixture.read("answer.json")).unwrap();
        assert_eq!(json["answer"], kind, "{text}");
    }
}

#[test]
fn files_decide_what_the_text_cannot() {
    let fixture = Fixture::real_with_nvcc();
    fixture.write(
        "k.cu",
        "__global__ void k() {}\nint main() { k<<<1, 1>>>(); }",
    );
    let build = [
        "k.cu",
        "-o",
        "app",
        "-gencode",
        "arch=compute_80,code=sm_80",
    ];
    Ran::of(fixture.command_of("nvcc").args(build)).exits(0);
    let ask = |more: &str| fixture.linkpit(&format!("explain invalid device function {more}"));

    let json = ask("--check app --sm 90 --json").exits(0).json();
    assert_eq!(json["answer"], "confirmed");
    assert_eq!(json["causes"][0]["findings"][0]["rule"], "no-image-for-gpu");
    let ran = ask("--check app --sm 80").exits(0).says("cannot tell");
    ran.says("found nothing in the files");
    let ran = ask("--check k.cu").exits(2).says("not an ELF file");
    assert!(!ran.stdout.contains("found nothing"));
}

#[test]
fn a_scenario_of_ones_own_comes_first_among_the_causes_of_its_error() {
    let fixture = Fixture::fake();
    let yaml = script_scenario("true", "expect: invalid-device-function");
    fixture.scenario("mine/a", &yaml);
    let json = explain_log(&fixture, b"CUDA error: invalid device function").json();
    assert_eq!(json["answer"], "undecided");
    assert_eq!(json["causes"][0]["scenario"], "mine/a");
    assert_eq!(json["matches"][0]["scenario"], "mine/a");
}

#[test]
fn a_library_that_the_loader_names_is_not_taken_for_its_error() {
    let log = b"app: undefined symbol: __nvJitLinkCreate_13_2, version libnvJitLink.so.13";
    let json = explain_log(&Fixture::fake(), log).exits(0).json();
    assert!(
        !json["matches"]
            .to_string()
            .contains("\"matches\":\"NVJITLINK")
    );
}

#[test]
fn it_learns_from_the_snapshots_and_calls_only_a_recorded_fix_verified() {
    let fixture = Fixture::fake_with_gpu();
    let script = "#compile: echo 'app.cu: warning: the flux capacitor is unaligned'\nexit 3";
    let rest = "why: Because.\nexpect: exit\nvariants:\n  \
        v: { fix: Align it., sources: { app.cu: \"echo 'linkpit: right x' >&2\" }, expect: success }";
    fixture.scenario("mine/a", &script_scenario(script, rest));
    let ask = || fixture.linkpit("explain other.cu: warning: the flux capacitor is unaligned");
    ask().exits(2).says("scenarios matches");

    fixture.linkpit("build").exits(0);
    fixture.linkpit("accept").exits(0);
    ask().exits(0).says("1. mine/a").says("(v: not verified)");

    fixture.linkpit("run").exits(0);
    fixture.linkpit("accept").exits(0);
    let ran = ask().says("Because.").says("exit 3, on 99.0 (base)");
    ran.says("Align it. (v: verified on 99.0)");
}

#[test]
fn text_that_is_no_link_error_matches_nothing() {
    let fixture = Fixture::fake();
    for text in ["error", "'TypeError: list indices must be integers'"] {
        let ran = fixture.linkpit(&format!("explain {text}")).exits(2);
        ran.says("scenarios matches");
    }
    fixture.linkpit("explain").exits(2).says("give an error");
    explain_log(&fixture, &vec![b'x'; (16 << 20) + 1])
        .exits(2)
        .says("over 16 MiB");
}

#[test]
fn a_suite_of_ones_own_wins_but_explain_still_knows_the_catalogue() {
    let fixture = Fixture::fake();
    fixture.scenario("mine/a", &script_scenario("true", "expect: success"));
    assert_eq!(fixture.linkpit("list").exits(0).stdout, "mine/a  t\n");
    fixture.linkpit("list --catalogue").exits(0).says(BUILT_IN);
    fixture.scenario("mine/broken", "title: [");
    let ran = fixture
        .linkpit("explain invalid device symbol -n 3")
        .exits(0);
    let ran = ran.says("cudaErrorInvalidSymbol").says("verified on");
    ran.says(" --catalogue").says("broken.yaml");
}

#[test]
fn an_empty_folder_has_the_catalogue_and_the_snapshots_of_the_checkout() {
    let fixture = with_no_suite(Fixture::fake());
    for command in ["list", "explain invalid device function"] {
        let checkout = fixture.linkpit(&format!("{command} --suite '{CHECKOUT}'"));
        assert_eq!(fixture.linkpit(command).exits(0).stdout, checkout.stdout);
    }
    assert_eq!(fs::read_dir(fixture.path("")).unwrap().count(), 0);
}

#[test]
fn accept_and_new_write_here_and_never_to_the_carried_copy() {
    let fixture = with_no_suite(Fixture::real());
    // No snapshot has this architecture, so the result is a new row.
    let build = format!("build {BUILT_IN} --arch sm_86");
    fixture.linkpit(&build).exits(0);
    fixture
        .linkpit("accept --prune")
        .exits(2)
        .says("cannot be changed");
    fixture.linkpit("accept").exits(0).says("1 file changed");
    let snapshot = format!("snapshots/build/{BUILT_IN}.snap");
    assert!(fixture.read(&snapshot).contains("sm_86"));
    fixture.linkpit(&format!("{build} --strict")).exits(0);

    fixture.linkpit("new f/a").exits(0);
    assert!(fixture.path("scenarios/f/a.yaml").is_file());
    fixture
        .linkpit("accept --catalogue")
        .exits(2)
        .says("cannot be changed");
    let mut copies = fs::read_dir(fixture.aside("cache/catalogue")).unwrap();
    let copy = copies.next().unwrap().unwrap().path();
    let read = |root: &Path| fs::read(root.join(&snapshot)).unwrap();
    assert_eq!(read(&copy), read(Path::new(CHECKOUT)));
    assert!(!copy.join("scenarios/f").exists());
}

#[test]
fn a_log_that_powershell_saved_is_read() {
    let fixture = Fixture::fake();
    let text = "\u{feff}ptxas fatal   : Unresolved extern function '_Z5twicei'\r\n";
    let bytes = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    std::fs::write(fixture.path("log"), bytes).unwrap();
    let log = std::fs::File::open(fixture.path("log")).unwrap();
    Ran::of(fixture.command("explain").stdin(log))
        .exits(0)
        .says("device-link/");
}
