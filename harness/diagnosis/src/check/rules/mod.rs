//! The rules. Each is a file named for its mistake, which contains its page's text, its
//! advice and its check.
//!
//! An error must be certain from the files alone. Where there is doubt, a rule warns or
//! says nothing.

mod other_build;
mod prelude;
pub(super) mod unloadable;

pub use device_link_architecture::passed_over;

mod bypassed_runtime_hook;
mod call_after_shutdown;
mod compression_newer_than_driver;
mod constant_outside_its_section;
mod context_beside_runtime;
mod device_link_architecture;
mod device_reset_in_library;
mod duplicate_registration;
mod error_in_another_runtime;
mod folded_kernel_stubs;
mod foreign_runtime_launch;
mod fork_after_initialisation;
mod fully_static_program;
mod function_with_two_bodies;
mod host_placeholder_called;
mod host_shadow_accessed;
mod host_vtable_on_device;
mod incomplete_registration;
mod indirect_call_across_modules;
mod kernel_called_as_function;
mod kernel_only_traps;
mod kernel_removed_by_link;
mod kernel_with_two_bodies;
mod kernel_without_code;
mod launch_before_registration;
mod legacy_cufft_callback;
mod library_not_found;
mod lookup_without_module;
mod lowered_virtual_architecture;
mod merged_kernel_stub;
mod merged_launch_helper;
mod merged_once_flag;
mod missing_device_link;
mod missing_start_files;
mod mixed_default_streams;
mod mixed_runtimes;
mod mixed_string_abi;
mod mixed_toolkit_majors;
mod module_loaded_twice;
mod no_image_for_gpu;
mod old_virtual_architecture;
mod older_library;
mod ptx_newer_than_driver;
mod split_singleton;
mod stale_device_link;
mod stub_driver;
mod symbol_named_by_string;
mod unbounded_stack;
mod undefined_symbol;
mod unlinked_module_file;
mod unpinned_entry_point;
mod variable_per_device_link;
mod variable_per_file;

use std::fmt;

use super::finding::Hit;
use super::{File, Inputs, Process, Target};
use crate::model::Severity;

pub struct Rule {
    pub name: &'static str,
    /// What it finds, in one line of Markdown.
    pub summary: &'static str,
    /// Why that is a mistake and when the rule fires, in paragraphs of Markdown.
    pub explanation: &'static str,
    /// The scenario that shows the mistake failing.
    pub scenario: &'static str,
    /// Plain text, since every finding repeats it.
    pub fix: &'static str,
    pub worst: Severity,
    /// Why it runs only under `--preview`. A rule leaves preview once it fires on its scenario in
    /// every lane and on none of the fixes, which a test checks, and is quiet on real packages.
    pub preview: Option<&'static str>,
    /// If one of these is lacking, the rule finds nothing.
    pub requires: &'static [Need],
    /// If one of these is lacking, it misses some cases, or only warns of them.
    pub sees_less_without: &'static [Need],
    pub(super) checks: &'static [Check],
}

/// What a check may have to do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Need {
    /// An executable or library for x86-64, the only host code that is followed.
    #[serde(rename = "x86-64-host-code")]
    X86HostCode,
    /// The local symbols that `strip` removes.
    SymbolTable,
    /// [`Target::sm`].
    Gpu,
    /// [`Target::driver_cuda`].
    Driver,
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::X86HostCode => "x86-64 host code",
            Self::SymbolTable => "a symbol table",
            Self::Gpu => "a GPU (`--sm`)",
            Self::Driver => "a driver version (`--driver-cuda`)",
        })
    }
}

/// What a check looks at.
pub enum Check {
    /// Each file, once.
    File(fn(&File, &Target) -> Vec<Hit>),
    /// Each file, once, with all else that is being checked.
    FileAmong(fn(&File, &Inputs, &Target) -> Vec<Hit>),
    /// Each process.
    Process(fn(&Process, &Target) -> Vec<Hit>),
    /// The objects and archives, as the inputs of a link.
    Objects(fn(&Inputs) -> Vec<Hit>),
}

pub const RULES: &[Rule] = &[
    bypassed_runtime_hook::RULE,
    call_after_shutdown::RULE,
    compression_newer_than_driver::RULE,
    constant_outside_its_section::RULE,
    context_beside_runtime::RULE,
    device_link_architecture::RULE,
    device_reset_in_library::RULE,
    duplicate_registration::RULE,
    error_in_another_runtime::RULE,
    folded_kernel_stubs::RULE,
    foreign_runtime_launch::RULE,
    fork_after_initialisation::RULE,
    fully_static_program::RULE,
    function_with_two_bodies::RULE,
    host_placeholder_called::RULE,
    host_shadow_accessed::RULE,
    host_vtable_on_device::RULE,
    incomplete_registration::RULE,
    indirect_call_across_modules::RULE,
    kernel_called_as_function::RULE,
    kernel_only_traps::RULE,
    kernel_removed_by_link::RULE,
    kernel_with_two_bodies::RULE,
    kernel_without_code::RULE,
    launch_before_registration::RULE,
    legacy_cufft_callback::RULE,
    library_not_found::RULE,
    lookup_without_module::RULE,
    lowered_virtual_architecture::RULE,
    merged_kernel_stub::RULE,
    merged_launch_helper::RULE,
    merged_once_flag::RULE,
    missing_device_link::RULE,
    missing_start_files::RULE,
    mixed_default_streams::RULE,
    mixed_runtimes::RULE,
    mixed_string_abi::RULE,
    mixed_toolkit_majors::RULE,
    module_loaded_twice::RULE,
    no_image_for_gpu::RULE,
    old_virtual_architecture::RULE,
    older_library::RULE,
    ptx_newer_than_driver::RULE,
    split_singleton::RULE,
    stale_device_link::RULE,
    stub_driver::RULE,
    symbol_named_by_string::RULE,
    unbounded_stack::RULE,
    undefined_symbol::RULE,
    unlinked_module_file::RULE,
    unpinned_entry_point::RULE,
    variable_per_device_link::RULE,
    variable_per_file::RULE,
];

/// Every rule, in the order of their names.
pub fn rules() -> impl Iterator<Item = &'static Rule> {
    RULES.iter()
}

pub fn is_preview(name: &str) -> bool {
    rules().any(|rule| rule.name == name && rule.preview.is_some())
}

#[cfg(test)]
mod tests {

    use super::{Need, Severity};

    /// A rule's code cannot be run on every kind of file here, but what it reads shows in its text.
    #[test]
    fn a_rule_declares_what_its_code_uses() {
        let folder = crate::support::testing::checkout().join("harness/diagnosis/src/check/rules");
        for rule in super::rules() {
            let file = folder.join(rule.name.replace('-', "_") + ".rs");
            let text = std::fs::read_to_string(file).unwrap();
            let (_, code) = text.split_once("    checks: ").unwrap();
            let has = |words: &[&str]| words.iter().any(|word| code.contains(word));
            let needs = [rule.requires, rule.sees_less_without].concat();
            let follows = has(&[".host_code()", ".named_code()", ".calls("]);
            let errs = has(&[
                "Hit::error",
                "Severity::Error",
                "error_if",
                "unloadable.hit(",
            ]);
            let declared = [
                needs.contains(&Need::X86HostCode),
                needs.contains(&Need::SymbolTable),
                needs.contains(&Need::Gpu) || needs.contains(&Need::Driver),
                rule.worst == Severity::Error,
            ];
            let used = [follows, follows, has(&["target: &Target"]), errs];
            assert_eq!(declared, used, "{}", rule.name);
        }
    }

    #[test]
    fn scenarios_can_name_exactly_these_rules() {
        let names: Vec<&str> = super::RULES.iter().map(|rule| rule.name).collect();
        assert_eq!(names, crate::model::RULE_IDS);
    }
}
