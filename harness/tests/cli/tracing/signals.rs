//! A signal reaches the command as often as it would without `trace`.

use std::io::{BufRead, BufReader, read_to_string};

use rustix::process::{Pid, Signal, kill_process};

use super::transparency::started;
use super::*;

/// Prints the number of each signal that it gets, and ends at the last real-time signal.
const LISTENER: &str = r#"int main(int count) {
  sigset_t all;
  sigfillset(&all), sigprocmask(SIG_BLOCK, &all, 0), setbuf(stdout, 0);
  if (count > 1) setpgid(0, 0);
  puts("ready");
  for (int signal; (signal = sigwaitinfo(&all, 0)) != SIGRTMAX;) printf("%d\n", signal);
}"#;

/// Sends each signal to linkpit, for 1, or to its group, for -1, and expects it to arrive once.
fn each_arrives_once(command: &str, signals: &[(i32, i32)]) {
    let fixture = Fixture::real();
    build(&fixture, "listener", LISTENER, "");
    let (mut child, stdout) = started(&fixture, command);
    // SAFETY: the process and its group are this test's own.
    let send =
        |to: i32, signal| assert_eq!(unsafe { libc::kill(to * child.id() as i32, signal) }, 0);
    let mut lines = BufReader::new(stdout).lines().map(Result::unwrap);
    // linkpit takes the lower number first, so a copy of the other would arrive before this one.
    let marker = libc::SIGRTMAX() - 1;
    for &(to, signal) in signals {
        for (to, signal) in [(to, signal), (1, marker)] {
            send(to, signal);
            assert_eq!(lines.next(), Some(signal.to_string()));
        }
    }
    send(1, libc::SIGRTMAX());
    assert_eq!(lines.next(), None);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_signal_to_linkpit_or_to_its_group_arrives_once() {
    use libc::{SIGINT, SIGPIPE, SIGRTMIN, SIGSEGV, SIGTERM, SIGUSR1, SIGWINCH, SIGXCPU};
    let signals = [
        SIGTERM,
        SIGINT,
        SIGUSR1,
        SIGXCPU,
        SIGPIPE,
        SIGSEGV,
        SIGWINCH,
        SIGRTMIN(),
    ];
    let ways = signals.map(|signal| [-1, 1, -1].map(|to| (to, signal)));
    each_arrives_once("exec ./listener", ways.as_flattened());
}

#[test]
fn a_command_that_makes_its_own_group_still_gets_the_groups_signals() {
    each_arrives_once(
        "exec ./listener apart",
        &[(-1, libc::SIGINT), (1, libc::SIGTERM)],
    );
}

#[test]
fn nothing_is_left_running_when_linkpit_is_stopped_or_killed() {
    let mut fixture = Fixture::real();
    fixture.set("TMPDIR", fixture.path(""));
    let script = "trap 'echo caught; exit 5' TERM; echo ready; while sleep 0.1; do :; done";
    for (signal, code, said) in [
        (Signal::TERM, Some(5), "caught\n"),
        (Signal::KILL, None, ""),
    ] {
        let (mut child, stdout) = started(&fixture, script);
        kill_process(Pid::from_child(&child), signal).unwrap();
        // This ends only once every process has.
        assert_eq!(read_to_string(stdout).unwrap(), said);
        assert_eq!(child.wait().unwrap().code(), code);
    }
}
