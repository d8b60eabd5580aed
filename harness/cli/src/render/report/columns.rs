//! The matrix's columns: one for each toolkit on each platform.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::{Value, json};

use suite::model::{Axis, AxisScope, Environment};
use suite::pipeline::plan::NamedLane;

/// The environment of the column that shows a result. It lacks the parts that only some scenarios
/// have, so two versions of CMake share a column.
pub fn column_of(on: &Environment) -> Environment {
    on.without(|axis| axis.about().scope == AxisScope::Variant)
}

/// Every part but the toolkit: `driver 580.178.04`, `sm_90`, `gcc 12.4.0`.
pub fn platform_parts(on: &Environment) -> Vec<String> {
    let platform = on.platform();
    let only_built = on.driver.is_none().then_some("only built");
    let parts = only_built.into_iter().chain(platform.split(", "));
    parts.map(str::to_owned).collect()
}

pub struct Column {
    pub on: Environment,
    /// Columns that differ only in their toolkit are neighbours, and have the same number.
    pub platform: usize,
}

pub struct Columns(pub Vec<Column>);

impl Columns {
    /// A build has a column of its own only if nothing from its toolchain was run.
    pub fn of<'a>(environments: impl Iterator<Item = &'a Environment>) -> Self {
        let all: BTreeSet<&Environment> = environments.collect();
        let all: BTreeSet<Environment> = all.into_iter().map(column_of).collect();
        let ran = all.iter().filter(|on| on.driver.is_some());
        let ran: BTreeSet<Environment> = ran.map(Environment::for_build).collect();
        let order = |on: &&Environment| {
            let platform = on.without(|axis| axis == Axis::Toolkit);
            (on.driver.is_none(), platform.for_build(), platform)
        };
        let platforms = all.difference(&ran).sorted_by_cached_key(order);
        let mut columns = Vec::new();
        for (platform, (_, own)) in platforms.chunk_by(order).into_iter().enumerate() {
            columns.extend(own.cloned().map(|on| Column { on, platform }));
        }
        Self(columns)
    }

    pub fn by_platform(&self) -> impl Iterator<Item = &[Column]> {
        self.0.chunk_by(|a, b| a.platform == b.platform)
    }

    pub fn platforms(&self) -> Vec<Vec<String>> {
        let firsts = self.by_platform().filter_map(<[Column]>::first);
        firsts.map(|column| platform_parts(&column.on)).collect()
    }

    /// The parts of platforms that are on an axis which every platform names. One of them can be
    /// left unsaid, since a platform that lacks it names another in its place.
    pub fn replaceable_parts(&self) -> BTreeSet<String> {
        let is_optional = |axis| !matches!(axis, Axis::Driver | Axis::Sm | Axis::Host);
        let parts = |column: &Column| platform_parts(&column.on.without(is_optional));
        self.0.iter().flat_map(parts).collect()
    }

    /// The column that shows what was measured `on`. For a build, that may be one of a run.
    pub fn position(&self, on: &Environment) -> Option<usize> {
        let on = column_of(on);
        let own = self.0.iter().position(|column| column.on == on);
        own.or_else(|| self.0.iter().position(|it| it.on.for_build() == on))
    }

    /// The columns of the earlier platforms, from the most like this one to the least.
    pub fn nearest(&self, column: &Column) -> Vec<usize> {
        let earlier = self.0.iter().filter(|it| it.platform < column.platform);
        let mut left = Vec::from_iter(earlier.map(|it| &it.on));
        let mut order = Vec::new();
        while let Some(next) = column.on.nearest(left.iter().copied()) {
            left.retain(|on| *on != next);
            order.extend(self.position(next));
        }
        order
    }

    pub fn heading(&self, column @ Column { on, platform }: &Column) -> Value {
        // It names the column in the page's address, whichever others a later report has.
        let key = format!("{}_{}", on.toolkit, on.platform());
        json!({
            "key": key.replace(", ", "_").replace(' ', "-"),
            "platform": platform,
            "release": on.toolkit.release(),
            "toolkit": on.toolkit,
            "lane": NamedLane::of(on).to_string(),
            "nearest": self.nearest(column),
        })
    }
}
