use diagnosis::pitfall::remedy::{Advice, ONE_COPY, Remedy};
use itertools::{Itertools, chain};

use super::attempt::ways;
use super::words::changes;
use super::*;
use crate::author::explore;
use suite::model::Measurement;
use suite::scenario::testing::scenario;
use suite::scenario::{Layout, to_yaml};

fn variant(main: &str, build: &str) -> Variant {
    let sources =
        format!("{{ a.cu: a, b.cu: b, core.cu: c, main.cpp: 'int main() {{ {main} }}' }}");
    scenario(&format!(
        "title: t\nsources: {sources}\nbuild:\n{build}\nexpect: success"
    ))
    .variants
    .remove(0)
}

fn told(advice: Advice, before: &Variant) -> Vec<String> {
    changes(
        before,
        &ways(advice, before, &Measurement::default())[0].1,
        90,
    )
}

const TWICE: &str = "
  CMakeFiles/a.dir/a.o: { kind: object, inputs: a.cu, rdc: true }
  CMakeFiles/b.dir/b.o: { kind: object, inputs: b.cu, rdc: true }
  CMakeFiles/core.dir/core.o: { kind: object, inputs: core.cu, rdc: true }
  CMakeFiles/app.dir/main.o: { kind: object, inputs: main.cpp, with: host }
  libcore.a: { kind: archive, inputs: CMakeFiles/core.dir/core.o }
  liba.so: { kind: shared, inputs: [CMakeFiles/a.dir/a.o, libcore.a] }
  libb.so: { kind: shared, inputs: [CMakeFiles/b.dir/b.o, libcore.a] }
  app: { kind: executable, with: host, inputs: [CMakeFiles/app.dir/main.o, -la, -lb], needs: [liba.so, libb.so] }";

#[test]
fn a_merge_is_told_by_cmakes_targets() {
    assert_eq!(
        told(ONE_COPY, &variant("", TWICE)),
        [
            "set_target_properties(a PROPERTIES CUDA_RUNTIME_LIBRARY Shared)",
            "a: add the sources b.cu",
            "app: remove b",
            "b: no longer build it"
        ]
    );
}

#[test]
fn a_library_that_is_opened_by_name_stays_and_depends_on_the_merged_one() {
    let before = variant("dlopen(\"./libb.so\");", &TWICE.replace(", -lb]", "]"));
    let after = &ways(&[Remedy::OneCopy], &before, &Measurement::default())[0].1;
    let files = |name| after.step(name).unwrap().files().collect_vec();
    assert_eq!(files("libb.so"), ["liba.so"]);
    assert_eq!(
        files("liba.so"),
        ["CMakeFiles/b.dir/b.o", "CMakeFiles/a.dir/a.o", "libcore.a"]
    );
}

#[test]
fn each_build_system_is_answered_in_its_own_terms() {
    for (folder, want) in [
        (
            "CMakeFiles/app.dir",
            "set_target_properties(app PROPERTIES CUDA_SEPARABLE_COMPILATION ON)",
        ),
        ("libsolver.so.p", "solver: add -rdc=true to cuda_args"),
        (
            "build/temp.linux-x86_64",
            "setup.py: add -rdc=true to extra_compile_args",
        ),
        ("out", "out/a.o: add -rdc=true"),
    ] {
        let build = format!(
            "  {folder}/a.o: {{ kind: object, inputs: a.cu }}\n  app: {{ kind: executable, inputs: {folder}/a.o }}"
        );
        assert_eq!(told(&[Remedy::Relocatable], &variant("", &build)), [want]);
    }
}

#[test]
fn no_remedy_changes_a_source_or_makes_a_scenario_that_cannot_be_read() {
    let advised = PitfallId::all().flat_map(|it| it.advice);
    let all = chain!(advised, REPERTOIRE, FOR_A_BUILD, FOR_A_RUN)
        .unique()
        .collect_vec();
    let mut made = 0;
    for before in (0..1500)
        .step_by(151)
        .map(|seed| explore::variant(seed).unwrap())
    {
        for (edits, after) in all
            .iter()
            .flat_map(|it| ways(it, &before, &Measurement::default()))
        {
            let yaml = to_yaml(&after, &Layout::default()).unwrap();
            assert_eq!(
                scenario(&yaml).variants[0].sources,
                before.sources,
                "{edits:?}"
            );
            assert!(
                !changes(&before, &after, 90).is_empty(),
                "{edits:?}\n{yaml}"
            );
            made += 1;
        }
    }
    assert!(made > 200, "{made}");
}

#[test]
fn a_merge_leaves_no_object_in_two_images() {
    let seeds = (0..3000)
        .step_by(7)
        .map(|seed| explore::variant(seed).unwrap());
    let twice = seeds
        .filter(|it| arrange::sharers(it).is_some())
        .collect_vec();
    assert!(twice.len() > 50);
    for before in twice {
        let yaml = to_yaml(&before, &Layout::default()).unwrap();
        let after = ways(&[Remedy::OneCopy], &before, &Measurement::default());
        assert_eq!(
            after.first().map(|it| arrange::sharers(&it.1)),
            Some(None),
            "{yaml}"
        );
    }
}

#[test]
fn a_merge_keeps_equal_constants_only_if_a_header_has_a_private_table() {
    let guard = |header: &str| {
        let text = format!(
            "title: t\nsources: {{ a.cu: a, b.cu: b, core.cu: c, main.cpp: m, t.h: '{header}' }}\nbuild:\n{TWICE}\nexpect: success"
        );
        let changes = told(ONE_COPY, &scenario(&text).variants[0]);
        changes.iter().any(|it| it.contains("--ignore-host-info"))
    };
    assert!(guard("static const __constant__ int table[] = {1};"));
    assert!(!guard("extern __constant__ int table[];"));
}
