//! Data that grows with use: its pages stay within their limits, and what is deleted leaves nothing behind.

mod audiences;
mod change_log;
mod member_lists;
mod pages;

use cordon_tests::*;

/// Counts the rows of `table` that belong to `tenant`.
fn count_tenant_rows(tenant: &Tenant, table: &str) -> u64 {
    Deployment::get_shared(tenant.kind)
        .connect_database()
        .count_rows(&format!("{table} WHERE tenant = '{}'", tenant.name))
}
