//! Settings for the store, its master key, the broker and the model.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::Context;
use clap::Args;
use cordon_bus::Bus;
use cordon_embed::Embedder;
use cordon_store::{Clock, DatabaseLocation, KeySource, OpenedStore, Store};
use etcetera::BaseStrategy;

const DEFAULT_STATEMENT_TIMEOUT_SECONDS: u32 = 20;

#[derive(Args)]
#[command(next_help_heading = "Store")]
pub struct StoreSettings {
    /// The directory for the SQLite database and the index [default: `cordon` in your data directory]
    #[arg(long, env = "CORDON_DATA", value_name = "DIR", global = true)]
    data: Option<PathBuf>,
    /// The master key's file [default: one for each store, in your configuration directory]
    #[arg(long, env = "CORDON_KEY_FILE", value_name = "FILE", global = true)]
    key_file: Option<PathBuf>,
}

/// A URL can contain a password, so it is read only from the environment, which other users cannot read.
fn read_url_variable(variable: &str) -> Option<String> {
    std::env::var(variable).ok().filter(|url| !url.is_empty())
}

pub fn read_database_url() -> Option<String> {
    read_url_variable("CORDON_DATABASE_URL")
}

pub fn read_broker_url() -> Option<String> {
    read_url_variable("CORDON_AMQP_URL")
}

fn read_statement_timeout() -> anyhow::Result<Duration> {
    let seconds =
        std::env::var("CORDON_DATABASE_TIMEOUT").map_or(Ok(DEFAULT_STATEMENT_TIMEOUT_SECONDS), |text| text.parse());
    let seconds = seconds.ok().filter(|seconds| *seconds > 0);
    Ok(Duration::from_secs(
        seconds.context("CORDON_DATABASE_TIMEOUT must be a whole number of seconds, from 1")?.into(),
    ))
}

impl StoreSettings {
    pub fn get_data_directory(&self) -> anyhow::Result<PathBuf> {
        match &self.data {
            Some(directory) => Ok(directory.clone()),
            None => Ok(get_base_directories("CORDON_DATA")?.data_dir().join("cordon")),
        }
    }

    pub fn get_location(&self) -> anyhow::Result<DatabaseLocation> {
        match read_database_url() {
            Some(url) => {
                Ok(DatabaseLocation::Postgres { url: url.into(), statement_timeout: read_statement_timeout()? })
            }
            None => self.get_data_directory().map(DatabaseLocation::Sqlite),
        }
    }

    pub fn get_key_source(&self) -> anyhow::Result<KeySource> {
        match &self.key_file {
            Some(file) => Ok(KeySource::File(file.clone())),
            None => Ok(KeySource::Directory(get_base_directories("CORDON_KEY_FILE")?.config_dir().join("cordon/keys"))),
        }
    }

    /// Opens the store, and creates it if it does not exist.
    pub async fn open(&self) -> anyhow::Result<Arc<Store>> {
        let opened = Store::open(&self.get_location()?, &self.get_key_source()?, Clock::system())
            .await
            .map_err(flatten_error)?;
        if opened.is_new {
            eprintln!("Made a new store. Its master key is {}", opened.key_file.display());
            eprintln!("Back that file up, apart from the data: without it, nothing in the store can be read.");
        }
        Ok(Arc::new(opened.store))
    }

    /// Fails if the store does not exist, for commands where creating one would hide a wrong setting.
    pub async fn open_existing(&self) -> anyhow::Result<OpenedStore> {
        let location = self.get_location()?;
        let opened =
            Store::open_existing(&location, &self.get_key_source()?, Clock::system()).await.map_err(flatten_error)?;
        opened.with_context(|| format!("there is no store in {location}; check CORDON_DATA or CORDON_DATABASE_URL"))
    }
}

/// Drops the source chain of an `error` whose message already includes its cause.
pub fn flatten_error(error: impl std::fmt::Display) -> anyhow::Error {
    anyhow::anyhow!("{error}")
}

fn get_base_directories(override_variable: &str) -> anyhow::Result<impl BaseStrategy> {
    etcetera::choose_base_strategy()
        .with_context(|| format!("this account has no home directory; set {override_variable}"))
}

#[derive(Args)]
#[command(next_help_heading = "Pipeline", after_help = URLS_HELP)]
pub struct PipelineSettings {
    /// The model's directory [default: downloaded once into your cache]
    #[arg(long, env = "CORDON_MODEL_DIR", value_name = "DIR")]
    model_dir: Option<PathBuf>,
    /// How many of one user's memories, or KiB of them, may be queued for classification at once; raise it
    /// with the number of workers
    #[arg(long, env = "CORDON_IN_FLIGHT", value_name = "COUNT", default_value_t = 96,
        value_parser = clap::value_parser!(u32).range(1..))]
    pub in_flight: u32,
}

pub(super) const URLS_HELP: &str = "Set CORDON_DATABASE_URL to use PostgreSQL in place of SQLite, and \
    CORDON_AMQP_URL to use RabbitMQ in place of in-process queues.";

impl PipelineSettings {
    pub async fn load_model(&self) -> anyhow::Result<Arc<Embedder>> {
        let directory = self.model_dir.clone();
        Ok(Arc::new(
            tokio::task::spawn_blocking(move || Embedder::load(directory.as_deref())).await?.map_err(flatten_error)?,
        ))
    }
}

pub fn connect_bus(store: &Store) -> anyhow::Result<Bus> {
    match read_broker_url() {
        Some(url) => Bus::rabbitmq(&url, store.id()).context("CORDON_AMQP_URL cannot be used"),
        None => Ok(Bus::in_process()),
    }
}
