//! Validates and compiles a draft policy, outside any transaction.

use std::{collections::HashSet, sync::Arc};

use cordon_classify::{RuleError, TenantRules, check_pattern_cost, check_term_cost};
use cordon_core::{ApiError, Category, ErrorCode, Name, api::Policy, limits};

use crate::{error::Result, service::Service};

const MAX_APPROVALS: u32 = 10;
const MAX_SHOWN_CATEGORIES: usize = 64;

impl Service {
    /// Validates `draft`, which would replace `saved`, and returns its compiled rules.
    pub(super) async fn compile_draft(
        &self,
        tenant: &Name,
        saved: &Policy,
        draft: &Policy,
    ) -> Result<Arc<TenantRules>> {
        validate_settings(draft)?;
        let has_new_terms =
            check_list("terms", &saved.terms, &draft.terms, limits::MAX_TERM_COUNT, limits::MAX_TERM_LIST_BYTES)?;
        let has_new_patterns = check_list(
            "patterns",
            &saved.patterns,
            &draft.patterns,
            limits::MAX_PATTERN_COUNT,
            limits::MAX_PATTERN_LIST_BYTES,
        )?;
        check_list("allow", &saved.allow, &draft.allow, limits::MAX_TERM_COUNT, limits::MAX_TERM_LIST_BYTES)?;
        if draft.has_same_rules(saved) {
            // Loads the saved rules into the cache.
            self.context.policies.get(tenant).await?;
        }
        if let Some(rules) = self.context.policies.find_compiled_rules(tenant, draft) {
            return Ok(rules);
        }
        let Policy { terms, patterns, allow, .. } = draft.clone();
        let size_bytes = terms.iter().chain(&patterns).chain(&allow).map(String::len).sum();
        let compile = move || -> Result<_, RuleError> {
            if has_new_terms {
                check_term_cost(&terms)?;
            }
            if has_new_patterns {
                check_pattern_cost(&patterns)?;
            }
            TenantRules::new(&terms, &patterns, &allow)
        };
        let rules = self.concurrency.run_blocking(tenant, size_bytes, compile).await?;
        rules.map(Arc::new).map_err(|error| ErrorCode::Invalid.with_detail(format!("{error}.")))
    }
}

/// Returns whether `draft` adds to `saved`. Only then do the limits apply, so that a longer list from store format 1
/// can be kept or shortened.
fn check_list(field: &str, saved: &[String], draft: &[String], max_count: usize, max_bytes: usize) -> Result<bool> {
    let count_bytes = |list: &[String]| list.iter().map(String::len).sum::<usize>();
    let size_bytes = count_bytes(draft);
    if draft.len() <= saved.len() && size_bytes <= count_bytes(saved) {
        let saved_entries: HashSet<&String> = saved.iter().collect();
        if draft.iter().all(|entry| saved_entries.contains(entry)) {
            return Ok(false);
        }
    }
    limits::check_count(field, draft.len(), max_count)?;
    if size_bytes > max_bytes {
        return Err(ApiError::too_large(field, size_bytes, max_bytes, "bytes"));
    }
    Ok(true)
}

fn validate_settings(policy: &Policy) -> Result<()> {
    validate_shown_categories(&policy.show_in_private)?;
    limits::check_range("max_grant_seconds", Some(policy.max_grant_seconds), 1..=limits::MAX_GRANT_TTL_SECONDS)?;
    limits::check_range("max_grant_reads", Some(policy.max_grant_reads), 1..=limits::MAX_GRANT_READS)?;
    for seconds in policy.retention_seconds.values() {
        limits::check_range("retention_seconds", Some(*seconds), 1..=limits::MAX_TTL_SECONDS)?;
    }
    for count in policy.approvals.values() {
        limits::check_range("approvals", Some(*count), 1..=MAX_APPROVALS)?;
    }
    Ok(())
}

pub(super) fn validate_shown_categories(categories: &[Category]) -> Result<()> {
    limits::check_count("show_in_private", categories.len(), MAX_SHOWN_CATEGORIES)?;
    if categories.contains(&Category::Credential) {
        return Err(ApiError::invalid("show_in_private", "cannot list `credential`, which is always masked"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saved_list_over_the_limits_can_be_kept_or_shortened_but_not_extended() {
        let to_list = |letters: &str| letters.chars().map(String::from).collect::<Vec<_>>();
        let check = |draft| check_list("terms", &to_list("abcd"), &to_list(draft), 2, 100).map_err(|error| error.code);
        assert_eq!([check("abcd"), check("dca"), check("ax")], [Ok(false), Ok(false), Ok(true)]);
        assert_eq!([check("abcx"), check("abcda")], [Err(ErrorCode::TooLarge); 2]);
    }
}
