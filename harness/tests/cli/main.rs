//! The `linkpit` command, tested as its users meet it.

#![expect(
    clippy::unwrap_used,
    clippy::panic,
    reason = "a test's helpers fail as a test does"
)]

mod accepting;
mod authoring;
mod bisecting;
mod bundles;
mod cache;
mod diffing;
mod environments;
mod explaining;
mod exploring;
mod exporting;
mod faults;
mod fixing;
mod following;
mod gating;
mod generated;
mod hunting;
mod images;
mod importing;
mod keeping;
mod lanes;
mod matrices;
mod opening;
mod orphans;
mod outputs;
mod passing;
mod reducing;
mod released;
mod reporting;
mod rule_pages;
mod runners;
mod running;
mod shipping;
mod support;
mod terminal;
mod test_runners;
mod toolkits;
mod tracing;
mod track_support;
mod trials;
mod tutorial;
mod watching;
