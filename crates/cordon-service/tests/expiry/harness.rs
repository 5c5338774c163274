//! A service in this process, on SQLite, whose clock moves only when a test advances it.

use std::{
    num::NonZeroU32,
    sync::{Arc, LazyLock},
    time::Duration,
};

use cordon_bus::Bus;
use cordon_core::{Caller, Name, Role, Time, api::AuditAction};
use cordon_embed::Embedder;
use cordon_service::{Context, Limits, Service, ServiceSettings, Workers, WriteMode, operator};
use cordon_store::{Clock, DatabaseLocation, KeySource, Store};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

static EMBEDDER: LazyLock<Arc<Embedder>> = LazyLock::new(|| {
    let load = || Embedder::load(None).unwrap();
    // The model download blocks, which a runtime thread must not.
    Arc::new(std::thread::spawn(load).join().unwrap())
});

pub struct Harness {
    pub service: Arc<Service>,
    store: Arc<Store>,
    _directory: TempDir,
}

pub fn parse_body<T: DeserializeOwned>(body: Value) -> T {
    serde_json::from_value(body).unwrap()
}

impl Harness {
    pub async fn start() -> Self {
        let directory = TempDir::new().unwrap();
        let location = DatabaseLocation::Sqlite(directory.path().join("data"));
        let key = KeySource::File(directory.path().join("master.key"));
        let clock = Clock::manual("2030-01-01".parse::<Time>().unwrap());
        let store = Arc::new(Store::open(&location, &key, clock).await.unwrap().store);
        let context = Context::new(store.clone(), Bus::in_process(), EMBEDDER.clone(), 96, CancellationToken::new());
        let workers = Workers::start(context.await.unwrap());
        workers.start_pipeline();
        let settings = ServiceSettings {
            public_url: "http://127.0.0.1".parse().unwrap(),
            index_directory: directory.path().join("index"),
            index_memory_bytes: 64 << 20,
            rate_limit: NonZeroU32::MAX,
            limits: Limits { max_calls: 64, max_long_polls: 64, max_body_bytes: 64 << 20, max_backlog: 1000 },
        };
        Self { service: Service::start(workers, &settings).unwrap(), store, _directory: directory }
    }

    pub fn advance_seconds(&self, seconds: u64) {
        self.store.clock().advance(Duration::from_secs(seconds));
    }

    pub async fn create_person(&self, user: &str, roles: &[Role]) -> Caller {
        let [tenant, user]: [Name; 2] = ["acme", user].map(|name| name.parse().unwrap());
        let new_user =
            operator::NewUser { tenant: &tenant, user: &user, roles: roles.iter().copied().collect(), is_guest: None };
        let token = operator::add_user(&self.store, &new_user).await.unwrap();
        self.service.authenticate(&token, AuditAction::CallAdmit).await.unwrap()
    }

    /// Returns the memory's id once it is classified.
    pub async fn create_memory(&self, caller: &Caller, body: Value) -> Uuid {
        let mut memory =
            self.service.create_memory(caller, parse_body(body), WriteMode::WaitUntilSearchable).await.unwrap().memory;
        while memory.status == cordon_core::api::MemoryStatus::Pending {
            tokio::time::sleep(Duration::from_millis(20)).await;
            memory = self.service.get_memory(caller, memory.id).await.unwrap();
        }
        memory.id
    }
}
