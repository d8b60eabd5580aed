//! The matrix's marks, the choice of environments, and the comparison of two.

use serde_json::json;

use super::pages::{of_each_change, of_exits, open};
use crate::support::write;
use crate::track_support::{by_place, with_toolkits};

#[test]
#[ignore = "needs Chromium"]
fn each_kind_of_change_has_its_own_mark_against_the_environments_in_view() {
    let fixture = of_each_change();
    let mut page = open(&fixture, "?changed");
    assert_eq!(page.listed(), ["broke", "cured", "level", "other"]);
    let changed = page.value("['broke', 'cured', 'other'].map((id) => cells(id)[1])");
    assert_eq!(changed, json!(["1 ▼exit 3", "1 ▲success", "1 ⇄exit 4"]));
    assert_eq!(page.value("cells('level').at(-1)"), "1 ◆▼exit 3");

    page.click("#tabs [value=opt-level]");
    assert_eq!(page.texts(".toolkits th"), ["99.1.1", "99.1.1"]);
    assert_eq!(page.texts("thead span"), ["default", "-O2"]);
    assert_eq!(page.listed(), ["level"]);

    page.click("#open-chooser");
    for column in [0, 1] {
        page.click(&format!("#chooser [value='{column}']"));
    }
    assert_eq!(page.texts(".toolkits th"), ["99.0.1", "99.1.1"]);
    assert_eq!(
        page.value("cells('cured')"),
        json!(["1 exit 3", "1 ◆▲success"])
    );
}

#[test]
#[ignore = "needs Chromium"]
fn among_many_toolkits_an_update_is_shown_if_it_has_the_most_results_or_differs() {
    let mut exits = Vec::new();
    for (minor, update) in (0..5).flat_map(|minor| (1..4).map(move |update| (minor, update))) {
        let on = json!({ "toolkit": format!("99.{minor}.{update}") });
        let exit = if (minor, update) == (3, 2) { 3 } else { 0 };
        exits.push(("a".to_owned(), on.clone(), exit));
        exits.extend(((minor, update) == (1, 1)).then(|| ("b".to_owned(), on, 0)));
    }
    let fixture = of_exits(exits);
    let mut page = open(&fixture, "");
    page.click("#tabs [value=toolkit]");
    let shown = ["99.0.3", "99.1.1", "99.2.3", "99.3.2", "99.3.3", "99.4.3"];
    assert_eq!(page.texts(".toolkits th"), shown);
    page.click("#tabs [value=all]");
    assert_eq!(page.texts(".toolkits th").len(), 15);
}

#[test]
#[ignore = "needs Chromium"]
fn any_two_environments_are_compared_as_diff_compares_them() {
    let fixture = of_each_change();
    let mut page = open(&fixture, "");
    page.click("#compare");
    assert_eq!(page.listed(), ["broke", "cured", "other"]);
    let marks = ["▼ broke", "▲ cured", "⇄ fails differently"];
    assert_eq!(page.texts("td .mark"), marks);
    assert_eq!(page.texts("#kinds .count"), ["3", "1", "1", "1", "2", "5"]);

    fixture.linkpit("accept run.json").exits(0);
    let diff = fixture.linkpit("diff 99.0@900 99.1@900 --json").exits(0);
    let changes = diff.json()["changes"].as_array().unwrap().clone();
    assert_eq!(changes.len(), marks.len());
    for change in changes {
        page.click(&format!("#kinds [value={}]", change["kind"]));
        assert_eq!(page.listed(), [change["scenario"].as_str().unwrap()]);
    }

    page.click("#kinds [value=broke]");
    page.click("#swap");
    assert_eq!(page.listed(), ["cured"]);
    page.value("all('#from')[0].focus()");
    page.press("ArrowDown");
    page.press("ArrowDown");
    page.click("#kinds [value=cured]");
    assert_eq!(page.listed(), ["broke", "level"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_result_is_marked_against_its_snapshot_and_the_key_explains_each_mark() {
    let fixture = with_toolkits(0);
    let flag = fixture.aside("flag");
    let arm = format!("*) [ ! -e {} ] || exit 3;;", flag.display());
    fixture.scenario("drifts", &by_place(&arm));
    fixture.scenario("edited", &by_place(""));
    fixture.linkpit("run").exits(0);
    fixture.linkpit("accept").exits(0);
    write(&flag, "");
    fixture.scenario("edited", &by_place("*) exit 1;;"));
    fixture.linkpit("run drifts --json run.json").exits(1);
    fixture.linkpit("report run.json").exits(0);
    let mut page = open(&fixture, "");
    assert_eq!(page.texts("td"), ["★▼exit 3", "edited since"]);
    let key = page.texts("#key li");
    for start in ["▼ broke", "▲ cured", "⇄ fails", "◆ differs", "★ differs"] {
        assert!(key.iter().any(|line| line.starts_with(start)), "{key:?}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_marks_filters_and_opens_at_200_scenarios_by_40_environments() {
    let mut exits = Vec::new();
    for number in 0..200 {
        for (driver, minor) in (0..4).flat_map(|driver| (0..10).map(move |minor| (driver, minor))) {
            let on =
                json!({ "toolkit": format!("99.{minor}.1"), "driver": format!("90{driver}.1") });
            let fails = (number == 7 && minor >= 4) || (number == 8 && driver == 3);
            if number != 9 || minor != 5 {
                exits.push((format!("f/s{number}"), on, if fails { 3 } else { 0 }));
            }
        }
    }
    let fixture = of_exits(exits);
    let mut page = open(&fixture, "");
    page.click("#tabs [value=driver]");
    page.click("#changed");
    assert_eq!(page.listed(), ["f/s8"], "f/s7 changes with the toolkit");
    page.click("#tabs [value=all]");
    assert_eq!(page.listed(), ["f/s7", "f/s8"]);
    page.click("#changed");
    let found = page.value(
        "{
          widths: [...new Set(all('tbody tr').map((r) => [...r.cells].reduce((n, c) => n + c.colSpan, 0)))],
          broke: cells('f/s7').slice(0, 3), gap: cells('f/s9').slice(0, 3), driver: cells('f/s8').at(-1),
          cut: cutOff('thead th'),
          sign: getComputedStyle(all('td .died')[0], '::before').content,
          hatched: getComputedStyle(all('td.is-none')[0]).backgroundImage.includes('gradient'),
        }",
    );
    let expected = json!({
        "widths": [41],
        "broke": ["4 success", "6 ▼exit 3", "4 success"],
        "gap": ["5 success", "1 not yet run here", "4 success"],
        "driver": "10 ◆▼exit 3",
        "cut": [],
        "sign": "\"† \"",
        "hatched": true,
    });
    assert_eq!(found, expected);

    page.value("all('main')[0].scrollTo(1e5, 1e5)");
    let lasts =
        "['.toolkits th', 'tbody th', 'tbody .id'].map((it) => isUncovered(all(it).at(-1)))";
    assert_eq!(page.value(lasts), json!([true, true, true]));

    assert_eq!(page.search("S199"), ["f/s199"]);
    assert_eq!(page.search("exit 3"), ["f/s7", "f/s8"]);
    page.click("tbody a");
    assert_eq!(page.texts("article .id"), ["f/s7"]);
    assert_eq!(page.texts("figure rect").len(), 4);
    assert_eq!(page.texts(".added mark"), ["-rdc=true"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_tab_marks_against_its_baseline_and_a_comparison_has_its_own_commands() {
    let linker = |name: &str| json!({ "linker": format!("{name} 2.1") });
    let environments = [json!({}), linker("gold"), linker("lld"), linker("mold")];
    let exits = environments.into_iter().zip([0, 0, 3, 3]);
    let fixture = of_exits(exits.map(|(on, code)| ("a".to_owned(), on, code)));
    let mut page = open(&fixture, "?show=linker");
    let marked = json!(["1 success", "1 success", "1 ◆▼exit 3", "1 ◆▼exit 3"]);
    assert_eq!(page.value("cells('a')"), marked);

    page.click("#compare");
    assert_eq!(page.listed(), ["a"]);
    page.click("tbody a");
    page.value("delete Navigator.prototype.clipboard");
    page.click(".paste button");
    let script = page.text("document.activeElement.value");
    assert!(script.contains("-fuse-ld=lld"), "{script}");
    page.value("all('.lanes select')[0].focus()");
    page.press("ArrowDown");
    assert!(page.texts(".built pre span")[0].contains("-fuse-ld=mold"));
}
