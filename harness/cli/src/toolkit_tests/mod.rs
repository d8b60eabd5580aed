//! Tests that need the toolkits which the settings lead to.

mod default_rules;
mod upgrades;

use clap::Parser;

use binary::agreement::compare;
use suite::frontend::{BuildSettings, Places};
use suite::toolchain::{KnownToolkits, Toolchain};

/// A build starts this executable again as its watcher, and libtest has the `main` that would see to that.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn serve() {
        base::support::process::watch::serve_if_asked();
    }
    serve
};

#[derive(Parser)]
struct Settings {
    #[command(flatten)]
    places: Places,
    #[command(flatten)]
    building: BuildSettings,
}

fn settings(arguments: &[&str]) -> Settings {
    Settings::parse_from(["linkpit", "--arch=sm_90"].iter().chain(arguments))
}

#[test]
#[ignore = "needs `linkpit toolkit install VERSION --with cuobjdump`"]
fn the_reader_agrees_with_cuobjdump() {
    let places = settings(&[]).places;
    let inventory = KnownToolkits::new(places.installer().unwrap());
    let toolkits = inventory.toolkits.iter();
    let toolchains: Vec<_> = toolkits
        .filter(|toolkit| toolkit.bin().join("cuobjdump").is_file())
        .map(|toolkit| inventory.toolchain(toolkit.clone(), None).unwrap())
        .collect();
    assert!(!toolchains.is_empty(), "no toolkit has cuobjdump");
    std::thread::scope(|scope| {
        for Toolchain { toolkit, host, .. } in &toolchains {
            let cuobjdump = toolkit.bin().join("cuobjdump");
            scope.spawn(move || {
                compare(
                    &toolkit.nvcc,
                    &host.path,
                    &toolkit.lib,
                    &cuobjdump,
                    &toolkit.version,
                )
            });
        }
    });
}
