//! A build that is watched, for the cache or by `import`, goes as it would unwatched.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::ptr::{null, null_mut};

use rustix::fs::{CWD, Mode, mkfifoat};

use crate::cache::{command_scenario, compiled, rebuilt};
use crate::support::{Fixture, Ran, script_scenario, write};

const COMPILE: &str = "c++ -c m.cpp";

/// Traces a child in the way that its argument names. The child then opens a file.
const DEBUGGER: &str = r#"
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>
char stack[1 << 16];
int opens() { return open("/", O_RDONLY) < 0; }
int attaches(void *) {
  pid_t to = getppid();
  return opens() || ptrace(PTRACE_ATTACH, to, 0, 0) || waitpid(to, 0, __WALL) != to || ptrace(PTRACE_DETACH, to, 0, 0);
}
int main(int, char **words) {
  int status = 1;
  char how = *words[1];
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  pid_t child = how == 'u' ? clone(attaches, stack + sizeof stack, CLONE_UNTRACED | SIGCHLD, 0) : fork();
  if (!child) return how == 'a' ? attaches(0) : how == 't' && ptrace(PTRACE_TRACEME, 0, 0, 0) || raise(SIGSTOP) || opens();
  if (how == 't' && (waitpid(child, 0, 0) < 0 || ptrace(PTRACE_CONT, child, 0, 0))) return 1;
  if (how == 's' && (waitpid(child, 0, WUNTRACED) < 0 || ptrace(PTRACE_SEIZE, child, 0, 0) || kill(child, SIGCONT))) return 1;
  while (waitpid(child, &status, 0) > 0 && WIFSTOPPED(status)) ptrace(PTRACE_CONT, child, 0, 0);
  return status || opens();
}"#;

/// Runs a command that is refused `process_vm_readv`, and with `PEEK` the other way to read too.
const CONTAINER: &str = r#"
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>
#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, field))
#define UNLESS(value, skip) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skip)
#define REFUSE BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
int main(int, char **words) {
  sock_filter rules[] = {
    LOAD(nr), UNLESS(SYS_process_vm_readv, 1), REFUSE,
#ifdef PEEK
    UNLESS(SYS_ptrace, 3), LOAD(args), UNLESS(PTRACE_PEEKDATA, 1), REFUSE,
#endif
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) || execv(words[1], words + 1);
}"#;

fn project() -> Fixture {
    let fixture = Fixture::fake();
    fixture.write("m.cpp", "int main() {} // the source");
    fixture
}

fn importing(script: &str) -> String {
    format!("import i -- sh -ec {}", shlex::try_quote(script).unwrap())
}

fn take_scenario(fixture: &Fixture) {
    assert!(fixture.read("scenarios/i.yaml").contains("the source"));
    std::fs::remove_file(fixture.path("scenarios/i.yaml")).unwrap();
}

fn pipe(fixture: &Fixture, name: &str) -> String {
    mkfifoat(CWD, fixture.aside(name), Mode::RWXU).unwrap();
    fixture.aside(name).display().to_string()
}

/// `script` succeeds in a command, in a compiler's wrapper and under `import`, and is never cached.
fn works_watched(fixture: &Fixture, script: &str) -> Ran {
    let log = fixture.aside("log");
    write(&log, "");
    let once = format!("echo ran >> {}; {script}; touch out", log.display());
    fixture.scenario("a", &command_scenario(&once, ""));
    let wrapper = format!("#compile: {script}");
    fixture.scenario("b", &script_scenario(&wrapper, "expect: success"));
    for _ in 0..2 {
        let built = rebuilt(&fixture.linkpit("build --json").exits(0));
        assert_eq!(built.len(), 2, "{script}");
    }
    assert_eq!(std::fs::read_to_string(log).unwrap(), "ran\nran\n");
    let imported = fixture.linkpit(&importing(&format!("{script}; {COMPILE}")));
    let imported = imported.exits(0);
    take_scenario(fixture);
    imported
}

#[test]
fn a_build_can_use_ptrace_itself() {
    let fixture = project();
    let debugger = compiled(&fixture, "debugger", DEBUGGER, "");
    for how in ["traceme", "attach", "seize"] {
        works_watched(&fixture, &format!("{debugger} {how}"))
            .says("what ran under debugger could not be watched");
    }
    works_watched(&fixture, &format!("{debugger} untraced"));
}

#[test]
#[ignore = "needs AddressSanitizer's library: apt-get install g++, or dnf install libasan"]
fn a_sanitized_program_works_and_finds_its_leaks() {
    let fixture = project();
    let source = "#include <thread>\n#include <unistd.h>\nint main(int words, char **) {
        std::thread(pause).detach();
        for (int i = 1; i < words * words; i++) new int[9]; }";
    let program = compiled(&fixture, "checked", source, "-fsanitize=address -pthread");
    let script = format!("{program}; {program} leak 2>&1 | grep -q 'detected memory leaks'");
    let imported = works_watched(&fixture, &script);
    assert!(!imported.stderr.contains("could not be watched"));
}

#[test]
#[ignore = "needs gdb and strace: apt-get install gdb strace"]
fn gdb_and_strace_work() {
    let fixture = project();
    for script in [
        "gdb -nx -batch -ex run /bin/true | grep -q 'exited normally'",
        "strace -f sh -c 'cat /dev/null; true' 2>&1 | grep -q 'open.*/dev/null.* = [0-9]'",
    ] {
        works_watched(&fixture, script).says("could not be watched");
    }
}

#[test]
fn a_daemon_outlives_the_build_and_can_still_open_files_and_print() {
    let fixture = project();
    let (asked, answer) = (pipe(&fixture, "asked"), pipe(&fixture, "answer"));
    let ready = pipe(&fixture, "ready");
    let daemon = |work: &str| {
        let serve = format!("exec 3<> {asked}; echo > {ready}; read it <&3; {work}");
        format!("setsid sh -ec '{serve}; /bin/echo $it > {answer}' & read it < {ready}")
    };
    let serves = || {
        let flags = rustix::fs::OFlags::WRONLY | rustix::fs::OFlags::NONBLOCK;
        // This fails at once if the daemon is dead.
        let mut asked = File::from(rustix::fs::open(&asked, flags, Mode::empty()).unwrap());
        asked.write_all(b"alive\n").unwrap();
        assert_eq!(std::fs::read_to_string(&answer).unwrap(), "alive\n");
    };
    let script = format!("{}; touch out", daemon("true"));
    fixture.scenario("a", &command_scenario(&script, ""));
    for _ in 0..2 {
        fixture.linkpit("build").exits(0);
        serves();
    }
    let script = format!("{}; {COMPILE}", daemon("echo served"));
    let mut import = fixture.command(&importing(&script));
    import.stdout(Stdio::null()).stderr(Stdio::piped());
    let mut import = import.spawn().unwrap();
    assert!(import.wait().unwrap().success());
    serves();
    Ran::from(import.wait_with_output().unwrap()).says("served");
    take_scenario(&fixture);
}

/// Starts linkpit as the foreground job of a terminal, and returns the user's side of that.
fn in_terminal(fixture: &Fixture, line: &str) -> (Child, File) {
    let (mut users, mut jobs) = (0, 0);
    let mut command = fixture.command(line);
    command.stdout(Stdio::null()).stderr(Stdio::null());
    // SAFETY: the descriptors are new, and the closure only makes system calls.
    unsafe {
        let opened = libc::openpty(&mut users, &mut jobs, null_mut(), null(), null());
        assert_eq!(opened, 0);
        command.stdin(File::from_raw_fd(jobs)).pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            libc::setsid();
            libc::ioctl(0, libc::TIOCSCTTY, 0);
            Ok(())
        });
        (command.spawn().unwrap(), File::from_raw_fd(users))
    }
}

#[test]
fn an_imported_build_can_ask_on_the_terminal() {
    let fixture = project();
    let script = "stty -echo < /dev/tty; read a < /dev/tty; read b; echo $a $b > answers";
    let (mut import, mut terminal) =
        in_terminal(&fixture, &importing(&format!("{script}; {COMPILE}")));
    terminal.write_all(b"secret\nyes\n").unwrap();
    assert!(import.wait().unwrap().success());
    assert_eq!(fixture.read("answers"), "secret yes\n");
}

#[test]
fn an_imported_build_gets_ctrl_c_and_does_not_outlive_linkpit() {
    let fixture = project();
    let held = pipe(&fixture, "held");
    let script = format!(
        "trap 'echo tidied >&3' INT; exec 3> {held}; (echo >&3; exec sleep 60) || true; sleep 60; echo survived >&3"
    );
    for (is_typed, expected) in [(true, "tidied\n"), (false, "")] {
        let (mut import, mut terminal) = in_terminal(&fixture, &importing(&script));
        let mut held = File::open(&held).unwrap();
        held.read_exact(&mut [0]).unwrap();
        match is_typed {
            true => terminal.write_all(b"\x03").unwrap(),
            false => import.kill().unwrap(),
        }
        assert_eq!(import.wait().unwrap().code(), is_typed.then_some(130));
        assert_eq!(std::io::read_to_string(held).unwrap(), expected);
    }
}

#[test]
fn a_run_that_times_out_is_killed_with_all_that_it_started() {
    let fixture = project();
    let source = "#include <sys/ptrace.h>\n#include <unistd.h>\nint main() {
        if (!fork()) ptrace(PTRACE_TRACEME, 0, 0, 0);
        sleep(60); return write(1, \"survived\", 8); }";
    fixture.write("m.cpp", source);
    // Its output is read until no process has the pipe.
    let ran = fixture.linkpit("import i --run ./app --timeout 1s -- c++ m.cpp -o app");
    assert!(!ran.exits(0).stderr.contains("survived"));
}

#[test]
fn nothing_is_missed_where_process_vm_readv_is_refused() {
    let fixture = project();
    let outside = fixture.aside("outside.txt");
    let script = format!("cat {} > out", outside.display());
    fixture.scenario("a", &command_scenario(&script, ""));
    let inside = |container: &str, line: &str| {
        let mut command = fixture.command_of(container);
        command.arg(env!("CARGO_BIN_EXE_linkpit"));
        Ran::of(command.args(shlex::split(line).unwrap()))
    };
    let build = |container| rebuilt(&inside(container, "build --json").exits(0)).len();

    write(&outside, "1");
    let docker = compiled(&fixture, "docker", CONTAINER, "");
    assert_eq!([build(&docker), build(&docker)], [1, 0]);
    inside(&docker, &importing(COMPILE)).exits(0);
    take_scenario(&fixture);
    write(&outside, "22");
    assert_eq!(build(&docker), 1);

    write(&outside, "333");
    let stricter = compiled(&fixture, "stricter", CONTAINER, "-DPEEK");
    assert_eq!([build(&stricter), build(&stricter)], [1, 1]);
    let refused = inside(&stricter, &importing(COMPILE)).exits(3);
    refused.says("cannot be watched here");
    assert!(!fixture.path("scenarios/i.yaml").exists());
}
