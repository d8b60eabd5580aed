//! Follows docs/tutorial.md with the real toolkit, and no GPU.
//!
//! A block whose fence has `title="PATH"` is saved as that file, and with `append="PATH"` is added
//! to it. In a `console` block, each `$` line
//! is run, and each line below it must be part of what it prints.

use std::path::Path;

use crate::support::{CHECKOUT, Fixture, Ran};

#[test]
#[ignore = "needs make: apt install make"]
fn the_tutorial_does_what_it_says() {
    let fixture = Fixture::real_with_nvcc();
    std::fs::remove_dir(fixture.path("scenarios")).unwrap();

    let page = std::fs::read_to_string(Path::new(CHECKOUT).join("docs/tutorial.md")).unwrap();
    let mut commands = 0;
    for block in page.split("\n```").skip(1).step_by(2) {
        let (fence, body) = block.split_once('\n').unwrap();
        if let Some(file) = fence.split('"').nth(1) {
            let start = fence.contains("append=").then(|| fixture.read(file));
            fixture.write(file, &format!("{}{body}\n", start.unwrap_or_default()));
            continue;
        }
        assert_eq!(fence.trim(), "console", "a block that nothing checks");
        for session in format!("\n{body}").split("\n$ ").skip(1) {
            let mut lines = session.lines();
            let command = lines.next().unwrap();
            let (command, code) = command
                .split_once("# exits with ")
                .unwrap_or((command, "0"));
            let ran = Ran::of(fixture.command_of("sh").args(["-c", command]));
            let parts = lines.flat_map(|line| line.split("...")).map(str::trim);
            parts.fold(ran.exits(code.parse().unwrap()), Ran::says);
            commands += 1;
        }
    }
    assert_eq!(commands, page.matches("\n$ ").count());
    assert!(fixture.path("bug/report.md").is_file());
}
