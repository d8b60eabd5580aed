//! Reduces tool output to the diagnostics in it, free of all that differs from build to build.

use std::path::Path;

use itertools::Itertools;

use base::support::pattern;

const MOST_LINES: usize = 8;
const LONGEST_LINE: usize = 240;

pattern!(
    DIAGNOSTIC = r"(?i)\b(warning|error|fatal)( #[\w-]+)?\s*:|undefined (reference|symbol)|multiple definition|relocation .* against|relocation truncated|isn't defined|(?-i:\bDSO\b)|cannot (find|open)|' not found|^CMake Error"
);
// Summaries of a diagnostic above them, and nvcc's notice that an old architecture will go.
pattern!(
    NOISE = r"^\s|^collect2:|^g?make|^ninja:|^linkpit: |linker command failed|^(.*/)?clang\S*: error: ('.*'|\w+ command) failed|Support for offline compilation"
);
// The sandbox itself, as cargo names it.
pattern!(SANDBOX = r"/work/linkpit-work-\w+/[\w-]+([^\w/-]|$)");
pattern!(FOLDER = r#"(^|[\s'`"(:])(?:\.{0,2}/)(?:[^\s'`":()]*/)?"#);
pattern!(TOOL_PREFIX = r"\b\w+-(?:\w+-)?linux-gnu-");
pattern!(TEMPORARY = r"tmpxft_[0-9a-f]+_[0-9a-f]+[-_]\d+_|\bcc[0-9A-Za-z]{6}\.[\w.]+:?");
// clang names a temporary file after its source, and six random digits.
pattern!(CLANGS_TEMPORARY = r"(?:-[0-9a-f]{6})+(-nvptx64-|\.(?:o|s|cubin|img|fatbin)\b)");
// What is left of the path of a folder of links, and where in the runtime gold met a warning.
pattern!(PRIVATE_PLACE = r" at [0-9a-f]{16}\b|^\S*:function libcudart_static_\w+: ");
pattern!(
    MODULE_ID = r"(__cudaRegisterLinkedBinary|__fatbinwrap|__nv_static|_GLOBAL__N|_INTERNAL)_\w+"
);
pattern!(POSITION = r":?\(\.[\w.$]+(\[[^\]]*\])?\+0x[0-9a-f]+\)|\(\d+\)|(:\d+)+\b|, line \d+");
pattern!(ADDRESS = r"\b0x[0-9a-f]{6,}\b");
// Which of the static runtime's private symbols overflowed says nothing about the link.
pattern!(OVERFLOW = r"^.*(relocation truncated to fit: \w+).*$");
pattern!(LIBRARY_VERSION = r"\b(THRUST|CUB)_\d{6}_(SM_)?");
pattern!(SPACES = r"\s+");

fn normalise(line: &str) -> String {
    let line = SANDBOX.replace_all(line, ".$1");
    let line = FOLDER.replace_all(&line, "$1");
    let line = TOOL_PREFIX.replace_all(&line, "");
    let line = MODULE_ID.replace_all(&line, "${1}_<id>");
    let line = POSITION.replace_all(&line, "");
    let line = TEMPORARY.replace_all(&line, "");
    let line = CLANGS_TEMPORARY.replace_all(&line, "$1");
    let line = PRIVATE_PLACE.replace_all(&line, "");
    let line = ADDRESS.replace_all(&line, "<address>");
    let line = OVERFLOW.replace(&line, "$1");
    let line = LIBRARY_VERSION.replace_all(&line, "${1}_<version>_");
    let line = SPACES.replace_all(&line, " ").replace(" : ", ": ");
    // Whether ld names itself depends on its version and on the line before.
    let line = line.trim().trim_start_matches("ld: ");
    let line = line.trim_start_matches(": ");
    line.chars().take(LONGEST_LINE).collect()
}

/// The distinct warnings and errors in `output`, sorted, since parallel tools print in any order.
///
/// `folders` are taken out by name, since no pattern can tell where a path with a space ends.
pub fn diagnostics(output: &str, folders: &[&Path]) -> Vec<String> {
    let folders = folders.iter().filter(|folder| folder.parent().is_some());
    let output = folders.fold(output.to_owned(), |text, folder| {
        text.replace(&format!("{}/", folder.display()), "/")
    });
    let counts = |line: &&str| DIAGNOSTIC.is_match(line) && !NOISE.is_match(line);
    let lines = output.lines().filter(counts).map(normalise);
    lines.sorted().dedup().take(MOST_LINES).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn keeps_the_message_and_drops_the_circumstances() {
        for (output, want) in [
            (
                "/opt/gcc/bin/../x86_64-conda-linux-gnu/bin/ld: a.o: in function `f()':\n\
                 tmpxft_000014ef_00000000-6_a.cudafe1.cpp:(.text+0x1a2): undefined reference to \
                 `__cudaRegisterLinkedBinary_71effb26_4_a_cu_297892b7'\n\
                 collect2: error: ld returned 1 exit status",
                "a.cudafe1.cpp: undefined reference to `__cudaRegisterLinkedBinary_<id>'",
            ),
            (
                "nvlink error   : Undefined reference to '_Z5twicei' in '/tmp/x/tmpxft_0000aa_00000000-11_m.o'",
                "nvlink error: Undefined reference to '_Z5twicei' in 'm.o'",
            ),
            (
                "main.cu(3): warning #20044-D: extern declaration of x\n  extern int x; // error: no\n",
                "main.cu: warning #20044-D: extern declaration of x",
            ),
            (
                "/home/me/app: error while loading shared libraries: liba.so: cannot open shared object file",
                "app: error while loading shared libraries: liba.so: cannot open shared object file",
            ),
        ] {
            assert_eq!(diagnostics(output, &[]), [want]);
        }
    }

    #[test]
    fn the_random_letters_of_a_temporary_name_make_no_diagnostic() {
        let output = "ld: /work/tmp-uRdsoi/ccDSOx12.o: in function `add(int*)':\n\
            ld: libb.so: error adding symbols: DSO missing from command line";
        assert_eq!(
            diagnostics(output, &[]),
            ["libb.so: error adding symbols: DSO missing from command line"]
        );
    }

    #[test]
    fn a_folder_with_a_space_leaves_no_trace() {
        let output = "/usr/bin/ld: /my cache (1)/work/x/ccAbC123.o: multiple definition of `f'";
        assert_eq!(
            diagnostics(output, &[Path::new("/my cache (1)")]),
            ["multiple definition of `f'"]
        );
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn folders_ids_and_offsets_leave_no_trace(
            folder in "(/[a-z0-9._-]{1,8}){1,4}", id in "[0-9a-f]{8}", offset in 0..0xffffu32,
        ) {
            let line = format!(
                "{folder}/ld: tmpxft_{id}_00000000-6_a.o:(.text+{offset:#x}): undefined reference to `__fatbinwrap_{id}_4_a_cu'"
            );
            prop_assert_eq!(diagnostics(&line, &[]), ["a.o: undefined reference to `__fatbinwrap_<id>'"]);
        }

        #[test]
        fn any_output_gives_a_bounded_list(output in "(error: \\PC{0,300}\n){0,12}") {
            let lines = diagnostics(&output, &[]);
            prop_assert!(lines.len() <= MOST_LINES);
            prop_assert!(lines.iter().all(|line| line.chars().count() <= LONGEST_LINE));
        }
    }

    #[test]
    fn the_sandboxs_name_is_taken_out() {
        let output = "error: failed to build `app (/c/work/linkpit-work-Ab1/dbeo4W)`";
        assert_eq!(
            diagnostics(output, &["/c".as_ref()]),
            ["error: failed to build `app (.)`"]
        );
    }

    #[test]
    fn clangs_temporary_names_are_taken_out() {
        let output = "nvlink error   : Undefined reference to 'f' in '/t/main-8ad873-nvptx64-nvidia-cuda-sm_90-64d27d-42d97c.cubin'
/opt/bin/clang-linker-wrapper: error: 'clang' failed";
        let want =
            "nvlink error: Undefined reference to 'f' in 'main-nvptx64-nvidia-cuda-sm_90.cubin'";
        assert_eq!(diagnostics(output, &[]), [want]);
    }
}
