//! Publication. Being visible to agents, or released under a grant, never makes a memory public.

mod feed;
mod requests;
