//! The readers on files made in memory, whole and damaged.

use proptest::prelude::*;
use proptest::sample::Index;

use super::sample::{
    self, Elf, FUNCTION, LZ4, PLAIN, ZSTD, cubin, damage, damaged, entry, fatbin, pack,
};
use super::*;

const SCALE: &str = "_Z5scaleIiEvPT_";
const PTX: &str = "\
.version 8.4
.extern .func  (.param .b32 func_retval0) vprintf
.global .align 4 .u32 counter;
.visible .const .align 4 .b8 table[16] = {1, 0};
.global .attribute(.managed) .align 4 .u32 shared_with_host;
.func  (.param .b32 func_retval0) _Z5twicei(
.visible .entry _Z5scaleIiEvPT_(
\t.param .u64 _Z5scaleIiEvPT__param_0
";

/// A library as nvcc links it: a device link, empty unless `linked`, and one whole module.
fn library(flags: u64, linked: bool) -> Vec<u8> {
    let (kernels, ids): (&[_], &[u8]) = match linked {
        true => (&["other"], b"def _1_a_cu\0_1_a_cu\0"),
        false => (&[], b"__NV_MODULE_ID\0"),
    };
    let link = fatbin(&[entry(2, 75, flags, &cubin(kernels))]);
    let whole = fatbin(&[
        entry(2, 90, flags, &cubin(&[SCALE])),
        entry(1, 90, flags, PTX.as_bytes()),
    ]);
    let mut elf = Elf::library();
    let address = elf.section(".nv_fatbin", &[link, vec![0; 8], whole].concat());
    let wrapper = pack(&[(0x2_4662_43b1, 8), (address, 8), (0, 8)]);
    elf.section(".nvFatBinSegment", &wrapper);
    elf.section("__nv_module_id", ids);
    elf.section(".text", &[0xc3]);
    elf.define(SCALE, FUNCTION, 0);
    elf.define("_Z4hostv", FUNCTION, 0);
    elf.import("__cudaRegisterFatBinary");
    elf.need("libcudart.so.12");
    elf.finish()
}

fn on_disk<T>(data: &[u8], read: impl Fn(&Path) -> T) -> T {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, data).unwrap();
    read(file.path())
}

#[test]
fn facts_are_the_same_under_every_compression() {
    for flags in [PLAIN, LZ4, ZSTD] {
        let facts = [
            "machine code: sm_90",
            "PTX: compute_90",
            "runtime: shared",
            "exports kernels: scale<int>(int*)",
        ];
        assert_eq!(fact_texts(&library(flags, false)).unwrap(), facts);
    }
}

#[test]
fn a_device_link_shows_once_it_has_inputs() {
    let facts = fact_texts(&library(PLAIN, true)).unwrap();
    assert_eq!(facts[0], "machine code: sm_75, sm_90");
    assert!(facts.contains(&"device-linked".to_owned()));
}

#[test]
fn only_final_images_have_facts() {
    assert_eq!(fact_texts(&Elf::library().finish()), Some(vec![]));
    for data in [
        Elf::object().finish(),
        cubin(&[]),
        sample::archive(&[]),
        b"text".to_vec(),
        vec![],
    ] {
        assert_eq!(fact_texts(&data), None);
        assert!(on_disk(&data, needed).unwrap().is_empty());
    }
    assert_eq!(
        on_disk(&library(PLAIN, false), needed).unwrap(),
        ["libcudart.so.12"]
    );
}

#[test]
fn a_long_list_of_kernels_is_cut() {
    let names: Vec<_> = (0..1000).map(|n| format!("k{n:03}")).collect();
    let summary = |count| facts::summary(&names[..count].iter().map(|it| &**it).collect()).unwrap();
    assert_eq!(summary(8), "k000; k001; k002; k003; k004; k005; and 2 more");
    assert_eq!(summary(1000), "1000");
}

#[test]
fn names_lose_what_nvcc_made_up() {
    for (mangled, plain) in [
        ("__nv_static_23__03be1d0c_4_k_cu__Z2twi__Z2stv", "st()"),
        ("__nv_static_23__03be1d0c_4_k_cu__Z2twi_sc", "sc"),
        (
            "_ZN32_INTERNAL_03be1d0c_4_k_cu__Z2twi34_GLOBAL__N__03be1d0c_4_k_cu__Z2twi5anonvE",
            "(anonymous namespace)::anonv",
        ),
        (
            "_ZN3cub17CUB_200301_900_NS11EmptyKernelIvEEvv",
            "cub::EmptyKernel<void>()",
        ),
        ("_Zbroken", "_Zbroken"),
    ] {
        assert_eq!(demangle(mangled), plain);
    }
}

#[test]
fn ptx_declarations_are_read() {
    let symbols = ptx::symbols(PTX.as_bytes());
    let found = symbols.iter().map(|it| (&*it.name, it.space, it.defined));
    let expected = [
        ("vprintf", Space::Function, false),
        ("counter", Space::Global, true),
        ("table", Space::Constant, true),
        ("shared_with_host", Space::Managed, true),
        ("_Z5twicei", Space::Function, true),
        (SCALE, Space::Kernel, true),
    ];
    itertools::assert_equal(found, expected);
}

#[test]
fn a_huge_claimed_size_is_refused_before_allocating() {
    let mut bomb = entry(2, 90, ZSTD, &cubin(&[]));
    bomb[56..64].copy_from_slice(&(1u64 << 40).to_le_bytes());
    let containers = fatbin::containers(&Bytes::new(fatbin(&[bomb]))).unwrap();
    let plain = containers[0].1[0].plain();
    assert!(matches!(plain, Err(Malformed::TooLarge(_))));
}

fn two_targets_as_one() -> Vec<u8> {
    let cubins = [(80, cubin(&["old"])), (90, cubin(&["new"]))];
    fatbin(&[sample::concatenated(&cubins)])
}

#[test]
fn a_concatenated_entry_gives_each_of_its_targets() {
    let containers = fatbin::containers(&Bytes::new(two_targets_as_one())).unwrap();
    let describe = |entry: &Entry| {
        let code = DeviceCode::read(entry).unwrap();
        format!("{} {}", entry.target(), code.symbols[0].name)
    };
    let found: Vec<_> = containers[0].1.iter().map(describe).collect();
    assert_eq!(found, ["sm_80 old", "sm_90 new"]);
}

#[test]
fn every_truncation_is_an_error() {
    let whole = library(LZ4, true);
    for length in 4..whole.len() {
        assert!(parse(Bytes::new(&whole[..length])).is_err(), "{length}");
    }
}

#[test]
fn archives_give_their_objects() {
    let object = Elf::object().finish();
    let archive = sample::archive(&[("notes.txt", b"odd"), ("a.o", &object)]);
    let Ok(Contents::Archive(members)) = on_disk(&archive, read) else {
        panic!("not an archive")
    };
    itertools::assert_equal(members.iter().map(|(name, _)| name), ["a.o"]);
    let damaged = sample::archive(&[("a.o", &object[..100])]);
    assert!(on_disk(&damaged, read).is_err_and(|error| error.to_string().contains("member a.o")));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..base::support::testing::seeded() })]

    #[test]
    fn a_corrupt_image_gives_short_facts_or_an_error(flags in prop::sample::select(&[PLAIN, LZ4, ZSTD][..]), damage in damage(5)) {
        if let Ok(Contents::Image(image)) = parse(Bytes::new(damaged(library(flags, true), &damage))) {
            let facts = facts::of(&image).unwrap_or_default();
            prop_assert!(base::support::join(facts, "").len() < 1000);
        }
    }

    #[test]
    fn a_corrupt_archive_gives_no_more_members(damage in damage(5), length in any::<Index>()) {
        let mut data = damaged(sample::archive(&[("a.o", &Elf::object().finish()), ("b", b"x")]), &damage);
        data.truncate(length.index(2 * data.len()));
        let members = archive::members(&Bytes::new(data), Path::new("lib.a")).unwrap_or_default();
        prop_assert!(members.len() <= 1);
    }

    #[test]
    fn a_corrupt_concatenated_entry_gives_no_more_targets(damage in damage(5)) {
        let containers = fatbin::containers(&Bytes::new(damaged(two_targets_as_one(), &damage))).unwrap_or_default();
        let entries = containers.iter().flat_map(|(_, entries)| entries);
        prop_assert!(entries.filter(|entry| DeviceCode::read(entry).is_ok()).count() <= 2);
    }

    #[test]
    fn corrupt_ptx_gives_no_empty_name(damage in damage(5)) {
        let symbols = ptx::symbols(&damaged(PTX.into(), &damage));
        prop_assert!(symbols.iter().all(|symbol| !symbol.name.is_empty()));
    }

    #[test]
    fn any_name_demangles_to_bounded_text(name in "(__nv_static_[0-9]{1,2}_)?(_Z)?[NIESTPKvi_0-9é]{0,40}") {
        prop_assert!(demangle(&name).len() < 5000);
    }
}

fn fact_texts(data: &[u8]) -> Option<Vec<String>> {
    let facts = on_disk(data, link_facts).unwrap()?;
    Some(facts.iter().map(Fact::to_string).collect())
}
