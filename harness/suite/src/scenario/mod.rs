//! The scenario format: reading a YAML file into fully resolved variants, and writing one back.

mod arch;
mod expect;
mod expectation;
mod fingerprint;
mod graph;
mod matrix;
mod merge;
mod name;
mod placeholder;
mod problem;
mod reader;
mod requires;
mod run;
mod schema;
mod slips;
mod sources;
mod step;
#[cfg(any(test, feature = "testing"))]
#[allow(clippy::unwrap_used, clippy::panic, reason = "it fails as a test does")]
pub mod testing;
#[cfg(test)]
mod tests;
mod uses;
mod when;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

pub use arch::{Arch, CodeKind};
pub use expect::{Clause, Expect};
pub use expectation::{Expectation, says};
pub use name::{BadName, FileName};
pub use placeholder::Folders;
pub use problem::Invalid;
pub use requires::Requires;
pub use run::{RunSpec, parse_timeout};
pub use schema::schema;
pub use sources::{Source, Sources};
pub use step::{Cudart, MODES, RUNTIMES, Step, StepKind, Tool};
pub use when::{Applies, Condition, When};
pub use write::{Layout, to_yaml};

use crate::model::Subject;
use base::support::Version;
use base::support::yaml::{self, Node};
use itertools::{Itertools, chain};
use name::is_variant_name;
use reader::Reader;
use uses::Library;

pub const FORMAT: u32 = 1;
pub const BASE: &str = "base";
const MAX_BYTES: usize = 16 << 20;
const MAX_VARIANTS: usize = 64;
const MAX_NAME: usize = 100;

const TOP_KEYS: &[&str] = &[
    "format",
    "title",
    "why",
    "references",
    "requires",
    "opt-in",
    "matrix",
    "uses",
    "sources",
    "build",
    "run",
    "expect",
    "exempt",
    "variants",
];
const VARIANT_KEYS: &[&str] = &[
    "fix", "requires", "matrix", "uses", "sources", "build", "run", "expect", "exempt",
];

#[derive(Debug)]
pub struct Scenario {
    /// `<family>/<mistake>`.
    pub id: String,
    pub path: PathBuf,
    pub title: String,
    pub why: Option<String>,
    pub references: Vec<String>,
    pub opt_in: bool,
    /// `base` first, or else the first choice of the matrix.
    pub variants: Vec<Variant>,
    /// What is allowed, but is unlikely to be meant. `validate` shows it.
    pub warnings: Vec<String>,
}

/// One experiment, with the base's parts merged in.
#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    pub name: String,
    /// The cure in a sentence, where this variant is one.
    pub fix: Option<String>,
    pub requires: Requires,
    pub sources: Sources,
    /// Each after all that it depends on.
    pub steps: Vec<Step>,
    /// `None` only builds.
    pub run: Option<RunSpec>,
    pub expect: Expect,
    /// The pitfalls whose detectors are known to be wrong about it, or `upgrade-to`, each with why.
    pub exempt: BTreeMap<String, String>,
    pub fingerprint: String,
}

impl Scenario {
    pub fn load(id: &str, path: &Path) -> Result<Self, Invalid> {
        let text = read_text(path).map_err(|problem| Invalid::whole_file(path, problem))?;
        Self::parse(id, path, &text)
    }

    /// `path` is what errors name, and what `{ file: PATH }` sources are relative to.
    pub fn parse(id: &str, path: &Path, text: &str) -> Result<Self, Invalid> {
        Self::parse_among(id, path, text, &mut Library::default())
    }

    fn parse_among(
        id: &str,
        path: &Path,
        text: &str,
        library: &mut Library,
    ) -> Result<Self, Invalid> {
        let text = text.trim_start_matches('\u{feff}');
        let mut reader = Reader::new(id, path, text, library);
        let scenario = match yaml::parse(text) {
            Ok(root) if root.is_null() => reader.fail(&root.span, "the file is empty"),
            Ok(root) => read_scenario(&mut reader, &root),
            Err(error) => reader.syntax_error(error),
        };
        reader.finish(scenario)
    }

    pub fn each_variant(&self) -> impl Iterator<Item = (&Self, &Variant)> {
        self.variants.iter().map(move |variant| (self, variant))
    }

    pub fn variant(&self, name: &str) -> Option<&Variant> {
        self.variants.iter().find(|variant| variant.name == name)
    }
}

impl Variant {
    /// A variant made in code. Each of `steps` must follow all that it depends on.
    pub fn new(sources: Sources, steps: Vec<Step>, run: Option<RunSpec>, expect: Expect) -> Self {
        Self {
            name: BASE.to_owned(),
            fix: None,
            exempt: BTreeMap::new(),
            requires: Requires::default(),
            fingerprint: fingerprint::of(&sources, &steps, run.as_ref()),
            sources,
            steps,
            run,
            expect,
        }
    }

    /// Brings the fingerprint up to date with changed parts.
    pub fn refresh(&mut self) {
        self.fingerprint = fingerprint::of(&self.sources, &self.steps, self.run.as_ref());
    }

    pub fn subject(&self) -> Subject {
        Subject::new(&self.name, &self.fingerprint)
    }

    /// The toolkits that this variant names besides the one under test.
    pub fn second_toolkits(&self) -> BTreeSet<Version> {
        let words = self.steps.iter().flat_map(Step::words);
        let words = words.chain(self.run.iter().flat_map(RunSpec::words));
        let in_words = words.flat_map(|word| placeholder::toolkits_in(word));
        let in_keys = self.steps.iter().filter_map(|step| step.toolkit.clone());
        in_words.chain(in_keys).collect()
    }

    pub fn step(&self, name: &str) -> Option<&Step> {
        self.steps.iter().find(|it| it.name.as_str() == name)
    }

    pub fn uses_cmake(&self) -> bool {
        self.steps.iter().any(|step| step.kind == StepKind::Cmake)
    }
}

fn read_text(path: &Path) -> Result<String, String> {
    // Opening a pipe would wait for its writer.
    if path.metadata().is_ok_and(|it| !it.is_file()) {
        return Err("is not a regular file".into());
    }
    // Room for most files in one read.
    let mut bytes = Vec::with_capacity(16 << 10);
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot be read: {error}"))?;
    if bytes.len() > MAX_BYTES {
        return Err("is larger than 16 MiB; name large sources with `{ file: PATH }`".into());
    }
    String::from_utf8(bytes).map_err(|error| format!("is not UTF-8 text: {error}"))
}

fn read_scenario(reader: &mut Reader<'_>, root: &Node) -> Option<Scenario> {
    // A newer file is likely to have keys that this version does not know, so say only this.
    if let Some(format) = root.as_map().and_then(|map| map.get("format"))
        && reader.number::<u32>(&format.node)? != FORMAT
    {
        let message = format!("this linkpit reads scenario format {FORMAT} only");
        return reader.fail(&format.node.span, message);
    }
    let top = reader.fields(root, TOP_KEYS)?;
    let title = reader.required(&top, "title");
    let title = title.and_then(|node| reader.trimmed(node));
    let why = reader.optional(&top, "why", Reader::trimmed);
    let references = reader.optional(&top, "references", Reader::texts);
    let opt_in = reader.optional(&top, "opt-in", Reader::switch);

    let mut variants = read_variants(reader, BASE, root);
    let patches = top.get("variants");
    let patches = patches.and_then(|node| reader.limited(node, MAX_VARIANTS, "variants"));
    for (name, entry) in patches.into_iter().flatten() {
        if **name == *BASE {
            reader.report(&entry.key_span, "`base` is the name of the top level");
        } else if !is_variant_name(name) {
            let rule = "a variant's name is up to 100 letters, digits and `-_.+`, and starts with a letter or digit";
            reader.report(&entry.key_span, rule);
        } else if entry.node.is_null() {
            reader.report(&entry.key_span, "a variant needs its own `expect`");
        } else if reader.fields(&entry.node, VARIANT_KEYS).is_some() {
            let merged = merge::variant(reader, root, entry);
            variants.extend(read_variants(reader, name, &merged));
        }
        // The base is not counted.
        if variants.len() > MAX_VARIANTS + 1 {
            return reader.fail(
                &entry.key_span,
                format!("more than {MAX_VARIANTS} variants"),
            );
        }
    }
    if let Some(name) = variants
        .iter()
        .flatten()
        .map(|it| &it.name)
        .duplicates()
        .next()
    {
        return reader.fail(&root.span, format!("two variants are named `{name}`"));
    }
    Some(Scenario {
        id: reader.id.to_owned(),
        path: reader.path.to_owned(),
        title: title?,
        why,
        references,
        opt_in: opt_in.unwrap_or(false),
        warnings: std::mem::take(&mut reader.warnings),
        variants: variants.into_iter().collect::<Option<_>>()?,
    })
}

/// One for each choice of its matrix.
fn read_variants(reader: &mut Reader<'_>, name: &str, node: &Node) -> Vec<Option<Variant>> {
    let matrix = reader::Fields::unchecked(node).and_then(|it| it.get("matrix"));
    let Some(choices) = matrix::choices(reader, matrix) else {
        return vec![None];
    };
    let read = |choice: &matrix::Choice| {
        let is_named = name != BASE || choice.names().next().is_none();
        let name = chain(is_named.then(|| name.to_owned()), choice.names()).join("+");
        if name.len() > MAX_NAME {
            return reader.fail(
                &matrix?.span,
                format!("the name `{name}` is over {MAX_NAME} letters"),
            );
        }
        reader.variant.clone_from(&name);
        let node = choice.made_in(reader, node);
        read_variant(reader, &name, &node)
    };
    choices.iter().map(read).collect()
}

/// Reads every part even when one is bad, so that all of a file's problems are reported at once.
fn read_variant(reader: &mut Reader<'_>, name: &str, node: &Node) -> Option<Variant> {
    let fields = reader::Fields::unchecked(node)?;
    let fix = reader.optional(&fields, "fix", Reader::trimmed);
    let requires = reader.optional(&fields, "requires", requires::read);
    let mut requires = requires.unwrap_or_default();
    let mut sources = reader.optional(&fields, "sources", sources::read);
    let mut used = uses::Used::default();
    if let Some(node) = fields.get("uses") {
        // Without it, every file that it makes would be reported as unknown.
        used = uses::read(reader, node)?;
        used.add_requirements_to(&mut requires);
        let added = uses::add(&mut sources, std::mem::take(&mut used.sources));
        reader.checked(&node.span, added)?;
    }
    let steps = reader.required(&fields, "build");
    let steps = steps.and_then(|node| graph::read(reader, node, &sources, used.steps));
    let run = run::read(reader, &fields, &requires, &sources, steps.as_deref());
    let expect = reader.required(&fields, "expect");
    let expect = expect.and_then(|node| expect::read(reader, node, !fields.is_null("run")));
    Some(Variant {
        name: name.to_owned(),
        fix,
        requires,
        exempt: reader.optional(&fields, "exempt", expect::read_exemptions),
        ..Variant::new(sources, steps?, run, expect?)
    })
}
