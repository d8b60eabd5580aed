//! Makes a remedy in a link graph, in each place where it can be made.

use diagnosis::pitfall::remedy::{Audience, Remedy};
use itertools::{Itertools, chain, iproduct};

use super::arrange::*;
use super::graph::*;
use super::options;
use base::command_line::is_source;
use suite::scenario::{Arch, CodeKind, Cudart, Step, StepKind, Tool, Variant};

/// One way to make a remedy.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub remedy: Remedy,
    /// The step that it is made in. `None` is every one that it applies to.
    pub step: Option<String>,
    /// The file, option or architectures that it is about.
    pub words: Vec<String>,
}

fn names<'a>(steps: impl Iterator<Item = &'a Step>) -> Vec<String> {
    steps.map(|it| it.name.to_string()).collect()
}

/// The archives that a link names after `archive`, and that it may therefore need.
fn archives_below(variant: &Variant, archive: &Step) -> Vec<String> {
    let below = |link| {
        linked(variant, link)
            .into_iter()
            .skip_while(|it| it.name != archive.name)
            .skip(1)
    };
    let all = variant
        .steps
        .iter()
        .filter(|it| is_image(it))
        .flat_map(below);
    names(
        all.filter(|it| it.kind == StepKind::Archive && it.name != archive.name)
            .unique_by(|it| &it.name),
    )
}

/// The files that a link could be given: those that nothing uses first.
fn spare_inputs(variant: &Variant, link: &Step) -> Vec<String> {
    let has = chain(linked(variant, link), objects(variant, link)).collect_vec();
    let is_linkable =
        |it: &&Step| (is_library(it) || it.kind == StepKind::Object) && it.name != link.name;
    let built = variant.steps.iter().filter(is_linkable);
    let built = built.filter(|it| {
        !has.contains(it) || !link.inputs.contains(&it.name.to_string()) && is_library(it)
    });
    let is_used = |file: &str| {
        variant
            .steps
            .iter()
            .any(|it| it.inputs.iter().any(|it| it == file))
    };
    let sources = variant
        .sources
        .names()
        .filter(|it| is_source(it) && !is_used(it));
    let all = chain(sources.map(str::to_owned), names(built)).filter(|it| !has_main(variant, it));
    all.sorted_by_key(|it| is_used(it)).collect()
}

impl Edit {
    /// The likeliest first. `failed` is the step at which the build stops, if it does.
    pub fn all(remedy: Remedy, variant: &Variant, failed: Option<&Step>) -> Vec<Self> {
        let edit = |step: Option<&Step>, words: Vec<String>| Self {
            remedy,
            step: step.map(|it| it.name.to_string()),
            words,
        };
        let steps = || {
            variant
                .steps
                .iter()
                .rev()
                .sorted_by_key(|it| Some(*it) != failed)
        };
        let each = |fits: &dyn Fn(&Step) -> bool| {
            steps()
                .filter(|it| fits(it))
                .map(|it| edit(Some(it), Vec::new()))
                .collect_vec()
        };
        let with = |fits: fn(&Step) -> bool, words: &dyn Fn(&Step) -> Vec<Vec<String>>| {
            let of = |step| words(step).into_iter().map(move |it| edit(Some(step), it));
            steps().filter(|it| fits(it)).flat_map(of).collect_vec()
        };
        let singly = |words: Vec<String>| words.into_iter().map(|it| vec![it]).collect_vec();
        let everywhere =
            |words: Vec<Vec<String>>| words.into_iter().map(|it| edit(None, it)).collect_vec();
        let mut edits = match remedy {
            Remedy::WholeProgram => each(&|it| it.rdc),
            Remedy::SharedLayer => with(|it| it.kind == StepKind::Archive, &|it| {
                [archives_below(variant, it), Vec::new()]
                    .into_iter()
                    .unique()
                    .collect()
            }),
            Remedy::StaticLayer => each(&|it| it.kind == StepKind::Shared),
            Remedy::AsCuda => each(&|it| it.kind == StepKind::Object && !compiles_cuda(it)),
            Remedy::LinkOrder | Remedy::WholeArchive | Remedy::KeepLibraries => each(&is_image),
            Remedy::Libraries(_) => {
                each(&|it| is_image(it) || it.kind == StepKind::Command && Some(it) == failed)
            }
            Remedy::AddInput => with(is_image, &|it| singly(spare_inputs(variant, it))),
            Remedy::DropInput => with(Step::links, &|link| {
                let inputs = link
                    .inputs
                    .iter()
                    .filter(|it| !has_main(variant, it) && !is_source(it));
                // Only what the linker has objected to, as a program may do less without it.
                singly(
                    inputs
                        .filter(|_| failed.is_some())
                        .unique()
                        .cloned()
                        .collect(),
                )
            }),
            Remedy::Architecture => everywhere(singly(
                ["+native-real", "native", "native-real", "$(sm)a"]
                    .map(String::from)
                    .into(),
            )),
            Remedy::DropOption => everywhere(options::droppable(variant, failed)),
            Remedy::SameOptions => everywhere(options::unshared(variant)),
            Remedy::Define => everywhere(
                singly(options::tested_macros(variant))
                    .into_iter()
                    .filter(|_| failed.is_some())
                    .collect(),
            ),
            Remedy::RouteOption => {
                let own = failed
                    .iter()
                    .flat_map(|it| options::refusable(it))
                    .collect_vec();
                let routes = iproduct!(own, ["-Xlinker", "-Xcompiler"]);
                routes
                    .map(|(word, to)| edit(failed, vec![word, to.to_owned()]))
                    .collect()
            }
            _ => vec![edit(None, Vec::new())],
        };
        if matches!(remedy, Remedy::SharedLayer | Remedy::StaticLayer)
            && variant.steps.iter().any(|it| it.kind == StepKind::Cmake)
        {
            edits.push(edit(None, Vec::new()));
        }
        edits
    }

    /// `None` if it cannot be made, or changes nothing.
    pub fn made_in(&self, variant: &Variant) -> Option<Variant> {
        let mut after = variant.clone();
        for step in after.steps.iter_mut().filter(|it| self.is_for(it)) {
            match step.kind {
                StepKind::Cmake => self.make_in_cmake(step),
                _ => self.make_in_step(variant, step),
            }
        }
        self.rearrange(variant, &mut after)?;
        settled(variant, after)
    }

    fn is_for(&self, step: &Step) -> bool {
        self.step.iter().all(|it| it == step.name.as_str())
    }

    fn word(&self, at: usize) -> &str {
        self.words.get(at).map_or("", String::as_str)
    }

    fn set_architecture(&self, step: &mut Step) {
        match self.word(0) {
            "+native-real" => {
                let has_it = |it: &Arch| matches!(it, Arch::Target { sm: None, code } if *code != CodeKind::Virtual);
                if !step.arch.iter().any(has_it) {
                    step.arch.retain(|it| *it != Arch::None);
                    step.arch.push(Arch::Target {
                        sm: None,
                        code: CodeKind::Real,
                    });
                }
            }
            "$(sm)a" if step.kind != StepKind::Cmake => {
                set_architectures(step, vec![Arch::None]);
                step.flags
                    .push("-gencode=arch=compute_$(sm)a,code=sm_$(sm)a".to_owned());
            }
            word => set_architectures(step, vec![word.parse().unwrap_or(Arch::NATIVE)]),
        }
    }

    /// CMake's files are sources, so only its variables can be changed.
    fn make_in_cmake(&self, step: &mut Step) {
        let mut set = |variable: &str| step.flags.push(format!("-DCMAKE_{variable}"));
        match self.remedy {
            Remedy::Relocatable => set("CUDA_SEPARABLE_COMPILATION=ON"),
            Remedy::DeviceLink => set("CUDA_RESOLVE_DEVICE_SYMBOLS=ON"),
            Remedy::SharedRuntime => set("CUDA_RUNTIME_LIBRARY=Shared"),
            Remedy::PositionIndependent => set("POSITION_INDEPENDENT_CODE=ON"),
            Remedy::Architecture => self.set_architecture(step),
            Remedy::OneToolkit => step.toolkit = None,
            Remedy::StaticLayer | Remedy::OneCopy => {
                options::swap_value(step, "SHARED", "STATIC", "OFF")
            }
            Remedy::SharedLayer => options::swap_value(step, "STATIC", "SHARED", "ON"),
            _ => {}
        }
    }

    fn make_in_step(&self, variant: &Variant, step: &mut Step) {
        let is_nvccs =
            step.with == Tool::Nvcc && !matches!(step.kind, StepKind::Archive | StepKind::Command);
        let device_links = is_nvccs && step.links() && has_rdc(variant, step);
        let word = self.word(0).to_owned();
        match self.remedy {
            Remedy::Relocatable => step.rdc |= compiles_cuda(step),
            Remedy::WholeProgram => step.rdc = false,
            Remedy::SharedRuntime
                if is_image(step)
                    && (runtime(step).is_some() && step.with == Tool::Host
                        || has_cuda(variant, step)) =>
            {
                set_runtime(step, Cudart::Shared)
            }
            Remedy::StaticRuntime if is_image(step) && runtime(step).is_some() => {
                set_runtime(step, Cudart::Static)
            }
            Remedy::Architecture if compiles_cuda(step) || device_links => {
                self.set_architecture(step)
            }
            Remedy::SameArchitectures if device_links => match_objects(variant, step),
            Remedy::KeepConstants if device_links && may_have_equal_constants(variant, step) => {
                options::give(step, &["-Xnvlink=--ignore-host-info".to_owned()])
            }
            Remedy::PositionIndependent if !step.pic => {
                step.pic = true;
                drop_options(step, options::is_against_pic);
            }
            Remedy::OneToolkit => step.toolkit = None,
            Remedy::AsCuda => {
                step.with = Tool::Nvcc;
                step.flags.push("-x=cu".to_owned());
                let model = variant.steps.iter().find(|it| compiles_cuda(it));
                (step.rdc, step.arch) =
                    model.map_or((false, step.arch.clone()), |it| (it.rdc, it.arch.clone()));
            }
            Remedy::LinkOrder => order_inputs(variant, step),
            Remedy::AddInput if !word.ends_with(".cu") => {
                let is_it = |it: &String| it.starts_with('-') && options::names_library(it, &word);
                step.inputs.retain(|it| !is_it(it));
                step.libs.retain(|it| !is_it(&format!("-l{it}")));
                match word.ends_with(".o") || is_source(&word) {
                    true => step.inputs.insert(0, word),
                    false => step.inputs.push(word),
                }
            }
            Remedy::AddInput => step.inputs.insert(0, format!("{word}.o")),
            Remedy::DropInput => step.inputs.retain(|it| *it != word),
            Remedy::Libraries(libraries) if step.kind == StepKind::Command => {
                let words = chain(
                    ["L$(lib)".to_owned(), "L$(lib)/stubs".to_owned()],
                    libraries.iter().map(|it| format!("l{it}")),
                );
                step.command.extend(words.map(|it| format!("-{it}")));
            }
            Remedy::Libraries(["cudart"]) if runtime(step).is_some() => {}
            Remedy::Libraries(libraries) => {
                step.libs.retain(|own| {
                    !libraries
                        .iter()
                        .any(|it| it.strip_suffix("_static").unwrap_or(it) == own)
                });
                step.libs.extend(libraries.iter().map(|it| it.to_string()));
            }
            Remedy::SearchPath if is_image(step) => options::add_search_path(variant, step),
            Remedy::WholeArchive => options::wrap(
                variant,
                step,
                StepKind::Archive,
                "--whole-archive",
                "--no-whole-archive",
            ),
            Remedy::KeepLibraries => options::wrap(
                variant,
                step,
                StepKind::Shared,
                "--no-as-needed",
                "--as-needed",
            ),
            Remedy::Give(audience, option) => {
                let passed = |to| {
                    option
                        .split(' ')
                        .flat_map(|it| passing(step, to, it))
                        .collect()
                };
                let words: Vec<String> = match audience {
                    Audience::Nvcc if compiles_cuda(step) => vec![option.to_owned()],
                    Audience::DeviceLink if device_links => vec![option.to_owned()],
                    Audience::HostCompiler if compiles(step) => passed("-Xcompiler"),
                    Audience::Linker if is_image(step) => passed("-Xlinker"),
                    Audience::LibraryLinker if step.kind == StepKind::Shared => passed("-Xlinker"),
                    _ => Vec::new(),
                };
                options::give(step, &words);
            }
            Remedy::Take(option) => {
                drop_options(step, |it| <[&str; 2]>::from(it.parts()).contains(&option))
            }
            Remedy::DropOption => options::take(step, &self.words),
            Remedy::SameOptions if compiles(step) => options::share(step, &self.words),
            Remedy::Define if compiles(step) => options::give(step, &[format!("-D{word}")]),
            Remedy::RouteOption => options::route(step, &word, self.word(1)),
            _ => {}
        }
    }

    /// What concerns several steps at once.
    fn rearrange(&self, before: &Variant, after: &mut Variant) -> Option<()> {
        let images = names(after.steps.iter().filter(|it| is_image(it)));
        let relink = |after: &mut Variant| images.iter().try_for_each(|it| device_link(after, it));
        match self.remedy {
            Remedy::DeviceLink => relink(after)?,
            Remedy::Relocatable | Remedy::WholeProgram if after.steps != before.steps => {
                relink(after)?
            }
            Remedy::OneCopy => {
                for _ in &images {
                    let Some(group) = sharers(after) else { break };
                    merge(after, &group)?;
                }
            }
            Remedy::OneImage => merge(
                after,
                &Some(images_with_cuda(after)).filter(|it| it.len() > 1)?,
            )?,
            Remedy::SharedLayer | Remedy::StaticLayer => self
                .step
                .iter()
                .try_for_each(|it| change_kind(after, it, &self.words))?,
            Remedy::AddInput => {
                let source = self.word(0);
                if source.ends_with(".cu") {
                    let model = before
                        .steps
                        .iter()
                        .find(|it| it.kind == StepKind::Object && compiles_cuda(it));
                    let own = Step::named(
                        &format!("{source}.o"),
                        StepKind::Object,
                        vec![source.to_owned()],
                    )
                    .ok()?;
                    after.steps.push(model.map_or(own.clone(), |it| Step {
                        name: own.name,
                        inputs: own.inputs,
                        ..it.clone()
                    }));
                }
                device_link(after, self.step.as_ref()?)?;
            }
            Remedy::SharedRuntime if after.steps == before.steps => {}
            Remedy::SearchPath | Remedy::SharedRuntime => {
                if let Some(path) = after.run.as_mut().and_then(|it| it.library_path.as_mut()) {
                    path.retain(|it| it != "$(lib)");
                    path.insert(0, "$(lib)".to_owned());
                }
            }
            Remedy::Environment(name, value) => drop(
                after
                    .run
                    .as_mut()?
                    .env
                    .insert(name.to_owned(), value.to_owned()),
            ),
            _ => {}
        }
        Some(())
    }
}
