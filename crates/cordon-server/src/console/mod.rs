//! The web console: server-rendered pages over the service, which does all authorisation.
//!
//! To add a page, write a template for its body, merge its router in [`pages`], and list it in [`navigation`]:
//!
//! ```text
//! // Extracting `ConsoleRequest` redirects to the sign-in page if there is no session.
//! async fn list_items(request: ConsoleRequest) -> PageResult {
//!     let items = request.service.list_items(&request.caller).await?; // an error is rendered as a page
//!     request.render_page("Items", &ItemsPage { request: &request, items }).await
//! }
//!
//! // The form must contain {{ request.render_csrf_field() }}.
//! async fn remove_item(FormSubmission { request, form }: FormSubmission) -> PageResult {
//!     request.service.remove_item(&request.caller, &form.parse_required("name")?).await?;
//!     Ok(redirect_with_notice("/console/items", "removed")) // a key of redirect::NOTICES
//! }
//! ```
//!
//! The content security policy restricts form submissions, including their redirects, to this origin. Use
//! [`layout::redirect_to_external_url`] to navigate to another one.

mod assets;
mod confirm;
mod cookies;
mod error;
mod form;
mod html;
mod layout;
mod middleware;
mod navigation;
mod pages;
mod paths;
mod redirect;
mod request;
mod router;
mod search_query;
mod signed_out_form;
mod timeline;

pub(crate) use router::build_router;
