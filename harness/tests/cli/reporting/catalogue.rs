//! The report of the catalogue's snapshots, with its long names and its many environments.

use serde_json::json;

use super::pages::{of_catalogue, open};
use crate::support::Fixture;

#[test]
#[ignore = "needs Chromium"]
fn a_search_finds_error_texts_and_flags_and_shows_where() {
    let fixture = of_catalogue(Fixture::real(), "");
    let mut page = open(&fixture, "");
    let [no_code, no_link] = [
        "architectures/machine-code-for-another-gpu",
        "device-link/missing-device-link",
    ];
    let no_image = "no kernel image is available for execution on the device";
    for (text, having, lacking) in [
        (no_image, no_code, no_link),
        ("undefined reference", no_link, no_code),
        ("-rdc=true", no_link, no_code),
    ] {
        let listed = page.search(text);
        let is_listed = |id: &str| listed.iter().any(|it| it == id);
        assert!(is_listed(having) && !is_listed(lacking), "{listed:?}");
        let excerpts = page.texts(".found mark");
        assert!(excerpts.iter().any(|it| it == text), "{excerpts:?}");
    }
    let pasted = page.search(&format!("RuntimeError: CUDA error: {no_image}"));
    assert_eq!(pasted, page.search(no_image));
    let pasted = page.search("cudaMemcpyToSymbol failed: invalid device symbol");
    assert!(!pasted.is_empty());
    assert_eq!(pasted, page.search("invalid device symbol"));

    page.search("clang-static-variable-with-rdc");
    assert!(
        page.texts("td")
            .contains(&"needs compiler clang".to_owned())
    );
    page.click("tbody a");
    assert!(page.texts(".built pre span")[0].contains(" clang++ "));
}

#[test]
#[ignore = "needs Chromium"]
fn no_name_or_cell_is_cut_off_on_a_phone_or_a_laptop() {
    let fixture = of_catalogue(Fixture::real(), "");
    let mut page = open(&fixture, "");
    assert_eq!(page.value("overhang('main')"), 0);
    for (width, height) in [(1366, 768), (390, 720)] {
        page.resize(width, height);
        for view in ["#tabs [value=all]", "#tabs [value=toolkit]"] {
            page.click(view);
            assert!(page.listed().len() > 100);
            assert_eq!(page.value("cutOff('th, td')"), json!([]), "{width}");
            let header = page.value("box(all('thead')[0]).bottom / innerHeight");
            assert!(header.as_f64().unwrap() < 0.33, "{header} at {width}");
        }
        let beyond = "all('tbody a').filter((it) => box(it).right > innerWidth).length";
        assert_eq!(page.value(beyond), 0, "{width}");
        assert_eq!(page.value("document.body.scrollWidth"), width);
    }
    page.click("#open-key");
    assert!(page.texts("#key li").contains(&"▼ broke".to_owned()));
    page.press("Escape");
    page.click("tbody a");
    assert_eq!(page.value("overhang('dialog')"), 0);
}

#[test]
#[ignore = "needs Chromium"]
fn the_focus_returns_to_a_scenarios_row_and_is_never_under_the_header() {
    let fixture = of_catalogue(Fixture::real(), "");
    let mut page = open(&fixture, "");
    let ids = page.listed();
    let focused = "[document.activeElement.querySelector('.id').textContent,
        isUncovered(document.activeElement) && box(document.activeElement).top >= box(all('thead')[0]).bottom]";
    page.value("all('tbody a')[39].focus()");
    page.press("Tab");
    let ways_to_close: [&[&str]; 2] = [&["Escape"], &["Tab", "Enter"]];
    for keys in ways_to_close {
        page.press("Enter");
        assert_eq!(page.texts("article .id"), [&*ids[40]]);
        keys.iter().for_each(|key| page.press(key));
        assert_eq!(page.texts("article"), [""; 0]);
        assert_eq!(page.value(focused), json!([ids[40], true]));
    }
    for id in ids[25..40].iter().rev() {
        page.press("Shift+Tab");
        assert_eq!(page.value(focused), json!([id, true]));
    }

    page.press("Enter");
    page.back();
    assert_eq!(page.value(focused), json!([ids[25], true]));

    let address = page.text("location.href");
    page.visit("about:blank");
    page.visit(&format!("{address}#/{}", ids[80]));
    page.press("Escape");
    assert_eq!(page.value(focused), json!([ids[80], true]));
}
