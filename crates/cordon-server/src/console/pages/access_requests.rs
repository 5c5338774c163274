//! Access requests: listing, the detail page, deciding, revoking and reading.

use std::collections::BTreeSet;

use askama::Template;
use axum::{
    http::HeaderMap,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use cordon_core::{
    AccessRequestStatus, ApiError, ErrorCode, Text,
    api::{
        AccessDecision, AccessRequest, AccessRequestQuery, AuditQuery, CreatedAccessRequest, DecisionKind,
        ProtectedReadRequest, ProtectedReadResponse,
    },
    limits::{DEFAULT_GRANT_TTL_SECONDS, MAX_GRANT_TTL_SECONDS, MAX_REQUEST_TTL_SECONDS},
};
use cordon_service::{AccessRequestSummary, GrantLimits};

use crate::console::{
    cookies::{build_set_cookie_header, get_cookie},
    error::PageResult,
    form::FormFields,
    html::{self, Markup},
    paths::INBOX_PATH,
    redirect::redirect_with_notice,
    request::{ConsoleRequest, ConsoleRouter, FormSubmission, PAGE_SIZE},
    timeline::render_timeline,
};

/// Holds a request's handle in the requester's browser, scoped to that request's path. The server never stores a
/// handle.
const HANDLE_COOKIE: &str = "cordon_handle";
const MAX_PREVIOUS_REQUESTS: usize = 4;

pub(super) fn build_router() -> ConsoleRouter {
    ConsoleRouter::new()
        .route("/console/requests", get(list_access_requests))
        .route("/console/requests/{id}", get(get_access_request_page))
        .route("/console/requests/{id}/decision", post(decide_access_request))
        .route("/console/requests/{id}/revocation", post(revoke_access_request))
        .route("/console/requests/{id}/read", post(read_protected_details))
}

pub(super) fn is_awaiting_user_decision(request: &ConsoleRequest, access_request: &AccessRequest) -> bool {
    access_request.status == AccessRequestStatus::Pending
        && access_request.may_decide
        && access_request.decisions.iter().all(|record| record.user != request.user)
}

/// Sets the handle cookie for `opened_request`, and redirects to its page.
pub(super) fn redirect_to_opened_request(request: &ConsoleRequest, opened_request: &CreatedAccessRequest) -> Response {
    let path = format!("/console/requests/{}", opened_request.id);
    let max_age_seconds = MAX_REQUEST_TTL_SECONDS + MAX_GRANT_TTL_SECONDS;
    let cookie =
        build_set_cookie_header(&request.service, HANDLE_COOKIE, &opened_request.handle, &path, max_age_seconds.into());
    (cookie, redirect_with_notice(&path, "asked")).into_response()
}

#[derive(Template)]
#[template(path = "partials/access_request_card.html")]
pub(super) struct AccessRequestCard<'a> {
    pub request: &'a ConsoleRequest,
    pub access_request: &'a AccessRequest,
    pub history: &'a [AccessRequestSummary],
    pub limits: GrantLimits,
    /// The submitted fields when the form is redisplayed; otherwise empty.
    pub form: &'a FormFields,
}

impl AccessRequestCard<'_> {
    fn is_awaiting_decision(&self) -> bool {
        is_awaiting_user_decision(self.request, self.access_request)
    }

    fn list_previous_requests(&self) -> Vec<&AccessRequestSummary> {
        self.history
            .iter()
            .filter(|previous_request| previous_request.id < self.access_request.id)
            .take(MAX_PREVIOUS_REQUESTS)
            .collect()
    }

    fn is_finding_checked(&self, number: &u32) -> bool {
        self.form.get_text("decision").is_empty() || self.form.has_value("findings", &number.to_string())
    }

    fn are_omitted_findings_checked(&self) -> bool {
        self.form.get_text("decision").is_empty() || !self.form.get_text("findings_after").is_empty()
    }

    /// Returns the number of the last finding that the card lists, and a label for those after it, if there are any.
    fn describe_omitted_findings(&self) -> Option<(u32, String)> {
        let format_category = |(category, count)| {
            format!("{} {}", html::format_number(count), html::format_label(category).to_lowercase())
        };
        let counts: Vec<String> = self.access_request.omitted_findings.iter().map(format_category).collect();
        let last_finding = self.access_request.findings.last().filter(|_| !counts.is_empty())?;
        Some((last_finding.number, format!("and the rest: {}", counts.join(", "))))
    }

    /// Returns the value, label and selection state of each `ttl_seconds` option.
    fn list_ttl_options(&self) -> Vec<(u32, String, bool)> {
        let max_seconds = self.limits.max_ttl_seconds;
        let selected = self.form.parse_required("ttl_seconds").unwrap_or(DEFAULT_GRANT_TTL_SECONDS.min(max_seconds));
        let options = [60, 300, DEFAULT_GRANT_TTL_SECONDS, 1800].into_iter().filter(|seconds| *seconds < max_seconds);
        options
            .chain([max_seconds])
            .map(|seconds| (seconds, html::format_duration(seconds.into()), seconds == selected))
            .collect()
    }

    /// Returns the value, label and selection state of each `reads` option.
    fn list_read_count_options(&self) -> Vec<(u32, String, bool)> {
        let selected = self.form.parse_required("reads").unwrap_or(1);
        (1..=self.limits.max_read_count)
            .map(|reads| (reads, html::format_count(reads, "read"), reads == selected))
            .collect()
    }
}

#[derive(Template)]
#[template(path = "access_requests.html")]
struct AccessRequestListPage<'a> {
    request: &'a ConsoleRequest,
    access_requests: Vec<AccessRequest>,
    next_cursor: Option<String>,
}

async fn list_access_requests(request: ConsoleRequest) -> PageResult {
    let query =
        AccessRequestQuery { limit: Some(PAGE_SIZE), cursor: request.get_cursor(), ..AccessRequestQuery::default() };
    let page = request.service.list_access_requests(&request.caller, query).await?;
    let page = AccessRequestListPage { request: &request, access_requests: page.requests, next_cursor: page.next };
    request.render_page("Requests", &page).await
}

#[derive(Template)]
#[template(path = "access_request.html")]
struct AccessRequestPage<'a> {
    request: &'a ConsoleRequest,
    access_request: &'a AccessRequest,
    card: Markup,
    timeline: Markup,
    inbox_version: String,
    has_handle: bool,
}

async fn get_access_request_page(request: ConsoleRequest, headers: HeaderMap) -> PageResult {
    render_access_request_page(&request, &headers, &FormFields::default(), None).await
}

async fn render_access_request_page(
    request: &ConsoleRequest,
    headers: &HeaderMap,
    form: &FormFields,
    error: Option<&ApiError>,
) -> PageResult {
    let (service, caller) = (&request.service, &request.caller);
    let inbox_version = service.get_inbox_state(caller, None).await?.fingerprint;
    let mut access_request = service.get_access_request(caller, request.path_id, None).await?;
    access_request.truncate_findings();
    let access_request = &access_request;
    let history = &service.list_recent_requests_by(caller, &access_request.requester).await?;
    let card = Markup::from_template(&AccessRequestCard {
        request,
        access_request,
        history,
        limits: service.get_grant_limits(caller).await?,
        form,
    });
    let events = service
        .list_audit_events(caller, AuditQuery { request_id: Some(request.path_id), ..AuditQuery::default() })
        .await?;
    let has_handle = get_cookie(headers, HANDLE_COOKIE).is_some() && request.is_current_user(&access_request.requester);
    let timeline = render_timeline(&events.events, false);
    let page = AccessRequestPage { request, access_request, card, timeline, inbox_version, has_handle };
    request.render_page_with_error(error, "Request", &page).await
}

async fn decide_access_request(headers: HeaderMap, FormSubmission { request, form }: FormSubmission) -> PageResult {
    let decision = AccessDecision {
        decision: form.parse_required("decision")?,
        reason: form.parse_optional("reason")?,
        findings: parse_approved_findings(&request, &form).await?,
        reads: form.parse_optional("reads")?,
        ttl_seconds: form.parse_optional("ttl_seconds")?,
    };
    let error = match request.service.decide_access_request(&request.caller, request.path_id, decision).await {
        Ok(access_request) if access_request.status == AccessRequestStatus::Pending => {
            return Ok(redirect_with_notice(INBOX_PATH, "counted"));
        }
        Ok(access_request) if access_request.status == AccessRequestStatus::Denied => {
            return Ok(redirect_with_notice(INBOX_PATH, "denied"));
        }
        Ok(_) => return Ok(redirect_with_notice(INBOX_PATH, "approved")),
        Err(error) if error.code == ErrorCode::NothingReleasable => {
            error.code.with_detail("Tick at least one detail to approve, or deny the request.")
        }
        Err(error) if error.code == ErrorCode::AlreadyDecided => {
            error.code.with_detail(describe_existing_decision(&request).await?)
        }
        Err(error) => error,
    };
    render_access_request_page(&request, &headers, &form, Some(&error)).await
}

/// Returns the checked `findings`, and all that follow `findings_after`. `None` stands for all of the request's.
async fn parse_approved_findings(request: &ConsoleRequest, form: &FormFields) -> Result<Option<Vec<u32>>, ApiError> {
    let mut numbers: BTreeSet<u32> = form.parse_all("findings")?.into_iter().collect();
    if let Some(last_listed) = form.parse_optional::<u32>("findings_after")? {
        let findings = request.service.get_access_request(&request.caller, request.path_id, None).await?.findings;
        numbers.extend(findings.iter().map(|finding| finding.number).filter(|number| *number > last_listed));
        if findings.iter().all(|finding| numbers.contains(&finding.number)) {
            return Ok(None);
        }
    }
    Ok(Some(Vec::from_iter(numbers)))
}

/// Returns the error detail for a decision on an access request that was already decided.
async fn describe_existing_decision(request: &ConsoleRequest) -> Result<String, ApiError> {
    let access_request = request.service.get_access_request(&request.caller, request.path_id, None).await?;
    Ok(match access_request.decisions.last() {
        Some(last_decision) if access_request.decisions.iter().all(|record| record.user != request.user) => {
            let verb = if last_decision.decision == DecisionKind::Approve { "approved" } else { "denied" };
            format!("{} {verb} this first, so your decision was not recorded.", last_decision.user)
        }
        _ => "You have already decided this request.".to_owned(),
    })
}

async fn revoke_access_request(headers: HeaderMap, FormSubmission { request, .. }: FormSubmission) -> PageResult {
    match request.service.revoke_access_request(&request.caller, request.path_id).await {
        Ok(_) => Ok(redirect_with_notice(INBOX_PATH, "revoked")),
        Err(error) => render_access_request_page(&request, &headers, &FormFields::default(), Some(&error)).await,
    }
}

#[derive(Template)]
#[template(path = "released_details.html")]
struct ReleasedDetailsPage<'a> {
    request: &'a ConsoleRequest,
    text: Text,
    reads_left: u32,
}

async fn read_protected_details(headers: HeaderMap, FormSubmission { request, .. }: FormSubmission) -> PageResult {
    let handle = get_cookie(&headers, HANDLE_COOKIE).unwrap_or_default().to_owned();
    match request.service.read_protected(&request.caller, ProtectedReadRequest { handle, wait: None }).await {
        Ok(ProtectedReadResponse { title, summary, content, tags, reads_left }) => {
            let text = Text { title, summary, content, tags };
            request.render_page("Protected detail", &ReleasedDetailsPage { request: &request, text, reads_left }).await
        }
        Err(error) => render_access_request_page(&request, &headers, &FormFields::default(), Some(&error)).await,
    }
}
