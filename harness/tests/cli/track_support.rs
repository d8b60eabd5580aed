//! What the tests of `diff`, `bisect`, `history`, `report` and `accept` share.

use serde_json::{Value, json};

use crate::support::{Fixture, script_scenario};

pub const RIGHT: &str = "echo 'linkpit: right x' >&2";
/// Allows whatever the fake programs do, so that any of their results can be accepted.
pub const ANYTHING: &str = "expect: [success, exit, compile-error]";
/// Markup of every format that linkpit writes, and characters that some of them cannot contain.
pub const MARKUP: &str = "<script>document.title='ran'</script><img src=x> \"&amp; ]]> `a` **b** [c](d) | \u{1b}[31m \u{7} \u{ffff}";

/// With a GPU, and toolkits 99.0.1 to 99.`last`.1.
pub fn with_toolkits(last: u32) -> Fixture {
    let mut fixture = Fixture::fake_with_gpu();
    for minor in 1..=last {
        fixture.add_fake_toolkit(&format!("99.{minor}.1"));
    }
    fixture
}

/// A scenario whose program runs the arm of a shell `case` that its toolkit and driver match, such
/// as `*toolkit-99.1*) exit 3;;`, and otherwise succeeds.
pub fn by_place(arms: &str) -> String {
    script_scenario(
        &format!(
            "case $LD_LIBRARY_PATH$(readlink -f ${{LD_LIBRARY_PATH##*:}}/libcuda.so.1) in {arms} esac; {RIGHT}"
        ),
        ANYTHING,
    )
}

/// A source's line that makes the fake nvcc run `command` in the toolkits that match `pattern`.
pub fn when_compiled(pattern: &str, command: &str) -> String {
    format!("#compile:case $0 in *toolkit-{pattern}*) {command};; esac\n{RIGHT}")
}

/// The result file of a run with `arguments`.
pub fn results(fixture: &Fixture, arguments: &str) -> Value {
    let ran = fixture.linkpit(&format!("run {arguments} --json -"));
    assert!(ran.code <= 1, "{ran:?}");
    ran.json()
}

/// Writes `run` into the suite's folder as if another machine had started it on `day`.
pub fn save_dated(fixture: &Fixture, name: &str, run: &Value, day: u32) {
    let mut run = run.clone();
    run["started"] = json!(format!("2020-01-{day:02}T00:00:00Z"));
    fixture.write(name, &run.to_string());
}

/// One field of each object in a list.
pub fn column(list: &Value, field: &str) -> Vec<Value> {
    let objects = list.as_array().unwrap().iter();
    objects.map(|object| object[field].clone()).collect()
}

/// The elements of a JUnit file as a strict parser reads them: tag, attributes and text.
pub fn junit(fixture: &Fixture, name: &str) -> Vec<Value> {
    let text = fixture.read(name);
    let document = roxmltree::Document::parse(&text).unwrap();
    let describe = |element: roxmltree::Node<'_, '_>| {
        let attributes = element.attributes().map(|it| (it.name(), Some(it.value())));
        let own = [
            ("tag", Some(element.tag_name().name())),
            ("text", element.text()),
        ];
        Value::from_iter(attributes.chain(own))
    };
    let elements = document.descendants().filter(|it| it.is_element());
    elements.map(describe).collect()
}
