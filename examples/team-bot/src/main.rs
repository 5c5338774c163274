//! Runs the scripted chat events against a running server. `docs/bots.md` is the guide.

use std::{env, io::stdout, net::TcpListener};

use anyhow::{Context, Result};
use cordon_client::Client;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let url = env::var("CORDON_URL").unwrap_or_else(|_| "http://127.0.0.1:7411".to_owned());
    let token = env::var("CORDON_TOKEN").context("set CORDON_TOKEN to what `cordon operator add-app` prints")?;
    let app = Client::new(&url, &token)?;
    match env::args().nth(1).as_deref() {
        Some("calendar") => {
            team_bot::run_calendar_script(app, TcpListener::bind("127.0.0.1:7412")?, &mut stdout()).await
        }
        _ => team_bot::run_chat_script(app, &mut stdout()).await,
    }
}
