//! Purges member lists that are no longer current, and audits the members whom their replacement removed.

use cordon_core::{AuditRecord, Name, api::AuditAction};
use cordon_store::MemberList;

use super::BatchTimer;
use crate::{context::Context, error::Result};

const MAX_USERS_PER_RECORD: usize = 50;

/// Purges the lists of deleted channels, and those whose request ended before it had finished with them.
pub(super) async fn purge_unleased_lists(context: &Context) -> Result<()> {
    loop {
        let lists = context.store.reader().list_unleased_member_lists().await?;
        if lists.is_empty() {
            return Ok(());
        }
        for list in &lists {
            let record = AuditRecord::without_caller(&list.tenant, AuditAction::MemberRemove);
            purge_member_list(context, list, &record).await?;
        }
    }
}

/// Each batch commits with copies of `removal_record`, whose target is the channel followed by removed members.
pub(crate) async fn purge_member_list(
    context: &Context,
    list: &MemberList,
    removal_record: &AuditRecord,
) -> Result<()> {
    let build_record = |users: &[Name]| {
        let target = users.iter().fold(list.channel.to_string(), |target, user| target + " " + user);
        let mut record = removal_record.clone().with_target(target);
        record.event.count = Some(users.len() as u64);
        record
    };
    loop {
        let mut transaction = context.store.begin(&list.tenant).await?;
        let timer = BatchTimer::start();
        let purged = transaction.purge_member_list(list).await?;
        transaction.renew_member_list_lease(list).await?;
        let records: Vec<AuditRecord> = purged.removed_users.chunks(MAX_USERS_PER_RECORD).map(build_record).collect();
        transaction.append_audit(&records).await?;
        timer.commit_and_pause(transaction).await?;
        if purged.is_finished {
            return Ok(());
        }
    }
}
