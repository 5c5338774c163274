//! The confirmation dialog for irreversible actions.

use std::fmt::Display;

use askama::Template;
use uuid::Uuid;

use super::{html::Markup, request::ConsoleRequest};

#[derive(Template)]
#[template(path = "partials/confirm_button.html")]
struct ConfirmButton<'a> {
    request: &'a ConsoleRequest,
    id: String,
    label: String,
    question: String,
    consequence: &'a str,
    action_url: String,
    name: String,
}

impl ConsoleRequest {
    /// Renders a button for an irreversible action. It opens a confirmation dialog, which posts the field `name` to
    /// `action_url`.
    pub fn render_confirm_button(
        &self,
        label: impl Display,
        question: impl Display,
        consequence: &str,
        action_url: impl Display,
        name: impl Display,
    ) -> Markup {
        Markup::from_template(&ConfirmButton {
            request: self,
            id: format!("confirm-{}", Uuid::new_v4()),
            label: label.to_string(),
            question: question.to_string(),
            consequence,
            action_url: action_url.to_string(),
            name: name.to_string(),
        })
    }
}
