//! Hunts for bugs in the device link, with programs that are right by construction and check themselves.

mod bench;
mod findings;
mod generate;
mod layout;
mod model;
mod shrink;
mod source;
mod statements;
mod ways;

use itertools::Itertools;

pub use bench::{Bench, run_together};
pub use findings::{Findings, Group, cause};
pub use generate::program;
pub use ways::Way;

use super::super::save::save;
use base::support::Result;
use model::Program;
use suite::model::Measurement;
use suite::scenario::{BASE, Layout, Variant};
use suite::store::OutputFile;

const FAMILY: &str = "programs/";

pub fn id_of(seed: u64) -> String {
    format!("{FAMILY}{seed}")
}

pub fn seed_of(id: &str) -> Option<u64> {
    id.strip_prefix(FAMILY)?.parse().ok()
}

/// The least program of a seed that still has a finding.
pub struct Reduced {
    pub seed: u64,
    pub cause: String,
    pub ingredients: String,
    way: Way,
    program: Program,
    /// In every way, with every toolchain.
    results: Vec<Measurement>,
}

fn measured(
    bench: &Bench<'_>,
    seed: u64,
    program: &Program,
    ways: &[Way],
) -> Result<Vec<Measurement>> {
    let cases = bench.measure(&id_of(seed), program, ways)?.into_iter();
    cases
        .map(|it| it.trouble.map_or(Ok(it.measured), Err))
        .collect()
}

impl Reduced {
    /// `None` if its toolchain is not among the `benches`, or it does not fail again by itself.
    pub fn of(benches: &[Bench<'_>], group: &Group, seed: u64) -> Result<Option<Self>> {
        let found = group.seeds.get(&seed);
        let Some((bench, way)) = found
            .and_then(|(lane, way)| Some((benches.iter().find(|it| it.lane() == *lane)?, *way)))
        else {
            return Ok(None);
        };
        let keeps = |program: &Program| {
            let results = measured(bench, seed, program, &[way])?;
            Ok(results.iter().filter_map(cause).contains(&group.cause))
        };
        if !keeps(&program(seed))? {
            return Ok(None);
        }
        let program = shrink::shrink(program(seed), keeps)?;
        let results = benches
            .iter()
            .map(|it| measured(it, seed, &program, &Way::ALL));
        Ok(Some(Self {
            results: results.flatten_ok().try_collect()?,
            ingredients: findings::ingredients(&program),
            cause: group.cause.clone(),
            seed,
            way,
            program,
        }))
    }

    /// Writes a scenario that expects what was measured. Its fix is the first way that never failed.
    pub fn save(&self, file: &OutputFile) -> Result<()> {
        let results =
            |way: Way| Vec::from_iter(self.results.iter().filter(|it| it.variant == way.name()));
        let mut base = Variant {
            name: BASE.to_owned(),
            ..ways::variant(&self.program, self.way)?
        };
        super::expect_as_measured(&mut base, &results(self.way));
        let is_clean = |way: &Way| {
            results(*way)
                .iter()
                .all(|it| it.build.is_some() && cause(it).is_none())
        };
        // `reduce` edits both variants alike, so one with the same sources comes first.
        let others = [Way::Rdc, Way::Debug, Way::Lto, Way::JitLink, Way::Whole];
        let mut variants = vec![base];
        if let Some(way) = others.into_iter().find(is_clean) {
            let fix = Some(format!("Build it in the way `{}`.", way.name()));
            variants.push(Variant {
                fix,
                ..ways::variant(&self.program, way)?
            });
        }
        let title = format!(
            "Program {} of linkpit {}, reduced: {}",
            self.seed,
            env!("CARGO_PKG_VERSION"),
            self.cause
        );
        save(
            file,
            &variants,
            &Layout {
                title: &title,
                ..Layout::default()
            },
            usize::MAX,
        )
    }
}
