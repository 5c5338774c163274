//! Search. Permission comes before relevance: it ranks what a caller may see, and never decides what that is.

mod context;
mod hits;
mod packing;
mod query;
mod rank;
mod reply_check;
mod scope;
mod stale;
mod view;
