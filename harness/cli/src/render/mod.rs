//! Results in words, HTML, XML and Markdown. Starts no process.

mod bisect;
pub mod check;
pub mod diff;
pub mod explain;
pub mod explore;
pub mod inventory;
pub mod report;
pub mod rule;
pub mod symptoms;
pub mod trace;

pub use suite::render::{junit, results};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use similar::ChangeTag;

use base::support::Role;

/// A path as the address of a link.
fn address(path: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'-')
        .remove(b'_');
    utf8_percent_encode(path, ESCAPED).to_string()
}

fn release((major, minor): (u32, u32)) -> String {
    format!("{major}.{minor}")
}

fn role_of(change: ChangeTag) -> Role {
    match change {
        ChangeTag::Insert => Role::Added,
        ChangeTag::Delete => Role::Removed,
        ChangeTag::Equal => Role::Plain,
    }
}
