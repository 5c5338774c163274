//! Classifies originals into projections. This holds no lock and writes nothing.

use std::{
    borrow::Cow,
    panic::{AssertUnwindSafe, catch_unwind},
};

use cordon_classify::{Classifier, ClassifyError, Options, TenantRules, VERSION};
use cordon_core::{Finding, MaskedNames, Name, Provenance, Text};
use cordon_store::{MemoryRecord, NewProjection, Original, StoredMemory, StoredProjection};

use super::inputs::{InputLoader, ProjectionInputs, RulesAtWrite};
use crate::{context::Context, error::Result, policy::is_protected_name};

/// The first `cordon_classify::VERSION` whose findings have `is_pinned`.
const FIRST_VERSION_WITH_PINS: u32 = 4;

pub(crate) enum BuildOutcome {
    Built(NewProjection),
    /// The stored projection is still correct.
    Unchanged,
    /// Also if the job was interrupted, or the memory was erased while the job waited.
    Failed,
}

/// Builds the projections of one tenant's `memories`. `edited_findings` replace the stored findings, as when the owner
/// dismisses one.
pub(crate) async fn build_projections(
    context: &Context,
    tenant: &Name,
    memories: Vec<StoredMemory>,
    edited_findings: Option<Vec<Finding>>,
) -> Result<Vec<(StoredMemory, BuildOutcome)>> {
    let sizes: Vec<u64> = memories.iter().map(|memory| memory.size_bytes).collect();
    let job = context.scheduler.admit_job(tenant, &sizes).await?;
    // Read after the memories were, so the policy is at least as new as the revision that they will be given.
    let policy = context.policies.get(tenant).await?;
    let mut loader = InputLoader::new(context, tenant, &policy);
    let mut inputs = Vec::new();
    for memory in &memories {
        inputs.push(loader.load(memory).await?);
    }
    let records: Vec<&MemoryRecord> = memories.iter().map(|memory| &memory.record).collect();
    let originals = context.store.reader().load_originals(&records).await?;

    let classifier = context.classifier.with_executor(job.executor());
    job.run(move || {
        let mut outcomes = Vec::new();
        for ((memory, original), inputs) in memories.into_iter().zip(originals).zip(inputs) {
            let builder =
                ProjectionBuilder { classifier: &classifier, rules: &policy.rules, inputs: &inputs, memory: &memory };
            let build = || builder.build(&original.ok()?, edited_findings.as_deref()).ok();
            let outcome = catch_unwind(AssertUnwindSafe(build)).ok().flatten().unwrap_or(BuildOutcome::Failed);
            outcomes.push((memory, outcome));
        }
        outcomes
    })
    .await
}

struct ProjectionBuilder<'a> {
    classifier: &'a Classifier,
    /// The tenant's current rules.
    rules: &'a TenantRules,
    inputs: &'a ProjectionInputs,
    memory: &'a StoredMemory,
}

impl ProjectionBuilder<'_> {
    fn build(&self, original: &Original, edited_findings: Option<&[Finding]>) -> Result<BuildOutcome, ClassifyError> {
        let is_private = self.memory.stored_audience.audience.is_private();
        // Without the policy at the write, what was masked at the upgrade, or is at the first classification, stays so.
        let is_write_policy_unknown = matches!(self.inputs.rules_at_write, RulesAtWrite::Unknown);
        let mut previous = Cow::Borrowed(edited_findings.unwrap_or(self.memory.findings()));
        let has_pins = self.memory.rules_version >= FIRST_VERSION_WITH_PINS && self.memory.policy_revision.is_none();
        if is_write_policy_unknown && !has_pins {
            pin_masked_findings(previous.to_mut());
        }
        let options = Options {
            name_topics: is_private,
            shown: &self.inputs.shown_categories,
            protect: self.memory.metadata.is_protected(),
            previous: &previous,
            keep_previous: !is_private,
            dismissals: self.inputs.dismissals.as_ref(),
            max_used_number: self.memory.metadata.max_used_finding_number,
            ..self.build_rule_options()
        };
        let provenance = self.mask_provenance(&original.provenance)?;
        let masked_names = self.find_masked_names();
        let is_same_metadata =
            |stored: &StoredProjection| stored.provenance == provenance && stored.masked_names == masked_names;
        let has_only_policy_changed = edited_findings.is_none()
            && self.memory.rules_version == VERSION
            && self.memory.projected.as_ref().is_some_and(is_same_metadata);
        if has_only_policy_changed && self.classifier.is_classification_current(&original.text, &options) {
            return Ok(BuildOutcome::Unchanged);
        }
        let mut classified = self.classifier.classify(&original.text, &options)?;
        if is_write_policy_unknown && self.memory.projected.is_none() {
            pin_masked_findings(&mut classified.findings);
        }
        let vectors = cordon_index::pool_passage_vectors(&classified.projection, &classified.sentences);
        let projected = StoredProjection {
            projection: classified.projection,
            findings: classified.findings,
            provenance,
            masked_names,
        };
        Ok(BuildOutcome::Built(NewProjection { id: self.memory.id, projected, vectors }))
    }

    /// Options that apply the tenant's rules, and show no category.
    fn build_rule_options(&self) -> Options<'_> {
        let tenant_at_write = match &self.inputs.rules_at_write {
            RulesAtWrite::Replaced(rules) => Some(rules.as_ref()),
            RulesAtWrite::Current | RulesAtWrite::Unknown => None,
        };
        Options { tenant: Some(self.rules), tenant_at_write, ..Options::default() }
    }

    fn is_masked_name(&self, name: &Name) -> bool {
        let rules_at_write = self.build_rule_options().tenant_at_write;
        is_protected_name(name, Some(self.rules))
            || (rules_at_write.is_some() && is_protected_name(name, rules_at_write))
    }

    fn find_masked_names(&self) -> MaskedNames {
        let metadata = &self.memory.metadata;
        MaskedNames {
            project: metadata.is_project_always_masked
                || metadata.project.as_ref().is_some_and(|name| self.is_masked_name(name)),
            thread: metadata.thread.as_ref().is_some_and(|name| self.is_masked_name(name)),
        }
    }

    /// Each claim is classified as `key: value`, so that a key such as `password` labels its value.
    fn mask_provenance(&self, claims: &Provenance) -> Result<Provenance, ClassifyError> {
        let options = self.build_rule_options();
        let mut masked_claims = Provenance::new();
        for (number, (key, value)) in (1..).zip(claims) {
            let label = format!("{key}: ");
            let classified = self.classifier.classify(&Text::from_content(format!("{label}{value}")), &options)?;
            let masked = classified.projection.into_text().content;
            let is_key_masked = key.parse().is_ok_and(|name| self.is_masked_name(&name));
            let key = if is_key_masked { format!("[withheld:{number}]") } else { key.clone() };
            masked_claims.insert(key, masked.strip_prefix(&label).unwrap_or(&masked).to_owned());
        }
        Ok(masked_claims)
    }
}

fn pin_masked_findings(findings: &mut [Finding]) {
    for finding in findings {
        finding.is_pinned = finding.is_masked();
    }
}
