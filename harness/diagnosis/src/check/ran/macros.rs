//! Whether a function whose two sides had different macros is in a process, and ran there.

use std::path::Path;

use crate::check::finding::{Hit, Names};
use crate::check::observed::MacroClash;
use crate::check::{File, Process};
use base::support::files::name_of;
use binary::demangle;

/// A symbol table has the name of each source, which for nvcc's is without its ending.
fn may_have(file: &File, source: &Path) -> bool {
    let stem = source.file_stem().unwrap_or_default().to_string_lossy();
    let marks = [
        format!("{}\0", name_of(source)),
        format!("_{stem}.cudafe1."),
    ];
    !file.image.has_local_symbols || marks.iter().any(|it| file.image.mentions(it.as_bytes()))
}

impl Process {
    /// With whether the run bears it out.
    pub fn macro_clash(&self, clash: &MacroClash) -> Option<(Hit, bool)> {
        let MacroClash {
            name,
            function,
            changed_type,
            sides,
            ..
        } = clash;
        let is_it = |symbol: &str| {
            let is_named = |it: &str| {
                it.split(['(', '<', '['])
                    .next()
                    .and_then(|it| it.rsplit([':', ' ']).next())
                    == Some(function)
            };
            symbol.contains(&**function) && is_named(&demangle(symbol))
        };
        let owners = || self.users_files().filter(|it| may_have(it.1, &sides[0].0));
        let named = owners().find_map(|(member, file)| {
            let code = file.host_code()?;
            let (item, _) = code.find(is_it).find(|it| code.items[it.0].defined)?;
            Some((member, file, Some(item)))
        });
        // Only within one stripped file does a function need no name.
        let unnamed = || {
            owners()
                .find(|it| !it.1.image.has_local_symbols)
                .map(|it| (it.0, it.1, None))
        };
        let (member, owner, item) = named.or_else(unnamed)?;
        let (_, caller) = self.users_files().find(|it| may_have(it.1, &sides[1].0))?;
        let looked_up = self.members[member]
            .seen
            .iter()
            .flat_map(|it| &it.looked_up);
        let has_run = match item {
            Some(item) => {
                self.reached().contains(&(member, item))
                    || looked_up.into_iter().any(|it| is_it(it))
                    || self.ran.has_crashed
            }
            None => owner.uses_cuda(),
        };
        let [defining, calling] = sides.each_ref().map(|(source, value)| match value {
            Some(value) => format!("{} with {name}={value}", name_of(source)),
            None => format!("{} without {name}", name_of(source)),
        });
        let names = Names::of([function])?;
        let message = format!(
            "The build compiles {defining}, and {calling}. That macro changes `{changed_type}`, which the two pass through {names}."
        );
        let fix =
            format!("Give both sources the same {name}, or set it in a header that both include.");
        let is_seen = has_run && clash.moves_members;
        let seen = is_seen.then(|| "This run used the code that has that call.".to_owned());
        let hit = Hit::warning(&[caller, owner], message)
            .about(names)
            .with_fix(fix);
        Some((hit.borne_out_by(seen), is_seen))
    }
}
