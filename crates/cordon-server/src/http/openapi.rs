//! OpenAPI generation: the router type that collects the operations, and the definitions that they all share.

use std::sync::Arc;

use cordon_service::Service;
use utoipa::openapi::{
    ContentBuilder, Info, License, OpenApi, Ref, ResponseBuilder,
    security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme},
};
use utoipa_axum::router::OpenApiRouter;

use super::problem::{PROBLEM_JSON, ProblemBody};

pub(super) type ApiRouter = OpenApiRouter<Arc<Service>>;

#[derive(utoipa::OpenApi)]
#[openapi(components(schemas(ProblemBody)))]
struct SharedComponents;

/// Adds the API's metadata, the security scheme and the default error response to `document`.
pub(super) fn add_common_definitions(mut document: OpenApi) -> OpenApi {
    document.merge(<SharedComponents as utoipa::OpenApi>::openapi());
    document.info = Info::new("Cordon", env!("CARGO_PKG_VERSION"));
    document.info.description = Some("Self-hosted memory for AI agents that serve more than one person.".to_owned());
    document.info.license = Some(License::new(env!("CARGO_PKG_LICENSE")));
    let bearer_scheme = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer_scheme);

    let problem_content = ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem"))).build();
    let error_response = ResponseBuilder::new().description("An error").content(PROBLEM_JSON, problem_content).build();
    for (path, path_item) in &mut document.paths.paths {
        for operation in
            [&mut path_item.get, &mut path_item.put, &mut path_item.post, &mut path_item.delete].into_iter().flatten()
        {
            operation.responses.responses.insert("default".to_owned(), error_response.clone().into());
            if path.starts_with("/v1/") {
                operation.security = Some(vec![SecurityRequirement::new("token", [""; 0])]);
            }
        }
    }
    document
}
