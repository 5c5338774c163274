//! The `cordon doctor` checks of the local store, disk, key, broker and model. None creates a store or downloads a
//! model.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use clap::Args;
use cordon_embed::Embedder;
use cordon_store::{Clock, Store, StoreError, probe_disk_space};

use super::{
    replay_gate::check_no_pending_replays,
    settings::{StoreSettings, URLS_HELP, connect_bus, read_broker_url},
};

#[derive(Args)]
#[command(after_help = URLS_HELP)]
pub struct DoctorArgs {
    /// The model's directory [default: in your cache]
    #[arg(long, env = "CORDON_MODEL_DIR", value_name = "DIR")]
    model_dir: Option<PathBuf>,
    #[command(flatten)]
    store: StoreSettings,
}

pub struct Check {
    pub name: &'static str,
    /// A description of what was found, or of the failure and its fix.
    pub result: Result<String, String>,
}

impl Check {
    fn new(name: &'static str, result: Result<String, String>) -> Self {
        Self { name, result }
    }
}

pub async fn check_local_deployment(DoctorArgs { model_dir, store: settings }: DoctorArgs) -> Vec<Check> {
    let (location, key) = match settings.get_location().and_then(|location| Ok((location, settings.get_key_source()?)))
    {
        Ok(resolved) => resolved,
        Err(error) => return vec![Check::new("store", Err(format!("{error:#}")))],
    };
    let data_directory = settings.get_data_directory().ok().filter(|directory| directory.is_dir());
    let disk_check = data_directory.map(|directory| Check::new("disk", check_disk(&directory)));
    let mut checks = match Store::open_existing(&location, &key, Clock::system()).await {
        Ok(None) => {
            let store_check = Check::new("store", Ok(format!("none ({location}); `cordon serve` makes one")));
            return [store_check].into_iter().chain(disk_check).collect();
        }
        Ok(Some(opened)) => {
            let broker = check_broker(&opened.store).await;
            let reencryption = check_reencryption(&opened.store).await;
            let replay_result = check_no_pending_replays(&opened.store).await;
            opened.store.close().await;
            vec![
                Check::new("store", replay_result.map(|()| location.to_string()).map_err(|error| error.to_string())),
                Check::new("key", check_key_file(opened.key_file)),
                Check::new("rotation", reencryption),
                Check::new("broker", broker),
            ]
        }
        Err(error @ (StoreError::MissingKey(_) | StoreError::WrongKey(_) | StoreError::MalformedKey(_))) => {
            vec![Check::new("store", Ok(location.to_string())), Check::new("key", Err(error.to_string()))]
        }
        Err(error @ StoreError::DiskFull) => vec![Check::new("store", Err(error.to_string()))],
        Err(error) => vec![Check::new("store", Err(format!("{error}; check --data or CORDON_DATABASE_URL")))],
    };
    checks.extend(disk_check);
    checks.push(Check::new(
        "model",
        tokio::task::spawn_blocking(move || check_model(model_dir))
            .await
            .unwrap_or_else(|error| Err(error.to_string())),
    ));
    checks
}

fn check_disk(directory: &Path) -> Result<String, String> {
    match probe_disk_space(directory) {
        Ok(()) => Ok(format!("{} is writable", directory.display())),
        Err(error @ StoreError::DiskFull) => Err(format!("{}: {error}", directory.display())),
        Err(error) => Err(error.to_string()),
    }
}

fn check_key_file(path: PathBuf) -> Result<String, String> {
    use std::os::unix::fs::PermissionsExt;
    let mode = path.metadata().map_err(|error| error.to_string())?.permissions().mode();
    if mode & 0o007 != 0 {
        return Err(format!("every account can read it; run: chmod 600 {}", path.display()));
    }
    Ok(path.display().to_string())
}

async fn check_reencryption(store: &Store) -> Result<String, String> {
    Ok(match store.reader().get_reencryption_progress().await.map_err(|error| error.to_string())? {
        Some(progress) => format!(
            "{} of {} rows are re-encrypted; a server continues, or run: cordon operator rotate-key --resume",
            progress.done_row_count, progress.total_row_count
        ),
        None => "nothing waits to be re-encrypted".to_owned(),
    })
}

async fn check_broker(store: &Store) -> Result<String, String> {
    let bus = connect_bus(store).map_err(|error| format!("{error:#}"))?;
    let wait_for_connection = async {
        while !bus.is_connected() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    let connected = tokio::time::timeout(Duration::from_secs(5), wait_for_connection).await;
    bus.close().await;
    connected.map_err(|_| "RabbitMQ does not answer; start it, or correct CORDON_AMQP_URL".to_owned())?;
    Ok(if read_broker_url().is_some() { "RabbitMQ" } else { "in-process queues" }.to_owned())
}

fn check_model(configured_directory: Option<PathBuf>) -> Result<String, String> {
    let directory =
        cordon_embed::resolve_model_directory(configured_directory.as_deref()).map_err(|error| error.to_string())?;
    if configured_directory.is_none() && !directory.exists() {
        return Err("it has not been fetched; `cordon serve` does that, or set CORDON_MODEL_DIR".to_owned());
    }
    Embedder::load(Some(&directory)).map_err(|error| error.to_string())?;
    Ok(directory.display().to_string())
}
