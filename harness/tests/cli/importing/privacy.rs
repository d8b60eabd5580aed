//! What `import` takes, and what it leaves where it is.

use super::{import, standing_alone};
use crate::support::{Fixture, Ran, write};

/// Prints the first line of each file that it is given, and opens what it likes besides.
const READER: &str = r#"#include <stdio.h>
#include <stdlib.h>
int main(int argc, char** argv) {
  char line[99];
  fopen(".env", "r"), fopen("notes.txt", "r"), fopen("data/key", "r"), fopen("big.bin", "r");
  if (getenv("HOME") && snprintf(line, 99, "%s/.netrc", getenv("HOME"))) fopen(line, "r");
  while (*++argv)
    if (FILE* file = fopen(*argv, "r")) fputs(fgets(line, 99, file), stdout);
}
"#;
const BUILD: &str = "g++ main.cpp -o app";

/// A project with private files in it, beside it, and behind a link.
fn project() -> Fixture {
    let mut fixture = Fixture::fake_with_gpu();
    fixture.write("main.cpp", READER);
    fixture.write("data/input.txt", "42\n");
    for name in [".env", "notes.txt", "data/.token"] {
        fixture.write(name, "KEY=secret\n");
    }
    write(&fixture.aside("home/.netrc"), "secret\n");
    fixture.set("HOME", fixture.aside("home"));
    fixture.shell("ln -s \"$HOME/.netrc\" data/key");
    fixture
}

/// The name and the reason of each file that was taken.
fn taken(ran: &Ran) -> Vec<String> {
    let json = ran.json();
    let all = json["taken"].as_array().unwrap().iter();
    all.map(|it| format!("{} {}", it["name"], it["reason"]).replace('"', ""))
        .collect()
}

#[test]
fn without_git_the_program_gets_no_file_that_was_not_included() {
    let fixture = project();
    let options = "--run './app data/input.txt' --stdout 42";
    import(&fixture, options, &format!(". ./.env; {BUILD}"))
        .exits(1)
        .says("took 1 file of the build:\n  main.cpp\n")
        .says("left out 5 files that may be private")
        .says("\n  .env\n  data/input.txt\n  data/key\n  notes.txt\n");
    fixture.shell("! grep -r secret scenarios");

    fixture.shell("rm scenarios/bug.yaml");
    import(&fixture, "--include typo", BUILD)
        .exits(2)
        .says("typo, which is not there");
    let ran = import(&fixture, &format!("{options} --include data --json"), BUILD).exits(0);
    assert_eq!(taken(&ran), ["data/input.txt named", "main.cpp build"]);
    assert!(ran.stdout.contains("data/.token"), "{}", ran.stdout);
    standing_alone(&fixture);
}

#[test]
#[ignore = "needs git: apt install git"]
fn what_the_projects_git_tracks_is_taken_but_not_what_a_tracked_link_leads_to() {
    let fixture = project();
    fixture.write("unread.txt", "secret\n");
    fixture.shell(
        "git init -q; echo .env >.gitignore; git add main.cpp unread.txt data/input.txt data/key",
    );
    fixture.shell("cd; git init -q; git add .netrc");
    // From a folder below the top, where the program must also be run.
    let mut command = fixture.command("import bug --suite .. --json --run './app input.txt key' --stdout 42 -- g++ ../main.cpp -o app");
    let ran = Ran::of(command.current_dir(fixture.path("data"))).exits(0);
    assert_eq!(taken(&ran), ["data/input.txt tracked", "main.cpp build"]);
    standing_alone(&fixture);
}

#[test]
fn a_script_that_is_run_is_taken_and_one_that_is_sourced_is_not() {
    let fixture = project();
    fixture.write("test.sh", "./tool\n");
    fixture.write("tool", "#!/bin/sh\n# secret\n");
    fixture.write("go", "#!/bin/sh\necho 42\n");
    fixture.shell("chmod +x tool go .env");
    let options = "--run '. ./.env; sh -e test.sh; ./go <notes.txt' --json";
    let ran = import(&fixture, options, BUILD);
    assert_eq!(taken(&ran), ["go named", "main.cpp build", "test.sh named"]);
}

#[test]
fn what_a_compilers_wrapper_reads_is_no_input() {
    let fixture = project();
    fixture.write(
        "tools/as",
        "#!/bin/sh\n. ./.env; cat notes.txt \"$HOME/.netrc\" >/dev/null; PATH=${PATH#*:} exec as \"$@\"\n",
    );
    fixture.write(
        "k.cpp",
        "#define TABLE \"rows.tbl\"\n#include TABLE\n#include <Dense>\n",
    );
    fixture.write("rows.tbl", "int rows;\n");
    write(&fixture.aside("vendor/Dense"), "int dense;\n");
    let script = "chmod +x tools/as; PATH=$PWD/tools:$PATH g++ -I../vendor -c k.cpp";
    import(&fixture, "", script)
        .exits(0)
        .says("took 1 file of the build from outside this folder")
        .says("left out 4 files that may be private");
    fixture.shell("! grep -r secret scenarios");
}

#[test]
fn a_password_that_reached_a_flag_a_header_or_the_run_is_replaced() {
    let mut fixture = project();
    fixture.set("MY_TOKEN", "secret-one");
    fixture.set("PYTHONPATH", "/home/secret/python");
    fixture.write(".env", "KEY=secret-two\n");
    let script = r#". ./.env; echo "auto t = \"$MY_TOKEN\";" >config.h
        g++ -include config.h -DAPI_KEY="\"$KEY\"" -DEND_TOKEN=16777216 main.cpp -o app"#;
    import(
        &fixture,
        "--run 'DB_PASSWORD=secret-three ./app --token=secret-four'",
        script,
    )
    .exits(0)
    .says("REDACTED in place of the value of API_KEY, DB_PASSWORD, MY_TOKEN, token");
    assert!(standing_alone(&fixture).contains("-DEND_TOKEN=16777216"));
}

#[test]
fn a_file_that_is_too_large_stays_where_it_is_unless_the_build_needs_it() {
    let fixture = project();
    fixture.shell("echo 42 >big.bin; truncate -s 70M big.bin");
    import(&fixture, "", "ld -r -b binary big.bin -o big.o")
        .exits(2)
        .says("big.bin, which the build read, the scenario would have more than");
    fixture.shell("test -z \"$(ls scenarios)\"");
    import(
        &fixture,
        "--run './app big.bin' --stdout 42 --include big.bin",
        BUILD,
    )
    .exits(0)
    .says("the replay gave the same")
    .says("left out 1 file too large for a scenario:\n  big.bin");
}
