//! A step gets the inputs that its call had, in their own language.

use super::{import, standing_alone};
use crate::support::Fixture;

#[test]
fn c_stays_c_in_a_call_that_also_links() {
    let fixture = Fixture::fake_with_gpu();
    // Neither is C++, and each needs the other's names to be unmangled.
    fixture.write(
        "a.c",
        "int class(void), other(void);\nint main(void) { return class() + other(); }\n",
    );
    fixture.write("b.c", "int class(void) { return 0; }\n");
    fixture.write("c.cpp", "extern \"C\" int other() { return int(); }\n");
    let script = "gcc -c c.cpp; gcc a.c b.c c.o -o app; cp a.c a.txt; gcc -x c a.txt b.c -x none c.cpp -o two";
    import(&fixture, "--run ./app", script)
        .exits(0)
        .says("the replay gave the same");
    let yaml = standing_alone(&fixture);
    assert!(
        yaml.contains("inputs: [-xc, a.c, -xc, b.c, -xnone, c.o]"),
        "{yaml}"
    );
    assert!(!yaml.contains("kind: command"), "{yaml}");
}

#[test]
fn the_linkers_response_files_become_inputs_and_flags() {
    let fixture = Fixture::fake_with_gpu();
    fixture.write("main.cpp", "int f();\nint main() { return f(); }\n");
    fixture.write("f.cpp", "int f() { return 0; }\n");
    fixture.write("lib.rsp", "-soname=libf.so.1\r\nf.o\r\n");
    let script = "g++ -fPIC -c main.cpp f.cpp; g++ -shared -Xlinker @lib.rsp -o libf.so; ln -s libf.so libf.so.1
        echo \"'$PWD/main.o' @more\" >app.rsp; echo \"libf.so -rpath '$PWD'\" >more; g++ -Wl,-z,now,@app.rsp -o app
        g++ -Wl,main.o,f.o -o direct";
    import(&fixture, "--run ./app", script)
        .exits(0)
        .says("the replay gave the same");
    let yaml = standing_alone(&fixture);
    assert!(
        yaml.contains("inputs: [main.o, libf.so,") && !yaml.contains('@'),
        "{yaml}"
    );
}

#[test]
fn a_refused_call_keeps_all_that_it_would_have_read() {
    let fixture = Fixture::fake();
    let main = "#include <api.h>\n#ifdef LIVE\n#include \"keys.h\"\n#endif\nint main() { return f() + g(); }\n";
    fixture.write("main.cpp", main);
    fixture.write("keys.h", "secret\n");
    fixture.write(
        "include/api.h",
        "#ifndef API\n#define API\n#include \"f.h\"\n#endif\n",
    );
    fixture.write("include/f.h", "int f(), g();\n");
    fixture.write("f.cpp", "int f() { return 0; }\n");
    fixture.write("g.cpp", "int g() { return 0; }\n");
    fixture.write("exports", "{ global: *; };\n");
    fixture.write("link.rsp", "--version-script exports g.o\n");
    fixture.write("more.ld", "EXTERN(main)\n");
    fixture.shell("g++ -c g.cpp");
    let script = "g++ -c f.cpp; mkdir lib; ar rc lib/libf.a f.o
        g++ -fno-such-thing more.ld -Iinclude main.cpp -Llib -lf -Wl,@link.rsp -o app";
    import(&fixture, "", script)
        .exits(0)
        .says("3 steps")
        .says("--include:\n  keys.h\n");
    let yaml = standing_alone(&fixture);
    let (fixed, _) = yaml.split_once("\nexpect:").unwrap();
    fixture.scenario(
        "bug",
        &format!(
            "{}\nexpect: built\n",
            fixed.replace("-fno-such-thing", "-g")
        ),
    );
    fixture.linkpit("run bug --no-skips").exits(0);
}

#[test]
fn a_library_for_the_host_linker_is_kept_when_nvlink_fails_first() {
    let fixture = Fixture::real_with_nvcc();
    fixture.write("lib.cpp", "int table[4];\n");
    fixture.write(
        "main.cu",
        "extern __device__ int table[4];\n__global__ void k(int* p) { *p = table[0]; }\nint main() {}\n",
    );
    let script =
        "g++ -shared -fPIC lib.cpp -o libt.so.1; nvcc -rdc=true main.cu -Xlinker libt.so.1 -o app";
    import(&fixture, "", script)
        .exits(0)
        .says("expect: device-link-error");
    assert!(standing_alone(&fixture).contains("libt.so.1: { kind: shared, inputs: [lib.cpp]"));
}
