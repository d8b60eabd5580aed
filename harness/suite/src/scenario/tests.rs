use itertools::assert_equal;
use proptest::prelude::*;

use super::*;
use crate::scenario::testing::scenario;

const EXAMPLE: &str =
    include_str!("../../../../scenarios/device-link/archive-in-two-libraries.yaml");
const SMALL: &str = "title: t
sources: { a.cu: x }
build:
  app: { kind: executable, inputs: [a.cu] }
expect: success
";

fn problems(yaml: &str) -> String {
    let read = Scenario::parse("id", Path::new("s.yaml"), yaml);
    read.unwrap_err().to_string()
}

/// Asserts that with a text in place of `part`, a problem at a line and column says something.
fn replacing(part: &str) -> impl Fn(&str, &str, &str) {
    move |text, place, says| {
        let shown = problems(&SMALL.replace(part, text));
        let is_there = shown.contains(&format!("s.yaml:{place}"));
        assert!(is_there && shown.contains(says), "{text}:\n{shown}");
    }
}

fn fingerprints(yaml: &str) -> Vec<String> {
    let variants = scenario(yaml).variants.into_iter();
    variants.map(|variant| variant.fingerprint).collect()
}

#[test]
fn a_variant_merges_maps_replaces_lists_and_removes_nulls() {
    let example = scenario(EXAMPLE);
    let variant = example.variant("one-library").unwrap();
    let left = variant.step("libleft.so").unwrap();
    assert_eq!(left.kind, StepKind::Shared);
    assert_eq!(left.inputs, ["left.o", "right.o", "libtwice.a"]);
    assert_eq!(variant.step("libright.so"), None);
}

#[test]
fn variants_share_a_source_until_one_replaces_it() {
    let variants = "variants:
  same: { expect: exit }
  other: { sources: { a.cu: &y y, b.cu: *y }, expect: exit }";
    let variants = scenario(&format!("{SMALL}{variants}")).variants;
    let bytes = |at: usize, name| &variants[at].sources.get(name).unwrap().bytes;
    assert!(std::sync::Arc::ptr_eq(bytes(0, "a.cu"), bytes(1, "a.cu")));
    assert_eq!([&**bytes(2, "a.cu"), bytes(2, "b.cu")], [b"y"; 2]);
}

const MATRIX: &str = "title: t
matrix: { rdc: [true, false], bind: { plain: [], symbolic: [-Xlinker, -Bsymbolic] } }
sources: { a.cu: $(matrix.rdc) }
build:
  link.o: { kind: device-link, inputs: [a.cu], when: { matrix.rdc: true } }
  app: { kind: executable, inputs: [a.cu], rdc: $(matrix.rdc), flags: [-g, $(matrix.bind)] }
expect:
  - { when: { matrix.rdc: false, matrix.bind: symbolic }, outcome: exit }
  - { when: { matrix.rdc: true, toolkit: <13 }, outcome: signal }
  - { outcome: success }
";

#[test]
fn a_matrix_gives_a_variant_for_each_choice_with_its_own_steps_and_clauses() {
    let shown = scenario(MATRIX).variants.into_iter().map(|it| {
        let app = it.step("app").unwrap();
        assert_eq!(
            it.sources.get("a.cu").unwrap().text(),
            Some("$(matrix.rdc)")
        );
        let outcomes = it.expect.iter().map(|it| &it.words[0]).join(" ");
        format!(
            "{}: {} {} {}; {outcomes}",
            it.name,
            it.steps.len(),
            app.rdc,
            app.flags.join(" ")
        )
    });
    assert_equal(
        shown,
        [
            "rdc-true+bind-plain: 2 true -g; signal success",
            "rdc-true+bind-symbolic: 2 true -g -Xlinker -Bsymbolic; signal success",
            "rdc-false+bind-plain: 1 false -g; success",
            "rdc-false+bind-symbolic: 1 false -g -Xlinker -Bsymbolic; exit",
        ],
    );
}

#[test]
fn a_misspelt_parameter_or_value_and_too_large_a_matrix_are_problems() {
    let many = format!(
        "{{ {} }}",
        (0..40).map(|it| format!("p{it}: [a, b]")).join(", ")
    );
    for (from, to, says) in [
        (
            "rdc: $(matrix.rdc),",
            "rdc: $(matrix.rcd),",
            "did you mean `rdc`?",
        ),
        (
            "matrix.bind: symbolic",
            "matrix.bind: simbolic",
            "did you mean `symbolic`?",
        ),
        (
            "{ matrix.rdc: true } }",
            "{ toolkit: 13 } }",
            "only `matrix.NAME`",
        ),
        ("[true, false]", "[true, TRUE]", "a value twice"),
        (
            MATRIX.lines().nth(1).unwrap(),
            &format!("matrix: {many}"),
            "more than 64 variants",
        ),
    ] {
        let shown = problems(&MATRIX.replace(from, to));
        assert!(shown.contains(says), "{shown}");
    }
}

#[test]
fn a_variant_adds_to_a_list_as_if_it_had_repeated_it() {
    let with = |change: &str| {
        let base = SMALL.replace("[a.cu] }", "[a.cu], flags: -g '-DA=1 2' }");
        fingerprints(&format!(
            "{base}variants:\n  v: {{ {change}, expect: exit }}"
        ))
    };
    assert_eq!(
        with("build: { app: { flags+: -O2 -w, libs+: [m] } }, run: { args+: x }"),
        with("build: { app: { flags: [-g, -DA=1 2, -O2, -w], libs: m } }, run: { args: x }")
    );
}

#[test]
fn a_variant_can_stop_running() {
    let yaml = format!("{SMALL}run: {{ args: x }}\nvariants:\n  v: {{ run: null, expect: built }}");
    let runs = scenario(&yaml)
        .variants
        .into_iter()
        .map(|v| v.run.is_some());
    assert_equal(runs, [true, false]);
}

#[test]
fn steps_follow_what_they_need() {
    let yaml = SMALL.replace("[a.cu] }", "[a.o] }\n  a.o: { kind: object, inputs: a.cu }");
    let steps = scenario(&yaml).variants.remove(0).steps;
    assert_equal(steps.iter().map(|it| it.name.as_str()), ["a.o", "app"]);
}

/// Every user's snapshots go stale if this value moves.
#[test]
fn the_fingerprint_is_stable_across_releases() {
    assert_eq!(fingerprints(SMALL), ["ad401b05"]);
}

#[test]
fn the_fingerprint_covers_the_experiment_and_nothing_else() {
    let same = |from, to| fingerprints(&SMALL.replace(from, to)) == fingerprints(SMALL);
    assert!(same("title: t", "title: u\nwhy: w"));
    assert!(same("success", "wrong-result"));
    assert!(same("kind:", "rdc: false, kind:"));
    assert!(!same("a.cu: x", "a.cu: y"));
    assert!(!same("kind:", "rdc: true, kind:"));
    assert!(!same("expect", "run: { args: x }\nexpect"));
}

#[test]
fn files_as_editors_save_them_read_the_same() {
    for saved in [
        EXAMPLE.replace('\n', "\r\n"),
        format!("\u{feff}{EXAMPLE}"),
        format!("\n\n---\n{EXAMPLE}\n\n...\n"),
        EXAMPLE
            .replace("kind: object", "kind: Object")
            .replace("true", "TRUE"),
    ] {
        assert_eq!(fingerprints(&saved), fingerprints(EXAMPLE));
    }
}

#[test]
fn line_ends_change_no_digest_of_text_in_any_encoding() {
    let digest = |bytes: &[u8]| Source::new(bytes, false).digest;
    assert_eq!(digest(b"caf\xe9\r\n"), digest(b"caf\xe9\n"));
    assert_ne!(digest(b"\0\xe9\r\n"), digest(b"\0\xe9\n"));
}

#[test]
fn problems_point_at_their_place_with_a_hint() {
    let title = replacing("title: t");
    title("title: é\nformat: 2\nnew: key", "2:9", "format 1 only");
    let range = "title: t\nrequires:\n  toolkit: >=12.8";
    title(range, "3:12", "put the range in quotes");

    let source = replacing("a.cu: x");
    source("a.cu: x, ../b: y", "2:21", "leaves the sandbox");
    source("a.cu: { file: absent }", "2:26", "cannot read absent");

    replacing("  app")("  prog", "4:3", "no step makes `app`");
    let key = replacing("inputs");
    key("inptus", "4:28", "did you mean `inputs`?");
    key("env: { LD_LIBRARY_PATH: x }, inputs", "4:35", "-rpath-link");

    let inputs = replacing("[a.cu]");
    inputs("[a.cuu]", "4:37", "did you mean `a.cu`?");
    inputs("[app]", "4:37", "a cycle: app needs app");
    inputs("[/etc/passwd]", "4:37", "leaves the sandbox");

    let step = |more, place, says| inputs(&format!("[a.cu], {more}"), place, says);
    let gencode = "flags: [-gencode=arch=compute_90,code=sm_90]";
    step(gencode, "4:52", "in quotes");
    step("flags: -Wl,-z,defs", "4:55", "in quotes");
    step("with: host, rdc: true", "4:61", "`rdc` has no effect");
    step("flags: -L$(libs)", "4:51", "did you mean `$(lib)`?");

    let expect = replacing("success");
    expect("sucess", "5:9", "did you mean `success`?");
    expect("built", "5:9", "needs `run: null`");
    let clauses = "[{ outcome: exit }, { outcome: signal }]";
    expect(clauses, "5:29", "never reached");

    let variant = |own, place, says| expect(&format!("exit\nvariants:\n  v: {own}"), place, says);
    variant("{ fix: f }", "7:3", "`expect` is missing");
    variant("{ build: { ap: null }, expect: exit }", "7:17", "`app`?");
}

#[test]
fn all_problems_are_reported_and_each_once() {
    let yaml = SMALL.replace("executable", "exe").replace("title", "titel");
    let shown = problems(&format!("{yaml}variants:\n  v: {{ expect: sucess }}"));
    for problem in [
        "unknown kind `exe`",
        "unknown key `titel`",
        "unknown outcome `sucess`",
    ] {
        assert_eq!(shown.matches(problem).count(), 1, "{shown}");
    }
}

#[test]
fn a_folder_source_leaves_out_clutter_and_takes_replacements() {
    let folder = tempfile::tempdir().unwrap();
    for name in [
        "p/a.cu",
        "p/b.cu",
        "p/c.cu",
        "p/.git/HEAD",
        "p/build/CMakeCache.txt",
    ] {
        base::support::files::replace(&folder.path().join(name), b"old").unwrap();
    }
    let yaml = SMALL
        .replace("a.cu: x", "p/b.cu: new, p/c.cu: null, p: { file: p }")
        .replace("[a", "[p/a");
    let scenario = Scenario::parse("id", &folder.path().join("s.yaml"), &yaml).unwrap();
    let sources = &scenario.variants[0].sources;
    assert_eq!(sources.names().collect::<Vec<_>>(), ["p/a.cu", "p/b.cu"]);
    assert_eq!(&*sources.get("p/b.cu").unwrap().bytes, b"new");
}

proptest! {
    #![proptest_config(base::support::testing::seeded())]

    #[test]
    fn a_damaged_matrix_is_read_or_explained(at in 0..MATRIX.len(), cut in 0..9usize, insert in r"(\$\(matrix\.|[a-z+:,()\[\]{} ]){0,3}") {
        let text = format!("{}{insert}{}", &MATRIX[..at], &MATRIX[(at + cut).min(MATRIX.len())..]);
        match Scenario::parse("id", Path::new("s.yaml"), &text) {
            Ok(scenario) => prop_assert!(scenario.variants.iter().map(|it| &it.name).all_unique()),
            Err(invalid) => prop_assert!(invalid.to_string().contains("s.yaml:"), "{}", invalid),
        }
    }

    #[test]
    fn a_damaged_file_is_read_or_explained(
        at in 0..EXAMPLE.len(), cut in 0..30usize, insert in "[a-zé:,&*\\[\\]{}\"\n\r\t -]{0,4}",
    ) {
        let rest = &EXAMPLE[(at + cut).min(EXAMPLE.len())..];
        match Scenario::parse("id", Path::new("s.yaml"), &format!("{}{insert}{rest}", &EXAMPLE[..at])) {
            Ok(scenario) => prop_assert!(scenario.variants.iter().all(|v| !v.expect.is_empty())),
            Err(invalid) => prop_assert!(invalid.to_string().contains("s.yaml:"), "{}", invalid),
        }
    }
}
