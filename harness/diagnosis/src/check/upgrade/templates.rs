//! From CUDA 13, without relocatable device code, the host stub of a kernel template is `static`.
//! A source file that launches the kernel must then have its definition.

use super::toolkit::built_with;
use super::{File, Release};
use binary::{Role, demangle};

/// The first nvcc that has `-static-global-template-stub` and `-device-entity-has-hidden-visibility`.
const FIRST_WITH_FLAGS: Release = (12, 8);

/// Whether its build cannot have asked for the old linkage already, which would leave no trace.
pub fn is_certain(file: &File) -> bool {
    built_with(file).is_some_and(|own| own < FIRST_WITH_FLAGS)
}

/// Whether template arguments come just before the parameters.
pub fn is_template(mangled: &str) -> bool {
    // Only a template's name has its return type, which for a kernel is `void`.
    if !mangled.starts_with("_Z") || !mangled.contains("Ev") {
        return false;
    }
    let (name, mut depth) = (demangle(mangled), 0);
    let opening = name.rfind(|c| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth == 0
    });
    // Nothing but a template has a name so long that it is cut short.
    !name.ends_with(')') || opening.is_some_and(|at| name[..at].ends_with('>'))
}

/// Demangling is slow, so `wanted` is asked first.
pub fn whole_program_templates(
    file: &File,
    wanted: impl Fn(&str) -> bool,
) -> impl Iterator<Item = &str> {
    let all = file.kernel_names(Role::Whole);
    all.filter(move |name| wanted(name) && is_template(name))
}

/// Every file that includes CUB has its own `EmptyKernel<void>`.
pub fn has_templates(file: &File) -> bool {
    let mut templates = whole_program_templates(file, |name| !name.contains("EmptyKernel"));
    file.image.kind.is_loadable() && templates.next().is_some()
}

/// Whether it has kernel templates whose launches `within_a_file` cannot follow.
pub fn are_hidden(file: &File) -> bool {
    (!file.image.has_local_symbols || file.image.machine_name() != "x86_64") && has_templates(file)
}
