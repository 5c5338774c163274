//! Loads what a memory's projection depends on, apart from its original and its tenant's current policy.

use std::{collections::HashMap, sync::Arc};

use cordon_classify::{Dismissals, TenantRules};
use cordon_core::{Category, FindingState, Name};
use cordon_store::StoredMemory;

use crate::{blocking::run_blocking, context::Context, error::Result, policy_cache::CompiledPolicy};

/// How many unclassified versions a correction looks past, for the version whose dismissals it inherits.
const MAX_SKIPPED_VERSIONS: usize = 16;

pub(super) struct ProjectionInputs {
    pub shown_categories: Vec<Category>,
    pub rules_at_write: RulesAtWrite,
    /// Set for the first classification of a correction.
    pub dismissals: Option<Dismissals>,
}

/// A memory that is not private shows only what the policy at its write also allows.
pub(super) enum RulesAtWrite {
    /// The memory is private, or the rules have not changed since.
    Current,
    Replaced(Arc<TenantRules>),
    /// The memory is from store format 1, or its policy is missing.
    Unknown,
}

pub(super) struct InputLoader<'a> {
    context: &'a Context,
    tenant: &'a Name,
    policy: &'a CompiledPolicy,
    shown_by_owner: HashMap<Name, Vec<Category>>,
}

impl<'a> InputLoader<'a> {
    pub fn new(context: &'a Context, tenant: &'a Name, policy: &'a CompiledPolicy) -> Self {
        Self { context, tenant, policy, shown_by_owner: HashMap::new() }
    }

    pub async fn load(&mut self, memory: &StoredMemory) -> Result<ProjectionInputs> {
        let dismissals = self.load_inherited_dismissals(memory).await?;
        let (shown_categories, rules_at_write) = if memory.stored_audience.audience.is_private() {
            (self.load_shown_categories(&memory.owner).await?, RulesAtWrite::Current)
        } else {
            (Vec::new(), self.load_rules(memory.policy_revision).await?)
        };
        Ok(ProjectionInputs { shown_categories, rules_at_write, dismissals })
    }

    async fn load_shown_categories(&mut self, owner: &Name) -> Result<Vec<Category>> {
        if let Some(shown) = self.shown_by_owner.get(owner) {
            return Ok(shown.clone());
        }
        let shown = self.policy.list_shown_in_private(&mut self.context.store.reader(), self.tenant, owner).await?;
        self.shown_by_owner.insert(owner.clone(), shown.clone());
        Ok(shown)
    }

    async fn load_rules(&self, revision: Option<i64>) -> Result<RulesAtWrite> {
        let Some(revision) = revision else { return Ok(RulesAtWrite::Unknown) };
        Ok(match self.context.policies.get_revision(self.tenant, revision).await? {
            Some(policy) if Arc::ptr_eq(&policy.rules, &self.policy.rules) => RulesAtWrite::Current,
            Some(policy) => RulesAtWrite::Replaced(policy.rules.clone()),
            None => RulesAtWrite::Unknown,
        })
    }

    /// A dismissal is its owner's decision, so it does not carry over to another user's correction.
    async fn load_inherited_dismissals(&self, memory: &StoredMemory) -> Result<Option<Dismissals>> {
        let mut reader = self.context.store.reader();
        let mut replaced_id = memory.replaces.filter(|_| memory.projected.is_none());
        for _ in 0..=MAX_SKIPPED_VERSIONS {
            let Some(id) = replaced_id else { break };
            let replaced = reader.load_memories_unchecked(&[id]).await?.memories.pop();
            let Some(replaced) = replaced.filter(|replaced| replaced.owner == memory.owner) else { break };
            if replaced.findings().iter().any(|finding| finding.state == FindingState::Dismissed) {
                // A corrupt or erased original leaves the findings masked.
                let Some(Ok(original)) = reader.load_originals(&[&replaced.record]).await?.pop() else { break };
                return run_blocking(move || Some(Dismissals::from_findings(&original.text, replaced.findings())))
                    .await;
            }
            replaced_id = replaced.replaces.filter(|_| replaced.projected.is_none());
        }
        Ok(None)
    }
}
