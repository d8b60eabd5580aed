//! Weighs the known wordings, the scenarios and `check`'s findings, and says how sure the result is.

use super::cause::CAUSES;
use super::score::score;
use super::wording::{Hit, Phase};
use super::{Evidence, Match, Pitfall, Query};
use crate::model::{Finding, Severity};

/// How many causes a list takes from the scenarios, where the table gives none.
const MOST_LISTED: usize = 5;
/// How many of the user's own scenarios join a list from the table.
const MOST_OWN: usize = 2;
/// The worth of the words that make a text a description of one scenario, and not just its error.
const DESCRIBED: f64 = 2.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// The text is a scenario's id.
    Scenario,
    /// The error nearly always has this cause.
    Cause,
    /// `check` found this cause in the files.
    Confirmed,
    /// The error has several causes.
    Undecided,
    /// The error is usually no problem of building, linking or loading.
    NotLinking,
    Unknown,
}

pub struct Candidate<'a> {
    /// A scenario's id, or the name of a cause that no scenario reproduces.
    pub name: &'a str,
    pub pitfall: Option<&'a Pitfall>,
    pub title: &'a str,
    /// What tells it from the others.
    pub when: Option<&'a str>,
    pub fix: Option<&'a str>,
    /// What `check` found of it.
    pub findings: Vec<Finding>,
    is_link_problem: bool,
}

impl<'a> Candidate<'a> {
    /// `None` for a scenario that could not be read.
    fn new(name: &'a str, pitfalls: &'a [Pitfall]) -> Option<Self> {
        let pitfall = pitfalls.iter().find(|it| it.scenario.id == name);
        let cause = CAUSES.get(name);
        let title = cause.and_then(|it| it.title.as_deref());
        Some(Self {
            name,
            pitfall,
            title: title.or(pitfall.map(|it| it.scenario.title.as_str()))?,
            when: cause.and_then(|it| it.when.as_deref()),
            fix: cause.and_then(|it| it.fix.as_deref()),
            findings: Vec::new(),
            is_link_problem: cause.is_none_or(|it| it.is_link_problem),
        })
    }

    fn is_shown_by(&self, finding: &Finding) -> bool {
        let variants = self.pitfall.iter().flat_map(|it| &it.scenario.variants);
        let mistakes = variants.filter(|it| it.fix.is_none());
        let finds = mistakes.flat_map(|it| &it.expect).flat_map(|it| &it.finds);
        let named = CAUSES.get(self.name).into_iter().flat_map(|it| &it.rules);
        finding.scenario == self.name || finds.chain(named).any(|rule| *rule == finding.rule)
    }
}

pub struct Answer<'a> {
    pub kind: Kind,
    /// The line that the answer is about.
    pub line: Option<String>,
    /// When the line was printed, if it is known.
    pub phase: Option<Phase>,
    /// Likeliest first. In an answer that is `Unknown`, they are those of `warning`.
    pub causes: Vec<Candidate<'a>>,
    /// A known warning that came with an unknown error.
    pub warning: Option<String>,
    /// The scenarios among `causes`, and then the others that match.
    pub matches: Vec<Match<'a>>,
    /// How many of `check`'s findings explain nothing in the text, if it was run.
    pub other_findings: Option<usize>,
}

pub fn answer<'a>(pitfalls: &'a [Pitfall], query: &Query) -> Answer<'a> {
    let id = query.only_line.as_deref().unwrap_or("");
    let named = pitfalls
        .iter()
        .find(|it| it.scenario.id.eq_ignore_ascii_case(id));
    let mut answer = Answer {
        kind: Kind::Unknown,
        line: query.error.clone(),
        phase: None,
        causes: Vec::new(),
        warning: None,
        matches: named.map_or_else(|| score(pitfalls, query), |_| Vec::new()),
        other_findings: None,
    };
    let hit = query.hits.first();
    if let Some(pitfall) = named {
        answer.kind = Kind::Scenario;
        answer
            .causes
            .extend(Candidate::new(&pitfall.scenario.id, pitfalls));
    } else if let Some(hit) = hit.filter(|hit| !hit.warns || query.error.is_none()) {
        answer.follow_wording(hit, query, pitfalls);
    } else if answer.matches.iter().any(Match::is_specific) {
        answer.follow_scenarios(pitfalls);
    } else {
        answer.warning = hit.map(|hit| hit.line.clone());
        answer
            .causes
            .extend(hit.into_iter().flat_map(|hit| causes_of(hit, pitfalls)));
        // Words in common are what a search asks for, and are no answer to an error.
        let is_search =
            query.error.is_none() || query.only_line.as_ref().is_some_and(|it| !it.contains(':'));
        answer
            .matches
            .retain(|it| is_search || it.evidence > Evidence::Words);
        return answer;
    }
    let is_open = answer.kind == Kind::Undecided;
    answer
        .matches
        .retain(|it| it.is_specific() || it.symptom.is_some() && (is_open || it.pitfall.own));
    answer.put_causes_first();
    answer
}

fn causes_of<'a>(hit: &Hit, pitfalls: &'a [Pitfall]) -> Vec<Candidate<'a>> {
    let names = hit.wording.causes.iter();
    Vec::from_iter(names.filter_map(|name| Candidate::new(name, pitfalls)))
}

impl<'a> Answer<'a> {
    fn follow_wording(&mut self, hit: &Hit, query: &Query, pitfalls: &'a [Pitfall]) {
        self.line = Some(hit.line.clone());
        self.phase = Some(hit.wording.phase);
        self.causes = causes_of(hit, pitfalls);
        // Another error may single out one of the causes. A warning only makes it the likeliest.
        let singled_out = query.hits.iter().find_map(|other| {
            let is_its = |it: &Candidate<'_>| other.wording.causes == [it.name];
            Some((other, self.causes.iter().position(is_its)?))
        });
        if let Some((other, at)) = singled_out {
            self.causes[..=at].rotate_right(1);
            if !other.warns {
                self.line = Some(other.line.clone());
                self.causes.truncate(1);
            }
        }
        if !matches!(&self.causes[..], [only] if only.is_link_problem) {
            let specific = || self.matches.iter().filter(|it| it.is_specific());
            let described = specific().filter(|it| it.described >= DESCRIBED);
            let described =
                described.filter(|_| query.only_line.is_some() && query.error.is_none());
            let own = specific().filter(|it| it.pitfall.own).take(MOST_OWN);
            let first = Vec::from_iter(own.chain(described.take(1)).map(|it| it.pitfall));
            for pitfall in first.into_iter().rev() {
                self.causes.retain(|it| it.name != pitfall.scenario.id);
                self.causes
                    .splice(..0, Candidate::new(&pitfall.scenario.id, pitfalls));
            }
        }
        self.kind = match &self.causes[..] {
            [] => Kind::Unknown,
            [only] if only.is_link_problem => Kind::Cause,
            [_] => Kind::NotLinking,
            _ => Kind::Undecided,
        };
    }

    /// An error's name alone never decides: the scenarios have only some of its causes.
    fn follow_scenarios(&mut self, pitfalls: &'a [Pitfall]) {
        let best = self.matches.iter().map(|it| it.evidence).max();
        let found = self.matches.iter().filter(|it| Some(it.evidence) == best);
        let found = found.filter_map(|it| Candidate::new(&it.pitfall.scenario.id, pitfalls));
        self.causes = found.take(MOST_LISTED).collect();
        self.kind = match (best, self.causes.len()) {
            (Some(Evidence::SameMessage), 1) => Kind::Cause,
            _ => Kind::Undecided,
        };
    }

    /// The user's own scenarios come next. Scores are raised so that they still give the order.
    fn put_causes_first(&mut self) {
        self.matches.sort_by_key(|it| !it.pitfall.own);
        for pitfall in self.causes.iter().rev().filter_map(|it| it.pitfall) {
            let at = self
                .matches
                .iter()
                .position(|it| std::ptr::eq(it.pitfall, pitfall));
            let found = at.map(|at| self.matches.remove(at));
            let named = Match {
                pitfall,
                score: found.as_ref().map_or(1.0, |it| it.score),
                symptom: found.and_then(|it| it.symptom),
                described: 0.0,
                evidence: Evidence::Named,
            };
            self.matches.insert(0, named);
        }
        let mut least = 0.0;
        for found in self.matches.iter_mut().rev() {
            least = found.score.max(least);
            found.score = least;
        }
    }

    /// Puts first the causes that `check` found in the files. One that it found as an error, and that
    /// no other cause would show in the same way, is the answer.
    pub fn decide(&mut self, findings: &[Finding], pitfalls: &'a [Pitfall]) {
        let mut unused = Vec::from_iter(findings);
        if self.kind != Kind::Unknown {
            self.add_rare_causes(findings, pitfalls);
            for cause in &mut self.causes {
                let shown = findings.iter().filter(|it| cause.is_shown_by(it));
                cause.findings = shown.cloned().collect();
                unused.retain(|it| !cause.findings.contains(it));
            }
            let gravest = |it: &Candidate<'_>| it.findings.iter().map(|it| it.severity).min();
            self.causes
                .sort_by_key(|it| (it.findings.is_empty(), gravest(it)));
            let certain = self
                .causes
                .iter()
                .filter(|it| gravest(it) == Some(Severity::Error));
            match certain.count() {
                1 => {
                    self.kind = Kind::Confirmed;
                    self.causes.truncate(1);
                }
                _ if self.causes.len() > 1 => self.kind = Kind::Undecided,
                _ => {}
            }
            self.put_causes_first();
        }
        self.other_findings = Some(unused.len());
    }

    /// Adds each scenario that gives this error and was too rare to list, if the files have its mistake.
    fn add_rare_causes(&mut self, findings: &[Finding], pitfalls: &'a [Pitfall]) {
        let specific = self.matches.iter().filter(|it| it.is_specific());
        let mut rare = Vec::from_iter(
            specific.filter_map(|it| Candidate::new(&it.pitfall.scenario.id, pitfalls)),
        );
        for finding in findings {
            if self.causes.iter().any(|it| it.is_shown_by(finding)) {
                continue;
            }
            let its_own = rare.iter().position(|it| it.name == finding.scenario);
            let at = its_own.or_else(|| rare.iter().position(|it| it.is_shown_by(finding)));
            self.causes.extend(at.map(|at| rare.remove(at)));
        }
    }
}
