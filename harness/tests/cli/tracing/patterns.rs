//! The causes that a failing call gives away, with no finding of `check`.

use super::calls::{PRELUDE, run, with_cupti};
use super::*;

#[test]
fn a_driver_functions_first_version_is_told_from_a_missing_context() {
    let fixture = with_cupti();
    let call = |name| format!(r#"cuInit(); DRIVER("{name}", 201, 0); return 1;"#);
    run(&fixture, &call("cuMemAlloc"), "")
        .is(1, "link")
        .shows("driver-api/dlsym-finds-the-first-version");
    run(&fixture, &call("cuMemAlloc_v2"), "").is(1, "unknown");
}

#[test]
fn a_null_entry_point_is_blamed_only_for_a_crash_that_follows_at_once() {
    let fixture = with_cupti();
    let lookup = r#"void *found = 0; cuInit(); DRIVER("cuGetProcAddress_v2", 0, "cuNew", &found);"#;
    let then = |rest: &str| run(&fixture, &format!("{lookup} {rest}"), "");
    then("raise(SIGSEGV);")
        .is(-1, "possible-link")
        .says("cuGetProcAddress_v2 for `cuNew` in app found no function")
        .suggests("driver-api/entry-point-at-too-old-a-version");
    then(r#"RUNTIME("cudaMalloc", 0, 0); raise(SIGSEGV);"#).is(-1, "unknown");
    then("return 1;").is(1, "unknown");
    then("").is(0, "healthy");
}

#[test]
fn a_kernel_that_is_not_found_is_explained_by_its_name_and_its_compiler() {
    let fixture = with_cupti();
    build(&fixture, "libnvrtc.so.13", "", "");
    let nvrtc = "-l:libnvrtc.so.13";
    for (name, flags, scenario) in [
        (
            "fill",
            "",
            Some("driver-api/kernel-looked-up-by-its-source-name"),
        ),
        (
            "_Z4fillIiEvPT_",
            nvrtc,
            Some("driver-api/nvrtc-template-never-instantiated"),
        ),
        ("_Z4fillIiEvPT_", "", None),
        ("_Z4fillPi", nvrtc, None),
    ] {
        let body =
            format!(r#"cuInit(); DRIVER("cuModuleGetFunction", 500, 0, 0, "{name}"); return 1;"#);
        let traced = run(&fixture, &body, flags).is(1, "possible-link");
        assert_eq!(traced.suggestion(), scenario);
    }
}

#[test]
fn a_failing_call_of_nvjitlink_is_seen_linked_or_looked_up() {
    let fixture = with_cupti();
    let linker = "int __nvJitLinkComplete_13_0() { return 6; }
        int __nvJitLinkAddData_13_0(long a, long b, long c, long d, long e) { return a + b + c + d == 10 ? e : 99; }";
    build(&fixture, "libnvJitLink.so.13", linker, "");
    let add = |status| {
        let body = format!(
            "int __nvJitLinkAddData_13_0(); return __nvJitLinkAddData_13_0(1L, 2L, 3L, 4L, {status}L);"
        );
        run(&fixture, &body, "-l:libnvJitLink.so.13")
    };
    add(0).is(0, "healthy");
    add(3)
        .is(3, "possible-link")
        .says("nvJitLinkAddData in app failed with NVJITLINK_ERROR_INVALID_INPUT")
        .suggests("lto/intermediate-code-for-a-newer-gpu");

    let plan = r#"int plan() {
        int (*link)() = dlsym(dlopen("libnvJitLink.so.13", RTLD_NOW), "__nvJitLinkComplete_13_0");
        return !!link();
    }"#;
    build(&fixture, "libcufft.so.12", plan, "");
    run(&fixture, "int plan(); return plan();", "-l:libcufft.so.12")
        .is(1, "possible-link")
        .suggests("libraries/cufft-lto-callback-without-rdc");
    run(&fixture, "int plan(); plan();", "-l:libcufft.so.12").is(0, "healthy");
}

#[test]
fn what_the_calling_file_contains_and_what_was_closed_decide() {
    let mut fixture = Fixture::real_with_nvcc();
    add_fake_cupti(&mut fixture);
    let work = r#"extern "C" void work(int status) { LAUNCH(status, "_Z1kv"); }"#;
    let prelude = PRELUDE.replace("void fake_call", "extern \"C\" void fake_call");
    let prelude = prelude.replace("(const void *[]){0}", "0");
    let cub = "namespace cub { __attribute__((visibility(\"hidden\"))) int GetPerDeviceAttributeCache() { return 0; } }";
    fixture.write(
        "a.cu",
        &format!("{prelude}{work}{cub} __global__ void k() {{}}"),
    );
    fixture.write("b.cu", "__global__ void l() {}");
    let nvcc = "nvcc -shared -Xcompiler=-fPIC";
    fixture.shell(&format!(
        "{nvcc} -arch=sm_90 -rdc=true a.cu -o librdc.so && {nvcc} -c -gencode=arch=compute_80,code=sm_90 b.cu \
        && {nvcc} -arch=sm_90 a.cu b.o -o libmixed.so"
    ));
    let scenario = |library: &str, rest: &str| {
        let body = format!(
            r#"cuInit(); void *it = dlopen("{library}", RTLD_NOW); void (*work)(int) = dlsym(it, "work"); {rest} return 1;"#
        );
        let traced = run(&fixture, &body, "");
        traced.suggestion().map(str::to_owned)
    };
    let copy = r#"RUNTIME("cudaMemcpy", 1, 0);"#;
    let closed = format!("dlclose(it); {copy}");
    for (library, rest, wanted) in [
        (
            "librdc.so",
            "work(701);",
            Some("device-link/callee-over-register-budget"),
        ),
        (
            "libmixed.so",
            "work(9);",
            Some("libraries/cub-architecture-namespace-disabled"),
        ),
        ("librdc.so", "work(9);", None),
        (
            "librdc.so",
            &closed,
            Some("dynamic-loading/device-variable-after-dlclose"),
        ),
        ("librdc.so", copy, None),
        ("libm.so.6", &closed, None),
    ] {
        assert_eq!(
            scenario(library, rest).as_deref(),
            wanted,
            "{library} {rest}"
        );
    }
}

#[test]
fn a_call_after_shutdown_is_suggested_only_if_all_was_well_until_then() {
    let fixture = with_cupti();
    let ending = |status| {
        let source = format!(
            r#"{PRELUDE} void release() {{ RUNTIME("cudaFree", 4, 0); _exit(1); }}
            int main() {{ atexit(release); cuInit(); return {status}; }}"#
        );
        build(&fixture, "app", &source, "-l:libcuda.so.1");
        trace(&fixture, "--sm 90 -- ./app")
    };
    ending(0)
        .is(1, "unknown")
        .suggests("lifetime/static-handle-released-at-exit");
    assert_eq!(ending(1).is(1, "unknown").suggestion(), None);
}

#[test]
fn an_empty_file_in_the_drivers_place_is_named() {
    let fixture = Fixture::real();
    fixture.write("libcuda.so.1", "");
    let source = r#"int main() { return !dlopen("libcuda.so.1", RTLD_NOW); }"#;
    build(&fixture, "app", source, "");
    trace(&fixture, "-- ./app")
        .is(1, "link")
        .says("/libcuda.so.1 failed")
        .says("That file is not a library");
}
