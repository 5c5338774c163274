//! The pure rules: authorisation, and the state machine of an access request.
#![cfg(test)]

mod access_state;
mod grid;
