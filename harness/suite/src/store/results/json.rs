//! A result as result files and bundles have it. Fields may be added, and never removed or renamed.

use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::{
    Environment, Finding, FiredRules, Measurement, Outcome, StageResult, Status, Stop,
    VariantResult, Verdict,
};
use base::support::Version;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct ResultJson {
    scenario: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    variant: String,
    toolkit: Version,
    driver: Option<Version>,
    arch: String,
    status: Status,
    outcome: Option<Outcome>,
    expected: Option<String>,
    reason: Option<String>,
    #[serde(default)]
    broke_claim: bool,
    #[serde(default)]
    notes: Vec<String>,
    sanitizer: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    findings: Vec<Finding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    checks: Vec<FiredRules>,
    fingerprint: String,
    environment: Environment,
    driver_cuda: Option<Version>,
    build: Option<StageResult>,
    run: Option<StageResult>,
    kept: Option<PathBuf>,
}

impl Serialize for VariantResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (measured, verdict) = (self.measured.clone(), self.verdict.clone());
        let json = ResultJson {
            scenario: measured.scenario,
            file: self.file.clone(),
            variant: measured.variant,
            toolkit: measured.environment.toolkit.clone(),
            driver: measured.environment.driver.clone(),
            arch: format!("sm_{}", measured.environment.sm),
            status: verdict.status,
            outcome: verdict.outcome,
            expected: verdict.expected,
            reason: verdict.reason,
            broke_claim: verdict.unexpected,
            notes: verdict.notes,
            sanitizer: measured.sanitizer,
            findings: measured.findings,
            checks: measured.checks,
            fingerprint: measured.fingerprint,
            environment: measured.environment,
            driver_cuda: measured.driver_cuda,
            build: measured.build,
            run: measured.run,
            kept: self.kept.clone(),
        };
        json.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for VariantResult {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let mut json = ResultJson::deserialize(from)?;
        // Before there was `checks`, only the reason told that `findings` had broken `finds`.
        let reason = json.reason.clone().unwrap_or_default();
        if json.checks.is_empty() && reason.contains("`check` ") {
            json.checks.push(FiredRules::new(None, &json.findings));
        }
        Ok(Self {
            measured: Measurement {
                stop: match json.status {
                    Status::Skipped => Some(Stop::Skipped(reason)),
                    Status::NotRun => Some(Stop::NotRun(reason)),
                    Status::Passed | Status::Failed => None,
                },
                scenario: json.scenario,
                variant: json.variant,
                fingerprint: json.fingerprint,
                environment: json.environment,
                driver_cuda: json.driver_cuda,
                build: json.build,
                run: json.run,
                sanitizer: json.sanitizer,
                notes: Vec::new(),
                findings: json.findings,
                checks: json.checks,
            },
            verdict: Verdict {
                status: json.status,
                outcome: json.outcome,
                expected: json.expected,
                reason: json.reason,
                unexpected: json.broke_claim,
                notes: json.notes,
            },
            file: json.file,
            kept: json.kept,
        })
    }
}
