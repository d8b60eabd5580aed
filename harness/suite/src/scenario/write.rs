//! Writes variants as a scenario file that reads back the same.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::path::PathBuf;

use indexmap::IndexMap;

use super::step::{KINDS, RUNTIMES, TOOLS};
use super::{Arch, Clause, FileName, Requires, RunSpec, Source, Step, StepKind, Tool, Variant};
use base::support::join;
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

/// A key, and its value unless that is the default.
type Entry = (&'static str, Option<String>);

pub fn to_yaml(variant: &Variant, layout: &Layout<'_>) -> Result<String, NotText> {
    let sources = sources(variant, layout.files)?;
    let steps = variant.steps.iter();
    let steps = steps.map(|it| (it.name.as_str(), map(step(it)).unwrap_or_default()));
    let changed = |(other, files): &(&'_ Variant, &[(String, PathBuf)])| {
        let changes = changes(variant, &sources, other, files)?;
        Ok((other.name.clone(), changes.unwrap_or_default()))
    };
    let variants: Vec<_> = layout
        .variants
        .iter()
        .map(changed)
        .collect::<Result<_, _>>()?;
    let parts = [
        ("title", Some(scalar(layout.title))),
        ("why", layout.why.map(scalar)),
        words("references", layout.references),
        ("requires", map(requires(&variant.requires))),
        ("sources", block(sources.clone())),
        ("build", block(steps)),
        ("run", Some(whole_run(variant))),
        ("expect", Some(expect(variant))),
        ("exempt", exemptions(variant)),
        ("variants", block(variants)),
    ];
    let parts = parts.into_iter().filter_map(|(key, value)| {
        let comments = layout.comments.iter().filter(|(own, _)| *own == key);
        let comments = join(comments.map(|(_, line)| format!("# {line}\n")), "");
        Some(format!("{comments}{}\n", line(key, &value?)))
    });
    Ok(join(parts, "\n"))
}

fn line(key: &str, value: &str) -> String {
    let gap = if value.starts_with('\n') { "" } else { " " };
    format!("{}:{gap}{value}", scalar(key))
}

/// A map with a key on each line. The lines of a value are moved in with it.
fn block<K: AsRef<str>>(entries: impl IntoIterator<Item = (K, String)>) -> Option<String> {
    let entries = entries.into_iter();
    let text = join(entries.map(|(key, it)| line(key.as_ref(), &it)), "\n");
    let moved = |line: &str| format!("\n{}{line}", if line.is_empty() { "" } else { "  " });
    (!text.is_empty()).then(|| text.split('\n').map(moved).collect())
}

fn sources(
    variant: &Variant,
    files: &[(String, PathBuf)],
) -> Result<IndexMap<String, String>, NotText> {
    let file = |path: &PathBuf| format!("{{ file: {} }}", scalar(&path.to_string_lossy()));
    let named = files.iter().map(|(name, path)| (name.clone(), file(path)));
    let mut entries: IndexMap<String, String> = named.collect();
    for (name, source) in variant.sources.iter() {
        let mut places = name.folders().chain([name.as_str()]);
        if !places.any(|it| entries.contains_key(it)) {
            let text = text(source).ok_or_else(|| NotText(name.clone()))?;
            entries.insert(name.to_string(), text);
        }
    }
    Ok(entries)
}

/// What turns `base` into `other`.
fn changes(
    base: &Variant,
    base_sources: &IndexMap<String, String>,
    other: &Variant,
    files: &[(String, PathBuf)],
) -> Result<Option<String>, NotText> {
    fn by_name(variant: &Variant) -> IndexMap<&str, &Step> {
        variant
            .steps
            .iter()
            .map(|it| (it.name.as_str(), it))
            .collect()
    }
    let step_changes = |old: Option<&&Step>, new: &&Step| match old {
        Some(old) => map_changes(step(old), step(new), [&old.env, &new.env]),
        None => map(step(new)),
    };
    let sources = sources(other, files)?;
    let sources = differing(base_sources, &sources, |_, text| Some(text.clone()));
    let (old_steps, new_steps) = (by_name(base), by_name(other));
    let run = match (&base.run, &other.run) {
        (Some(old), Some(new)) => map_changes(run(old), run(new), [&old.env, &new.env]),
        (old, new) => (old != new).then(|| whole_run(other)),
    };
    let [old, new] = [base, other].map(|it| present(requires(&it.requires)));
    let requires = differing(&old, &new, |_, value| Some(value.clone()));
    let parts = [
        ("fix", other.fix.as_deref().map(scalar)),
        (
            "requires",
            map(requires.into_iter().map(|(key, it)| (key, Some(it)))),
        ),
        ("sources", block(sources)),
        (
            "build",
            block(differing(&old_steps, &new_steps, step_changes)),
        ),
        ("run", run),
        ("expect", Some(expect(other))),
        ("exempt", exemptions(other)),
    ];
    Ok(block(present(parts)))
}

fn present<K: Hash + Eq>(
    entries: impl IntoIterator<Item = (K, Option<String>)>,
) -> IndexMap<K, String> {
    let entries = entries.into_iter();
    entries.filter_map(|(key, it)| Some((key, it?))).collect()
}

/// A null for each key that is gone, and what `write` gives for each that is new or has changed.
fn differing<K: Hash + Eq + Clone, V: PartialEq>(
    old: &IndexMap<K, V>,
    new: &IndexMap<K, V>,
    write: impl Fn(Option<&V>, &V) -> Option<String>,
) -> Vec<(K, String)> {
    let gone = old.keys().filter(|key| !new.contains_key(*key));
    let changed = new.iter().filter(|(key, it)| old.get(*key) != Some(it));
    let changed = changed.filter_map(|(key, it)| Some((key.clone(), write(old.get(key), it)?)));
    gone.map(|key| (key.clone(), "null".to_owned()))
        .chain(changed)
        .collect()
}

/// The same for a step or a run, whose `env` merges key by key too.
fn map_changes(
    old: Vec<Entry>,
    new: Vec<Entry>,
    env: [&BTreeMap<String, String>; 2],
) -> Option<String> {
    let [old_env, new_env] = env.map(IndexMap::<&String, &String>::from_iter);
    let env = differing(&old_env, &new_env, |_, value| Some(scalar(value)));
    let mut changes = differing(&present(old), &present(new), |_, it| Some(it.clone()));
    changes.retain(|(key, _)| *key != "env");
    let changes = changes.into_iter().map(|(key, it)| (key, Some(it)));
    let env = map(env.into_iter().map(|(name, it)| (name, Some(it))));
    map(changes.chain([("env", env)]))
}

fn whole_run(variant: &Variant) -> String {
    let entries = variant.run.as_ref().map(run);
    entries.and_then(map).unwrap_or("null".to_owned())
}

fn expect(variant: &Variant) -> String {
    match &variant.expect[..] {
        [
            Clause {
                words,
                when,
                message: None,
                at: None,
                finds,
                ..
            },
        ] if words.len() == 1 && finds.is_empty() && when.entries().next().is_none() => {
            scalar(&words[0])
        }
        clauses => join(clauses.iter().map(|it| format!("\n  - {}", clause(it))), ""),
    }
}

/// A block where that keeps every character, and otherwise in quotes.
fn text(source: &Source) -> Option<String> {
    let text = std::str::from_utf8(&source.bytes)
        .ok()
        .filter(|_| !source.executable)?;
    let is_plain = |c: char| matches!(c, '\n' | '\t') || !c.is_control() && c < '\u{2028}';
    let body = text
        .strip_suffix('\n')
        .filter(|body| body.ends_with(|c: char| !c.is_whitespace()));
    let Some(body) = body.filter(|body| body.chars().all(is_plain)) else {
        return Some(scalar(text));
    };
    let indented = body
        .lines()
        .map(|line| format!("\n{}{line}", if line.is_empty() { "" } else { "  " }));
    let indicator = if body.starts_with(char::is_whitespace) {
        "2"
    } else {
        ""
    };
    Some(format!("|{indicator}{}", join(indented, "")))
}

fn map<K: AsRef<str>>(entries: impl IntoIterator<Item = (K, Option<String>)>) -> Option<String> {
    let entry =
        |(key, value): (K, Option<String>)| Some(format!("{}: {}", scalar(key.as_ref()), value?));
    let entries = join(entries.into_iter().filter_map(entry), ", ");
    (!entries.is_empty()).then(|| format!("{{ {entries} }}"))
}

fn list<T: ToString>(items: &[T]) -> String {
    format!(
        "[{}]",
        join(items.iter().map(|it| scalar(&it.to_string())), ", ")
    )
}

fn words(key: &'static str, items: &[String]) -> Entry {
    (key, (!items.is_empty()).then(|| list(items)))
}

fn name_in<T: PartialEq>(choices: &[(&str, T)], value: T) -> Option<String> {
    let chosen = choices.iter().find(|(_, own)| *own == value);
    chosen.map(|(name, _)| (*name).to_owned())
}

fn step(step: &Step) -> Vec<Entry> {
    // Of all the defaults, this is the one that a reader looks for.
    let shows_rdc = step.rdc || (step.kind, step.with) == (StepKind::Object, Tool::Nvcc);
    vec![
        ("kind", name_in(KINDS, step.kind)),
        words("inputs", &step.inputs),
        words("needs", &step.needs),
        (
            "with",
            name_in(TOOLS, step.with).filter(|_| step.with != Tool::Nvcc),
        ),
        ("rdc", shows_rdc.then(|| step.rdc.to_string())),
        (
            "arch",
            (step.arch != [Arch::NATIVE]).then(|| list(&step.arch)),
        ),
        ("cudart", step.cudart.and_then(|it| name_in(RUNTIMES, it))),
        ("pic", (!step.pic).then(|| step.pic.to_string())),
        words("flags", &step.flags),
        words("libs", &step.libs),
        ("toolkit", step.toolkit.as_ref().map(ToString::to_string)),
        words("command", &step.command),
        ("env", variables(&step.env)),
        ("compiler", step.compiler.map(str::to_owned)),
        ("linker", step.linker.map(str::to_owned)),
        ("opt-level", step.opt_level.map(|level| level.to_string())),
    ]
}

fn variables(env: &BTreeMap<String, String>) -> Option<String> {
    map(env.iter().map(|(name, value)| (name, Some(scalar(value)))))
}

fn run(run: &RunSpec) -> Vec<Entry> {
    let usual = RunSpec::default();
    let seconds = run.timeout().as_secs_f64();
    vec![
        ("program", Some(scalar(&run.program))),
        words("args", &run.args),
        ("env", variables(&run.env)),
        ("library-path", run.library_path.as_deref().map(list)),
        (
            "timeout",
            (run.timeout_ms != usual.timeout_ms).then(|| seconds.to_string()),
        ),
        (
            "repeat",
            (run.repeat != usual.repeat).then(|| run.repeat.to_string()),
        ),
        words("stdout", &run.stdout),
        ("sanitize", run.sanitize.then(|| true.to_string())),
    ]
}

fn conditions(when: &super::When) -> impl Iterator<Item = Entry> {
    when.entries()
        .map(|(key, condition)| (key, Some(scalar(&condition))))
}

fn requires(requires: &Requires) -> Vec<Entry> {
    let lists = [
        words("libraries", &requires.libraries),
        words("programs", &requires.programs),
        words("python", &requires.python),
    ];
    conditions(&requires.when).chain(lists).collect()
}

fn exemptions(variant: &Variant) -> Option<String> {
    let all = variant.exempt.iter();
    map(all.map(|(key, why)| (key.as_str(), Some(scalar(why)))))
}

fn clause(clause: &Clause) -> String {
    let entries = [
        ("when", map(conditions(&clause.when))),
        words("outcome", &clause.words),
        ("message", clause.message.as_deref().map(scalar)),
        ("at", clause.at.as_deref().map(scalar)),
        words(
            "finds",
            &Vec::from_iter(clause.finds.iter().map(ToString::to_string)),
        ),
    ];
    map(entries).unwrap_or_default()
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
    use crate::scenario::{Cudart, Sources, When};

    /// Anything but a NUL, which no command can take, and a placeholder's `$`.
    const WORD: &str = "null|true|12\\.10|[-a#:,'\"\\\\ \t\n{}\\[\\]&*é]{0,6}|[^\0$]{0,4}";
    const SOURCE: &str = "([ \t#é:'\"|a-]{0,6}\n){0,4}|(?s).{0,12}";

    fn when(axes: Vec<Axis>) -> impl Strategy<Value = When> {
        let range = || "(>=|<|!=|)1[0-9](\\.10)?".prop_map(|text| text.parse().unwrap());
        let parts = (
            btree_map(select(axes), range(), 1..4),
            option::of(range()),
            any::<bool>(),
        );
        parts.prop_map(|(ranges, driver_cuda, named)| {
            let condition = |(axis, range): (Axis, _)| {
                let family = axis
                    .families()
                    .first()
                    .filter(|_| named)
                    .map(|it| it.to_string());
                (
                    axis,
                    Condition {
                        family,
                        range: Some(range),
                    },
                )
            };
            When {
                axes: ranges.into_iter().map(condition).collect(),
                driver_cuda,
            }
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
