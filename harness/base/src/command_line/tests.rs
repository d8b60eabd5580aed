use itertools::Itertools;
use proptest::prelude::*;

use super::*;

struct Files;

impl NamedFiles for Files {
    fn has(&self, word: &str) -> bool {
        word == "input"
    }

    fn take(&mut self, word: &str) -> Option<String> {
        Some(String::from(match word {
            "a.rsp" => "-I 'x y' @b.rsp",
            "b.rsp" => "b.o",
            "loop" => "@loop",
            "host.rsp" => "a.o -Wl,-z,now -pie",
            "ld.rsp" => "-soname\r\nlibs.so\r\n@b.rsp -lm 'a,b' -o app\r\n",
            _ => return None,
        }))
    }
}

fn read(argv: &[String]) -> CommandLine {
    CommandLine::read(argv, &BTreeMap::new(), &mut Files)
}

#[test]
fn an_option_and_its_value_become_one_word() {
    for (line, want) in [
        (
            "/opt/bin/nvcc --device-c -I inc --generate-code arch=a,code=b -Xptxas -v -t 4 -G input -lineinfo -l m",
            "-dc -Iinc -gencode=arch=a,code=b -Xptxas=-v -t=4 -G input -lineinfo -lm",
        ),
        ("g++ -Ttext=0x4000 -T a.ld", "-Ttext=0x4000 -Ta.ld"),
        (
            "g++ -Wl,-z,defs,@ld.rsp,-s -Xlinker @b.rsp -Wl,@loop -Wp,@b.rsp",
            "-Wl,-z,defs -Wl,-soname -Wl,libs.so b.o -lm -Xlinker a,b -o app -Wl,-s -Wl,b.o -Wl,@loop -Wp,b.o",
        ),
        (
            "nvcc -Xlinker=@host.rsp -Xnvlink --options-file,b.rsp -Xcompiler @a.rsp",
            r#"-Xlinker=a.o -Xlinker=-z -Xlinker=now -Xcompiler=-pie -Xnvlink=b.o -Xcompiler=-I '-Xcompiler="x y"' -Xcompiler=b.o"#,
        ),
        ("ld -Ta.ld -h s -rpath=x", "-Ta.ld --soname s --rpath x"),
        ("nvcc --options-file a.rsp -DA=1", "'-Ix y' b.o -DA=1"),
        (
            "x86_64-linux-gnu-g++-12 -isystem inc -Xlinker -z -u f @a.rsp -oapp @loop",
            "-isysteminc -Wl,-z -u f '-Ix y' b.o -o app @loop",
        ),
    ] {
        assert_eq!(read(&split(line)).words().collect_vec(), split(want));
    }
}

#[test]
fn a_link_is_the_same_whichever_program_is_called() {
    for line in [
        "ld.gold -L x --library-path=y -h s.so input -z now b.o --library m -l:z.a",
        "g++ -O2 -Lx -Wl,-L,y,-soname -Xlinker s.so input -Wl,-z,now @b.rsp -lm -Wl,-l:z.a",
        r"nvcc -lineinfo -L x,y '-Xcompiler=-g,-Wl\,-h\,s.so' input -Xlinker '-z now,b.o' -lm,:z.a",
    ] {
        let link = read(&split(line)).for_linker();
        let values = ["-L", "-l", "--soname"].map(|it| link.values(it).join(" "));
        assert_eq!(values, ["x y", "m :z.a", "s.so"], "{line}");
        assert_eq!(link.files().join(" "), "input b.o", "{line}");
    }
}

proptest! {
    #![proptest_config(crate::support::testing::seeded())]

    #[test]
    fn what_was_read_reads_the_same_again(
        program in "nvcc|g\\+\\+|ld",
        words in prop::collection::vec("-[ID]é|-Xcompiler=-fPIC|--compile|-G|a\\.cu|input|@a\\.rsp|-lm|-Wl,@ld\\.rsp", 0..9),
    ) {
        let reread = |words| read(&[vec![program.clone()], words].concat()).words().collect_vec();
        let once = reread(words);
        prop_assert_eq!(reread(once.clone()), once);
    }

    #[test]
    fn every_word_spells_one_argument(program in "nvcc|cc|ld|ar|rustc|x", words in prop::collection::vec("-{0,2}([lLoXWé=,@]|Xlinker){0,3}", 0..6)) {
        let all = spelled(BuildTool::named(&program), &words, |_| false);
        prop_assert_eq!(all.iter().flat_map(|it| it.1).cloned().collect_vec(), words.clone());
    }

    #[test]
    fn a_word_that_is_passed_on_arrives_whole(program in "nvcc|cc", word in "[aé ,'\"();=-]{1,6}") {
        let tool = BuildTool::named(&program);
        let line = CommandLine::plain(tool, &Argument::passing(tool, "-Xlinker", &word).words(tool));
        let passed = line.arguments.iter().filter_map(|it| it.passed(tool));
        prop_assert_eq!(passed.flat_map(|it| it.1).collect_vec(), [word]);
    }
}
