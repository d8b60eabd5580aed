//! Scripts to paste into a shell. Each writes a variant's sources, builds them and runs the program.

use indexmap::IndexSet;
use serde::Serialize;

use super::recipe;
use crate::author::export::borrows_header;
use base::support::{printable, shell_line};
use suite::pipeline::build::{HEADER, HEADER_NAME};
use suite::pipeline::plan::NamedLane;
use suite::scenario::{BASE, Variant};

/// The parts of all the scripts. Variants share most of their files, and the page has each once.
#[derive(Default, Serialize)]
pub struct ScriptPieces(IndexSet<String>);

fn write_file(name: &str, text: &str, executable: bool) -> String {
    let mut end = "EOF".to_owned();
    while text.lines().any(|line| line == end) {
        end.push('_');
    }
    let folder = name.rsplit_once('/').map(|it| shell_line([it.0]));
    let before = folder.map(|folder| format!("mkdir -p -- {folder}\n"));
    let name = shell_line([name]);
    let after = executable.then(|| format!("chmod +x -- {name}\n"));
    let [before, after] = [before, after].map(Option::unwrap_or_default);
    let text = text.strip_suffix('\n').unwrap_or(text);
    format!("{before}cat > {name} <<'{end}'\n{text}\n{end}\n{after}")
}

impl ScriptPieces {
    /// Each line of the variant's commands in a lane.
    pub fn commands(&mut self, variant: &Variant, lane: NamedLane) -> Vec<usize> {
        let lines = recipe::shell_commands(variant, lane).into_iter();
        lines
            .map(|it| self.0.insert_full(printable(&it)).0)
            .collect()
    }

    /// The indices of the pieces that the variant's script has before its commands. `None` if the
    /// page leaves out one of its sources, or it has a character that a terminal would take for a key.
    pub fn script(&mut self, id: &str, variant: &Variant) -> Option<Vec<usize>> {
        let name = id.rsplit('/').next().unwrap_or(id);
        let folder = shell_line([match variant.name.as_str() {
            BASE => format!("./{name}"),
            variant => format!("./{name}-{variant}"),
        }]);
        // In a subshell, a step that fails does not end the shell that it was pasted into.
        let mut pieces = vec![format!("(\nset -e\nmkdir {folder}\ncd {folder}\n")];
        for (name, source) in variant.sources.iter() {
            let text = recipe::shown_text(source)?;
            pieces.push(write_file(name.as_str(), &text, source.executable));
        }
        pieces.extend(borrows_header(variant).then(|| write_file(HEADER_NAME, HEADER, false)));
        let commands = recipe::shell_commands(variant, recipe::own_lane(variant));
        let is_plain = pieces
            .iter()
            .chain(&commands)
            .all(|piece| printable(piece) == *piece);
        let indices = pieces.into_iter().map(|piece| self.0.insert_full(piece).0);
        is_plain.then(|| indices.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use suite::scenario::testing::scenario;

    #[test]
    fn no_line_of_a_source_ends_its_here_document() {
        let written = write_file("a b/c", "EOF\nEOF_\n", true);
        let expected =
            "mkdir -p -- 'a b'\ncat > 'a b/c' <<'EOF__'\nEOF\nEOF_\nEOF__\nchmod +x -- 'a b/c'\n";
        assert_eq!(written, expected);
    }

    #[test]
    fn a_source_with_a_control_character_has_no_script() {
        let has_script = |text: &str| {
            let yaml = format!(
                "title: t\nsources: {{ a.cu: \"{text}\" }}
build: {{ app: {{ kind: executable, inputs: [a.cu] }} }}\nexpect: success"
            );
            let script = ScriptPieces::default().script("a", &scenario(&yaml).variants[0]);
            script.is_some()
        };
        assert_eq!([r"a\tb", r"a\eb"].map(has_script), [true, false]);
    }
}
