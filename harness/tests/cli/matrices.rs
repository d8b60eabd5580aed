//! `matrix`, `uses` and `--variant`, as a library's maintainer meets them.

use serde_json::json;

use crate::support::Fixture;
use crate::track_support::RIGHT;

const USER: &str = "title: t
matrix: { kind: [small, large], code: [0, 3] }
uses: { scenario: deps/library, variant: size-$(matrix.kind) }
build: { app: { kind: executable, inputs: [library.cu] } }
run: { args: $(matrix.code) }
expect: [{ when: { matrix.code: 3 }, outcome: exit }, { outcome: success }]";

fn with_library() -> Fixture {
    let fixture = Fixture::fake_with_gpu();
    let script = format!("echo \"{RIGHT}; exit \\$1 # $(matrix.size)\" > library.cu");
    let library = json!({
        "title": "t", "matrix": { "size": ["small", "large"] }, "run": null, "expect": "built",
        "build": { "library.cu": { "kind": "command", "command": ["sh", "-c", script] } },
    });
    fixture.scenario("deps/library", &library.to_string());
    fixture.scenario("user", USER);
    fixture
}

#[test]
fn a_used_scenario_is_built_once_for_all_the_variants_that_name_it() {
    let fixture = with_library();
    let ran = fixture.linkpit("run user --json").exits(0);
    assert_eq!(ran.each("status"), ["passed"; 4]);
    let builds = ran.each("build").into_iter();
    let made = builds.filter(|it| it["commands"][0]["cached"] != true);
    assert_eq!(made.count(), 2);
}

#[test]
fn one_variant_can_be_run_and_a_runner_can_have_its_own_code_for_a_skip() {
    let mut fixture = with_library();
    let one = "run user --variant kind-large+code-3 --skip-code 77";
    assert_eq!(
        fixture
            .linkpit(&format!("{one} --json"))
            .exits(0)
            .each("outcome"),
        ["exit"]
    );
    fixture
        .linkpit("run user --variant base")
        .exits(2)
        .says("a variant `base`");
    fixture.set("LD_LIBRARY_PATH", "");
    fixture.linkpit(one).exits(77);
    fixture.linkpit(&format!("{one} --require-gpu")).exits(3);
}

#[test]
fn scenarios_that_use_each_other_are_refused() {
    let fixture = with_library();
    fixture.scenario("deps/library", &USER.replace("deps/library", "user"));
    fixture
        .linkpit("validate user")
        .exits(2)
        .says("uses this scenario in its turn");
}

#[test]
#[ignore = "needs CMake and make"]
fn a_cmake_project_that_rewrites_its_own_files_is_built_once_and_only_for_its_targets() {
    let fixture = Fixture::fake();
    let project = "cmake_minimum_required(VERSION 3.19)\nproject(p NONE)\nfile(WRITE ${CMAKE_BINARY_DIR}/state old)
add_custom_target(wanted COMMAND sh -c \"echo new > state\" VERBATIM)\nadd_custom_target(other ALL COMMAND false)";
    let yaml = json!({
        "title": "t", "matrix": { "user": ["a", "b"] }, "run": null, "expect": "built",
        "sources": { "p/CMakeLists.txt": project },
        "build": {
            "out": { "kind": "cmake", "inputs": "p", "target": "wanted" },
            "copy": { "kind": "command", "needs": "out", "command": ["sh", "-c", "grep new out/state > copy # $(matrix.user)"] },
        },
    });
    fixture.scenario("a", &yaml.to_string());
    let builds = fixture
        .linkpit("build --json")
        .exits(0)
        .each("build")
        .into_iter();
    assert_eq!(
        builds
            .filter(|it| it["commands"][0]["cached"] == true)
            .count(),
        1
    );
}
