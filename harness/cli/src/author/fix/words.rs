//! Puts a change to a link graph into words, in the terms of the build system that it came from.

use diagnosis::pitfall::remedy::Remedy;
use itertools::{Itertools, chain};

use super::edit::Edit;
use super::graph::{is_image, linked, objects, runtime, short};
use base::support::{join, pattern, shell_line};
use suite::scenario::{Cudart, Step, StepKind, Variant};

pattern!(CMAKE_OBJECT = r"(?:^|/)CMakeFiles/([^/]+)\.dir/");
pattern!(MESON_OBJECT = r"(?:^|/)(?:lib)?([^/.]+)[^/]*\.p/");
// These act on the libraries that follow them.
pattern!(SWITCH_IN_PLACE = r"whole-archive|as-needed");
pattern!(SETUPTOOLS_OBJECT = r"(?:^|/)temp\.linux-");

fn phrase(edit: &Edit) -> String {
    let (step, words) = (
        short(edit.step.as_deref().unwrap_or_default()),
        edit.words.join(" "),
    );
    match edit.remedy {
        Remedy::Relocatable => "compile with -rdc=true, and device-link".into(),
        Remedy::WholeProgram => format!("compile {step} without -rdc"),
        Remedy::DeviceLink => {
            "give each program and library one device link, of all its relocatable code".into()
        }
        Remedy::OneCopy => {
            "link everything that has a copy of the same object into one library or program".into()
        }
        Remedy::OneImage => "link all the CUDA code into one library or program".into(),
        Remedy::KeepConstants => "device-link with -Xnvlink --ignore-host-info".into(),
        Remedy::SharedLayer if step.is_empty() => "build shared libraries".into(),
        Remedy::StaticLayer if step.is_empty() => "build static libraries".into(),
        Remedy::SharedLayer if words.is_empty() => format!("make {step} a shared library"),
        Remedy::SharedLayer => format!("make {step} a shared library, with {words} in it"),
        Remedy::StaticLayer => format!("make {step} a static library"),
        Remedy::SharedRuntime => "link the shared runtime".into(),
        Remedy::StaticRuntime => "link the static runtime".into(),
        Remedy::Architecture => match &*words {
            "+native-real" => "add machine code for the GPU".into(),
            "native" => "build for the GPU's architecture alone".into(),
            "native-real" => "build machine code for the GPU alone".into(),
            _ => "build for the GPU's architecture-specific target".into(),
        },
        Remedy::SameArchitectures => "give the device link the architectures of its objects".into(),
        Remedy::PositionIndependent => "compile with -fPIC".into(),
        Remedy::OneToolkit => "build everything with one toolkit".into(),
        Remedy::AsCuda => format!("compile {step} as CUDA"),
        Remedy::LinkOrder => format!("in {step}, name each library after what uses it"),
        Remedy::AddInput => format!("link {words} into {step}"),
        Remedy::DropInput => format!("leave {words} out of {step}"),
        Remedy::Libraries(names) => format!("link {step} with -l{}", names.join(" -l")),
        Remedy::SearchPath => "put the libraries' folders on the search path".into(),
        Remedy::WholeArchive => format!("link the archives of {step} with --whole-archive"),
        Remedy::KeepLibraries => format!("link the libraries of {step} with --no-as-needed"),
        Remedy::Give(_, option) => format!("build with {option}"),
        Remedy::Take(option) => format!("build without {option}"),
        Remedy::DropOption => format!("build without {words}"),
        Remedy::SameOptions => format!("compile every file with {words}"),
        Remedy::RouteOption => format!("pass on {}", edit.words.join(" with ")),
        Remedy::Define => format!("define {words}"),
        Remedy::Environment(name, value) => format!("run with {name}={value}"),
    }
}

/// A sentence.
pub fn summary(edits: &[Edit]) -> String {
    diagnosis::follow::capital(&edits.iter().map(phrase).unique().join("; ")) + "."
}

pub fn side_effect(remedy: Remedy) -> Option<&'static str> {
    Some(match remedy {
        Remedy::Relocatable => {
            "Calls between files are not inlined, so kernels may be slower; -dlto wins some of that back."
        }
        Remedy::OneCopy | Remedy::OneImage => {
            "The merged libraries are no longer built, shipped or loaded apart."
        }
        Remedy::SharedLayer => "There is one more library to ship.",
        Remedy::StaticLayer => "What linked the shared library now has a copy of it.",
        Remedy::SharedRuntime => "libcudart.so must be found when the program starts.",
        Remedy::StaticRuntime => {
            "Each library has a runtime of its own, and they do not know each other's kernels."
        }
        Remedy::Architecture => {
            "This is for the GPU that it was tried on. Name the others that you ship for."
        }
        Remedy::WholeArchive => {
            "Objects that nothing uses are linked too, and their constructors run."
        }
        Remedy::DropInput => "What that file defined now comes from another, or is gone.",
        Remedy::Take(_) | Remedy::DropOption => "Whatever that option was given for is lost.",
        Remedy::Define | Remedy::SameOptions => {
            "The sources are compiled differently. See that this is what you meant."
        }
        Remedy::Environment(..) => "This changes how the program is run, and not how it is built.",
        _ => return None,
    })
}

enum Owner {
    Cmake(String),
    Meson(String),
    Setuptools,
    Plain,
}

/// The target that a step is of, by the folder that a build system puts its objects in.
fn owner(variant: &Variant, step: &Step) -> Owner {
    let own = chain(
        linked(variant, step)
            .into_iter()
            .filter(|it| it.kind == StepKind::Object),
        objects(variant, step),
    );
    let of = |it: &Step| {
        let name = it.name.as_str();
        let cmake = CMAKE_OBJECT
            .captures(name)
            .map(|it| Owner::Cmake(it[1].to_owned()));
        let meson = || {
            MESON_OBJECT
                .captures(name)
                .map(|it| Owner::Meson(it[1].to_owned()))
        };
        cmake.or_else(meson).or(SETUPTOOLS_OBJECT
            .is_match(name)
            .then_some(Owner::Setuptools))
    };
    of(step)
        .or_else(|| own.into_iter().find_map(of))
        .unwrap_or(Owner::Plain)
}

/// What a build system calls the output of `step`.
fn title(variant: &Variant, step: &Step) -> String {
    match owner(variant, step) {
        Owner::Cmake(target) | Owner::Meson(target) if step.kind != StepKind::Object => target,
        _ => short(step.name.as_str()).to_owned(),
    }
}

enum Change {
    Relocatable(bool),
    DeviceLinked,
    Architectures(String),
    Runtime(Cudart),
    PositionIndependent,
    Options(Vec<String>),
    Libraries(Vec<String>),
    Sources(Vec<String>),
    /// What every system says alike.
    Other(String),
}

fn say(owner: &Owner, step: &Step, change: &Change) -> String {
    let switch = |is_on: bool| if is_on { "ON" } else { "OFF" };
    let runtime = |it: &Cudart| {
        if *it == Cudart::Shared {
            "shared"
        } else {
            "static"
        }
    };
    let kind = if step.links() { "link" } else { "compile" };
    if let Owner::Cmake(target) = owner {
        let property = |text: String| format!("set_target_properties({target} PROPERTIES {text})");
        let command = |name: &str, words: &[String]| {
            format!("target_{name}({target} PRIVATE {})", words.join(" "))
        };
        return match change {
            Change::Relocatable(is_on) => {
                property(format!("CUDA_SEPARABLE_COMPILATION {}", switch(*is_on)))
            }
            Change::DeviceLinked => property("CUDA_RESOLVE_DEVICE_SYMBOLS ON".into()),
            Change::Architectures(list) => {
                property(format!("CUDA_ARCHITECTURES \"{}\"", list.replace(' ', ";")))
            }
            Change::Runtime(it) => property(format!(
                "CUDA_RUNTIME_LIBRARY {}",
                diagnosis::follow::capital(runtime(it))
            )),
            Change::PositionIndependent => property("POSITION_INDEPENDENT_CODE ON".into()),
            Change::Options(words) if step.kind == StepKind::DeviceLink => command(
                "link_options",
                &[format!("\"$<DEVICE_LINK:{}>\"", words.join(";"))],
            ),
            Change::Options(words) => command(&format!("{kind}_options"), words),
            Change::Libraries(names) => command("link_libraries", names),
            Change::Sources(names) => format!("{target}: add the sources {}", names.join(" ")),
            Change::Other(text) => format!("{target}: {text}"),
        };
    }
    let (place, list) = match owner {
        Owner::Meson(target) => (
            target.as_str(),
            if step.links() {
                " to link_args"
            } else {
                " to cuda_args"
            },
        ),
        Owner::Setuptools if step.links() => ("setup.py", " to extra_link_args"),
        Owner::Setuptools => ("setup.py", " to extra_compile_args"),
        _ => (step.name.as_str(), ""),
    };
    let text = match change {
        Change::Relocatable(true) => format!("add -rdc=true{list}"),
        Change::Relocatable(false) => "remove -rdc=true".into(),
        Change::DeviceLinked if matches!(owner, Owner::Setuptools) => {
            "give CUDAExtension dlink=True".into()
        }
        Change::DeviceLinked => format!("make it with nvcc -dlink {}", shell_line(step.files())),
        Change::Architectures(list) => format!("build for the architectures {list}"),
        Change::Runtime(it) if step.with == suite::scenario::Tool::Nvcc => {
            format!("add -cudart={}{list}", runtime(it))
        }
        Change::Runtime(Cudart::Shared) => "link -lcudart, and not -lcudart_static".into(),
        Change::Runtime(_) => "link -lcudart_static, and not -lcudart".into(),
        Change::PositionIndependent => format!("add -fPIC, through -Xcompiler for nvcc{list}"),
        Change::Options(words) => format!("add {}{list}", shell_line(words)),
        Change::Libraries(names) | Change::Sources(names) => format!("link {}", shell_line(names)),
        Change::Other(text) => text.clone(),
    };
    format!("{place}: {text}")
}

fn only_in(own: &[String], other: &[String]) -> Vec<String> {
    own.iter()
        .filter(|it| !other.contains(it))
        .cloned()
        .collect()
}

fn differences(
    (before, old): (&Variant, &Step),
    (after, new): (&Variant, &Step),
    sm: u32,
) -> Vec<Change> {
    let mut all = Vec::new();
    let mut add = |is_so: bool, change: Change| all.extend(is_so.then_some(change));
    let list = join(&new.arch, " ").replace("native", &sm.to_string());
    add(
        old.with != new.with && !is_image(new),
        Change::Other(format!(
            "compile {} with nvcc",
            join(new.files().take(1), "")
        )),
    );
    add(old.rdc != new.rdc, Change::Relocatable(new.rdc));
    add(
        old.arch != new.arch && list != "none",
        Change::Architectures(list),
    );
    add(old.pic != new.pic, Change::PositionIndependent);
    add(
        old.toolkit != new.toolkit,
        Change::Other("use the toolkit of the other steps".into()),
    );
    if let Some(cudart) = runtime(new).filter(|it| is_image(new) && Some(*it) != runtime(old)) {
        add(true, Change::Runtime(cudart));
    }
    // Files by their steps, so that `-lfoo` and `libfoo.so` are one.
    let parts = |variant: &Variant, step: &Step| {
        let is_outer = |it: &&String| {
            super::graph::maker(variant, step, it).is_none()
                && super::graph::runtime_named(it).is_none()
        };
        let libs = step.libs.iter().map(|it| format!("-l{it}")).collect_vec();
        let outer = chain!(&step.flags, &step.inputs, &libs, &step.command).filter(is_outer);
        let made = linked(variant, step)
            .into_iter()
            .map(|it| it.name.to_string());
        chain(made, outer.map(|it| it.replace("$(sm)", &sm.to_string()))).collect_vec()
    };
    let (had, has) = (parts(before, old), parts(after, new));
    let (mut options, mut libraries, mut sources) = (Vec::new(), Vec::new(), Vec::new());
    let mut is_wrapped = false;
    for word in only_in(&has, &had).into_iter().unique() {
        match (after.step(&word), owner(after, new)) {
            (Some(it), Owner::Cmake(_)) if it.kind == StepKind::DeviceLink => {}
            (Some(it), Owner::Cmake(_)) if it.kind == StepKind::Object => {
                sources.extend(it.files().take(1).map(str::to_owned))
            }
            (Some(it), _) => libraries.push(title(after, it)),
            _ if word.starts_with("-l") || !word.starts_with('-') => libraries.push(word),
            _ if SWITCH_IN_PLACE.is_match(&word) => is_wrapped = true,
            _ => options.push(word),
        }
    }
    let named = |word: &String| {
        before
            .step(word)
            .map_or(word.clone(), |it| title(before, it))
    };
    let is_implied = |word: &String| {
        before
            .step(word)
            .is_some_and(|it| it.kind == StepKind::DeviceLink)
            && matches!(owner(before, old), Owner::Cmake(_))
    };
    let gone = only_in(&had, &has)
        .iter()
        .filter(|it| !is_implied(it))
        .map(named)
        .unique()
        .collect_vec();
    let is_reordered = had != has && had.iter().sorted().dedup().eq(has.iter().sorted().dedup());
    // CMake works out the inputs of a device link itself.
    if new.kind != StepKind::DeviceLink || !matches!(owner(after, new), Owner::Cmake(_)) {
        add(
            !gone.is_empty(),
            Change::Other(format!("remove {}", shell_line(&gone))),
        );
        add(!sources.is_empty(), Change::Sources(sources));
        add(!libraries.is_empty(), Change::Libraries(libraries));
        add(
            is_reordered,
            Change::Other(format!("link in the order {}", shell_line(&new.inputs))),
        );
    }
    let first = new
        .inputs
        .iter()
        .position(|it| SWITCH_IN_PLACE.is_match(it))
        .unwrap_or_default();
    let last = new
        .inputs
        .iter()
        .rposition(|it| SWITCH_IN_PLACE.is_match(it))
        .map_or(0, |at| at + 1);
    let wrapped = shell_line(new.inputs.get(first..last).unwrap_or_default());
    add(is_wrapped, Change::Other(format!("link with {wrapped}")));
    add(!options.is_empty(), Change::Options(options));
    all
}

/// A line for each thing that the user has to change. `sm` is the GPU's.
pub fn changes(before: &Variant, after: &Variant, sm: u32) -> Vec<String> {
    let mut lines = Vec::new();
    for new in &after.steps {
        let own = match (before.step(new.name.as_str()), new.kind) {
            (Some(old), _) => differences((before, old), (after, new), sm),
            (None, StepKind::DeviceLink) => vec![Change::DeviceLinked],
            (None, StepKind::Archive) => vec![Change::Other("build it as a static library".into())],
            (None, StepKind::Shared) => vec![Change::Other("build it as a shared library".into())],
            (None, _) => vec![Change::Other(format!(
                "compile it from {}",
                shell_line(new.files())
            ))],
        };
        // A merged library has the objects of other targets too.
        let old = before.step(new.name.as_str());
        let owner = old.map_or_else(|| owner(after, new), |old| owner(before, old));
        lines.extend(own.iter().map(|it| say(&owner, new, it)));
    }
    let is_renamed = |old: &Step| {
        after.steps.iter().any(|it| {
            before.step(it.name.as_str()).is_none() && title(after, it) == title(before, old)
        })
    };
    for old in before
        .steps
        .iter()
        .filter(|it| after.step(it.name.as_str()).is_none())
    {
        let owner = owner(before, old);
        if matches!(owner, Owner::Plain) || is_image(old) && !is_renamed(old) {
            lines.push(say(
                &owner,
                old,
                &Change::Other("no longer build it".into()),
            ));
        }
    }
    for (old, new) in before.run.iter().zip(&after.run) {
        let set = new
            .env
            .iter()
            .filter(|(name, value)| old.env.get(*name) != Some(value));
        lines.extend(set.map(|(name, value)| format!("run with {name}={value}")));
        lines.extend(
            (old.library_path != new.library_path)
                .then(|| "put the toolkit's library folder first in LD_LIBRARY_PATH".into()),
        );
    }
    lines.into_iter().unique().collect()
}
