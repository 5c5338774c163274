//! Rendering and formatting functions for templates.

mod components;
mod findings;
mod format;
mod markup;

pub(super) use components::*;
pub(super) use findings::*;
pub(super) use format::*;
pub(super) use markup::Markup;
