//! A random way to build some files of a program.

use std::collections::{BTreeSet, HashMap};

use base::support::Result;
use itertools::{Itertools, chain};

use super::program::{HEADER, RandomProgram};
use super::random::Random;

use suite::model::Outcome;
use suite::scenario::{Cudart, RunSpec, Source, Sources, Step, StepKind, Tool, Variant};

/// So many seeds in a row share their sources and their ways to compile, and so their objects.
pub const SEEDS_PER_PROGRAM: u64 = 50;

/// With the chance of each in a hundred.
const LIBRARY_FLAGS: [(usize, &str); 3] = [
    (10, "-Bsymbolic"),
    (5, "-Bsymbolic-functions"),
    (8, "--exclude-libs=ALL"),
];

/// How the files of one seed are compiled.
#[derive(Clone, Copy)]
struct CompileProfile {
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
struct LinkedFile {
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

const PACKINGS: [(usize, Packing); 3] = [
    (2, Packing::Archive),
    (1, Packing::Object),
    (2, Packing::Shared),
];

pub struct LinkGraph {
    program: RandomProgram,
    profile: CompileProfile,
    /// The user files, in the order in which they are run.
    users: Vec<usize>,
    random: Random,
    steps: Vec<Step>,
}

fn profile(random: &mut Random) -> CompileProfile {
    CompileProfile {
        all_rdc: random.percent(35),
        lto: random.percent(10),
        opt_level: random.percent(45).then_some(2),
        visibility: random.pick_weighted(&[
            (3, None),
            (1, Some("-fvisibility=hidden")),
            (1, Some("-fvisibility-inlines-hidden")),
        ]),
    }
}

impl LinkGraph {
    pub fn new(seed: u64) -> Self {
        let mut shared = Random::new(seed / SEEDS_PER_PROGRAM, 0);
        let program = RandomProgram::new(&mut shared);
        let profiles = [profile(&mut shared), profile(&mut shared)];
        let mut random = Random::new(seed, 1);
        let mut users = random.shuffled(RandomProgram::FIRST_USER..program.files.len());
        users.truncate(random.pick([1, 2, 2, 2, 3]));
        Self {
            profile: random.pick(profiles),
            steps: Vec::new(),
            program,
            users,
            random,
        }
    }

    fn needs(&self, files: &[usize]) -> BTreeSet<usize> {
        let needs = files.iter().flat_map(|it| &self.program.files[*it].needs);
        needs.copied().collect()
    }

    fn files(&self) -> Vec<usize> {
        chain(self.needs(&self.users), self.users.clone()).collect()
    }

    fn name(&self, file: usize) -> &str {
        &self.program.files[file].name
    }

    fn object(&self, file: usize) -> String {
        format!("{}.o", self.name(file))
    }

    fn is_rdc(&self, file: usize) -> bool {
        self.profile.all_rdc || self.program.files[file].needs_rdc
    }

    fn lto_flag(&self, is_rdc: bool) -> Option<String> {
        (self.profile.lto && is_rdc).then(|| "-dlto".to_owned())
    }

    fn objects(&self) -> Result<Vec<Step>> {
        let object = |file: usize| {
            let (source, rdc) = (format!("{}.cu", self.name(file)), self.is_rdc(file));
            let visibility = self.profile.visibility.map(|it| format!("-Xcompiler={it}"));
            Ok(Step {
                rdc,
                flags: self.lto_flag(rdc).into_iter().chain(visibility).collect(),
                opt_level: self.profile.opt_level,
                ..Step::named(&self.object(file), StepKind::Object, vec![source])?
            })
        };
        self.files().into_iter().map(object).collect()
    }

    /// The program first. The others are named in the order in which they are first used.
    fn place_users(&mut self) -> Vec<LinkedFile> {
        let mut images = vec![LinkedFile {
            name: "app".to_owned(),
            role: Role::Program,
            files: Vec::new(),
        }];
        for &user in &self.users {
            let role = self.random.pick_weighted(&[
                (1, Role::Program),
                (2, Role::Linked),
                (2, Role::Opened),
            ]);
            let joins = role == Role::Program || self.random.percent(25);
            let kind = match role {
                Role::Opened => "plugin",
                _ => "part",
            };
            let (name, files) = (format!("lib{kind}{}.so", images.len()), vec![user]);
            match images.iter_mut().find(|it| it.role == role && joins) {
                Some(image) => image.files.push(user),
                None => images.push(LinkedFile { name, role, files }),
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
    ) -> Result<()> {
        let is_program = name == "app";
        let objects = files.iter().map(|it| self.object(*it)).collect_vec();
        let mut inputs = self.random.shuffled(objects);
        let has_rdc = files.iter().chain(packed).any(|it| self.is_rdc(*it));
        let has_cuda = !files.is_empty();
        let by_nvcc = has_cuda && self.random.percent(if has_rdc { 30 } else { 10 });
        // A library's device link is forgotten now and then, which no linker minds.
        if has_rdc && !by_nvcc && (is_program || !self.random.percent(3)) {
            let archives = others.iter().filter(|it| it.ends_with(".a")).cloned();
            let linked = format!("{}-dlink.o", name.trim_end_matches(".so"));
            let own = inputs.iter().cloned().sorted().chain(archives).collect();
            self.steps.push(Step {
                flags: Vec::from_iter(self.lto_flag(true)),
                ..Step::named(&linked, StepKind::DeviceLink, own)?
            });
            inputs.push(linked);
        }
        inputs.extend(is_program.then(|| "main.cpp".to_owned()));
        inputs.extend(others);
        let (kind, own): (_, &[(usize, &str)]) = match is_program {
            true => (StepKind::Executable, &[(15, "--export-dynamic")]),
            false => (StepKind::Shared, &LIBRARY_FLAGS),
        };
        let choices = chain(own, &[(10, "--gc-sections"), (12, "--strip-all")]);
        let chosen = choices.filter(|(chance, _)| self.random.percent(*chance));
        let option = if by_nvcc { "-Xlinker=" } else { "-Wl," };
        let mut flags = chosen.map(|(_, it)| format!("{option}{it}")).collect_vec();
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
            ..Step::named(name, kind, inputs)?
        });
        Ok(())
    }

    fn main_source(&self, images: &[LinkedFile], mode: &str) -> String {
        let (mut declarations, mut body, mut opened) =
            (String::new(), String::new(), BTreeSet::new());
        for user in &self.users {
            let entry = format!("run_{}", self.name(*user));
            let opens = |it: &&LinkedFile| it.role == Role::Opened && it.files.contains(user);
            let Some(LinkedFile { name, .. }) = images.iter().find(opens) else {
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

    fn variant(&self, main: &str, steps: Vec<Step>) -> Result<Variant> {
        let own = self.files().into_iter().map(|it| &self.program.files[it]);
        let own = own.map(|it| (format!("{}.cu", it.name), it.text()));
        let shared = [(HEADER, self.program.header.as_str()), ("main.cpp", main)];
        let mut sources = Sources::default();
        for (name, text) in own.chain(shared.map(|(name, text)| (name.into(), text.into()))) {
            sources
                .0
                .insert(name.parse()?, Source::new(text.as_bytes(), false));
        }
        let expect = vec![Outcome::Success.into()];
        Ok(Variant::new(
            sources,
            steps,
            Some(RunSpec::default()),
            expect,
        ))
    }

    /// The seed's own build.
    pub fn built_at_random(mut self) -> Result<Variant> {
        self.steps = self.objects()?;
        let images = self.place_users();
        let mut packings = HashMap::new();
        for core in self.needs(&self.users) {
            // A device link cannot reach into a shared library.
            let mut users = self.users.iter().map(|it| &self.program.files[*it]);
            let is_bound = users.any(|it| it.device_needs.contains(&core));
            let packing = match self.random.pick_weighted(&PACKINGS) {
                Packing::Shared if is_bound => Packing::Archive,
                packing => packing,
            };
            let (name, own) = (format!("lib{}", self.name(core)), vec![self.object(core)]);
            match packing {
                Packing::Archive => {
                    self.steps
                        .push(Step::named(&format!("{name}.a"), StepKind::Archive, own)?)
                }
                Packing::Shared => self.link(&format!("{name}.so"), &[core], Vec::new(), &[])?,
                Packing::Object => {}
            }
            packings.insert(core, packing);
        }
        for image in images.iter().rev() {
            let needs = self.needs(&image.files);
            let packed =
                |wanted| Vec::from_iter(needs.iter().copied().filter(|it| packings[it] == wanted));
            let named = |wanted, ending| {
                let name = |it| format!("lib{}.{ending}", self.name(it));
                packed(wanted).into_iter().map(name).collect_vec()
            };
            let (archives, mut libraries) =
                (named(Packing::Archive, "a"), named(Packing::Shared, "so"));
            if image.role == Role::Program {
                let parts = images.iter().filter(|it| it.role == Role::Linked);
                libraries.extend(parts.map(|it| it.name.clone()));
            }
            let others = [archives, self.random.shuffled(libraries)].concat();
            let files = [image.files.clone(), packed(Packing::Object)].concat();
            self.link(&image.name, &files, others, &packed(Packing::Archive))?;
        }
        let mode = [
            self.random.pick(["RTLD_NOW", "RTLD_LAZY"]),
            self.random.pick(["RTLD_LOCAL", "RTLD_GLOBAL"]),
        ];
        let main = self.main_source(&images, &mode.join(" | "));
        self.variant(&main, self.steps.clone())
    }

    /// The same objects in one program, where no arrangement can be to blame.
    pub fn built_plainly(&self) -> Result<Variant> {
        let mut steps = self.objects()?;
        let objects = steps.iter().map(|it| it.name.to_string());
        let inputs = objects.chain(["main.cpp".to_owned()]);
        steps.push(Step {
            flags: Vec::from_iter(self.lto_flag(steps.iter().any(|it| it.rdc))),
            ..Step::named("app", StepKind::Executable, inputs.collect())?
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
            let [variant, again] =
                [seed; 2].map(|it| LinkGraph::new(it).built_at_random().unwrap());
            let yaml = to_yaml(&variant, &Layout::default()).unwrap();
            assert_eq!(scenario(&yaml).variants[0], again, "{yaml}");
            assert!(!yaml.contains("for (") && !yaml.contains("while"), "{yaml}");
            assert!(fingerprints.insert(variant.fingerprint));
        }
    }
}
