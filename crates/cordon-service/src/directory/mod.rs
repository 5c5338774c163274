//! A tenant's directory: its tokens, users, apps and channels.

mod apps;
mod channel_update;
mod channels;
mod dry_run;
mod member_diff;
mod members;
mod staged_list;
mod tokens;
mod users;
