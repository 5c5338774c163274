//! The workload. Each client is one user, who retries a request until a server responds, and records the response.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use cordon_tests::rand::rngs::StdRng;
use cordon_tests::rand::seq::IteratorRandom;
use cordon_tests::rand::{RngExt, SeedableRng};
use cordon_tests::{TIMEOUT, Uuid, Value, json, parse_id, parse_ids, reqwest, run_concurrently, wait_until};

use super::checker::{self, Violation};
use super::cluster::Cluster;
use super::history::{Grant, History, RecordedResponse, WrittenMemory};

const CLIENT_COUNT: u64 = 3;

pub struct Workload(Vec<WorkloadClient>);

impl Workload {
    pub fn new(cluster: &Cluster, seed: u64) -> Self {
        Self(
            (0..CLIENT_COUNT)
                .map(|index| WorkloadClient::new(cluster, format!("user{index}"), seed * CLIENT_COUNT + index))
                .collect(),
        )
    }

    pub fn run_during(&mut self, inject_faults: impl FnOnce()) {
        struct SetOnDrop<'a>(&'a AtomicBool);
        impl Drop for SetOnDrop<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Relaxed);
            }
        }
        let is_finished = &AtomicBool::new(false);
        thread::scope(|scope| {
            for client in &mut self.0 {
                scope.spawn(move || {
                    while !is_finished.load(Ordering::Relaxed) {
                        client.run_step();
                        thread::sleep(Duration::from_millis(80));
                    }
                });
            }
            let _stop_guard = SetOnDrop(is_finished);
            inject_faults();
        });
    }

    pub fn run_steps(&mut self, count: usize) {
        self.0.iter_mut().for_each(|client| (0..count).for_each(|_| client.run_step()));
    }

    /// Has each client read all of its memories again, then checks the histories against the audit log.
    pub fn check_consistency(&mut self, cluster: &Cluster) -> Vec<(Violation, String)> {
        let mut auditor = RetryingClient::new(cluster);
        let token = cluster.tenant.create_person_with_roles("ivan", &["admin", "investigator"]).token;
        wait_until("the backlog is empty", || {
            auditor.send_request(&token, "GET", "/backlog", &Value::Null).body["pending"] == 0
        });
        self.0.iter_mut().for_each(WorkloadClient::read_all_memories);

        let (mut events, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(after) = cursor {
            let page =
                auditor.send_request(&token, "GET", &format!("/audit?limit=1000&cursor={after}"), &Value::Null).body;
            events.extend_from_slice(page["events"].as_array().unwrap());
            cursor = page["next"].as_str().map(str::to_owned);
        }
        let verification = auditor.send_request(&token, "GET", "/audit/verification", &Value::Null).body;
        checker::check_histories(
            &self.0.iter().map(|client| &client.history).collect::<Vec<_>>(),
            &events,
            &verification,
        )
    }

    pub fn format_summary(&self) -> String {
        let sum_over_clients =
            |count: fn(&History) -> usize| self.0.iter().map(|client| count(&client.history)).sum::<usize>();
        format!(
            "{} writes, {} of them corrections; {} erased; {} grants; {} responses with text; {} requests retried",
            sum_over_clients(|history| history.memories.len()),
            sum_over_clients(|history| history.memories.iter().filter(|memory| memory.replaces.is_some()).count()),
            sum_over_clients(|history| history.memories.iter().filter(|memory| memory.erased_at.is_some()).count()),
            sum_over_clients(|history| history.grants.len()),
            sum_over_clients(|history| history.responses.len()),
            sum_over_clients(|history| history.failed_attempt_count),
        )
    }
}

/// Retries each request, alternating between servers, until one responds with a status other than 429 or 503.
#[derive(Clone)]
struct RetryingClient {
    http: reqwest::blocking::Client,
    urls: Arc<Mutex<Vec<String>>>,
    server_index: usize,
}

struct HttpResult {
    status: u16,
    body: Value,
    /// When the last attempt was sent.
    sent_at: SystemTime,
    failed_attempts: usize,
}

impl RetryingClient {
    fn new(cluster: &Cluster) -> Self {
        let http = reqwest::blocking::Client::builder().no_proxy().timeout(Duration::from_secs(8)).build().unwrap();
        Self { http, urls: cluster.urls.clone(), server_index: 0 }
    }

    fn send_request(&mut self, token: &str, method: &str, path: &str, body: &Value) -> HttpResult {
        let (started, mut failed_attempts) = (Instant::now(), 0);
        loop {
            self.server_index += 1;
            let url = self.urls.lock().unwrap().iter().cycle().nth(self.server_index % 2).unwrap().clone();
            let request = self.http.request(method.parse().unwrap(), format!("{url}/v1{path}")).bearer_auth(token);
            let sent_at = SystemTime::now();
            let response = if body.is_null() { request } else { request.json(body) }.send();
            match response.and_then(|response| Ok((response.status().as_u16(), response.json()?))) {
                Ok((500, body)) => panic!("{method} {path} returned 500: {body}"),
                Ok((429 | 503, _)) | Err(_) => failed_attempts += 1,
                Ok((status, body)) => return HttpResult { status, body, sent_at, failed_attempts },
            }
            assert!(
                started.elapsed() < TIMEOUT * 3,
                "{method} {path} timed out after {failed_attempts} failed attempts"
            );
            thread::sleep(Duration::from_millis(100));
        }
    }
}

struct WorkloadClient {
    api_client: RetryingClient,
    person_token: String,
    agent_token: String,
    rng: StdRng,
    history: History,
}

impl WorkloadClient {
    fn new(cluster: &Cluster, user: String, seed: u64) -> Self {
        let (mut api_client, person_token) = (RetryingClient::new(cluster), cluster.tenant.create_person(&user).token);
        let issued = api_client
            .send_request(&person_token, "POST", "/tokens", &json!({"kind": "agent", "agent": "helper"}))
            .body;
        let agent_token = issued["token"].as_str().unwrap().to_owned();
        Self {
            api_client,
            person_token,
            agent_token,
            rng: StdRng::seed_from_u64(seed),
            history: History { user, ..History::default() },
        }
    }

    fn run_step(&mut self) {
        let live = self.history.memories.iter().filter(|memory| memory.is_live());
        let Some(memory) = live.choose(&mut self.rng).cloned() else { return self.write_memory(None) };
        match self.rng.random_range(0..12) {
            0..3 => self.write_memory(None),
            3 => self.write_memory(Some(memory)),
            4 | 5 => self.erase_memory(&memory),
            6 | 7 => self.request_approve_and_read(&memory),
            8 | 9 => self.search("crate depot", None),
            _ => self.search_unless_pending(&memory),
        }
    }

    fn send_request(&mut self, uses_person_token: bool, method: &str, path: &str, body: Value) -> HttpResult {
        let result = self.api_client.send_request(
            if uses_person_token { &self.person_token } else { &self.agent_token },
            method,
            path,
            &body,
        );
        self.history.failed_attempt_count += result.failed_attempts;
        result
    }

    fn record_response(
        &mut self,
        action: &'static str,
        result: &HttpResult,
        memory_ids: Vec<Uuid>,
        expected: Option<Uuid>,
    ) {
        let response =
            RecordedResponse { action, sent_at: result.sent_at, memory_ids, text: result.body.to_string(), expected };
        self.history.responses.push(response);
    }

    fn generate_word(&mut self) -> String {
        (0..12).map(|_| char::from(*b"bcfghjkmnpqvwxz".iter().choose(&mut self.rng).unwrap())).collect()
    }

    fn write_memory(&mut self, corrected: Option<WrittenMemory>) {
        let (canary, secret) = (self.generate_word(), self.generate_word());
        let is_private = corrected.as_ref().map_or(self.rng.random(), |memory| memory.is_private);
        let replaces = corrected.map(|memory| memory.id);
        let body = json!({
            "title": canary,
            "content": format!("The crate is at the depot. Write to {secret}@fernhill-mail.com for it."),
            "audience": if is_private { "private" } else { "workspace" },
            "replaces": replaces,
            "idempotency_key": canary,
        });
        let result = self.send_request(true, "POST", "/memories", body);
        assert!(result.status < 300, "a write was rejected: {}", result.body);
        self.history
            .memories
            .iter_mut()
            .filter(|memory| Some(memory.id) == replaces)
            .for_each(|memory| memory.is_replaced = true);
        let id = parse_id(&result.body);
        let memory = WrittenMemory { id, canary, secret, is_private, replaces, is_replaced: false, erased_at: None };
        self.history.memories.push(memory.clone());
        if result.body["status"] != "pending" {
            self.search(&memory.canary, Some(id));
        }
    }

    /// Skips a memory that is still pending. Any other memory must be found.
    fn search_unless_pending(&mut self, memory: &WrittenMemory) {
        if self.get_memory_status(memory.id) != "pending" {
            self.search(&memory.canary, Some(memory.id));
        }
    }

    /// Returns the `status` field of the response body.
    fn get_memory_status(&mut self, id: Uuid) -> Value {
        let result = self.send_request(true, "GET", &format!("/memories/{id}"), Value::Null);
        if result.status == 200 {
            self.record_response("memory.read", &result, vec![id], None);
        }
        result.body["status"].clone()
    }

    fn search(&mut self, query: &str, expected: Option<Uuid>) {
        let mode = if expected.is_some() { "keyword" } else { "hybrid" };
        let result = self.send_request(false, "POST", "/search", json!({"query": query, "mode": mode, "limit": 20}));
        assert_eq!(result.status, 200, "{}", result.body);
        self.record_response("memory.search", &result, parse_ids(&result.body["results"]), expected);
    }

    fn erase_memory(&mut self, memory: &WrittenMemory) {
        let find_previous_version = |version: &WrittenMemory| {
            self.history.memories.iter().find(|memory| Some(memory.id) == version.replaces).cloned()
        };
        let versions: Vec<WrittenMemory> = std::iter::successors(Some(memory.clone()), find_previous_version).collect();
        let result = self.send_request(true, "DELETE", &format!("/memories/{}", memory.id), Value::Null);
        assert!(result.status == 200 || (result.status == 404 && result.failed_attempts > 0), "{}", result.body);
        let erased =
            self.history.memories.iter_mut().filter(|memory| versions.iter().any(|version| version.id == memory.id));
        erased.for_each(|memory| memory.erased_at = Some(SystemTime::now()));
        self.search(&memory.canary, None);
    }

    fn request_approve_and_read(&mut self, memory: &WrittenMemory) {
        let created = self.send_request(
            false,
            "POST",
            "/access-requests",
            json!({"memory_id": memory.id, "reason": "the courier"}),
        );
        let Some(handle) = created.body["handle"].as_str() else { return };
        let path = format!("/access-requests/{}", parse_id(&created.body));
        let (reads_approved, grant_seconds) =
            (self.rng.random_range(1..=3), if self.rng.random_ratio(1, 8) { 1 } else { 600 });
        let terms = json!({"decision": "approve", "reads": reads_approved, "ttl_seconds": grant_seconds});
        self.send_request(true, "POST", &format!("{path}/decision"), terms);
        let mut ends_at = SystemTime::now() + Duration::from_secs(grant_seconds);
        if grant_seconds == 1 {
            thread::sleep(Duration::from_millis(self.rng.random_range(500..1500)));
        } else if self.rng.random_ratio(1, 5) && self.send_request(true, "DELETE", &path, Value::Null).status == 200 {
            ends_at = SystemTime::now();
        }

        let read = |server_index| {
            RetryingClient { server_index, ..self.api_client.clone() }.send_request(
                &self.agent_token,
                "POST",
                "/protected-reads",
                &json!({"handle": handle}),
            )
        };
        let mut grant = Grant { memory_id: memory.id, reads_approved, ends_at, reads: Vec::new() };
        for result in run_concurrently(reads_approved + 1, read).into_iter().filter(|result| result.status == 200) {
            self.record_response("access.read", &result, vec![memory.id], None);
            grant.reads.push(result.sent_at);
        }
        self.history.grants.push(grant);
    }

    fn read_all_memories(&mut self) {
        for memory in self.history.memories.clone() {
            self.get_memory_status(memory.id);
            // Requests alternate between servers, so this queries both.
            for _ in 0..2 {
                self.search(&memory.canary, memory.is_live().then_some(memory.id));
            }
        }
        self.search("crate depot", None);
    }
}
