//! A random way to build some files of a program.

use std::collections::BTreeSet;

use super::program::{HEADER, Program};
use super::random::Random;
use base::support::join;
use suite::model::Outcome;
use suite::scenario::{BadName, Cudart, RunSpec, Source, Sources, Step, StepKind, Tool, Variant};

/// So many seeds in a row share their sources and their ways to compile, and so their objects.
pub const SEEDS_PER_PROGRAM: u64 = 50;

/// How the files of one seed are compiled.
#[derive(Clone)]
struct Profile {
    all_rdc: bool,
    lto: bool,
    opt_level: Option<u32>,
    visibility: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Program,
    Linked,
    Opened,
}

/// An executable or a shared library.
struct Image {
    name: String,
    role: Role,
    files: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Packing {
    Archive,
    Object,
    Shared,
}

pub struct Graph {
    program: Program,
    profile: Profile,
    /// The user files, in the order in which they are run.
    users: Vec<usize>,
    random: Random,
    steps: Vec<Step>,
}

fn profile(random: &mut Random) -> Profile {
    Profile {
        all_rdc: random.percent(35),
        lto: random.percent(10),
        opt_level: random.percent(45).then_some(2),
        visibility: random.pick([
            None,
            None,
            None,
            Some("-fvisibility=hidden"),
            Some("-fvisibility-inlines-hidden"),
        ]),
    }
}

fn step(name: &str, kind: StepKind, inputs: Vec<String>) -> Result<Step, BadName> {
    Ok(Step::new(name.parse()?, kind, inputs))
}

impl Graph {
    pub fn new(seed: u64) -> Self {
        let mut shared = Random::new(seed / SEEDS_PER_PROGRAM, 0);
        let program = Program::new(&mut shared);
        let profiles = [profile(&mut shared), profile(&mut shared)];
        let mut random = Random::new(seed, 1);
        let mut users = random.shuffled(Program::FIRST_USER..program.files.len());
        users.truncate(random.pick([1, 2, 2, 2, 3]));
        Self {
            profile: profiles[random.below(profiles.len())].clone(),
            steps: Vec::new(),
            program,
            users,
            random,
        }
    }

    fn needs(&self, files: &[usize]) -> BTreeSet<usize> {
        files
            .iter()
            .flat_map(|it| &self.program.files[*it].needs)
            .copied()
            .collect()
    }

    fn files(&self) -> Vec<usize> {
        self.needs(&self.users)
            .into_iter()
            .chain(self.users.iter().copied())
            .collect()
    }

    fn name(&self, file: usize) -> &str {
        &self.program.files[file].name
    }

    fn is_rdc(&self, file: usize) -> bool {
        self.profile.all_rdc || self.program.files[file].needs_rdc
    }

    fn lto_flag(&self, is_rdc: bool) -> Option<String> {
        (self.profile.lto && is_rdc).then(|| "-dlto".to_owned())
    }

    fn objects(&self) -> Result<Vec<Step>, BadName> {
        let object = |file: usize| {
            let (name, rdc) = (self.name(file), self.is_rdc(file));
            let visibility = self.profile.visibility.map(|it| format!("-Xcompiler={it}"));
            Ok(Step {
                rdc,
                flags: self.lto_flag(rdc).into_iter().chain(visibility).collect(),
                opt_level: self.profile.opt_level,
                ..step(
                    &format!("{name}.o"),
                    StepKind::Object,
                    vec![format!("{name}.cu")],
                )?
            })
        };
        self.files().into_iter().map(object).collect()
    }

    /// The program first. The others are named in the order in which they are first used.
    fn place_users(&mut self) -> Vec<Image> {
        let mut images = vec![Image {
            name: "app".to_owned(),
            role: Role::Program,
            files: Vec::new(),
        }];
        for &user in &self.users {
            let role = self.random.pick([
                Role::Program,
                Role::Linked,
                Role::Linked,
                Role::Opened,
                Role::Opened,
            ]);
            let joins = role == Role::Program || self.random.percent(25);
            let name = format!(
                "lib{}{}.so",
                if role == Role::Opened {
                    "plugin"
                } else {
                    "part"
                },
                images.len()
            );
            match images.iter_mut().find(|it| it.role == role && joins) {
                Some(image) => image.files.push(user),
                None => images.push(Image {
                    name,
                    role,
                    files: vec![user],
                }),
            }
        }
        images
    }

    /// Links `files`, with `others` after them. `packed` are the files in those that are archives.
    fn link(
        &mut self,
        name: &str,
        files: &[usize],
        others: Vec<String>,
        packed: &[usize],
    ) -> Result<(), BadName> {
        let is_program = name == "app";
        let objects = Vec::from_iter(files.iter().map(|it| format!("{}.o", self.name(*it))));
        let mut inputs = self.random.shuffled(objects);
        let has_rdc = files.iter().chain(packed).any(|it| self.is_rdc(*it));
        let has_cuda = !files.is_empty();
        let by_nvcc = has_cuda && self.random.percent(if has_rdc { 30 } else { 10 });
        // A library's device link is forgotten now and then, which no linker minds.
        if has_rdc && !by_nvcc && (is_program || !self.random.percent(3)) {
            let archives = others.iter().filter(|it| it.ends_with(".a")).cloned();
            let linked = format!("{}-dlink.o", name.trim_end_matches(".so"));
            let mut objects = inputs.clone();
            objects.sort();
            self.steps.push(Step {
                flags: Vec::from_iter(self.lto_flag(true)),
                ..step(
                    &linked,
                    StepKind::DeviceLink,
                    objects.into_iter().chain(archives).collect(),
                )?
            });
            inputs.push(linked);
        }
        inputs.extend(is_program.then(|| "main.cpp".to_owned()));
        inputs.extend(others);
        let choices: &[(usize, &str)] = match is_program {
            true => &[
                (15, "--export-dynamic"),
                (10, "--gc-sections"),
                (12, "--strip-all"),
            ],
            false => &[
                (10, "-Bsymbolic"),
                (5, "-Bsymbolic-functions"),
                (8, "--exclude-libs=ALL"),
                (10, "--gc-sections"),
                (12, "--strip-all"),
            ],
        };
        let chosen = choices
            .iter()
            .filter(|(chance, _)| self.random.percent(*chance));
        let mut flags = Vec::from_iter(
            chosen.map(|(_, it)| format!("{}{it}", if by_nvcc { "-Xlinker=" } else { "-Wl," })),
        );
        flags.extend(self.lto_flag(has_rdc && by_nvcc));
        flags.extend(
            (is_program && !by_nvcc && self.random.percent(15)).then(|| "-no-pie".to_owned()),
        );
        let cudart = self.random.pick([Cudart::Static, Cudart::Shared]);
        self.steps.push(Step {
            with: if by_nvcc { Tool::Nvcc } else { Tool::Host },
            cudart: has_cuda.then_some(cudart),
            libs: Vec::from_iter(is_program.then(|| "dl".to_owned())),
            flags,
            ..step(
                name,
                if is_program {
                    StepKind::Executable
                } else {
                    StepKind::Shared
                },
                inputs,
            )?
        });
        Ok(())
    }

    fn main_source(&self, images: &[Image], mode: &str) -> String {
        let (mut declarations, mut body, mut opened) =
            (String::new(), String::new(), BTreeSet::new());
        for user in &self.users {
            let entry = format!("run_{}", self.name(*user));
            let plugin = images
                .iter()
                .find(|it| it.role == Role::Opened && it.files.contains(user));
            let Some(Image { name, .. }) = plugin else {
                declarations += &format!("extern \"C\" void {entry}();\n");
                body += &format!("  {entry}();\n");
                continue;
            };
            let handle = name.trim_start_matches("lib").trim_end_matches(".so");
            if opened.insert(name) {
                body += &format!(
                    "  void* {handle} = dlopen(\"./{name}\", {mode});\n  if (!{handle}) return puts(dlerror()), 1;\n"
                );
            }
            body += &format!("  ((void (*)())dlsym({handle}, \"{entry}\"))();\n");
        }
        format!("#include <dlfcn.h>\n#include <stdio.h>\n{declarations}int main() {{\n{body}}}\n")
    }

    fn variant(&self, main: &str, steps: Vec<Step>) -> Result<Variant, BadName> {
        let own = self.files().into_iter().map(|it| {
            (
                format!("{}.cu", self.name(it)),
                self.program.files[it].text(),
            )
        });
        let shared = [(HEADER, self.program.header.as_str()), ("main.cpp", main)];
        let texts = own.chain(shared.map(|(name, text)| (name.to_owned(), text.to_owned())));
        let sources =
            texts.map(|(name, text)| Ok((name.parse()?, Source::new(text.as_bytes(), false))));
        let sources = Sources(sources.collect::<Result<_, BadName>>()?);
        Ok(Variant::new(
            sources,
            steps,
            Some(RunSpec::default()),
            vec![Outcome::Success.into()],
        ))
    }

    /// The seed's own build.
    pub fn built_at_random(mut self) -> Result<Variant, BadName> {
        self.steps = self.objects()?;
        let images = self.place_users();
        let mut packings = Vec::new();
        for core in self.needs(&self.users) {
            // A device link cannot reach into a shared library.
            let is_bound = self
                .users
                .iter()
                .any(|it| self.program.files[*it].device_needs.contains(&core));
            let packing = self.random.pick([
                Packing::Archive,
                Packing::Archive,
                Packing::Object,
                Packing::Shared,
                Packing::Shared,
            ]);
            let packing = if is_bound && packing == Packing::Shared {
                Packing::Archive
            } else {
                packing
            };
            let (name, object) = (
                format!("lib{}", self.name(core)),
                format!("{}.o", self.name(core)),
            );
            match packing {
                Packing::Archive => {
                    self.steps
                        .push(step(&format!("{name}.a"), StepKind::Archive, vec![object])?)
                }
                Packing::Shared => self.link(&format!("{name}.so"), &[core], Vec::new(), &[])?,
                Packing::Object => {}
            }
            packings.push((core, packing));
        }
        for image in images.iter().rev() {
            let needs = self.needs(&image.files);
            let packed = |wanted| {
                let own = packings
                    .iter()
                    .filter(|(core, it)| *it == wanted && needs.contains(core));
                Vec::from_iter(own.map(|(core, _)| *core))
            };
            let named = |wanted, ending| {
                Vec::from_iter(
                    packed(wanted)
                        .into_iter()
                        .map(|it| format!("lib{}.{ending}", self.name(it))),
                )
            };
            let parts = images
                .iter()
                .filter(|it| it.role == Role::Linked && image.role == Role::Program);
            let libraries = named(Packing::Shared, "so")
                .into_iter()
                .chain(parts.map(|it| it.name.clone()));
            let (archives, libraries) = (named(Packing::Archive, "a"), Vec::from_iter(libraries));
            let others = [archives, self.random.shuffled(libraries)].concat();
            self.link(
                &image.name,
                &[image.files.clone(), packed(Packing::Object)].concat(),
                others,
                &packed(Packing::Archive),
            )?;
        }
        let mode = [
            self.random.pick(["RTLD_NOW", "RTLD_LAZY"]),
            self.random.pick(["RTLD_LOCAL", "RTLD_GLOBAL"]),
        ];
        self.variant(
            &self.main_source(&images, &join(mode, " | ")),
            self.steps.clone(),
        )
    }

    /// The same objects in one program, where no arrangement can be to blame.
    pub fn built_plainly(&self) -> Result<Variant, BadName> {
        let mut steps = self.objects()?;
        let inputs = steps
            .iter()
            .map(|it| it.name.to_string())
            .chain(["main.cpp".to_owned()]);
        steps.push(Step {
            flags: Vec::from_iter(self.lto_flag(steps.iter().any(|it| it.rdc))),
            ..step("app", StepKind::Executable, inputs.collect())?
        });
        self.variant(&self.main_source(&[], ""), steps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use suite::scenario::testing::scenario;
    use suite::scenario::{Layout, to_yaml};

    #[test]
    fn a_seed_is_one_scenario_that_reads_back_and_seeds_differ() {
        let mut fingerprints = BTreeSet::new();
        for seed in (0..3000).step_by(31).chain([u64::MAX]) {
            let variant = Graph::new(seed).built_at_random().unwrap();
            let yaml = to_yaml(
                &variant,
                &Layout {
                    title: "t",
                    ..Layout::default()
                },
            )
            .unwrap();
            assert_eq!(
                scenario(&yaml).variants[0],
                Graph::new(seed).built_at_random().unwrap(),
                "{yaml}"
            );
            assert!(!yaml.contains("for (") && !yaml.contains("while"), "{yaml}");
            assert!(fingerprints.insert(variant.fingerprint));
        }
    }
}
