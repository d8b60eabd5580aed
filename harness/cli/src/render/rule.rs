//! A pitfall's page, as Markdown that also reads well in a terminal.

use std::collections::BTreeSet;

use diagnosis::pitfall::{Need, Sign};
use serde_json::{Value, json};
use similar::TextDiff;

use super::report::recipe;
use base::support::markdown::{block, code};
use base::support::{count, join};
use suite::model::{Outcome, PitfallId, Severity};
use suite::scenario::{BASE, Clause, Scenario, Variant};

const INTRODUCTION: &str = "# Pitfalls

Each mistake that linkpit knows has a section here, which `linkpit explain ID` also prints. Those in
the first table are the rules of [`linkpit check`](check.md). An `error` will fail when that code is
reached, and a `warning` is a heuristic. A rule in preview runs only under `--preview`.

Some rules follow calls in the host code, which must be x86-64, and most of those need the symbol
table that `strip` removes. Dynamic symbols, fatbins and module ids survive stripping, so the other
rules lose nothing. A rule is silent without what it needs. Without what it is helped by, it misses
some cases or only warns of them.

The examples are from the catalogue. Their commands leave out the usual search paths and `-fPIC`;
`linkpit export SCENARIO` writes them in full. `LP_CHECK`, `LP_SYNC` and `LP_EXPECT` stop the program
on an error or a wrong value.

A finding names a source file as nvcc recorded it, with `_` for punctuation: `my-math.cu` is
`my_math.cu`.

`linkpit list --rules > docs/rules.md` writes this page.";

const WIDTH: usize = 88;
/// A page shows source files while they come to no more than this, and names the rest.
const MOST_SOURCE_LINES: usize = 30;

/// What the planner gives every command, which would hide the words that matter.
const USUAL_WORDS: [&str; 11] = [
    "-ccbin g++",
    "-Xcompiler=-fPIC",
    "-fPIC",
    "-I.",
    "-L.",
    "-I/usr/local/cuda/include",
    "-L/usr/local/cuda/lib64",
    "-L/usr/local/cuda/lib64/stubs",
    "-Xlinker=-rpath-link=.:/usr/local/cuda/lib64",
    "-Wl,-rpath-link=.:/usr/local/cuda/lib64",
    "-lrt -lpthread -ldl",
];

pub struct Page<'a> {
    pub pitfall: PitfallId,
    example: Option<Example<'a>>,
}

struct Example<'a> {
    scenario: &'a Scenario,
    failing: &'a Variant,
    /// Those of `failing` that name the rule.
    clauses: Vec<&'a Clause>,
    fixed: Option<&'a Variant>,
}

impl<'a> Example<'a> {
    fn new(rule: PitfallId, scenario: &'a Scenario) -> Option<Self> {
        let names_rule = |clause: &&Clause| clause.finds.contains(&rule);
        let mut variants = scenario.variants.iter();
        let failing = variants.find(|it| it.expect.iter().any(|clause| names_rule(&clause)))?;
        let mut fixes = scenario.variants.iter().filter(|it| it.fix.is_some());
        // Authors put the base's best fix first. Another variant's is the one that is nearest to it.
        let fixed = match failing.name == BASE {
            true => fixes.next(),
            false => fixes.min_by_key(|fixed| diff(failing, fixed).len()),
        };
        Some(Self {
            scenario,
            failing,
            clauses: failing.expect.iter().filter(names_rule).collect(),
            fixed,
        })
    }

    fn expected(&self) -> String {
        let outcomes = self.clauses.iter().flat_map(|clause| &clause.words);
        let outcomes = BTreeSet::from_iter(outcomes.map(|word| code(word)));
        let mut all = self.failing.expect.iter().flat_map(|it| &it.outcomes);
        let caveat = match all.any(|it| *it == Outcome::Success) {
            true => " With some toolchains or drivers it works.",
            false => "",
        };
        format!("Expected result: {}.{caveat}", join(outcomes, " or "))
    }

    /// Files with the same text are shown once, and those that the fix changes come first.
    fn sources(&self) -> Vec<String> {
        let mut files: Vec<(Vec<&str>, String)> = Vec::new();
        for (name, text) in recipe::sources(self.failing) {
            let lines = text.lines().filter(|it| *it != "#include <linkpit.h>");
            let text = join(lines, "\n");
            match files.iter_mut().find(|(_, other)| *other == text) {
                Some((names, _)) => names.push(name),
                None => files.push((vec![name], text)),
            }
        }
        let is_kept = |name: &&str| {
            self.fixed
                .is_none_or(|fixed| fixed.sources.get(name) == self.failing.sources.get(name))
        };
        files.sort_by_key(|(names, _)| names.iter().all(is_kept));
        let (mut parts, mut left_out, mut used) = (Vec::new(), Vec::new(), 0);
        for (names, text) in files {
            let names = join(names.into_iter().map(code), ", ");
            let length = text.lines().count();
            if used == 0 || used + length <= MOST_SOURCE_LINES {
                used += length;
                let is_code = [".c", ".h"].iter().any(|it| names.contains(it));
                let language = if is_code { "cuda" } else { "" };
                parts.push(format!("{names}:\n\n{}", block(language, &text)));
            } else {
                left_out.push(format!("{names} ({})", count(length, "line")));
            }
        }
        if !left_out.is_empty() {
            parts.push(fill(&format!("Not shown: {}.", left_out.join(", "))));
        }
        parts
    }

    fn parts(&self) -> Vec<String> {
        let variant = match self.failing.name.as_str() {
            BASE => String::new(),
            name => format!(", variant {}", code(name)),
        };
        let (title, id) = (prose(&self.scenario.title), code(&self.scenario.id));
        let only = only_with(self.failing);
        let mut parts = vec![fill(&format!("{title} (scenario {id}{variant}).{only}"))];
        parts.extend(self.sources());
        parts.push(block("sh", &commands(self.failing)));
        parts.push(fill(&self.expected()));
        parts
    }
}

impl<'a> Page<'a> {
    /// The example comes from whichever of `scenarios` is the rule's.
    pub fn new(pitfall: PitfallId, scenarios: &'a [Scenario]) -> Self {
        let scenario = scenarios
            .iter()
            .find(|it| pitfall.scenarios.first() == Some(&it.id.as_str()));
        let example = scenario.and_then(|scenario| Example::new(pitfall, scenario));
        Self { pitfall, example }
    }

    /// Its title is a heading of this `level`.
    pub fn markdown(&self, level: usize) -> String {
        let rule = self.pitfall;
        let heading = |below: usize, text: &str| format!("{} {text}", "#".repeat(level + below));
        let mut parts = vec![heading(0, rule.name()), fill(rule.summary), facts(rule)];
        match rule.is_rule() {
            true => parts.extend([heading(1, "When it fires"), rule.explanation.to_owned()]),
            false => parts.push(fill(&prose(rule.explanation))),
        }
        if let Some(example) = &self.example {
            parts.push(heading(1, "Example"));
            parts.extend(example.parts());
        }
        parts.extend([heading(1, "Fix"), fill(&prose(rule.fix))]);
        if let Some((failing, fixed)) = self.pair() {
            let sentence = prose(fixed.fix.as_deref().unwrap_or_default());
            let only = Some(only_with(fixed)).filter(|it| *it != only_with(failing));
            let only = only.unwrap_or_default();
            parts.push(fill(&format!("In the example: {sentence}{only}")));
            let diff = diff(failing, fixed);
            parts.extend((!diff.is_empty()).then(|| block("diff", &diff)));
        }
        let run = rule
            .scenarios
            .first()
            .map(|id| format!("linkpit run --catalogue {id}"));
        parts.extend(run.map(|run| format!("To try it: {}", code(&run))));
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n")
    }

    fn pair(&self) -> Option<(&Variant, &Variant)> {
        let example = self.example.as_ref()?;
        Some((example.failing, example.fixed?))
    }

    pub fn to_json(&self) -> Value {
        let rule = self.pitfall;
        let example = self.example.as_ref().map(|Example { failing, .. }| {
            let sources =
                recipe::sources(failing).map(|(name, text)| (name.to_owned(), text.into()));
            let fix = self.pair().map(|(_, fixed)| {
                json!({ "variant": fixed.name, "fix": fixed.fix, "diff": diff(failing, fixed) })
            });
            json!({
                "variant": failing.name,
                "sources": Value::Object(sources.collect()),
                "commands": recipe::commands(failing),
                "fixed": fix,
            })
        });
        json!({
            "rule": rule,
            "summary": rule.summary,
            "severity": rule.worst,
            "preview": rule.preview.is_some(),
            "requires": rule.requires,
            "sees-less-without": rule.sees_less_without,
            "explanation": rule.explanation,
            "fix": rule.fix,
            "scenario": rule.scenarios.first(),
        "scenarios": rule.scenarios,
            "found-as": rule.found_as,
            "release": rule.release.map(release),
            "example": example,
        })
    }
}

/// docs/rules.md: a table, then every page.
pub fn manual(pages: &[Page<'_>]) -> String {
    let link = |id: PitfallId| format!("[`{id}`](#{id})");
    let rules = PitfallId::rules().map(|rule| {
        let (worst, summary) = (rule.worst, rule.summary);
        let preview = rule.preview.map_or("", |_| ", in preview");
        let [needs, helps] = [rule.requires, rule.sees_less_without].map(|it| join(it, ", "));
        format!(
            "| {} | {worst}{preview} | {summary} | {needs} | {helps} |",
            link(rule)
        )
    });
    let foreseen = PitfallId::all().filter(|it| it.is_foreseen()).map(|it| {
        format!(
            "| {} | {} | {} |",
            link(it),
            join(it.release.map(release), ""),
            it.summary
        )
    });
    let tables = [
        format!(
            "| Rule | At worst | Finds | Needs | Helped by |\n|---|---|---|---|---|\n{}",
            join(rules, "\n")
        ),
        format!(
            "| Found by `--upgrade-to` | From CUDA | Change |\n|---|---|---|\n{}",
            join(foreseen, "\n")
        ),
    ];
    let sections = pages.iter().map(|page| page.markdown(2));
    join(
        [INTRODUCTION.to_owned()]
            .into_iter()
            .chain(tables)
            .chain(sections),
        "\n\n",
    )
}

fn release((major, minor): (u32, u32)) -> String {
    format!("{major}.{minor}")
}

fn facts(rule: PitfallId) -> String {
    let list = |start: &str, needs: &[Need], separator: &str| {
        (!needs.is_empty()).then(|| format!("{start} {}.", join(needs, separator)))
    };
    let severity = match rule.worst {
        Severity::Error => "At worst an error.",
        Severity::Warning => "Always a warning.",
    };
    let errors = Vec::from_iter(rule.signs().filter_map(|sign| match sign {
        Sign::Status(name) => Some(code(name)),
        _ => None,
    }));
    let facts = [
        rule.is_rule().then(|| severity.to_owned()),
        rule.release
            .map(|it| format!("It comes with CUDA {}.", release(it))),
        rule.is_foreseen()
            .then(|| "`check` looks for it under `--upgrade-to`.".to_owned()),
        rule.found_as
            .map(|it| format!("`check` reports it as `{it}`.")),
        (!rule.is_link_problem).then(|| "It is no link problem.".to_owned()),
        (!errors.is_empty()).then(|| format!("It can give {}.", errors.join(", "))),
        (!rule.when.is_empty()).then(|| format!("How to tell: {}", rule.when)),
        rule.preview
            .map(|why| format!("Runs only under `--preview`. {why}")),
        list("Needs", rule.requires, " and "),
        list("Sees less without", rule.sees_less_without, " or "),
    ];
    let items = facts.iter().flatten();
    join(
        items.map(|it| fill(&format!("- {it}")).replace('\n', "\n  ")),
        "\n",
    )
}

fn only_with(variant: &Variant) -> String {
    match variant.requires.when.to_string().as_str() {
        "" => String::new(),
        when => format!(" It requires {}.", code(when)),
    }
}

fn commands(variant: &Variant) -> String {
    let short = |command: String| {
        let drop = |line: String, word: &&str| line.replacen(&format!(" {word} "), " ", 1);
        let line = USUAL_WORDS.iter().fold(format!(" {command} "), drop);
        format!("{}\n", line.trim())
    };
    recipe::commands(variant).into_iter().map(short).collect()
}

/// The sources that differ, then the commands that do.
fn diff(old: &Variant, new: &Variant) -> String {
    let names = BTreeSet::from_iter(old.sources.names().chain(new.sources.names()));
    let sources = names.into_iter().map(|name| {
        let text = |of| recipe::sources(of).find(|(own, _)| *own == name);
        (name, [old, new].map(|of| text(of).unwrap_or_default().1), 1)
    });
    let mut lines = Vec::new();
    for (name, [old, new], context) in sources.chain([("commands", [old, new].map(commands), 0)]) {
        let diff = TextDiff::from_lines(&old, &new);
        for hunk in diff.grouped_ops(context) {
            let heading = format!("@@ {name} @@");
            if context > 0 || !lines.contains(&heading) {
                lines.push(heading);
            }
            let changes = hunk.iter().flat_map(|op| diff.iter_changes(op));
            lines.extend(
                changes.map(|it| format!("{}{}", it.tag(), it.value()).trim_end().to_owned()),
            );
        }
    }
    lines.join("\n")
}

/// Plain text as Markdown. Backslashes would spoil it in a terminal, so words with markup become code.
fn prose(text: &str) -> String {
    let word = |word: &str| {
        let bare = word.trim_end_matches([',', '.', ';', ':']);
        if !text.contains('`') && bare.contains(|c| "\\`*_[]<>&|~#$".contains(c)) {
            code(bare) + &word[bare.len()..]
        } else {
            word.to_owned()
        }
    };
    join(text.split_whitespace().map(word), " ")
}

fn fill(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        // At the start of a line, `13.` would begin a list and `>=13` a quotation.
        let clings = word.starts_with(|c: char| c.is_ascii_digit() || "<>".contains(c));
        match lines.last_mut() {
            Some(line) if clings || line.len() + word.len() < WIDTH => *line += &format!(" {word}"),
            _ => lines.push(word.to_owned()),
        }
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn markup_becomes_code() {
        assert_eq!(
            super::prose("Use -Xlinker -Bsymbolic, not <<<>>> or __CUDA_ARCH__."),
            "Use -Xlinker -Bsymbolic, not `<<<>>>` or `__CUDA_ARCH__`."
        );
    }
}
