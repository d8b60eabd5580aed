//! The files of the scenario that is being made: its sources, and the names of what its steps make.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::ImportError;
use super::allowed::{Account, AllowedFiles, LeftOut, Taken};
use super::call::{ToolCall, read_file, tidy};
use super::places::PathMap;
use base::command_line::is_library;
use base::support::process::watch::ReadFile;
use base::support::{IoContext, Result, files, pattern};
use suite::scenario::{FileName, Source, Sources, Step, StepKind};

pattern!(LIBRARY_NAME = r"^lib(.+)\.(a|so)$");
pattern!(PYTHONS = r"/(site-packages|dist-packages|lib/python[\d.]+)/");
// Every toolchain has these.
pattern!(
    USUAL_LIBRARY =
        r"^(c|m|dl|rt|pthread|util|stdc\+\+|gcc|gcc_s|cuda|cudart|cudart_static|cudadevrt)$"
);

pub struct DraftFiles<'a> {
    pub places: &'a PathMap,
    allowed: &'a AllowedFiles,
    pub sources: Sources,
    pub account: Account,
    /// The size of the sources.
    bytes: u64,
    /// Why each file was taken, by its path with the links followed.
    reasons: HashMap<PathBuf, Taken>,
    pub steps: Vec<Step>,
    /// As `-l` names them.
    pub libraries: BTreeSet<String>,
    /// Those that are run, besides the ones of every toolchain.
    pub programs: BTreeSet<String>,
    /// Objects and libraries of the project that the build did not make.
    pub prebuilt: BTreeSet<String>,
    /// By the call that made it and its real path, the step of each file.
    made: HashMap<(usize, PathBuf), FileName>,
    /// The last call that makes each name.
    last_makers: HashMap<String, usize>,
    names: HashSet<String>,
    /// What `take` gave for each file, which most steps have in common.
    known: BTreeMap<(PathBuf, PathBuf), Option<String>>,
}

impl<'a> DraftFiles<'a> {
    pub fn new(
        places: &'a PathMap,
        allowed: &'a AllowedFiles,
        calls: &[(usize, &ToolCall<'_>)],
    ) -> Self {
        let named =
            |(at, call): &(_, &ToolCall<'_>)| Some((places.own_name(call.output.as_ref()?)?, *at));
        Self {
            last_makers: calls.iter().filter_map(named).collect(),
            programs: BTreeSet::new(),
            places,
            allowed,
            sources: Sources::default(),
            account: Account::default(),
            bytes: 0,
            reasons: HashMap::new(),
            steps: Vec::new(),
            libraries: BTreeSet::new(),
            prebuilt: BTreeSet::new(),
            made: HashMap::new(),
            names: HashSet::new(),
            known: BTreeMap::new(),
        }
    }

    /// The name for what call `at` makes at `path`. Where a later call replaces that, it has a number.
    pub fn output_name(&self, at: usize, path: &Path) -> Result<FileName> {
        let name = self
            .places
            .own_name(path)
            .unwrap_or(files::name_of(path).to_owned());
        if self.last_makers.get(&name).is_none_or(|last| *last == at) && !self.sources.has(&name) {
            return Ok(name.parse()?);
        }
        let ending = path
            .extension()
            .map_or(String::new(), |it| format!(".{}", it.display()));
        let stem = name.strip_suffix(&ending).unwrap_or(&name);
        Ok(format!("{stem}.{at}{ending}").parse()?)
    }

    /// Adds the step that stands for call `at` making `path`.
    pub fn add(&mut self, at: usize, call: &ToolCall<'_>, path: &Path, step: Step) {
        let written = call.invocation.wrote.iter();
        for real in written.filter(|it| it.file_name() == path.file_name()) {
            self.made.insert((at, real.clone()), step.name.clone());
        }
        self.names.insert(step.name.to_string());
        self.steps.push(step);
    }

    /// The step that made what was read.
    pub fn maker_of(&self, file: &ReadFile) -> Option<&FileName> {
        self.made.get(file.maker.as_ref()?)
    }

    /// The members of an archive that a new step is to add to. Its own step is taken back, unless
    /// another has read it. `None` if it was not made of its members by `ar`.
    pub fn reopen(&mut self, name: &FileName) -> Option<Vec<String>> {
        let is_it = |it: &Step| it.name == *name && it.kind == StepKind::Archive;
        let at = self.steps.iter().rposition(is_it)?;
        let reads_it = |step: &Step| step.files().any(|it| it == name.as_str());
        if self.steps[at..].iter().any(reads_it) {
            return Some(self.steps[at].inputs.clone());
        }
        self.names.remove(name.as_str());
        Some(self.steps.remove(at).inputs)
    }

    pub fn is_step(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// Whether `name` is a step or a source.
    pub fn has(&self, name: &str) -> bool {
        self.is_step(name) || self.sources.has(name)
    }

    /// Takes a file that `call` read, if that is an input of it or is allowed.
    pub fn take_for(&mut self, call: &ToolCall<'_>, file: &ReadFile) -> Result<Option<String>> {
        if let Some(name) = self.known.get(&(file.path.clone(), file.content.clone())) {
            return Ok(name.clone());
        }
        // Telling an input from the rest takes time, and the system's files stay anyway.
        let path = self.places.settle(&tidy(&file.path));
        let stays = self.places.is_installed(&path) && !self.places.is_in_project(&path);
        match stays || call.is_input(file) {
            true => self.take(file, Taken::Build),
            false => self.offer(file),
        }
    }

    /// Takes a file that is no input of the build, if it is allowed or the scenario has its content.
    pub fn offer(&mut self, file: &ReadFile) -> Result<Option<String>> {
        let made = file.maker.as_ref().map(|_| Taken::Build);
        let reason = made.or(self.reasons.get(&file.real).copied());
        if let Some(reason) = reason.or(self.allowed.reason(&file.real)) {
            return self.take(file, reason);
        }
        let path = tidy(&file.path);
        match self.is_outside_library(&path) {
            true => self.leave_out(&path, LeftOut::Machine),
            false => self.leave_out(&path, LeftOut::Private),
        }
        Ok(None)
    }

    fn is_outside_library(&self, path: &Path) -> bool {
        is_library(path) && !self.places.is_in_project(path)
    }

    /// Nobody misses what is installed on the machine.
    pub fn leave_out(&mut self, path: &Path, reason: LeftOut) {
        let settled = self.places.settle(path);
        let is_installed = self.places.is_installed(&settled) && !self.places.is_in_project(path)
            || PYTHONS.is_match(&settled.to_string_lossy()) && self.places.own_name(path).is_none();
        if !is_installed {
            self.account.left_out.insert(path.to_owned(), reason);
        }
    }

    /// Makes a file a part of the scenario, and returns its name there. `None` for one that stays
    /// on the machine.
    pub fn take(&mut self, file: &ReadFile, reason: Taken) -> Result<Option<String>> {
        let key = (file.path.clone(), file.content.clone());
        if !self.known.contains_key(&key) {
            let name = self.take_new(file, reason)?;
            self.known.insert(key.clone(), name);
        }
        Ok(self.known[&key].clone())
    }

    /// The same for a program, which the kernel reads with no call that is seen. One that the build
    /// did not make must be named by the command, or be allowed.
    pub fn take_program(&mut self, path: &Path, is_named: bool) -> Result<Option<String>> {
        let Ok(real) = path.canonicalize() else {
            return Ok(None);
        };
        let digest = files::digest_file(&real)?;
        let size = |path: &Path| path.metadata().ok().map(|it| it.len());
        let is_same = |(_, made): &&(usize, PathBuf)| {
            *made == real
                || size(made) == size(&real)
                    && files::digest_file(made).is_ok_and(|it| it == digest)
        };
        let makers = self.made.keys().filter(is_same);
        let maker = makers.max_by_key(|(at, made)| (*made == real, *at));
        let is_own = self.places.is_in_project(path) && self.places.is_in_project(&real);
        let file = read_file(path.to_owned(), real.clone(), maker.cloned());
        match is_named && is_own {
            true => self.take(&file, Taken::Named),
            false => self.offer(&file),
        }
    }

    fn take_new(&mut self, file: &ReadFile, reason: Taken) -> Result<Option<String>> {
        let path = tidy(&file.path);
        let name = self.places.own_name(&path);
        if let Some((maker, (_, made))) = self.maker_of(file).cloned().zip(file.maker.as_ref()) {
            return match name {
                Some(name) if !self.is_step(&name) && !self.last_makers.contains_key(&name) => {
                    self.add_copy(&maker, &name, *made == file.real)?;
                    Ok(Some(name))
                }
                Some(name) if self.is_copy_of(&name, &maker) => Ok(Some(name)),
                _ => Ok(Some(maker.to_string())),
            };
        }
        let is_named = self.allowed.reason(&file.real) == Some(Taken::Named);
        let Some(name) = name.filter(|_| is_named || !self.is_outside_library(&path)) else {
            self.leave_out(&path, LeftOut::Machine);
            return Ok(None);
        };
        if !self.has(&name) {
            let about = file.content.metadata().doing("read", &file.path)?;
            if let Err(limit) =
                Sources::check_size(self.sources.0.len() + 1, self.bytes + about.len())
            {
                // A library can be searched for where it is.
                let is_linked = is_library(&path) && path.extension().is_none_or(|it| it != "o");
                if reason == Taken::Build && !is_linked {
                    return Err(ImportError::TooLarge(path, limit).into());
                }
                self.account.left_out.insert(path, LeftOut::TooLarge);
                return Ok(None);
            }
            let bytes = std::fs::read(&file.content).doing("read", &file.path)?;
            let executable = files::is_executable(&about);
            self.bytes += about.len();
            self.reasons.insert(file.real.clone(), reason);
            let origin = (file.real.clone(), reason);
            self.account.taken.insert(name.clone(), origin);
            self.account.left_out.remove(&path);
            // A checkout from Windows may have the mode on every source.
            let is_program = bytes.starts_with(b"#!") || bytes.contains(&0);
            let source = Source::new(&bytes, executable && is_program);
            self.sources.0.insert(name.parse()?, source);
            self.prebuilt
                .extend((reason == Taken::Build && is_library(&path)).then(|| name.clone()));
        }
        Ok(Some(name))
    }

    fn is_copy_of(&self, name: &str, maker: &FileName) -> bool {
        let mut steps = self.steps.iter().filter(|it| it.name.as_str() == name);
        steps.any(|it| it.is_plain_command() && it.needs == [maker.as_str()])
    }

    /// A second name for what a step made, as a library's SONAME is.
    pub fn add_copy(&mut self, of: &FileName, name: &str, is_link: bool) -> Result<()> {
        let verb: &[&str] = if is_link { &["ln", "-sr"] } else { &["cp"] };
        let words = verb.iter().copied().chain([of.as_str(), name]);
        self.names.insert(name.to_owned());
        self.steps.push(Step {
            needs: vec![of.to_string()],
            ..Step::command(name.parse()?, words)
        });
        Ok(())
    }

    /// Notes a library that a step names and that stays on the machine.
    pub fn require(&mut self, library: &Path) {
        let name = LIBRARY_NAME.captures(files::name_of(library));
        let name = name.map(|found| found[1].to_owned());
        self.libraries
            .extend(name.filter(|it| !USUAL_LIBRARY.is_match(it)));
    }
}
