//! The system calls that take a path, reach a server or clash with tracing, and a seccomp filter
//! that stops at those and no others.

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, c_long, sock_filter};

/// Where a call has a path: the argument with the folder that it starts from, and its own.
pub type PathAt = (Option<usize>, usize);

#[derive(Clone, Copy)]
pub enum Syscall {
    Looks(PathAt),
    Runs(PathAt),
    /// With the argument that has the flags.
    Opens(PathAt, usize),
    /// The same, where that argument points at the flags.
    OpensHow(PathAt, usize),
    Changes(PathAt),
    /// Renames or links.
    Moves(PathAt, PathAt),
    /// With the argument that points at the address.
    Connects(usize),
    Traces,
    Clones,
    LeavesSession,
    /// Reaches files in a way that is not followed.
    Escapes,
}

const PLAIN: PathAt = (None, 0);
const AT: PathAt = (Some(0), 1);

const CALLS: &[(c_long, Syscall)] = &[
    // GCC resolves the path of a system header itself, and may open only what that leads to.
    (libc::SYS_readlinkat, Syscall::Looks(AT)),
    (libc::SYS_openat, Syscall::Opens(AT, 2)),
    (libc::SYS_openat2, Syscall::OpensHow(AT, 2)),
    (libc::SYS_newfstatat, Syscall::Looks(AT)),
    (libc::SYS_statx, Syscall::Looks(AT)),
    (libc::SYS_faccessat, Syscall::Looks(AT)),
    (libc::SYS_faccessat2, Syscall::Looks(AT)),
    (libc::SYS_execve, Syscall::Runs(PLAIN)),
    (libc::SYS_execveat, Syscall::Runs(AT)),
    (libc::SYS_chdir, Syscall::Looks(PLAIN)),
    (libc::SYS_mkdirat, Syscall::Changes(AT)),
    (libc::SYS_unlinkat, Syscall::Changes(AT)),
    (libc::SYS_fchmodat, Syscall::Changes(AT)),
    (libc::SYS_truncate, Syscall::Changes(PLAIN)),
    (libc::SYS_symlinkat, Syscall::Changes((Some(1), 2))),
    (libc::SYS_linkat, Syscall::Moves(AT, (Some(2), 3))),
    (libc::SYS_renameat2, Syscall::Moves(AT, (Some(2), 3))),
    (libc::SYS_connect, Syscall::Connects(1)),
    (libc::SYS_ptrace, Syscall::Traces),
    (libc::SYS_clone, Syscall::Clones),
    (libc::SYS_setsid, Syscall::LeavesSession),
    (libc::SYS_chroot, Syscall::Escapes),
    (libc::SYS_mount, Syscall::Escapes),
];

#[cfg(target_arch = "x86_64")]
mod processor {
    use super::{AT, PLAIN, Syscall};

    /// `AUDIT_ARCH_X86_64`.
    pub const ID: u32 = 0xc000_003e;
    /// Those of `rdi`, `rsi`, `rdx` and `r10` in `user_regs_struct`.
    pub const ARGUMENTS: [usize; 4] = [14, 13, 12, 7];
    /// That of `orig_rax`.
    pub const NUMBER: usize = 15;
    pub const CALLS: &[(libc::c_long, Syscall)] = &[
        (libc::SYS_open, Syscall::Opens(PLAIN, 1)),
        (libc::SYS_readlink, Syscall::Looks(PLAIN)),
        (libc::SYS_stat, Syscall::Looks(PLAIN)),
        (libc::SYS_lstat, Syscall::Looks(PLAIN)),
        (libc::SYS_access, Syscall::Looks(PLAIN)),
        (libc::SYS_creat, Syscall::Changes(PLAIN)),
        (libc::SYS_mkdir, Syscall::Changes(PLAIN)),
        (libc::SYS_rmdir, Syscall::Changes(PLAIN)),
        (libc::SYS_unlink, Syscall::Changes(PLAIN)),
        (libc::SYS_chmod, Syscall::Changes(PLAIN)),
        (libc::SYS_symlink, Syscall::Changes((None, 1))),
        (libc::SYS_link, Syscall::Moves(PLAIN, (None, 1))),
        (libc::SYS_rename, Syscall::Moves(PLAIN, (None, 1))),
        (libc::SYS_renameat, Syscall::Moves(AT, (Some(2), 3))),
    ];
}

#[cfg(not(target_arch = "x86_64"))]
mod processor {
    use super::{AT, Syscall};

    /// `AUDIT_ARCH_AARCH64`. On any other processor every call escapes.
    pub const ID: u32 = 0xc000_00b7;
    pub const ARGUMENTS: [usize; 4] = [0, 1, 2, 3];
    pub const NUMBER: usize = 8;
    /// `renameat`, which not every C library names.
    pub const CALLS: &[(libc::c_long, Syscall)] = &[(38, Syscall::Moves(AT, (Some(2), 3)))];
}

pub use processor::{ARGUMENTS, NUMBER};

fn all() -> impl Iterator<Item = &'static (c_long, Syscall)> {
    processor::CALLS.iter().chain(CALLS)
}

/// `None` for a call that does not matter.
pub fn numbered(number: c_long) -> Option<Syscall> {
    if cfg!(not(any(target_arch = "x86_64", target_arch = "aarch64"))) {
        return Some(Syscall::Escapes);
    }
    all().find(|it| it.0 == number).map(|it| it.1)
}

/// Unless it `stops`, it only refuses io_uring, and needs no tracer.
pub fn filter(stops: bool) -> Vec<sock_filter> {
    let step = |code: u32, jt, jf, k| sock_filter {
        code: code as u16,
        jt,
        jf,
        k,
    };
    // `seccomp_data` starts with the call's number, and then its processor's.
    let load = |offset| step(BPF_LD | BPF_W | BPF_ABS, 0, 0, offset);
    let compare = |value, jt, jf| step(BPF_JMP | BPF_JEQ | BPF_K, jt, jf, value);
    let answer = |action| step(BPF_RET | BPF_K, 0, 0, action);
    let allow = answer(libc::SECCOMP_RET_ALLOW);
    let stop = match stops {
        true => answer(libc::SECCOMP_RET_TRACE),
        false => allow,
    };
    let mut program = vec![load(4), compare(processor::ID, 1, 0), stop, load(0)];
    // Its requests cannot be seen. Told that the kernel lacks it, a program uses the plain calls,
    // as CMake's libuv does.
    let refusal = libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32;
    program.extend([
        compare(libc::SYS_io_uring_setup as u32, 0, 1),
        answer(refusal),
    ]);
    for (number, _) in all() {
        program.extend([compare(*number as u32, 0, 1), stop]);
    }
    program.push(allow);
    program
}
