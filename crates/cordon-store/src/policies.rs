//! Tenant and personal policies, and their effect on stored memories.

use cordon_core::{
    Name,
    api::{PersonalPolicy, Policy},
};

use crate::{Reader, Result, Store, Transaction, db::Row};

const MARK_AUDIENCES_STALE: &str =
    "UPDATE audiences SET revision = revision + 1, reprojecting = TRUE WHERE sealed_key IS NOT NULL AND tenant = ?";

impl Reader<'_> {
    /// A counter that increases whenever the tenant's policy is set.
    pub async fn get_policy_revision(&mut self, tenant: &Name) -> Result<i64> {
        self.fetch_one(sql!("SELECT policy_revision FROM tenants WHERE name = ?", tenant)).await?.get("policy_revision")
    }

    /// The tenant's policy and its revision.
    pub async fn get_policy(&mut self, tenant: &Name) -> Result<(Policy, i64)> {
        let row =
            self.fetch_one(sql!("SELECT sealed_policy, policy_revision FROM tenants WHERE name = ?", tenant)).await?;
        Ok((self.decode_policy(tenant, &row)?, row.get("policy_revision")?))
    }

    /// `None` if `revision` was replaced, and no stored memory was written under it.
    pub async fn get_policy_at_revision(&mut self, tenant: &Name, revision: i64) -> Result<Option<Policy>> {
        let query = "SELECT sealed_policy FROM tenants WHERE name = ? AND policy_revision = ?
            UNION ALL SELECT sealed_policy FROM replaced_policies WHERE tenant = ? AND revision = ?";
        let rows = self.fetch_all(sql!(query, tenant, revision, tenant, revision)).await?;
        rows.first().map(|row| self.decode_policy(tenant, row)).transpose()
    }

    fn decode_policy(&self, tenant: &Name, row: &Row) -> Result<Policy> {
        match row.get_optional("sealed_policy")? {
            Some(sealed) => self.keys.wrapping.open_json("policy", &[tenant.as_bytes()], sealed),
            None => Ok(Policy::default()),
        }
    }

    pub async fn get_personal_policy(&mut self, tenant: &Name, user: &Name) -> Result<PersonalPolicy> {
        let row =
            self.fetch_one(sql!("SELECT sealed_policy FROM users WHERE tenant = ? AND name = ?", tenant, user)).await?;
        match row.get_optional("sealed_policy")? {
            Some(sealed) => {
                self.keys.wrapping.open_json("personal policy", &[tenant.as_bytes(), user.as_bytes()], sealed)
            }
            None => Ok(PersonalPolicy::default()),
        }
    }
}

impl Transaction<'_> {
    /// Increments the policy's revision. Of the earlier policies, it keeps those under which a stored memory was written.
    pub async fn set_policy(&mut self, tenant: &Name, policy: &Policy) -> Result<()> {
        let keep_current = "INSERT INTO replaced_policies (tenant, revision, sealed_policy)
            SELECT name, policy_revision, sealed_policy FROM tenants WHERE name = ?";
        self.execute(sql!(keep_current, tenant)).await?;
        let delete_unused = "DELETE FROM replaced_policies WHERE tenant = ? AND (SELECT m.id FROM memories m
            WHERE m.tenant = replaced_policies.tenant AND m.policy_revision = replaced_policies.revision LIMIT 1) IS NULL";
        self.execute(sql!(delete_unused, tenant)).await?;
        let sealed = self.keys.wrapping.seal_json("policy", &[tenant.as_bytes()], policy)?;
        let update = "UPDATE tenants SET sealed_policy = ?, policy_revision = policy_revision + 1 WHERE name = ?";
        self.execute(sql!(update, sealed, tenant)).await
    }

    /// Also marks the projections of the user's private memories as stale.
    pub async fn set_personal_policy(&mut self, tenant: &Name, user: &Name, policy: &PersonalPolicy) -> Result<()> {
        let sealed = self.keys.wrapping.seal_json("personal policy", &[tenant.as_bytes(), user.as_bytes()], policy)?;
        self.execute(sql!("UPDATE users SET sealed_policy = ? WHERE tenant = ? AND name = ?", sealed, tenant, user))
            .await?;
        self.execute(sql!(MARK_AUDIENCES_STALE, tenant).append(sql!("AND owner = ? AND conversation = ''", user))).await
    }

    pub async fn mark_projections_stale(&mut self, tenant: &Name, is_private_only: bool) -> Result<()> {
        let private_condition = sql!("AND owner <> '' AND conversation = ''");
        self.execute(sql!(MARK_AUDIENCES_STALE, tenant).append_if(is_private_only, private_condition)).await
    }
}

impl Store {
    /// Marks every projection as stale if the classifier's `version` is higher than any that this store has recorded.
    pub async fn upgrade_rules_version(&self, version: u32) -> Result<()> {
        let row = self.reader().fetch_one(sql!("SELECT rules_version FROM store")).await?;
        if row.get::<u32>("rules_version")? >= version {
            return Ok(());
        }
        for tenant in self.reader().list_tenants().await? {
            let mut transaction = self.begin(&tenant).await?;
            transaction.mark_projections_stale(&tenant, false).await?;
            transaction.commit().await?;
        }
        let update = sql!("UPDATE store SET rules_version = ? WHERE rules_version < ?", version, version);
        self.database.autocommit_executor().execute(update).await
    }
}
