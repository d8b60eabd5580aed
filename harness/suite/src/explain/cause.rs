//! What `known/causes.yaml` says of each cause. That file describes its keys.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::table;

pub const FILE: &str = include_str!("known/causes.yaml");

pub struct Cause {
    pub title: Option<String>,
    pub when: Option<String>,
    pub fix: Option<String>,
    pub rules: Vec<String>,
    pub is_link_problem: bool,
}

pub static CAUSES: LazyLock<HashMap<String, Cause>> = LazyLock::new(|| {
    let roots = table::parse(FILE);
    let entries = roots.iter().filter_map(|root| root.as_map()).flatten();
    let causes = entries.map(|(name, entry)| {
        let text = |key| table::text(&entry.node, key);
        let cause = Cause {
            title: text("title"),
            when: text("when"),
            fix: text("fix"),
            rules: table::texts(&entry.node, "rules"),
            is_link_problem: text("link").is_none(),
        };
        (name.to_string(), cause)
    });
    causes.collect()
});
