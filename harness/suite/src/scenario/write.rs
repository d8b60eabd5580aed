//! Writes variants as a scenario file that reads back the same.

use std::collections::BTreeMap;
use std::iter::zip;

use std::path::PathBuf;

use indexmap::IndexMap;
use itertools::{Itertools, chain};

use super::step::{KINDS, RUNTIMES, TOOLS};
use super::{
    Arch, Clause, FileName, Requires, RunSpec, Source, Step, StepKind, Tool, Variant, When,
};

use base::support::yaml::scalar;

/// What a file has besides the base variant.
#[derive(Default)]
pub struct Layout<'a> {
    pub title: &'a str,
    pub why: Option<&'a str>,
    pub references: &'a [String],
    /// Files and folders that are named and not written out, each with its path from the scenario.
    pub files: &'a [(String, PathBuf)],
    /// A line to put above a key.
    pub comments: &'a [(&'a str, &'a str)],
    /// Each with the `files` of its own.
    pub variants: &'a [(&'a Variant, &'a [(String, PathBuf)])],
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is executable or is not text, so it cannot be written into a scenario")]
pub struct NotText(FileName);

#[derive(Clone, PartialEq)]
enum Written {
    /// As YAML spells it.
    Text(String),
    Map(MapStyle, IndexMap<String, Written>),
}

#[derive(Clone, Copy, PartialEq)]
enum MapStyle {
    /// With a key on each line.
    Block,
    Flow,
}

/// A key, and its value unless that is the default.
type Keyed<'a> = (&'a str, Option<Written>);

impl Written {
    /// What a variant writes to turn `old` into this: maps merge, and a null removes a key.
    fn changes_from(&self, old: &Self) -> Self {
        let (Self::Map(_, old), Self::Map(style, new)) = (old, self) else {
            return self.clone();
        };
        let gone = old.keys().filter(|key| !new.contains_key(*key));
        let changed = new.iter().map(|(key, it)| match old.get(key) {
            Some(old) => (&**key, (old != it).then(|| it.changes_from(old))),
            None => (&**key, Some(it.clone())),
        });
        map(*style, gone.map(|key| (&**key, null())).chain(changed))
    }

    /// `None` for a map with nothing in it.
    fn spelled(&self) -> Option<String> {
        let (style, entries) = match self {
            Self::Text(text) => return Some(text.clone()),
            Self::Map(style, entries) => (style, entries),
        };
        let entries = Vec::from_iter(entries.iter().filter_map(|(key, it)| it.line(key)));
        (!entries.is_empty()).then(|| match style {
            MapStyle::Block => indented(&entries.join("\n")),
            MapStyle::Flow => format!("{{ {} }}", entries.join(", ")),
        })
    }

    fn line(&self, key: &str) -> Option<String> {
        let value = self.spelled()?;
        let gap = if value.starts_with('\n') { "" } else { " " };
        Some(format!("{}:{gap}{value}", scalar(key)))
    }
}

pub fn to_yaml(base: &Variant, layout: &Layout<'_>) -> Result<String, NotText> {
    let (parts, mut variants) = (inherited(base, layout.files)?, Vec::new());
    for (other, files) in layout.variants {
        let changes = zip(inherited(other, files)?, &parts).map(|((key, new), (_, old))| {
            let pair = new.zip(old.as_ref()).filter(|(new, old)| new != *old);
            (key, pair.map(|(new, old)| new.changes_from(old)))
        });
        let fix = ("fix", quoted(other.fix.as_deref()));
        let entries = chain!([fix], changes, claims(other));
        variants.push((&*other.name, block(entries)));
    }
    let head = [
        ("title", quoted(Some(layout.title))),
        ("why", quoted(layout.why)),
        words("references", layout.references),
    ];
    let parts = chain!(head, parts, claims(base), [("variants", block(variants))]);
    let mut parts = parts.filter_map(|(key, value)| {
        let comments = layout.comments.iter().filter(|(own, _)| *own == key);
        let comments = comments.map(|(_, line)| format!("# {line}\n")).join("");
        Some(format!("{comments}{}\n", value?.line(key)?))
    });
    Ok(parts.join("\n"))
}

/// The parts that a variant takes from the base.
fn inherited(
    variant: &Variant,
    files: &[(String, PathBuf)],
) -> Result<[Keyed<'static>; 4], NotText> {
    let file = |path: &PathBuf| flow([("file", quoted(Some(&path.to_string_lossy())))]);
    let named = files.iter().map(|(name, path)| (&**name, file(path)));
    let mut sources = IndexMap::<_, _>::from_iter(named);
    for (name, source) in variant.sources.iter() {
        let mut places = name.folders().chain([name.as_str()]);
        if !places.any(|it| sources.contains_key(it)) {
            let text = text(source).ok_or_else(|| NotText(name.clone()))?;
            sources.insert(name.as_str(), raw(Some(text)));
        }
    }
    let steps = variant.steps.iter().map(|it| (it.name.as_str(), step(it)));
    Ok([
        ("requires", requires(&variant.requires)),
        ("sources", block(sources)),
        ("build", block(steps)),
        ("run", variant.run.as_ref().map_or(null(), run)),
    ])
}

fn map<'a>(style: MapStyle, entries: impl IntoIterator<Item = Keyed<'a>>) -> Written {
    let present = |(key, value): Keyed<'_>| Some((key.to_owned(), value?));
    Written::Map(style, entries.into_iter().filter_map(present).collect())
}

fn block<'a>(entries: impl IntoIterator<Item = Keyed<'a>>) -> Option<Written> {
    Some(map(MapStyle::Block, entries))
}

fn flow<'a>(entries: impl IntoIterator<Item = Keyed<'a>>) -> Option<Written> {
    Some(map(MapStyle::Flow, entries))
}

fn raw(value: Option<impl ToString>) -> Option<Written> {
    Some(Written::Text(value?.to_string()))
}

fn quoted(text: Option<&str>) -> Option<Written> {
    raw(text.map(scalar))
}

fn null() -> Option<Written> {
    raw(Some("null"))
}

fn unless<T: PartialEq>(usual: T, value: T) -> Option<T> {
    Some(value).filter(|it| *it != usual)
}

fn list<T: ToString>(items: &[T]) -> Option<Written> {
    let mut items = items.iter().map(|it| scalar(&it.to_string()));
    raw(Some(format!("[{}]", items.join(", "))))
}

fn words<T: ToString>(key: &'static str, items: &[T]) -> Keyed<'static> {
    (key, list(items).filter(|_| !items.is_empty()))
}

fn name_in<T: PartialEq>(choices: &[(&str, T)], value: Option<T>) -> Option<Written> {
    let chosen = choices.iter().find(|it| Some(&it.1) == value.as_ref());
    raw(chosen.map(|(name, _)| name))
}

/// Each line on a new one, and moved in.
fn indented(text: &str) -> String {
    let moved = |line: &str| format!("\n{}{line}", if line.is_empty() { "" } else { "  " });
    text.split('\n').map(moved).collect()
}

/// A block where that keeps every character, and otherwise in quotes.
fn text(source: &Source) -> Option<String> {
    let text = str::from_utf8(&source.bytes).ok();
    let text = text.filter(|_| !source.executable)?;
    let is_plain = |c: char| matches!(c, '\n' | '\t') || !c.is_control() && c < '\u{2028}';
    let fits = |it: &str| it.ends_with(|c: char| !c.is_whitespace()) && it.chars().all(is_plain);
    Some(match text.strip_suffix('\n').filter(|it| fits(it)) {
        Some(body) if body.starts_with(char::is_whitespace) => format!("|2{}", indented(body)),
        Some(body) => format!("|{}", indented(body)),
        None => scalar(text),
    })
}

fn step(step: &Step) -> Option<Written> {
    // Of all the defaults, this is the one that a reader looks for.
    let shows_rdc = step.rdc || (step.kind, step.with) == (StepKind::Object, Tool::Nvcc);
    let arch = unless(&[Arch::NATIVE][..], &step.arch);
    flow([
        ("kind", name_in(KINDS, Some(step.kind))),
        words("inputs", &step.inputs),
        words("needs", &step.needs),
        ("with", name_in(TOOLS, unless(Tool::Nvcc, step.with))),
        ("rdc", raw(shows_rdc.then_some(step.rdc))),
        ("arch", arch.and_then(list)),
        ("cudart", name_in(RUNTIMES, step.cudart)),
        ("pic", raw(unless(true, step.pic))),
        words("flags", &step.flags),
        words("libs", &step.libs),
        ("toolkit", raw(step.toolkit.as_ref())),
        words("command", &step.command),
        words("target", &step.targets),
        ("env", texts(&step.env)),
        ("compiler", raw(step.compiler)),
        ("linker", raw(step.linker)),
        ("opt-level", raw(step.opt_level)),
    ])
}

fn texts(all: &BTreeMap<String, String>) -> Option<Written> {
    flow(all.iter().map(|(name, it)| (&**name, quoted(Some(it)))))
}

fn run(run: &RunSpec) -> Option<Written> {
    let usual = RunSpec::default();
    let timeout = unless(usual.timeout(), run.timeout());
    flow([
        ("program", quoted(Some(&run.program))),
        words("args", &run.args),
        ("env", texts(&run.env)),
        ("library-path", run.library_path.as_deref().and_then(list)),
        ("timeout", raw(timeout.map(|it| it.as_secs_f64()))),
        ("repeat", raw(unless(usual.repeat, run.repeat))),
        words("stdout", &run.stdout),
        ("sanitize", raw(unless(false, run.sanitize))),
    ])
}

fn conditions(when: &When) -> impl Iterator<Item = Keyed<'static>> {
    when.entries().map(|(key, it)| (key, quoted(Some(&it))))
}

fn requires(requires: &Requires) -> Option<Written> {
    flow(conditions(&requires.when).chain([
        words("libraries", &requires.libraries),
        words("programs", &requires.programs),
        words("python", &requires.python),
    ]))
}

/// What each variant says for itself.
fn claims(variant: &Variant) -> [Keyed<'static>; 2] {
    let is_plain = |it: &Clause| {
        it.message.is_none() && it.at.is_none() && it.finds.is_empty() && it.when == When::default()
    };
    let text = match &variant.expect[..] {
        [only] if is_plain(only) && only.words.len() == 1 => scalar(&only.words[0]),
        clauses => clauses.iter().filter_map(clause).collect(),
    };
    let exempt = texts(&variant.exempt);
    [("expect", raw(Some(text))), ("exempt", exempt)]
}

fn clause(clause: &Clause) -> Option<String> {
    let entries = flow([
        ("when", flow(conditions(&clause.when))),
        words("outcome", &clause.words),
        ("message", quoted(clause.message.as_deref())),
        ("at", quoted(clause.at.as_deref())),
        words("finds", &clause.finds),
    ]);
    Some(format!("\n  - {}", entries?.spelled()?))
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_map, vec};
    use proptest::option;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;
    use crate::model::{Axis, Outcome, PitfallId};
    use crate::scenario::testing::scenario;
    use crate::scenario::when::Condition;
    use crate::scenario::{Cudart, Sources};

    /// Anything but a NUL, which no command can take, and a placeholder's `$`.
    const WORD: &str = "null|true|12\\.10|[-a#:,'\"\\\\ \t\n{}\\[\\]&*é]{0,6}|[^\0$]{0,4}";
    const SOURCE: &str = "([ \t#é:'\"|a-]{0,6}\n){0,4}|(?s).{0,12}";

    fn when(axes: Vec<Axis>) -> impl Strategy<Value = When> {
        let range = || "(>=|<|!=|)1[0-9](\\.10)?".prop_map(|text| text.parse().unwrap());
        let ranges = btree_map(select(axes), range(), 1..4);
        (ranges, option::of(range()), any::<bool>()).prop_map(|(ranges, driver_cuda, named)| {
            let condition = |(axis, range): (Axis, _)| {
                let family = axis.families().first().filter(|_| named);
                let (family, range) = (family.map(|it| it.to_string()), Some(range));
                (axis, Condition { family, range })
            };
            let axes = ranges.into_iter().map(condition).collect();
            When { axes, driver_cuda }
        })
    }

    prop_compose! {
        fn any_step()(
            kind in select(vec![StepKind::Object, StepKind::Shared, StepKind::Executable]),
            (host, rdc, pic) in any::<(bool, bool, bool)>(),
            arch in vec("native|other|none|90a|80-real|native-virtual", 0..3),
            cudart in option::of(select(vec![Cudart::Static, Cudart::Shared, Cudart::None])),
            flags in vec(WORD, 0..3), libs in vec(WORD, 0..2), toolkit in option::of("12\\.10?"),
        ) -> Step {
            let step = Step::new("app".parse().unwrap(), kind, Vec::new());
            let step = Step { pic, cudart, flags, libs, toolkit: toolkit.map(|it| it.parse().unwrap()), ..step };
            match host {
                true => Step { with: Tool::Host, ..step },
                false => Step { rdc, arch: arch.iter().map(|it| it.parse().unwrap()).collect(), ..step },
            }
        }
    }

    prop_compose! {
        fn any_run()(
            args in vec(WORD, 0..3), env in btree_map("[A-Z_]{1,3}|null", WORD, 0..3),
            library_path in option::of(vec("[./a ]{1,4}", 0..3)), timeout_ms in 1..3_600_000u64,
            repeat in 1..4u32, stdout in vec("[a#: ]{0,3}[1é]", 0..3), sanitize: bool,
        ) -> RunSpec {
            RunSpec { args, env, library_path, timeout_ms, repeat, stdout, sanitize, ..RunSpec::default() }
        }
    }

    prop_compose! {
        fn any_clause()(
            when in when(Axis::ALL.to_vec()), message in option::of("[a'#:]{1,5}"),
            at in option::of("[a(,]{1,5}"), finds in vec(select(Vec::from_iter(PitfallId::rules())), 0..3),
        ) -> Clause {
            Clause { when, message, at, finds, ..Outcome::HostLinkError.into() }
        }
    }

    proptest! {
        #![proptest_config(base::support::testing::seeded())]

        #[test]
        fn a_variant_made_in_code_reads_back(
            sources in btree_map("(d/)?[a:# é]{1,4}\\.cu", SOURCE, 1..4),
            mut steps in vec(any_step(), 1..4),
            run in option::of(any_run()),
            mut expect in vec(any_clause(), 0..3),
            required in option::of(when(vec![Axis::Toolkit, Axis::Driver, Axis::Sm])),
            libraries in vec(WORD, 0..2),
        ) {
            let source = |(name, text): (&String, &String)| (name.parse().unwrap(), Source::new(text.as_bytes(), false));
            let mut inputs: Vec<String> = sources.keys().cloned().collect();
            for (index, step) in steps.iter_mut().enumerate() {
                step.inputs = inputs.clone();
                step.name = if index == 0 { "app".to_owned() } else { format!("lib {index}.so") }.parse().unwrap();
                inputs.push(step.name.to_string());
            }
            expect.push(run.as_ref().map_or(Outcome::Built, |_| Outcome::Success).into());
            let variant = Variant {
                requires: Requires { when: required.unwrap_or_default(), libraries, ..Requires::default() },
                ..Variant::new(Sources(sources.iter().map(source).collect()), steps, run, expect)
            };
            let yaml = to_yaml(&variant, &Layout { title: "t", ..Layout::default() }).unwrap();
            prop_assert_eq!(&scenario(&yaml).variants[0], &variant, "{}", yaml);
        }
    }
}
