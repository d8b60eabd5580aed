//! What is made of CUPTI's callbacks. These test linkpit's side alone: the callbacks are a fake's.

use serde_json::json;

use super::*;

pub const PRELUDE: &str = r#"int cuInit();
void fake_call(int, int, const char *, const void *, int, const char *);
#define RUNTIME(function, status, ...) fake_call(2, 1, function, (const void *[]){__VA_ARGS__}, status, 0)
#define DRIVER(function, status, ...) fake_call(1, 1, function, (const void *[]){__VA_ARGS__}, status, 0)
#define LAUNCH(status, kernel) fake_call(2, 211, "cudaLaunchKernel", (const void *[]){0}, status, kernel)
"#;

pub fn with_cupti() -> Fixture {
    let mut fixture = Fixture::real();
    add_fake_cupti(&mut fixture);
    fixture
}

/// Traces a program whose `main` is `body`.
#[track_caller]
pub fn run(fixture: &Fixture, body: &str, flags: &str) -> Traced {
    let source = format!("{PRELUDE} int table[4]; int main() {{ {body} }}");
    build(fixture, "app", &source, &format!("-l:libcuda.so.1 {flags}"));
    trace(fixture, "--sm 90 -- ./app")
}

#[test]
fn a_swallowed_launch_is_logged_once_with_its_count_library_and_kernel() {
    let fixture = with_cupti();
    let body = r#"void work() { for (int i = 0; i < 100000; i++) LAUNCH(98, "_Z4fillPi"); LAUNCH(0, "ok"); }"#;
    build(&fixture, "libwork.so", &format!("{PRELUDE}{body}"), "");
    let traced = run(&fixture, "void work(); cuInit(); work();", "-lwork").is(0, "link");
    assert_eq!(
        traced.json["processes"][0]["calls"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    traced.says(
        "seen: cudaLaunchKernel for `fill(int*)` in libwork.so failed with cudaErrorInvalidDeviceFunction \
        (invalid device function), 100000 times, and the program went on.",
    );
}

#[test]
fn the_failing_calls_of_a_healthy_program_are_not_blamed() {
    let fixture = with_cupti();
    let body = r#"cuInit();
        DRIVER("cuCtxGetDevice", 201, 0); RUNTIME("cudaStreamQuery", 600, 0);
        RUNTIME("cudaFuncGetAttributes", 98, 0, main); RUNTIME("cudaMalloc", 2, 0);
        LAUNCH(0, "ok");
        fake_call(2, 12, "cudaGetErrorString", 0, 700, 0); fake_call(2, 502, "__cudaPushCallConfiguration", 0, 1, 0);
        RUNTIME("cudaPointerGetAttributes", 1, 0); RUNTIME("cudaFree", 4, 0);"#;
    let traced = run(&fixture, body, "").is(0, "healthy");
    assert_eq!(
        traced.json["processes"][0]["calls"]
            .as_array()
            .unwrap()
            .len(),
        5
    );
    let traced = run(&fixture, &format!("{body} return 1;"), "").is(1, "unknown");
    assert_eq!(traced.json["failure"], Value::Null);
}

#[test]
fn a_program_that_finds_no_kernel_image_and_falls_back_is_not_healthy() {
    let fixture = with_cupti();
    for (call, verdict) in [
        (r#"LAUNCH(209, "k"); LAUNCH(0, "ok")"#, "link"),
        (
            r#"RUNTIME("cudaFuncGetAttributes", 209, 0, main)"#,
            "possible-link",
        ),
        (r#"DRIVER("cuModuleLoadData", 222, 0)"#, "possible-link"),
        // It had another build to try.
        (
            r#"DRIVER("cuModuleLoadData", 209, 0); LAUNCH(0, "ok")"#,
            "healthy",
        ),
    ] {
        run(&fixture, &format!("cuInit(); {call};"), "").is(0, verdict);
    }
}

#[test]
fn a_failure_that_is_no_link_problem_is_called_that_even_after_a_kill() {
    let fixture = with_cupti();
    let fault = r#"cuInit(); DRIVER("cuCtxSynchronize", 710, 0); RUNTIME("cudaDeviceSynchronize", 710, 0);
        RUNTIME("cudaFree", 710, 0); raise(SIGKILL);"#;
    run(&fixture, fault, "")
        .is(-1, "not-link")
        .says("killed by SIGKILL, and the cause is not a link problem")
        .says("seen: cudaDeviceSynchronize in app failed with cudaErrorAssert")
        .says("compute-sanitizer");
    // A link mistake that leaves no trace can give a wild address.
    run(&fixture, &fault.replace("710", "700"), "")
        .is(-1, "unknown")
        .says("linkpit explain cudaErrorIllegalAddress");
    let full =
        r#"cuInit(); RUNTIME("cudaMalloc", 2, 0); RUNTIME("cudaGetLastError", 2, 0); return 1;"#;
    run(&fixture, full, "")
        .is(1, "not-link")
        .says("seen: cudaMalloc in app")
        .says("out of memory");
}

#[test]
fn a_variable_is_named_from_its_address_and_a_bad_name_does_no_harm() {
    let fixture = with_cupti();
    let body = r#"cuInit(); DRIVER("cuModuleGetFunction", 500, 0, 0, (void *)8); LAUNCH(0, (void *)8);
        DRIVER("cuModuleGetGlobal_v2", 500, 0, 0, 0, "lost"); RUNTIME("cudaMemcpyToSymbol_ptds_v7000", 13, table);
        return 1;"#;
    for flags in ["-pie -fPIE", "-no-pie"] {
        let traced = run(&fixture, body, flags).is(1, "unknown");
        let calls = traced.json["processes"][0]["calls"].as_array().unwrap();
        let symbols = Value::from_iter(calls.iter().map(|call| call["symbol"].clone()));
        assert_eq!(symbols, json!([null, "lost", "table"]));
        traced.says("cudaMemcpyToSymbol_ptds for `table` in app");
    }
}

#[test]
fn the_last_failure_is_kept_after_thousands_of_others() {
    let body = r#"cuInit(); for (long i = 1; i < 5000; i++) RUNTIME("cudaFuncGetAttributes", 98, 0, (void *)i);
        LAUNCH(0, "ok"); RUNTIME("cudaMalloc", 2, 0); return 1;"#;
    run(&with_cupti(), body, "")
        .is(1, "not-link")
        .says("seen: cudaMalloc");
}

#[test]
fn a_question_that_is_asked_often_is_not_watched_until_a_launch_fails() {
    let body = r#"cuInit();
        for (int i = 0; i < 2000; i++) fake_call(2, 10, "cudaGetLastError", 0, 0, 0), RUNTIME("cudaMalloc", 0, 0);
        fake_call(2, 10, "cudaGetLastError", 0, 2, 0); RUNTIME("cudaMalloc", 2, 0);
        LAUNCH(9, 0); fake_call(2, 10, "cudaGetLastError", 0, 9, 0); LAUNCH(0, "ok");"#;
    let traced = run(&with_cupti(), body, "").is(0, "healthy");
    let calls = traced.json["processes"][0]["calls"].as_array().unwrap();
    let seen = Value::from_iter(calls.iter().map(|it| json!([it["function"], it["status"]])));
    let wanted = json!([
        ["cudaMalloc", 2],
        ["cudaLaunchKernel", 9],
        ["cudaGetLastError", 9]
    ]);
    assert_eq!(seen, wanted);
}

#[test]
fn a_library_that_is_missing_did_not_stop_a_program_that_then_launched_a_kernel() {
    let (fixture, open) = (with_cupti(), r#"dlopen("libextra.so", RTLD_NOW);"#);
    let launch = r#"LAUNCH(0, "ok");"#;
    let run = |first, second| {
        run(
            &fixture,
            &format!("cuInit(); {first} {second} return 1;"),
            "",
        )
    };
    run(open, launch).is(1, "unknown");
    run(launch, open).is(1, "possible-link").says("libextra.so");
}

#[test]
fn a_child_of_fork_answers_for_its_own_calls() {
    let body = r#"cuInit();
        for (int i = 0; i < 2; i++) { if (i && fork()) return wait(0), 1; RUNTIME("cudaMalloc", 3, 0); LAUNCH(i * 3, 0); }"#;
    let traced = run(&with_cupti(), body, "")
        .is(1, "unknown")
        .says("/app, process ");
    let processes = traced.json["processes"].as_array().unwrap().iter();
    let calls = processes.map(|it| json!([it["calls"][0]["times"], it["calls"][0]["went-on"]]));
    assert_eq!(Value::from_iter(calls), json!([[1, false], [1, true]]));
}

#[test]
fn a_program_that_uses_cupti_gets_it_before_or_after_the_driver_starts() {
    let fixture = with_cupti();
    let subscribe = "int cuptiSubscribe(); void *own; if (cuptiSubscribe(&own, main, 0)) return 9;";
    for body in [
        format!("cuInit(); {subscribe}"),
        format!("{subscribe} cuInit();"),
    ] {
        for binding in ["now", "lazy"] {
            let flags = format!("toolkit/lib/libcupti.so.13 -Wl,-z,{binding},-rpath,toolkit/lib");
            run(&fixture, &body, &flags)
                .is(0, "healthy")
                .says("uses CUPTI itself");
        }
    }
}

#[test]
fn cupti_is_looked_for_near_the_program_and_its_absence_is_said() {
    let mut fixture = with_cupti();
    let cupti = |traced: Traced| traced.json["processes"][0]["cupti"]["path"].to_string();
    let wheels = "site-packages/nvidia/cu13/lib";
    build(&fixture, "site-packages/torch/libtorch.so", "", "");
    fixture.shell(&format!(
        "mkdir -p {wheels}; cp toolkit/lib/libcupti.so.13 {wheels}"
    ));
    let body = r#"dlopen("./site-packages/torch/libtorch.so", RTLD_NOW); cuInit();"#;
    assert!(cupti(run(&fixture, body, "")).contains(wheels));
    assert!(cupti(run(&fixture, "cuInit();", "")).contains("toolkit/lib"));
    let named = format!("--sm 90 --cupti {wheels}/libcupti.so.13 -- ./app");
    assert!(cupti(trace(&fixture, &named)).contains(wheels));
    trace(&fixture, "--sm 90 --loader-only -- ./app").says("because of --loader-only");
    fixture.set("VIRTUAL_ENV", "");
    trace(&fixture, "--sm 90 --cupti app.c -- ./app")
        .is(0, "healthy")
        .says("no CUPTI was found");
}

#[test]
fn a_failed_call_has_the_drivers_own_reason_and_no_other_calls() {
    let body = r#"cuInit(); void fake_log();
        fake_log("Too much"); fake_log("Returning 2 (CUDA_ERROR_OUT_OF_MEMORY) from cuMemAlloc"); RUNTIME("cudaMalloc", 2, 0);
        RUNTIME("cudaMallocHost", 2, 0);
        fake_log("No device code available for GPU ISA 90"); fake_log("Returning 209 (X) from cuLibraryGetKernel");
        LAUNCH(209, "k"); return 1;"#;
    let traced = run(&with_cupti(), body, "");
    let calls = traced.json["processes"][0]["calls"].as_array().unwrap();
    let logs = Value::from_iter(calls.iter().map(|it| it["driver-log"].clone()));
    assert_eq!(
        logs,
        json!([
            ["Too much"],
            [],
            ["No device code available for GPU ISA 90"]
        ])
    );
    traced.says("seen: The driver said: No device code available for GPU ISA 90");
}

#[test]
fn a_pointer_in_the_place_of_a_variable_is_named() {
    let body =
        r#"cuInit(); int *pointer = table; RUNTIME("cudaMemcpyToSymbol", 13, &pointer); return 1;"#;
    let traced = run(&with_cupti(), body, "").is(1, "not-link");
    assert_eq!(
        traced.json["findings"][0]["rule"],
        "symbol-given-by-its-address"
    );
    traced.says("for a pointer to `table`");
}

#[test]
fn a_module_that_the_program_reads_itself_is_known_by_its_content() {
    let fixture = with_cupti();
    let ptx = "//\n// Generated by NVIDIA\n.version 8.0\n.target sm_100\n.visible .entry k(\n)\n{\n\tret;\n}\n";
    fixture.write("shade.module", ptx);
    let body = r#"cuInit(); DRIVER("cuModuleLoadData", 218, "shade.module"); return 1;"#;
    run(&fixture, body, "").is(1, "link").says("shade.module");
}
