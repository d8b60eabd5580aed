//! The one way from evidence to a cause. `explain`, `trace` and the hint under a failed run differ
//! only in the evidence that they have.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::check::ran::Idle;
use crate::pitfall::{PitfallId, Sign};
use crate::{Finding, Severity};

/// What is known of one failure.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// How it showed. The first is the most exact.
    pub signs: Vec<Sign>,
    /// The kernels, variables, functions or libraries that it is about, demangled.
    pub symbols: Vec<String>,
    /// The files in which it happened. With none, it may be any of the program's.
    pub files: Vec<String>,
    /// What the failure gives away by itself, whatever its signs.
    pub given_away: Vec<Finding>,
    /// What came of following its symbol, library or option. If that is certain, it is the whole answer.
    pub followed: Option<Finding>,
    /// What a warning beside it points to.
    pub hinted: Option<PitfallId>,
    /// What was no longer found in a changed build, which was run and worked.
    pub cured: Vec<PitfallId>,
    /// What is known never to have run.
    pub idle: Idle,
}

/// How far a pitfall is known to be the cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    /// The change was built and run, and the failure went away.
    Proved,
    /// Evidence ties it to this failure.
    Shown,
    /// It only could give such a failure. It is listed, and is never the verdict.
    Unrelated,
}

/// What a finding and a failure have in common, from the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Tie {
    Symbol,
    File,
    /// The run that failed was seen to reach the mistake.
    Run,
    /// The failure names no file, and the finding is in its program.
    Program,
    /// A detector took the failure itself for a guess.
    Guess,
    None,
}

#[derive(Clone, Debug)]
pub struct Candidate {
    pub pitfall: PitfallId,
    pub standing: Standing,
    /// The best first. With none, it is only a usual cause of the failure.
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, Default)]
pub struct Ranking {
    /// The likeliest first.
    pub candidates: Vec<Candidate>,
}

impl Ranking {
    /// Those that may be called the cause.
    pub fn causes(&self) -> impl Iterator<Item = &Candidate> {
        let all = self.candidates.iter();
        all.filter(|it| it.standing != Standing::Unrelated)
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.candidates.iter().flat_map(|it| &it.findings)
    }
}

/// A finding that can account for the failure, as this pitfall.
struct Fit<'a> {
    finding: &'a Finding,
    pitfall: PitfallId,
    standing: Standing,
    tie: Tie,
}

pub fn rank(evidence: &Evidence, findings: &[Finding]) -> Ranking {
    if let Some(finding) = evidence
        .followed
        .iter()
        .find(|it| it.severity == Severity::Error)
    {
        // The package at fault says more than the file.
        let is_behind = |it: &&Finding| {
            it.command.is_some() && it.symbols.iter().any(|it| finding.symbols.contains(it))
        };
        let finding = findings.iter().find(is_behind).unwrap_or(finding);
        let (pitfall, findings) = (finding.rule, vec![finding.clone()]);
        let candidates = vec![Candidate {
            pitfall,
            standing: Standing::Shown,
            findings,
        }];
        return Ranking { candidates };
    }
    let usual = evidence.signs.first().map(|it| it.usual_causes());
    let mut usual = usual.unwrap_or_default();
    usual.sort_by_key(|it| Some(*it) != evidence.hinted);
    let place = |pitfall| usual.iter().take_while(|it| **it != pitfall).count();

    let given_away = evidence
        .given_away
        .iter()
        .chain(&evidence.followed)
        .map(|finding| {
            let (standing, tie) = match finding.severity {
                Severity::Error => (Standing::Shown, Tie::Symbol),
                Severity::Warning => (Standing::Unrelated, Tie::Guess),
            };
            Fit {
                finding,
                pitfall: finding.rule,
                standing,
                tie,
            }
        });
    let found = findings.iter().filter_map(|it| evidence.fit(it, &usual));
    let mut fits = Vec::from_iter(found.chain(given_away));
    // What may follow from another fit, that is as well tied and as certain, says nothing more.
    let strengths = BTreeSet::from_iter(fits.iter().map(|it| (it.finding.rule, it.strength())));
    let follows = |fit: &Fit<'_>| {
        let mut others = strengths
            .iter()
            .filter(|(_, other)| *other <= fit.strength());
        others.any(|(rule, _)| rule.outranks.contains(&fit.finding.rule))
    };
    for fit in fits.iter_mut().filter(|it| follows(it)) {
        fit.standing = Standing::Unrelated;
    }
    fits.sort_by_cached_key(|it| {
        let is_only_there = !it.finding.is_borne_out;
        (
            it.strength(),
            follows(it),
            is_only_there,
            it.tie,
            place(it.pitfall),
        )
    });

    let mut candidates: Vec<Candidate> = Vec::new();
    for Fit {
        finding,
        pitfall,
        standing,
        ..
    } in fits
    {
        match candidates.iter_mut().find(|it| it.pitfall == pitfall) {
            Some(known) => known.findings.push(finding.clone()),
            None => candidates.push(Candidate {
                pitfall,
                standing,
                findings: vec![finding.clone()],
            }),
        }
    }
    // An error that nearly always has one cause shows it, unless the files suggest another.
    let is_telling = evidence.signs.first().is_some_and(|it| !it.is_vague())
        && usual.len() == 1
        && candidates.iter().all(|it| usual.contains(&it.pitfall));
    for &pitfall in &usual {
        if candidates.iter().all(|it| it.pitfall != pitfall) {
            let (standing, findings) = (Standing::Unrelated, Vec::new());
            candidates.push(Candidate {
                pitfall,
                standing,
                findings,
            });
        }
    }
    for only in candidates.iter_mut().filter(|_| is_telling) {
        only.standing = only.standing.min(Standing::Shown);
    }
    Ranking { candidates }
}

impl Fit<'_> {
    /// The strongest is the least.
    fn strength(&self) -> (Standing, Tie, Severity) {
        (
            self.standing,
            self.tie.max(Tie::File),
            self.finding.severity,
        )
    }
}

impl Evidence {
    fn tie(&self, finding: &Finding) -> Tie {
        let share = |own: &[String], its: &[String]| own.iter().any(|it| its.contains(it));
        if share(&self.symbols, &finding.symbols) {
            Tie::Symbol
        } else if share(&self.files, &finding.files) {
            Tie::File
        } else if finding.is_borne_out {
            Tie::Run
        } else if self.files.is_empty() {
            Tie::Program
        } else {
            Tie::None
        }
    }

    /// Whether all that the finding is about had no part in a failure with this sign. A call may fail,
    /// and the host may crash, over a kernel that is never launched.
    fn rules_out(&self, finding: &Finding, sign: Sign) -> bool {
        let is_all_in = |idle: &BTreeSet<String>| {
            !finding.symbols.is_empty() && finding.symbols.iter().all(|it| idle.contains(it))
        };
        // A launch that silently does nothing makes no call.
        let needs_launch =
            matches!(sign, Sign::Wrong | Sign::Fault) || self.signs.contains(&Sign::Fault);
        let needs_launch = needs_launch && !finding.rule.gives(Sign::Silent);
        !finding.is_borne_out
            && (is_all_in(&self.idle.calls) || needs_launch && is_all_in(&self.idle.device_code))
    }

    /// A finding goes to the commonest of the `usual` causes that it can be.
    fn fit<'a>(&self, finding: &'a Finding, usual: &[PitfallId]) -> Option<Fit<'a>> {
        let rule = finding.rule;
        let is_it = |it: &&PitfallId| **it == rule || it.found_as == Some(rule);
        let pitfall = usual.iter().find(is_it).copied().unwrap_or(rule);
        let (tie, is_certain) = (self.tie(finding), finding.severity == Severity::Error);
        let standing = |sign: &Sign| {
            let is_everyday = sign.is_everyday();
            let is_shown = match tie {
                Tie::Symbol => true,
                _ if finding.is_borne_out => true,
                Tie::File => is_certain || !is_everyday,
                Tie::Program => is_certain && !is_everyday,
                _ if is_everyday || *sign == Sign::Load => return None,
                _ => false,
            };
            // A rule in preview fires on programs that work, so only its own error or the run bears it out.
            let is_trusted = rule.preview.is_none()
                || finding.is_borne_out
                || matches!(sign, Sign::Status(_) | Sign::Says(_));
            Some(match is_shown && is_trusted {
                _ if self.cured.contains(&rule) => Standing::Proved,
                true => Standing::Shown,
                false => Standing::Unrelated,
            })
        };
        // A wrong value that a kernel was seen to get may be a pointer or an index.
        let leads_to =
            |sign| sign == Sign::Fault && finding.is_borne_out && pitfall.gives(Sign::Wrong);
        let signs = self
            .signs
            .iter()
            .filter(|it| pitfall.gives(**it) || leads_to(**it));
        let signs = signs.filter(|it| !self.rules_out(finding, **it));
        let standing = signs.filter_map(standing).min()?;
        Some(Fit {
            finding,
            pitfall,
            standing,
            tie,
        })
    }
}

#[cfg(test)]
mod tests {
    use PitfallId::*;
    use Severity::{Error, Warning};
    use Standing::*;

    use super::*;

    const NO_KERNEL: Sign = Sign::Status("cudaErrorInvalidDeviceFunction");

    /// The first candidate, for a failure in `file`.
    fn best(sign: Sign, file: &str, findings: &[Finding]) -> (PitfallId, Standing) {
        let evidence = Evidence {
            signs: vec![sign],
            files: Vec::from_iter(Some(file.to_owned()).filter(|it| !it.is_empty())),
            cured: vec![SplitSingleton],
            ..Evidence::default()
        };
        let first = &rank(&evidence, findings).candidates[0];
        (first.pitfall, first.standing)
    }

    fn found(severity: Severity, rule: PitfallId, file: &str) -> Finding {
        Finding::new(rule, severity, vec![file.to_owned()], String::new())
    }

    #[test]
    fn a_finding_is_shown_only_where_it_is_tied_to_the_failure() {
        let warning = [found(Warning, MixedRuntimes, "a.so")];
        assert_eq!(best(NO_KERNEL, "a.so", &warning), (MixedRuntimes, Shown));
        assert_eq!(
            best(NO_KERNEL, "b.so", &warning),
            (MixedRuntimes, Unrelated)
        );
        assert_eq!(best(NO_KERNEL, "", &warning), (MixedRuntimes, Unrelated));
        let error = [found(Error, MixedRuntimes, "a.so")];
        assert_eq!(best(NO_KERNEL, "", &error), (MixedRuntimes, Shown));
        assert_eq!(best(NO_KERNEL, "b.so", &error), (MixedRuntimes, Unrelated));
        assert_eq!(best(Sign::Crash, "", &error), (MixedRuntimes, Unrelated));
    }

    #[test]
    fn an_error_shows_its_cause_only_if_it_has_one_and_the_files_suggest_no_other() {
        let no_image = Sign::Status("cudaErrorNoKernelImageForDevice");
        assert_eq!(best(no_image, "", &[]), (NoImageForGpu, Shown));
        assert_eq!(best(NO_KERNEL, "", &[]), (NoImageForGpu, Unrelated));
        let other = [found(Warning, DeviceLinkArchitecture, "a.so")];
        assert_eq!(
            best(no_image, "", &other),
            (DeviceLinkArchitecture, Unrelated)
        );
    }

    #[test]
    fn what_follows_from_another_finding_is_not_the_cause() {
        let findings = [OlderLibrary, UndefinedSymbol].map(|it| found(Error, it, "a.so"));
        let evidence = Evidence {
            signs: vec![Sign::Load],
            ..Evidence::default()
        };
        let ranking = rank(&evidence, &findings);
        assert!(ranking.causes().map(|it| it.pitfall).eq([OlderLibrary]));
        assert_eq!(ranking.findings().count(), 2);
    }

    #[test]
    fn a_finding_that_the_run_bore_out_is_shown_by_an_everyday_failure() {
        let mut findings = [
            found(Warning, SplitSingleton, "a.so"),
            found(Warning, VariablePerDeviceLink, "a.so"),
        ];
        findings[1].is_borne_out = true;
        assert_eq!(
            best(Sign::Wrong, "", &findings[1..]),
            (VariablePerDeviceLink, Shown)
        );
        assert_eq!(
            best(Sign::Fault, "b.so", &findings),
            (VariablePerDeviceLink, Shown)
        );
        assert_eq!(
            best(NO_KERNEL, "a.so", &findings),
            (NoImageForGpu, Unrelated)
        );
    }

    #[test]
    fn what_never_ran_causes_nothing_but_may_fail_a_call_or_be_lost_in_silence() {
        let fits = |rule, sign, symbols: &[&str]| {
            let evidence = Evidence {
                signs: vec![sign],
                idle: Idle {
                    calls: ["cudaDeviceReset".to_owned()].into(),
                    device_code: ["k".to_owned()].into(),
                },
                ..Evidence::default()
            };
            let mut finding = found(Warning, rule, "a.so");
            finding.symbols = symbols.iter().map(ToString::to_string).collect();
            rank(&evidence, &[finding]).findings().count() == 1
        };
        assert!(!fits(
            DeviceResetInLibrary,
            Sign::Wrong,
            &["cudaDeviceReset"]
        ));
        assert!(!fits(KernelWithTwoBodies, Sign::Wrong, &["k"]));
        assert!(fits(KernelWithTwoBodies, Sign::Wrong, &["k", "launched"]));
        assert!(fits(KernelWithTwoBodies, Sign::Wrong, &[]));
        assert!(fits(KernelWithoutCode, NO_KERNEL, &["k"]));
        assert!(fits(MergedKernelStub, Sign::Silent, &["k"]));
    }

    #[test]
    fn a_change_that_cured_it_proves_even_a_guess() {
        let findings = [VariablePerFile, SplitSingleton].map(|it| found(Warning, it, "a.so"));
        assert_eq!(best(Sign::Wrong, "", &findings), (SplitSingleton, Proved));
    }
}
