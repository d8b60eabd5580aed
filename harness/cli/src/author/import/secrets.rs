//! Takes passwords and tokens out of a scenario, where the build or the run had put them in.

use std::collections::BTreeSet;

use regex::Regex;

use base::support::pattern;
use suite::scenario::{Source, Variant};

pub const STAND_IN: &str = "REDACTED";
/// A shorter value is more likely a setting, and turns up by chance.
const SHORTEST: usize = 8;

pattern!(
    SECRET_NAME = r"(?i)((api|access|secret|private|licen[cs]e|auth)_?key|token|secret|passw(or)?d|credentials?)$"
);
// A macro that is a string, as in `-DTOKEN="x"`. Another may well be a type or a number.
pattern!(MACRO = r#"-D(\w+)=\\?"([^"\\]+)"#);
pattern!(SETTING = r#"(?:^|[\s;])(?:--)?([A-Za-z][\w-]*)=["']?([^\s"';$]+)"#);

/// Looks for the values of the user's variables too. Returns the names whose values were replaced.
pub fn redact(variant: &mut Variant) -> BTreeSet<String> {
    let text = |it: std::ffi::OsString| it.to_string_lossy().into_owned();
    let variables = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
    let mut secrets = BTreeSet::from_iter(variables);
    let pairs = |pattern: &Regex, word: &String| {
        let found = pattern.captures_iter(word);
        Vec::from_iter(found.map(|it| (it[1].to_owned(), it[2].to_owned())))
    };
    let flags = variant.steps.iter().flat_map(|it| it.words());
    secrets.extend(flags.flat_map(|it| pairs(&MACRO, it)));
    if let Some(run) = &variant.run {
        secrets.extend(run.env.clone());
        secrets.extend(run.args.iter().flat_map(|it| pairs(&SETTING, it)));
    }
    let mut replaced = BTreeSet::new();
    for (name, value) in secrets {
        let is_secret = SECRET_NAME.is_match(&name) && value.len() >= SHORTEST;
        // The path of a file with the secret is not the secret.
        if is_secret && !std::path::Path::new(&value).exists() && replace(variant, &value) {
            replaced.insert(name);
        }
    }
    replaced
}

/// Replaces `value` where it stands alone in a command, and where it is a string in a source.
fn replace(variant: &mut Variant, value: &str) -> bool {
    let alone = format!(r"(^|[^\w./-]){}($|[^\w./-])", regex::escape(value));
    let Ok(alone) = Regex::new(&alone) else {
        return false;
    };
    let steps = variant.steps.iter_mut().flat_map(|step| {
        let arguments = step.inputs.iter_mut().filter(|it| it.starts_with('-'));
        arguments.chain(&mut step.flags).chain(&mut step.command)
    });
    let run = variant.run.iter_mut().flat_map(|run| {
        let words = run.args.iter_mut().chain(&mut run.stdout);
        words.chain(run.env.values_mut())
    });
    let (stand_in, mut found) = (format!("${{1}}{STAND_IN}${{2}}"), false);
    for word in steps.chain(run).filter(|it| alone.is_match(it)) {
        *word = alone.replace_all(word, &stand_in).into_owned();
        found = true;
    }
    let string = format!("\"{value}\"");
    for source in variant.sources.0.values_mut() {
        if let Ok(text) = str::from_utf8(&source.bytes)
            && text.contains(&string)
        {
            let text = text.replace(&string, &format!("\"{STAND_IN}\""));
            *source = Source::new(text.as_bytes(), source.executable);
            found = true;
        }
    }
    found
}
