//! Which device code loads on which GPU and driver, and when a part that does not is a mistake.

use super::*;
use binary::sample::{FUNCTION, PLAIN, ZSTD};

const NO_IMAGE: &str = "no-image-for-gpu";

/// An entry for a target such as `sm_90a` or `compute_80`, or one of kind `tile_` or `odd_`.
fn code(target: &str, flags: u64, kernels: &[&str]) -> Vec<u8> {
    let (kind, arch) = target.split_once('_').unwrap();
    let (number, flags) = match arch.split_at(arch.len() - 1) {
        (number, "a") => (number, flags | 0x10_0000),
        (number, "f") => (number, flags | 0x20_0000),
        _ => (arch, flags),
    };
    let ptx = kernels.iter().map(|name| format!(".entry {name}(\n"));
    let (kind, plain) = match kind {
        "sm" => (2, cubin(kernels)),
        "compute" => (1, ptx.collect::<String>().into_bytes()),
        "tile" => (0x80, vec![1; 8]),
        _ => (0x40, vec![1; 8]),
    };
    entry(kind, number.parse().unwrap(), flags, &plain)
}

/// A library that exports `function`. Each module is its targets and a count of its own kernels.
fn library(function: &str, modules: &[(&str, usize)]) -> Elf {
    let mut section = Vec::new();
    for (module, (targets, count)) in modules.iter().enumerate() {
        let names: Vec<_> = (0..*count).map(|n| format!("k{module}_{n}")).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let entries = targets.split(' ').map(|it| code(it, PLAIN, &names));
        section.extend(fatbin(&entries.collect::<Vec<_>>()));
    }
    let mut library = Elf::library();
    library.section(".nv_fatbin", &section);
    library.section(".text", &[0xc3]);
    library.define(function, FUNCTION, 0);
    library
}

fn found(file: Vec<u8>, target: GpuTarget, rule: &str) -> Vec<Severity> {
    let folder = Folder::new();
    folder.write("file", file);
    severities(&folder.report(&["file"], target), rule)
}

fn no_image(modules: &[(&str, usize)], target: GpuTarget) -> Vec<Severity> {
    found(library("run", modules).finish(), target, NO_IMAGE)
}

#[test]
fn tegra_shares_machine_code_only_where_nvlink_does() {
    for (targets, sm, driver, loads) in [
        ("sm_50", 53, "12.4", false),
        ("sm_61", 62, "12.4", false),
        ("sm_70", 72, "12.4", false),
        ("sm_72", 75, "13.2", false),
        ("sm_70", 75, "12.4", true),
        ("sm_87", 87, "12.4", true),
        ("compute_80", 87, "12.4", true),
        ("sm_80", 87, "13.1", false),
        ("sm_80", 87, "13.2", true),
        ("sm_86", 88, "13.1", false),
        ("sm_87", 89, "13.1", false),
        ("sm_87", 89, "13.2", true),
        ("sm_80 sm_87", 89, "12.4", true),
        ("sm_100", 101, "12.9", false),
        ("compute_100f", 101, "12.9", false),
        ("compute_100", 101, "12.9", true),
        ("sm_101", 103, "13.0", false),
        ("sm_100", 103, "13.0", true),
        ("sm_101a", 110, "13.0", true),
        ("compute_101f", 110, "13.0", true),
    ] {
        let found = no_image(&[(targets, 1)], target(sm, driver));
        let expected = Vec::from_iter((!loads).then_some(Fails));
        assert_eq!(found, expected, "{targets} on sm_{sm}, CUDA {driver}");
    }
    assert_eq!(no_image(&[("sm_80", 1)], target(87, "")), []);
}

fn loose_cubin(abi: u8, flags: u32, attributes: &[u8]) -> Vec<u8> {
    let mut cubin = Elf::cubin();
    cubin.section(".nv.compat", attributes);
    cubin.section(".text.kernel", &[0; 16]);
    cubin.define("kernel", FUNCTION, 0x10);
    let mut data = cubin.finish();
    data[8] = abi;
    data[48..52].copy_from_slice(&flags.to_le_bytes());
    data
}

/// The flags and attributes are those that ptxas 12.4, 12.9 and 13.0 write.
#[test]
fn a_loose_cubin_keeps_its_suffix() {
    for (abi, flags, attributes, sm, named) in [
        (7, 0x5a_055a, &[][..], 100, Some("sm_90,")),
        (7, 0x5a_0d5a, &[], 100, Some("sm_90a,")),
        (7, 0x5a_0d5a, &[], 90, None),
        (8, 0x600_6402, &[2, 2, 1, 0], 103, None),
        (8, 0x600_640a, &[2, 2, 1, 0], 103, Some("sm_100a,")),
        (8, 0x600_7802, &[2, 9, 0, 0], 121, None),
        (8, 0x600_7802, &[2, 9, 1, 0], 121, Some("sm_120a,")),
        (8, 0x600_7802, &[4, 11, 4, 0, 2, 9, 1, 0], 121, None),
    ] {
        let folder = Folder::new();
        folder.write("k.cubin", loose_cubin(abi, flags, attributes));
        let report = folder.report(&["k.cubin"], target(sm, "13.0"));
        let expected = Vec::from_iter(named.map(|_| Fails));
        assert_eq!(severities(&report, NO_IMAGE), expected, "{flags:x}");
        assert!(named.is_none_or(|name| report.findings[0].message.contains(name)));
    }
}

proptest! {
    #![proptest_config(base::support::testing::seeded())]

    #[test]
    fn any_attributes_leave_a_cubin_fit_for_its_own_gpu(attributes in prop::collection::vec(0..12u8, 0..40)) {
        let cubin = loose_cubin(8, 0x600_7802, &attributes);
        prop_assert_eq!(found(cubin, target(120, "13.0"), ""), []);
    }
}

#[test]
fn other_kinds_of_entry_do_not_excuse_ordinary_kernels() {
    let tile = ("sm_100 tile_100", 1);
    for (modules, expected) in [
        (&[tile][..], &[][..]),
        (&[("sm_90", 1), tile], &[]),
        (&[("sm_100 compute_100", 1), tile], &[Fails]),
        (&[("sm_100 compute_100 tile_100", 1)], &[Fails]),
        (&[("sm_100 odd_100", 1)], &[Warning]),
        (&[("sm_100", 1), ("odd_100", 0)], &[Warning]),
        (&[("odd_100", 0)], &[]),
    ] {
        let found = no_image(modules, target(90, "13.4"));
        assert_eq!(found, expected, "{modules:?}");
    }
}

#[test]
fn zstd_needs_a_driver_for_cuda_12_4() {
    let module = |machine_code, ptx| {
        fatbin(&[
            code("sm_80", machine_code, &["k"]),
            code("compute_80", ptx, &["k"]),
        ])
    };
    let other = fatbin(&[code("sm_80", LZ4, &["other"])]);
    let tuned = fatbin(&[code("sm_90a", ZSTD, &["tuned"])]);
    for (file, driver, expected) in [
        ([module(ZSTD, ZSTD), tuned].concat(), "12.2", &[Fails][..]),
        (module(ZSTD, ZSTD), "12.4", &[]),
        (module(ZSTD, ZSTD), "12.2", &[Fails]),
        (module(PLAIN, ZSTD), "12.2", &[]),
        ([module(ZSTD, ZSTD), other].concat(), "12.2", &[Warning]),
    ] {
        let rule = "compression-newer-than-driver";
        assert_eq!(found(file, target(80, driver), rule), expected);
    }
}

#[test]
fn a_part_that_was_left_behind_is_reported() {
    for modules in [
        &[("sm_90", 1), ("sm_120", 1)][..],
        &[
            ("sm_80 sm_90", 1),
            ("sm_80 sm_86 sm_90", 1),
            ("sm_90 compute_90", 1),
        ],
        &[
            ("sm_80 sm_90", 1),
            ("sm_90a", 1),
            ("sm_75 sm_80 sm_90 sm_120", 9),
        ],
        &[("sm_70 sm_80", 2), ("sm_80 sm_90", 2), ("compute_90", 3)],
        &[("sm_80", 33), ("sm_90a", 33), ("sm_121", 33), ("sm_120", 1)],
    ] {
        let found = no_image(modules, target(120, "13.0"));
        assert_eq!(found, [Warning], "{modules:?}");
    }
}

#[test]
fn modules_tuned_for_other_gpus_are_not() {
    let everywhere = "sm_75 sm_80 sm_90 sm_100 sm_120";
    for (modules, sm) in [
        (&[("sm_90a", 1), ("sm_90 sm_120", 1)][..], 120),
        (&[("sm_90a", 2), ("sm_80 compute_80", 1)], 120),
        (&[("sm_75", 2), (everywhere, 1)], 120),
        (
            &[("sm_50 sm_61", 2), ("sm_70 sm_75", 2), (everywhere, 1)],
            90,
        ),
        (&[("sm_90a", 6), ("sm_89 sm_120", 1), (everywhere, 1)], 80),
    ] {
        assert_eq!(no_image(modules, target(sm, "13.0")), [], "{modules:?}");
    }
}

#[test]
fn a_package_may_open_another_build_of_a_library() {
    let folder = Folder::new();
    let finds = |names: &[&str]| severities(&folder.report(names, target(75, "13.0")), NO_IMAGE);
    folder.write("libnew.so", library("run", &[("sm_90", 2)]).finish());
    for (function, module, expected) in [
        ("unrelated", ("sm_75", 2), &[Fails][..]),
        ("run", ("sm_75", 1), &[Fails]),
        ("run", ("sm_80", 2), &[Fails, Fails]),
        ("run", ("sm_75", 2), &[Warning]),
    ] {
        folder.write("libold.so", library(function, &[module]).finish());
        assert_eq!(finds(&["."]), expected, "{function}, {module:?}");
    }
    assert_eq!(finds(&["libnew.so"]), [Fails]);
    assert_eq!(finds(&["libnew.so", "."]), [Fails]);
    let mut user = Elf::library();
    user.need("libnew.so");
    folder.write("user.so", user.finish());
    assert_eq!(finds(&["."]), [Fails]);
}
