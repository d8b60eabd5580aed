//! Learns from the real preprocessor which branches of the sources are compiled, and which file each
//! `#include` leads to. Each place gets a `#line` with a name of its own, which then shows in the
//! preprocessed text that the compiler is asked to keep.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use base::command_line::BuildTool;
use base::cxx::{self, Branching};
use base::support::{files, pattern};
use suite::scenario::{Source, StepKind, Tool, Variant};

use super::candidate::set_text;
use super::cuts::is_cxx;

pattern!(MARK = r#"(?m)^# 1 "linkpit-([TBEI])-(\w+)-(\d+)""#);

/// A source by its digest, and one of its directives by where that starts.
pub type Place = (String, usize);

/// What the compiles of one translation unit did.
#[derive(Default)]
pub struct Reading {
    /// The `#if`, `#elif` or `#else` of each branch that was taken, and each `#endif` that was
    /// reached with none taken.
    pub taken: HashSet<Place>,
    /// The digest of the source that an `#include` read.
    pub included: HashMap<Place, String>,
    /// The sources that `-include` put before it.
    pub forced: HashSet<String>,
}

fn marked(text: &str, digest: &str) -> String {
    let mark = |kind: char, at: usize| format!("\n#line 1 \"linkpit-{kind}-{digest}-{at}\"\n");
    let (mut all, mut has_else) = (mark('T', 0), Vec::new());
    let mut from = text.len() - text.trim_start_matches('\u{feff}').len();
    for (line, directive) in cxx::directives(text) {
        all += text.get(from..line.start).unwrap_or_default();
        match directive.branching() {
            Some(Branching::If) => has_else.push(false),
            Some(Branching::Else) => has_else
                .last_mut()
                .into_iter()
                .for_each(|it| *it |= directive.name == "else"),
            Some(Branching::End) if has_else.pop() == Some(false) => {
                all += &format!("#else{}", mark('E', line.start))
            }
            None if directive.name == "include" => all += &mark('I', line.start),
            _ => {}
        }
        all += &text[line.clone()];
        if matches!(directive.branching(), Some(Branching::If | Branching::Else)) {
            all += &mark('B', line.start);
        }
        from = line.end;
    }
    all + &text[from..]
}

/// `variant` with its marks, and with steps that keep what they preprocess.
pub fn probing(variant: &Variant) -> Variant {
    let mut probe = Variant {
        run: None,
        ..variant.clone()
    };
    let headers = variant.sources.texts().flat_map(|it| cxx::includes(it.1));
    let headers = HashSet::<&str>::from_iter(headers.map(|it| files::name_of(it.header.as_ref())));
    for (name, source) in variant.sources.iter() {
        let is_read = is_cxx(name) || headers.contains(files::name_of(name.as_ref()));
        if let Some(text) = source.text().filter(|_| is_read) {
            set_text(&mut probe, name, &marked(text, &source.digest[..16]));
        }
    }
    for (rank, step) in probe.steps.iter_mut().enumerate() {
        let folder = format!("linkpit-probe-{rank}");
        let is_hosts = match step.command.first() {
            Some(program) => BuildTool::named(program) == BuildTool::Cxx,
            None => step.with == Tool::Host && step.kind != StepKind::Archive,
        };
        if is_hosts {
            let words = if step.command.is_empty() {
                &mut step.flags
            } else {
                &mut step.command
            };
            words.push("-save-temps=obj".to_owned());
        } else if let Ok(name) = format!("{folder}/empty").parse() {
            probe.sources.0.insert(name, Source::new(b"", false));
            *step.env.entry("NVCC_APPEND_FLAGS".to_owned()).or_default() +=
                &format!(" --keep --keep-dir={folder}");
        }
    }
    probe.refresh();
    probe
}

/// Adds what one preprocessed text shows to `all`, which goes by the unit's digest.
fn read(text: &str, all: &mut HashMap<String, Reading>) {
    let (mut own, mut unit, mut seen, mut including) =
        (Reading::default(), None, HashSet::new(), None);
    for found in MARK.captures_iter(text) {
        let place = (found[2].to_owned(), found[3].parse().unwrap_or_default());
        match (&found[1], including.take()) {
            ("T", Some(include)) => {
                own.included.insert(include, place.0.clone());
                seen.insert(place.0);
            }
            // gcc repeats a line's mark when it comes back from a header.
            ("T", None) if seen.contains(&place.0) => {}
            ("T", None) => {
                own.forced = seen.clone();
                unit = Some(place.0.clone());
                seen.insert(place.0);
            }
            ("I", _) => including = Some(place),
            _ => drop(own.taken.insert(place)),
        }
    }
    if let Some(known) = unit.map(|it| all.entry(it).or_default()) {
        known.taken.extend(own.taken);
        known.included.extend(own.included);
        known.forced.extend(own.forced);
    }
}

/// Reads what the build of [`probing`] left in `folder`.
pub fn read_folder(folder: &Path, all: &mut HashMap<String, Reading>) {
    for name in files::walk(folder).unwrap_or_default() {
        if name.ends_with(".ii") || name.ends_with(".i") {
            let bytes = std::fs::read(folder.join(name)).unwrap_or_default();
            read(&String::from_utf8_lossy(&bytes), all);
        }
    }
}
