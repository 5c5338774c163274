//! The policy page: the tenant's policy form, and a preview of its draft.

use std::collections::BTreeMap;

use askama::Template;
use axum::routing::{get, post};
use cordon_core::{
    ApiError, AudienceKind, Category, ErrorCode,
    api::{Policy, PolicyPreview, PolicyPreviewRequest, PolicyUpdate},
};
use strum::VariantArray;

use crate::console::{
    error::PageResult,
    form::FormFields,
    html,
    redirect::redirect_with_notice,
    request::{ConsoleRequest, ConsoleRouter, FormSubmission},
};

const POLICY_PATH: &str = "/console/admin/policy";
const SECONDS_PER_DAY: f64 = 86_400.0;

pub(super) fn build_router() -> ConsoleRouter {
    ConsoleRouter::new()
        .route(POLICY_PATH, get(get_policy_page).post(save_policy))
        .route("/console/admin/policy/trial", post(preview_classification))
}

#[derive(Template)]
#[template(path = "admin/policy.html")]
struct PolicyPage<'a> {
    request: &'a ConsoleRequest,
    form: &'a FormFields,
    /// The categories that policy can configure: all except credentials.
    categories: Vec<&'static str>,
    audiences: Vec<&'static str>,
    sample: &'a str,
    classification: Option<PolicyPreview>,
    unconfirmed_erasure: Option<UnconfirmedErasure>,
}

/// What saving the form would erase.
struct UnconfirmedErasure {
    memory_count: u64,
    /// The retention fields that were counted. The confirm button posts it, so that it confirms no later edit.
    retention: String,
}

impl<'a> PolicyPage<'a> {
    fn new(request: &'a ConsoleRequest, form: &'a FormFields) -> Self {
        let categories = Category::VARIANTS.iter().filter(|category| **category != Category::Credential);
        let audiences = AudienceKind::VARIANTS.iter().map(Into::into).collect();
        Self {
            request,
            form,
            categories: categories.map(Into::into).collect(),
            audiences,
            sample: "",
            classification: None,
            unconfirmed_erasure: None,
        }
    }
}

/// Converts `policy` to form fields. Approval counts are keyed by category name, and retention days by audience name.
fn build_policy_form(policy: &Policy, revision: i64) -> FormFields {
    let mut fields = vec![
        ("revision", revision.to_string()),
        ("terms", policy.terms.join("\n")),
        ("patterns", policy.patterns.join("\n")),
        ("allow", policy.allow.join("\n")),
        ("max_grant_reads", policy.max_grant_reads.to_string()),
        ("max_grant_seconds", policy.max_grant_seconds.to_string()),
    ];
    for category in &policy.show_in_private {
        fields.push(("show_in_private", category.to_string()));
    }
    for (category, count) in &policy.approvals {
        fields.push((category.into(), count.to_string()));
    }
    for (kind, seconds) in &policy.retention_seconds {
        fields.push((kind.into(), (f64::from(*seconds) / SECONDS_PER_DAY).to_string()));
    }
    fields.into_iter().collect()
}

fn parse_policy_change(form: &FormFields) -> Result<PolicyUpdate, ApiError> {
    let mut approvals = BTreeMap::new();
    for category in Category::VARIANTS {
        if let Some(count) = form.parse_optional::<u32>(category.into())?
            && count != 1
        {
            approvals.insert(*category, count);
        }
    }
    let mut retention_seconds = BTreeMap::new();
    for kind in AudienceKind::VARIANTS {
        if let Some(days) = form.parse_optional::<f64>(kind.into())? {
            // The cast saturates, and the service rejects both 0 and `u32::MAX`.
            retention_seconds.insert(*kind, (days * SECONDS_PER_DAY).round() as u32);
        }
    }
    Ok(PolicyUpdate {
        show_in_private: Some(form.parse_all("show_in_private")?),
        terms: Some(form.get_lines("terms")),
        patterns: Some(form.get_lines("patterns")),
        allow: Some(form.get_lines("allow")),
        retention_seconds: Some(retention_seconds),
        approvals: Some(approvals),
        max_grant_seconds: form.parse_optional("max_grant_seconds")?,
        max_grant_reads: form.parse_optional("max_grant_reads")?,
    })
}

async fn get_policy_page(request: ConsoleRequest) -> PageResult {
    let (policy, revision) = request.service.get_policy(&request.caller).await?;
    request.render_page("Policy", &PolicyPage::new(&request, &build_policy_form(&policy, revision))).await
}

async fn save_policy(FormSubmission { request, form }: FormSubmission) -> PageResult {
    let page = PolicyPage::new(&request, &form);
    match save_if_confirmed(&request, &form).await {
        Ok(None) => Ok(redirect_with_notice(POLICY_PATH, "saved")),
        Ok(unconfirmed_erasure) => request.render_page("Policy", &PolicyPage { unconfirmed_erasure, ..page }).await,
        Err(error) if error.code.http_status() == 403 => Err(error.into()),
        Err(error) => request.render_page_with_error(Some(&error), "Policy", &page).await,
    }
}

/// Saves the form, unless that would erase memories and the admin has not confirmed it.
async fn save_if_confirmed(
    request: &ConsoleRequest,
    form: &FormFields,
) -> Result<Option<UnconfirmedErasure>, ApiError> {
    let update = parse_policy_change(form)?;
    let retention_seconds = update.retention_seconds.clone().unwrap_or_default();
    let retention: String = retention_seconds.iter().map(|(kind, seconds)| format!("{kind}={seconds};")).collect();
    if form.get_text("confirmed_retention") != retention {
        let policy = PolicyUpdate { retention_seconds: Some(retention_seconds), ..PolicyUpdate::default() };
        let preview =
            request.service.preview_policy(&request.caller, PolicyPreviewRequest { policy, text: None }).await?;
        if preview.erased > 0 {
            return Ok(Some(UnconfirmedErasure { memory_count: preview.erased, retention }));
        }
    }
    let revision = form.parse_optional::<i64>("revision")?;
    request.service.update_policy(&request.caller, update, revision.as_ref().map(std::slice::from_ref)).await?;
    Ok(None)
}

/// Classifies the `sample` field under the form's draft.
async fn preview_classification(FormSubmission { request, form }: FormSubmission) -> PageResult {
    let sample = form.get_text("sample");
    let result = async {
        let body = PolicyPreviewRequest { policy: parse_policy_change(&form)?, text: Some(sample.to_owned()) };
        request.service.preview_policy(&request.caller, body).await
    };
    let (classification, error) = match result.await {
        Ok(_) if sample.trim().is_empty() => (None, Some(ErrorCode::Invalid.with_detail("Type some text to try."))),
        Ok(classification) => (Some(classification), None),
        Err(error) if error.code.http_status() == 403 => return Err(error.into()),
        Err(error) => (None, Some(error)),
    };
    let page = PolicyPage { sample, classification, ..PolicyPage::new(&request, &form) };
    request.render_page_with_error(error.as_ref(), "Policy", &page).await
}
