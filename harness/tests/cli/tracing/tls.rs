//! An auditor changes how glibc lays out thread-local variables, and no program may notice.

use super::*;

/// For a program that succeeds. An old glibc's may have to go unwatched.
#[track_caller]
fn works(fixture: &Fixture, command: &str) -> Traced {
    let plain = fixture.shell(command);
    let traced = trace(fixture, &format!("-- {command}"));
    assert_eq!(
        (traced.ran.code, &traced.ran.stdout),
        (0, &plain.stdout),
        "{}",
        traced.ran.stderr
    );
    traced
}

#[test]
fn static_tls_is_neither_taken_away_nor_added() {
    let fixture = Fixture::real();
    for (name, size, model) in [
        ("large", 100_000, "initial-exec"),
        ("small", 1000, "initial-exec"),
        ("huge", 3000, "initial-exec"),
        ("dynamic", 100_000, "global-dynamic"),
    ] {
        let source =
            format!("static __thread char it[{size}]; char *get_{name}() {{ return it; }}");
        let flags = format!("-ftls-model={model}");
        build(&fixture, &format!("lib{name}.so"), &source, &flags);
    }
    let source = r#"int main(int n, char **v) { return dlopen(v[1], RTLD_NOW) ? 0 : (puts(dlerror()), 1); }"#;
    build(&fixture, "app", source, "-llarge -ldynamic");
    works(&fixture, "./app libsmall.so");
    fixture.shell("! ./app libhuge.so");
    let traced = trace(&fixture, "-- ./app libhuge.so").ran.exits(1);
    assert!(traced.stdout.contains("static TLS"), "{traced:?}");
}

const USER: &str = "extern __thread char scratch[]; int use() { return scratch[1]; }";

#[test]
fn a_librarys_variable_may_be_used_by_the_program_or_by_any_other_library() {
    let fixture = Fixture::real();
    for style in ["gnu", "sysv"] {
        let flags = format!("-Wl,--hash-style={style}");
        build(
            &fixture,
            "libowner.so",
            "__thread char scratch[9000];",
            &flags,
        );
        build(&fixture, "libuser.so", USER, "-ftls-model=initial-exec");
        let own = format!("{USER} int main() {{ return use(); }}");
        let empty = "int main() {}";
        for (source, libraries) in [
            (&*own, "-lowner"),
            (empty, "-lowner -luser"),
            (empty, "-luser -lowner"),
        ] {
            build(&fixture, "app", source, libraries);
            let traced = works(&fixture, "./app");
            match glibcs::has_old_loader(&fixture) {
                true => traced.is(0, "unknown").says("their static TLS"),
                false => traced.is(0, "healthy"),
            };
        }
    }
}

#[test]
fn it_works_when_aligned_when_the_loader_is_run_and_where_there_is_no_log() {
    let fixture = Fixture::real();
    let source = format!(
        r#"{USER} int main(int n, char **v) {{ char name[16]; prctl(16, name); printf("%s %s %s", name, v[0], v[n - 1]); return use(); }}"#
    );
    build(&fixture, "libowner.so", "__thread char scratch[9000];", "");
    build(
        &fixture,
        "app",
        &format!("#include <sys/prctl.h>\n{source}"),
        "-lowner",
    );
    let loader = fixture.shell(r"readelf -l app | sed -n 's/.*interpreter: \(.*\)]/\1/p'");
    works(
        &fixture,
        &format!("'{}' ./app '' last", loader.stdout.trim()),
    );
    works(&fixture, "env LINKPIT_TRACE_LOG=/absent ./app");
    fixture.shell("ln -s app alias");
    works(&fixture, "./alias");
    let aligned = "__thread char scratch[8] __attribute__((aligned(4096)));";
    build(&fixture, "libowner.so", aligned, "");
    works(&fixture, "./app").says("their static TLS");
}
