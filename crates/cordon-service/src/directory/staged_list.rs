//! Fills a channel's next member list in batches. It grants nothing until it becomes current, and a worker purges it
//! if its request fails.

use std::sync::Arc;

use cordon_core::{ApiError, Caller, Name};
use cordon_store::{MEMBER_BATCH_SIZE, MemberList, Transaction};

use super::member_diff::{MemberDiff, Members, add_tenant_users};
use crate::{
    blocking::run_blocking,
    error::{Result, unavailable_error},
    service::Service,
    workers::BatchTimer,
};

pub(super) struct StagedList {
    pub list: MemberList,
    members: Arc<Members>,
}

impl StagedList {
    pub fn lease_expired_error() -> ApiError {
        unavailable_error("The lease on the new member list expired, so the channel is unchanged.")
    }
}

impl Service {
    /// Returns a staged list that holds `members`: `previous` with the difference applied, or else a new list.
    pub(super) async fn stage_members(
        &self,
        caller: &Caller,
        channel: &Name,
        previous: Option<StagedList>,
        members: Arc<Members>,
    ) -> Result<StagedList> {
        let StagedList { list, members: staged_members } = match previous {
            Some(previous) => previous,
            None => {
                let mut transaction = self.begin_transaction(caller).await?;
                let list = transaction.stage_member_list(&caller.tenant, channel).await?;
                transaction.commit().await?;
                StagedList { list, members: Arc::default() }
            }
        };
        let target_members = members.clone();
        let diff = run_blocking(move || MemberDiff::compute(&staged_members, &target_members)).await?;
        for users in diff.removed_users.chunks(MEMBER_BATCH_SIZE) {
            let (mut transaction, timer) = self.begin_staging_batch(caller, &list).await?;
            transaction.remove_members(&list, users).await?;
            timer.commit_and_pause(transaction).await?;
        }
        for batch in diff.changed_members.chunks(MEMBER_BATCH_SIZE) {
            let (mut transaction, timer) = self.begin_staging_batch(caller, &list).await?;
            transaction.put_members(&list, batch).await?;
            timer.commit_and_pause(transaction).await?;
        }
        Ok(StagedList { list, members })
    }

    /// Runs before `staged` becomes current, so that no new guest is ever a member without their tenant-wide flag.
    pub(super) async fn add_tenant_users_in_batches(
        &self,
        caller: &Caller,
        staged: &StagedList,
        members: &[(Name, bool)],
    ) -> Result<()> {
        if caller.app().is_none() {
            return Ok(());
        }
        for batch in members.chunks(MEMBER_BATCH_SIZE) {
            let (mut transaction, timer) = self.begin_staging_batch(caller, &staged.list).await?;
            add_tenant_users(&mut transaction, caller, batch).await?;
            timer.commit_and_pause(transaction).await?;
        }
        Ok(())
    }

    async fn begin_staging_batch(&self, caller: &Caller, list: &MemberList) -> Result<(Transaction<'_>, BatchTimer)> {
        let mut transaction = self.begin_transaction(caller).await?;
        let timer = BatchTimer::start();
        if !transaction.renew_member_list_lease(list).await? {
            return Err(StagedList::lease_expired_error());
        }
        Ok((transaction, timer))
    }
}
