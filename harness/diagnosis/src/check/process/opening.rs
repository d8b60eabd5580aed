//! How a program opens its plugins, where its code shows that.

use std::path::Path;

use itertools::Itertools;

use super::Process;
use base::support::files;
use binary::Argument;

const RTLD_GLOBAL: u64 = 0x100;

impl Process {
    /// Whether `dlopen` is given `RTLD_GLOBAL`. `None` unless the program names each plugin in a call
    /// with a constant mode, and those agree. Scopes that were seen need no mode added.
    pub fn opens_globally(&self) -> Option<bool> {
        if self.members.iter().any(|member| member.seen.is_some()) {
            return Some(false);
        }
        let code =
            (self.has_program() && self.groups.len() > 2).then(|| self.file(0).host_code())??;
        let plugins = self.groups[1..].iter().filter_map(|group| group.first());
        let mut plugins =
            Vec::from_iter(plugins.map(|it| (files::name_of(&self.file(*it).path), false)));
        let mut modes = Vec::new();
        for call in code.calls_with(|it| matches!(it, Argument::Constant(_))) {
            let (Some((callee, _)), [Some(Argument::Constant(path)), mode]) =
                (call.callee, call.arguments)
            else {
                continue;
            };
            let path = code.string(path).filter(|_| code.name(callee) == "dlopen");
            let name = path.map(|it| files::name_of(Path::new(it)));
            for (_, is_named) in plugins.iter_mut().filter(|(own, _)| Some(*own) == name) {
                let Argument::Constant(mode) = mode? else {
                    return None;
                };
                modes.push(mode & RTLD_GLOBAL != 0);
                *is_named = true;
            }
        }
        let mode = modes.into_iter().all_equal_value().ok();
        mode.filter(|_| plugins.iter().all(|(_, is_named)| *is_named))
    }
}
