//! The libraries that a program opened, and from which it got nothing to call.

use crate::check::{File, Process};

/// One of the user's with kernels, which `dlsym` found nothing in and which launched none.
pub struct IdlePlugin<'a> {
    pub library: &'a File,
    pub opener: &'a File,
}

impl IdlePlugin<'_> {
    /// Whether its opener has this name as a string, as it would for `dlsym`.
    pub fn is_asked_for(&self, name: &str) -> bool {
        self.opener.image.has_string(name)
    }
}

impl Process {
    /// A failed `dlsym` is seen only if the program asks `dlerror`. One that calls the null pointer crashes.
    pub fn idle_plugins(&self) -> impl Iterator<Item = IdlePlugin<'_>> {
        self.users_files().filter_map(|(member, library)| {
            let own = &self.members[member];
            let is_opened =
                self.was_opened(member) && self.groups[own.group].first() == Some(&member);
            let is_idle = own.seen.as_ref()?.looked_up.is_empty()
                && self.launchers().all(|it| it.0 != member);
            let opener = self.file(own.loaded_by?);
            (is_opened && is_idle && !library.kernels.is_empty())
                .then_some(IdlePlugin { library, opener })
        })
    }
}
