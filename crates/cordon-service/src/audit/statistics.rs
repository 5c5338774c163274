//! A tenant's statistics. Each comes from a summary table or a bounded query, so its cost does not grow with the store.

use std::collections::BTreeMap;

use cordon_core::{
    AudienceKind, AuditRecord, Caller, Time, Viewer,
    api::{AuditAction, AuditVerification, FindingSummary, MemoryQuery},
    authz::memory::Permission,
};
use cordon_store::{DailyActivity, MemoryFilter};

use crate::{error::Result, projection::FreshMemory, service::Service};

const DAY_COUNT: u32 = 30;
const MEMORY_SAMPLE_SIZE: u32 = 200;

pub struct Statistics {
    /// Oldest first, each with its start time.
    pub days: Vec<(Time, DailyActivity)>,
    /// The number of the workspace's latest memories that `finding_counts` covers.
    pub sampled_memory_count: usize,
    /// Masked findings by category. Every topic counts as `withheld`, since its category is itself a disclosure.
    pub finding_counts: BTreeMap<String, u64>,
}

pub struct AuditChainStatus {
    pub record_count: u64,
    /// The time and result of the last verification.
    pub last_verification: Option<(Time, AuditVerification)>,
}

impl Service {
    pub async fn get_statistics(&self, caller: &Caller) -> Result<Statistics> {
        self.run_audited_on_error(AuditRecord::new(caller, AuditAction::AuditRead), async |_| {
            let admin = caller.require_admin()?;
            self.store.chain_audit(&caller.tenant).await?;
            let days = self.store.reader().list_daily_activity(&caller.tenant, DAY_COUNT).await?;
            let sample = self.sample_workspace_findings(admin).await?;
            let sampled_memory_count = sample.len();
            let mut finding_counts = BTreeMap::new();
            for finding in sample.into_iter().flatten() {
                *finding_counts.entry(finding.category).or_default() += 1;
            }
            Ok(Statistics { days, sampled_memory_count, finding_counts })
        })
        .await
    }

    /// Returns the stored result of the last verification, without verifying anything.
    pub async fn get_audit_chain_status(&self, caller: &Caller) -> Result<AuditChainStatus> {
        self.run_audited_on_error(AuditRecord::new(caller, AuditAction::AuditVerify), async |_| {
            caller.require_admin_or_investigator()?;
            let mut reader = self.store.reader();
            Ok(AuditChainStatus {
                record_count: reader.count_audit_records(&caller.tenant).await?,
                last_verification: reader.get_last_verification(&caller.tenant).await?,
            })
        })
        .await
    }

    /// Returns the masked findings of each sampled memory.
    async fn sample_workspace_findings(&self, admin: &Viewer) -> Result<Vec<Vec<FindingSummary>>> {
        let query = MemoryQuery { audience: Some(AudienceKind::Workspace), ..MemoryQuery::default() };
        let filter = MemoryFilter { query: &query, cursor: None, limit: MEMORY_SAMPLE_SIZE };
        let ids = self.store.reader().list_memory_ids(admin, &filter).await?.items;
        let summarize = |memory: FreshMemory| memory.summarize_masked_findings(false);
        self.context.map_fresh_memories(admin, Permission::Read, &ids, summarize).await
    }
}
