//! `explore`, and the rules of `check` that came of it, with the real toolkit and no GPU.

use serde_json::{Value, json};

use crate::support::Fixture;

#[test]
fn with_no_gpu_seeds_are_built_and_checked_and_none_passes() {
    let fixture = Fixture::real();
    let ran = fixture
        .linkpit("explore --seeds 50..54 --bundle seeds.lpb --json")
        .exits(0);
    assert_eq!(
        ran.each("scenario"),
        ["explore/50", "explore/51", "explore/52", "explore/53"]
    );
    assert!(ran.each("status").iter().all(|it| it == "not-run"));
    // Seed 50 launches another library's kernel by its address.
    ran.says("error[foreign-runtime-launch]");

    let shards = ["1/2", "2/2"].map(|it| {
        fixture
            .linkpit(&format!("explore seeds.lpb --shard {it} --json"))
            .exits(0)
    });
    assert_eq!(
        shards
            .iter()
            .map(|it| it.each("scenario").len())
            .sum::<usize>(),
        4
    );

    fixture
        .linkpit("explore --seeds 50 --save one.yaml")
        .exits(0)
        .says("wrote one.yaml");
    fixture.linkpit("validate one.yaml").exits(0);
    fixture
        .linkpit("explore --seeds 50 --save one.yaml")
        .exits(2)
        .says("is there already");
    fixture
        .linkpit("explore seeds.lpb --save two.yaml")
        .exits(2)
        .says("one seed");
    let early = fixture.linkpit("explore --seeds 0..9 --save two.yaml --json two.json");
    early.exits(2).says("one seed");
    assert!(!fixture.path("two.json").exists());
    fixture
        .linkpit("explore --seeds 5..5")
        .exits(2)
        .says("A..B");
    assert!(!fixture.path(".linkpit").exists());
}

/// A result file as an exploration on a GPU leaves it, to test the report alone.
#[test]
fn results_are_grouped_by_cause_with_one_seed_each() {
    let fixture = Fixture::fake();
    let result = |seed: u32, toolkit: &str, outcome: &str, rule: Option<&str>| {
        let findings = rule.map(|it| json!({ "severity": "warning", "rule": it, "files": [] }));
        json!({
            "scenario": format!("explore/{seed}"), "variant": "base", "toolkit": toolkit, "arch": "sm_90",
            "status": "passed", "fingerprint": "", "findings": Vec::<Value>::from_iter(findings),
            "environment": { "toolkit": toolkit, "sm": 90, "host": "gcc 12.1.0" },
            "run": { "observed": [{ "outcome": outcome, "diagnostic": "trying a\ntrying b\n" }], "facts": [], "commands": [] },
        })
    };
    let mut results = vec![
        result(3, "1.0", "success", Some("stub-driver")),
        result(4, "1.0", "success", Some("unbounded-stack")),
    ];
    for seed in [1, 2] {
        results.extend([
            result(seed, "1.0", "wrong-result", None),
            result(seed, "2.0", "success", None),
        ]);
    }
    let file = json!({ "format": 1, "linkpit": "", "started": "2026-01-01T00:00:00Z", "seconds": 0, "results": results });
    fixture.write("old.json", &file.to_string());
    let ran = fixture.linkpit("explore old.json --save out").exits(0);
    assert!(!ran.stdout.contains("unbounded-stack"));
    ran.says("seed 1         2 seeds  wrong-result on 1.0; success on 2.0 (trying b)")
        .says("did not predict:\n  seed 1         2 seeds  wrong-result, trying b")
        .says("worked:\n  seed 3          1 seed  warning[stub-driver]")
        .says("2 worked: 1 (50.0%) with a finding");
    assert!(
        fixture
            .read("out/1.yaml")
            .contains("{ when: { toolkit: \"=1.0\" }, outcome: [wrong-result] }")
    );
    assert!(fixture.path("out/3.yaml").exists() && !fixture.path("out/2.yaml").exists());
}

/// The findings on the variants of a scenario that is only built.
fn rules(fixture: &Fixture, yaml: &str) -> Vec<String> {
    fixture.scenario("a", yaml);
    let findings = fixture.linkpit("build a --json").each("findings");
    let rule = |it: &Value| {
        format!(
            "{}[{}]",
            it["severity"].as_str().unwrap(),
            it["rule"].as_str().unwrap()
        )
    };
    let of = |all: &Value| Vec::from_iter(all.as_array().into_iter().flatten().map(rule)).join(" ");
    findings.iter().map(of).collect()
}

#[test]
fn calls_that_cannot_be_seen_prove_nothing() {
    let yaml = "title: t
sources: { a.cu: '__device__ int f() { return 1; }', b.cu: '__device__ int f(); __global__ void k(int* p) { *p = f(); } int main() { k<<<1, 1>>>(0); }' }
build:
  a.o: { kind: object, inputs: a.cu, rdc: true, flags: -Xcompiler=-mcmodel=large }
  b.o: { kind: object, inputs: b.cu, rdc: true }
  app: { kind: executable, inputs: a.o b.o }
expect: success";
    assert_eq!(rules(&Fixture::real(), yaml), [""]);
}

#[test]
fn a_second_copy_of_an_object_matters_only_if_the_plugins_see_each_other_and_one_is_left_unregistered()
 {
    let main = |mode| {
        format!(
            "\"#include <dlfcn.h>\\nint main() {{ dlopen(\\\"./liba.so\\\", {mode}); dlopen(\\\"./libb.so\\\", {mode}); }}\""
        )
    };
    let (global, local) = (main("RTLD_NOW | RTLD_GLOBAL"), main("RTLD_NOW"));
    let yaml = format!(
        "title: t
sources:
  core.cu: '__global__ void k() {{}} void launch() {{ k<<<1, 1>>>(); }}'
  own.cu: 'static __global__ void own() {{}} void run() {{ own<<<1, 1>>>(); }}'
  main.cpp: {global}
build:
  core.o: {{ kind: object, inputs: core.cu, rdc: true }}
  own.o: {{ kind: object, inputs: own.cu, rdc: true }}
  liba.so: {{ kind: shared, inputs: core.o, cudart: shared }}
  libb.so: {{ kind: shared, inputs: core.o own.o, cudart: shared }}
  app: {{ kind: executable, with: host, inputs: main.cpp, libs: dl }}
expect: exit
variants:
  local: {{ sources: {{ main.cpp: {local} }}, expect: exit }}
  only-the-copy: {{ build: {{ libb.so: {{ inputs: core.o }} }}, expect: exit }}"
    );
    assert_eq!(
        rules(&Fixture::real(), &yaml),
        ["error[duplicate-registration]", "", ""]
    );
}
