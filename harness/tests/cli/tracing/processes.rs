//! Which of a command's processes are looked into, and what is said of those that were not seen.

use serde_json::json;

use super::loading::with_plugins;
use super::*;

const LATER: &str = "s=$?; for i in 1 2 3 4 5 6 7 8; do ./host n:libcore.so; done";

#[test]
fn a_worker_that_failed_early_is_found_behind_later_programs() {
    let fixture = with_plugins();
    let after = |first| trace(&fixture, &format!("-- sh -c '{first}; {LATER}; exit $s'"));
    after("./host n:libgone.so")
        .is(1, "possible-link")
        .says("libgone.so in host failed");
    after("./host l:libplugin.so")
        .is(127, "link")
        .blames("undefined-symbol");
}

#[test]
fn an_early_program_that_did_without_a_library_is_not_blamed() {
    let fixture = with_plugins();
    for ending in ["return 0", "_exit(0)", r#"execv("./host", v)"#] {
        let source =
            format!(r#"int main(int n, char **v) {{ dlopen("libgone.so", RTLD_NOW); {ending}; }}"#);
        build(&fixture, "app", &source, "");
        trace(&fixture, &format!("-- sh -c './app; {LATER}; exit 1'")).is(1, "unknown");
    }
}

#[test]
fn a_program_that_was_started_and_never_reported_is_named() {
    let fixture = with_plugins();
    let source = r#"#include <spawn.h>
        extern char **environ;
        int main(int n, char **v) {
          char *none[] = {0}, **variables = n > 2 ? environ : none, *words[] = {"host", 0};
          if (*v[1] == 's') return posix_spawn(0, "./host", 0, 0, words, variables) || wait(0) < 0;
          if (*v[1] == 'v' && vfork()) return wait(0) < 0;
          execve("./absent", words, variables);
          execve("./host", words, variables);
        }"#;
    build(&fixture, "app", source, "");
    for way in ["spawn", "vfork", "exec"] {
        trace(&fixture, &format!("-- ./app {way}"))
            .is(0, "unknown")
            .says("exited with 0, but not all of its processes were seen")
            .says("note: not seen: host, which");
        let traced = trace(&fixture, &format!("-- ./app {way} inherit")).is(0, "healthy");
        assert_eq!(traced.json["notes"], json!([]));
    }
    trace(
        &fixture,
        "-- sh -c 'LINKPIT_TRACE_LOG=/absent ./host n:libgone.so'",
    )
    .is(1, "unknown")
    .says("no link problem was found in the processes that were seen")
    .says("note: not seen: host, which");
    trace(&fixture, "-- sh -c 'ldd ./host; /sbin/ldconfig -p; :'").is(0, "healthy");
}

#[test]
fn a_launcher_is_said_to_hide_its_processes() {
    let mut fixture = Fixture::real();
    add_fake_cupti(&mut fixture);
    build(
        &fixture,
        "rank",
        "int cuInit(); int main() { return cuInit(); }",
        "-l:libcuda.so.1",
    );
    for launcher in ["srun", "mpirun"] {
        // With no words it is as if it had handed the job to another node.
        build(
            &fixture,
            launcher,
            "int main(int n, char **v) { if (n > 1) execv(v[1], v + 1); }",
            "",
        );
        let note = format!("any process that {launcher} started on another node");
        for line in [format!("./{launcher}"), format!("sh -c './{launcher}; :'")] {
            trace(&fixture, &format!("-- {line}"))
                .is(0, "unknown")
                .says(&note);
        }
        let local = trace(&fixture, &format!("--sm 90 -- ./{launcher} ./rank")).is(0, "healthy");
        assert_eq!(local.ran.stderr.contains(&note), launcher == "srun");
    }
}
