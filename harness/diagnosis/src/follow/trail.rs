//! Who needs a symbol, who has it, and who nearly has it.

use std::path::PathBuf;
use std::sync::OnceLock;

use itertools::Itertools;

use super::hunt::{Hunt, Sighting, Unit};
use super::name::{Difference, Name};
use super::places::Tier;
use super::scene::{Input, Scene, Stage};
use super::sources::{self, Source};
use crate::check::observed::is_installed;
use crate::error_text::faults::{Fault, Kind, Side};
use binary::Role;

/// The sightings that are of one name or near it.
type Related<'a> = OnceLock<Vec<(Difference, &'a Sighting)>>;

/// One symbol that is undefined, or defined twice.
pub struct Trail<'a> {
    pub scene: &'a Scene,
    pub fault: &'a Fault,
    pub name: Name,
    pub side: Side,
    hunt: &'a Hunt<'a>,
    sources: OnceLock<Vec<Source>>,
    /// By side and by tier.
    related: [[Related<'a>; 4]; 2],
}

impl<'a> Trail<'a> {
    pub fn new(hunt: &'a Hunt<'a>, fault: &'a Fault) -> Self {
        let side = match fault.kind {
            Kind::Undefined(side) | Kind::Twice(side) => side,
            _ => Side::Host,
        };
        let printed = Name::new(&fault.subject);
        // A linker prints it demangled, and the files say which symbol that is.
        let is_twice = matches!(fault.kind, Kind::Twice(_));
        let all = hunt.on_host(Tier::Inputs).iter();
        let all = all.filter(|it| {
            it.name.is_cxx() && it.is_definition() == is_twice && it.name.has_path_of(&printed)
        });
        let has_tag = |it: &Name| it.symbol.contains("cxx11");
        let is_defined = |name: &Name| {
            hunt.on_host(Tier::Inputs)
                .iter()
                .any(|it| it.is_linkable() && it.name.symbol == name.symbol)
        };
        let nearest = all.map(|it| &it.name).unique_by(|it| &it.symbol);
        let nearest = nearest.min_by_key(|it| {
            (
                it.distance(&printed),
                has_tag(it) != has_tag(&printed),
                is_defined(it),
            )
        });
        let is_printed = printed.is_cxx() && !printed.symbol.starts_with("_Z");
        Self {
            name: nearest.filter(|_| is_printed).cloned().unwrap_or(printed),
            scene: hunt.scene,
            sources: OnceLock::new(),
            related: Default::default(),
            fault,
            side,
            hunt,
        }
    }

    /// Those of a side that differ so from the name, definitions or not.
    pub fn seen(
        &self,
        side: Side,
        tier: Tier,
        difference: Difference,
    ) -> impl Iterator<Item = &'a Sighting> {
        let related = self.related[side as usize][tier as usize].get_or_init(|| {
            let all = match side {
                Side::Host => self.hunt.on_host(tier),
                Side::Device => self.hunt.on_device(tier),
            };
            all.iter()
                .filter_map(|it| Some((self.name.difference(&it.name)?, it)))
                .collect()
        });
        related
            .iter()
            .filter(move |it| it.0 == difference)
            .map(|it| it.1)
    }

    /// The library that `dlsym` was asked to find it in. The loader's words are those for an import.
    pub fn asked_library(&self) -> Option<&'a Input> {
        let is_asked = self.fault.kind == Kind::Unbound && self.user().is_none();
        self.scene.inputs.get(
            self.scene
                .input_called(self.fault.user.as_ref().filter(|_| is_asked)?)?,
        )
    }

    /// Its definitions in a tier, in any version and whatever their reach.
    pub fn defined_in(&self, tier: Tier) -> impl Iterator<Item = &'a Sighting> {
        self.seen(self.side, tier, Difference::None)
            .filter(|it| it.is_definition())
    }

    /// Those that would do, were they in the link.
    pub fn usable_in(&self, tier: Tier) -> impl Iterator<Item = &'a Sighting> {
        self.defined_in(tier).filter(|it| {
            let has_version = self.fault.version.is_none()
                || it.version.is_none()
                || it.version == self.fault.version;
            let is_relocatable = it
                .device
                .as_ref()
                .is_none_or(|on| on.role == Role::Relocatable && it.unit.is_object);
            it.is_linkable() && has_version && is_relocatable
        })
    }

    /// The definitions of another name, in the inputs and then in the project. Anything in a library
    /// that the user did not build, or an inline function, is like a name only by chance.
    pub fn near(&self, difference: Difference) -> Vec<&'a Sighting> {
        let in_tier = |tier| {
            let all = self
                .seen(self.side, tier, difference)
                .filter(|it| it.is_definition());
            let is_real = |it: &&Sighting| match difference {
                Difference::Internal => true,
                Difference::Arguments | Difference::Architectures => it.is_linkable(),
                _ => it.is_linkable() && (!it.is_mergeable || it.name.is_template()),
            };
            let is_systems =
                |it: &&Sighting| it.unit.path.parent().is_some_and(super::places::is_systems);
            all.filter(is_real)
                .sorted_by_cached_key(|it| (is_systems(it), it.name.distance(&self.name)))
                .collect_vec()
        };
        let own = in_tier(Tier::Inputs);
        if own.is_empty() {
            in_tier(Tier::Project)
        } else {
            own
        }
    }

    /// The inputs that need it, first the one that the tool names.
    pub fn users(&self) -> Vec<&'a Unit> {
        let named = self
            .fault
            .user
            .as_ref()
            .and_then(|it| self.scene.input_called(it));
        let all = self.seen(self.side, Tier::Inputs, Difference::None);
        let all = all.filter(|it| !it.is_definition()).map(|it| &it.unit);
        all.sorted_by_key(|it| (it.input != named, it.member.is_some(), !it.is_object))
            .collect()
    }

    pub fn user(&self) -> Option<&'a Unit> {
        self.users().first().copied()
    }

    /// The one of the command's own sources that can lack it. No tool says which that is.
    fn needing_source(&self) -> Option<&'a PathBuf> {
        let all = &self.scene.sources;
        let defines = |path: &PathBuf| self.sources().iter().any(|it| it.path == *path);
        let lacking = all.iter().filter(|it| all.len() == 1 || !defines(it));
        lacking.exactly_one().ok()
    }

    /// `main.o needs `f()``.
    pub fn need(&self) -> String {
        if let Some(library) = self.asked_library() {
            return format!(
                "The program looks up {} in {}",
                self.name,
                self.scene.show(&library.path)
            );
        }
        let user = self
            .user()
            .map(Unit::to_string)
            .or(self.fault.user.clone())
            .or_else(|| Some(self.scene.show(self.needing_source()?)));
        let version = self
            .fault
            .version
            .as_ref()
            .map(|it| format!(" in version {it}"));
        let side = if self.side == Side::Device {
            " in device code"
        } else {
            ""
        };
        format!(
            "{} needs {}{}{side}",
            user.unwrap_or("The build".to_owned()),
            self.name,
            version.unwrap_or_default()
        )
    }

    /// Its definitions in the project's sources.
    pub fn sources(&self) -> &[Source] {
        // What was installed is not built from them.
        let is_installed =
            self.scene.stage == Stage::Load && self.user().is_some_and(|it| is_installed(&it.path));
        let find = || {
            if is_installed {
                Vec::new()
            } else {
                sources::defining(self.scene, &self.name)
            }
        };
        self.sources.get_or_init(find)
    }
}
