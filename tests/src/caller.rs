//! An API client for one bearer token. Paths are relative to `/v1`, except in [`Caller::build_request`].

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use reqwest::blocking::{Client, RequestBuilder};
use reqwest::redirect::Policy;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::deployment::DeploymentContext;
use crate::{TIMEOUT, TestResponse, parse_id, parse_ids, wait_until};

pub(crate) static HTTP: LazyLock<Client> =
    LazyLock::new(|| Client::builder().no_proxy().redirect(Policy::none()).timeout(TIMEOUT * 2).build().unwrap());

#[derive(Clone)]
pub struct Caller {
    pub token: String,
    context: Arc<DeploymentContext>,
}

pub struct AccessRequest {
    pub id: Uuid,
    pub handle: String,
}

impl AccessRequest {
    pub fn path(&self) -> String {
        format!("/access-requests/{}", self.id)
    }
}

impl Caller {
    pub(crate) fn new(context: Arc<DeploymentContext>, token: &str) -> Self {
        Self { token: token.to_owned(), context }
    }

    /// Selects servers round-robin, so that a write and the following read tend to reach different servers.
    pub fn pick_server_url(&self) -> String {
        thread_local!(static NEXT_INDEX: AtomicUsize = AtomicUsize::new(rand::random::<u8>().into()));
        let urls = self.context.urls.lock().unwrap().clone();
        assert!(!urls.is_empty(), "no server has been started");
        urls[NEXT_INDEX.with(|next_index| next_index.fetch_add(1, Ordering::Relaxed)) % urls.len()].clone()
    }

    /// Builds a CLI command with this token in `CORDON_TOKEN`.
    pub fn build_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.context.build_command(arguments);
        command.env("CORDON_TOKEN", &self.token);
        command
    }

    /// For custom headers and raw bodies; send it with [`TestResponse::send`]. `path` is absolute, such as `/v1/search`
    /// or `/mcp`.
    pub fn build_request(&self, method: &str, path: &str) -> RequestBuilder {
        let request = HTTP.request(method.parse().unwrap(), self.pick_server_url() + path);
        if self.token.is_empty() { request } else { request.bearer_auth(&self.token) }
    }

    /// Sends no body if `body` is null.
    #[track_caller]
    pub fn send_json(&self, method: &str, path: &str, body: Value) -> TestResponse {
        let request = self.build_request(method, &format!("/v1{path}"));
        TestResponse::send(if body.is_null() { request } else { request.json(&body) })
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> TestResponse {
        self.send_json("GET", path, Value::Null)
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> TestResponse {
        self.send_json("POST", path, body)
    }

    #[track_caller]
    pub fn put(&self, path: &str, body: Value) -> TestResponse {
        self.send_json("PUT", path, body)
    }

    #[track_caller]
    pub fn delete(&self, path: &str) -> TestResponse {
        self.send_json("DELETE", path, Value::Null)
    }

    /// Follows the cursor through every page of a list, and returns the items under `key`.
    #[track_caller]
    pub fn get_all_pages(&self, path: &str, key: &str) -> Vec<Value> {
        let (mut items, mut cursor) = (Vec::new(), None::<String>);
        loop {
            let request = self.build_request("GET", &format!("/v1{path}")).query(&[("cursor", &cursor)]);
            let page = TestResponse::send(request).expect_status(200);
            items.extend_from_slice(page[key].as_array().unwrap());
            let Some(next) = page["next"].as_str() else { return items };
            cursor = Some(next.to_owned());
        }
    }

    #[track_caller]
    pub fn issue_token(&self, body: Value) -> Self {
        Self::new(self.context.clone(), self.post("/tokens", body).expect_status(201)["token"].as_str().unwrap())
    }

    /// Issues a token for this person's agent `helper`, in a direct room.
    #[track_caller]
    pub fn create_agent(&self) -> Self {
        self.create_agent_with(json!({}))
    }

    /// Issues an agent token. `binding` may set `user`, `channel`, `conversation`, `share`, `project` or `agent`.
    #[track_caller]
    pub fn create_agent_with(&self, binding: Value) -> Self {
        self.issue_token(merge_objects(json!({"kind": "agent", "agent": "helper"}), binding))
    }

    #[track_caller]
    pub fn get_token_id(&self) -> Uuid {
        self.get("/me").expect_status(200)["token_id"].as_str().unwrap().parse().unwrap()
    }

    /// Stores a memory and waits until it is classified.
    #[track_caller]
    pub fn create_memory(&self, content: &str) -> Uuid {
        self.create_memory_with(content, json!({}))
    }

    #[track_caller]
    pub fn create_memory_with(&self, content: &str, fields: Value) -> Uuid {
        let response = self.post("/memories", merge_objects(json!({"content": content}), fields));
        self.wait_if_pending(&response.expect_stored())
    }

    /// Stores a memory with the audience `workspace`, and waits until it is classified.
    #[track_caller]
    pub fn create_workspace_memory(&self, content: &str) -> Uuid {
        self.create_memory_with(content, json!({"audience": "workspace"}))
    }

    #[track_caller]
    pub fn create_memories(&self, bodies: Vec<Value>) -> Vec<Uuid> {
        let batch = self.post("/memories/batch", json!({"memories": bodies})).expect_stored();
        batch["memories"].as_array().unwrap().iter().map(|memory| self.wait_if_pending(memory)).collect()
    }

    /// Stores a memory without waiting for classification.
    #[track_caller]
    pub fn create_memory_async(&self, body: Value) -> Uuid {
        let request = self.build_request("POST", "/v1/memories").header("Prefer", "respond-async").json(&body);
        parse_id(&TestResponse::send(request).expect_status(202))
    }

    #[track_caller]
    pub fn copy_memory(&self, memory_id: Uuid, destination: Value) -> Uuid {
        self.wait_if_pending(&self.post(&format!("/memories/{memory_id}/copies"), destination).expect_stored())
    }

    #[track_caller]
    fn wait_if_pending(&self, memory: &Value) -> Uuid {
        if memory["status"] == "pending" {
            self.wait_until_classified(parse_id(memory));
        }
        parse_id(memory)
    }

    /// Waits until the memory is no longer pending, and returns it.
    #[track_caller]
    pub fn wait_until_classified(&self, memory_id: Uuid) -> Value {
        wait_until("the memory is classified", || self.get_memory(memory_id).expect_status(200)["status"] != "pending");
        self.get_memory(memory_id).expect_status(200)
    }

    #[track_caller]
    pub fn get_memory(&self, memory_id: Uuid) -> TestResponse {
        self.get(&format!("/memories/{memory_id}"))
    }

    /// Returns the `content` of the memory's projection.
    #[track_caller]
    pub fn get_content(&self, memory_id: Uuid) -> String {
        self.get_memory(memory_id).expect_status(200)["content"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn get_original(&self, memory_id: Uuid) -> TestResponse {
        self.get(&format!("/memories/{memory_id}/original"))
    }

    #[track_caller]
    pub fn delete_memory(&self, memory_id: Uuid) -> TestResponse {
        self.delete(&format!("/memories/{memory_id}"))
    }

    /// Returns the sorted ids of every memory that this caller can list.
    #[track_caller]
    pub fn list_memory_ids(&self) -> Vec<Uuid> {
        crate::sorted(self.get_all_pages("/memories", "memories").iter().map(parse_id))
    }

    #[track_caller]
    pub fn search(&self, query: &str, options: Value) -> TestResponse {
        self.post("/search", merge_objects(json!({"query": query}), options))
    }

    /// Returns the ids of the search results, in rank order.
    #[track_caller]
    pub fn search_ids(&self, query: &str) -> Vec<Uuid> {
        self.search_ids_with(query, json!({}))
    }

    /// Returns the ids of up to 100 results of a `keyword` search, in rank order.
    #[track_caller]
    pub fn search_keyword_ids(&self, query: &str) -> Vec<Uuid> {
        self.search_ids_with(query, json!({"mode": "keyword", "limit": 100}))
    }

    #[track_caller]
    pub fn search_ids_with(&self, query: &str, options: Value) -> Vec<Uuid> {
        parse_ids(&self.search(query, options).expect_status(200)["results"])
    }

    #[track_caller]
    pub fn try_request_access(&self, memory_id: Uuid, options: Value) -> TestResponse {
        self.post(
            "/access-requests",
            merge_objects(json!({"memory_id": memory_id, "reason": "booking the courier"}), options),
        )
    }

    #[track_caller]
    pub fn request_access(&self, memory_id: Uuid) -> AccessRequest {
        self.request_access_with(memory_id, json!({}))
    }

    #[track_caller]
    pub fn request_access_with(&self, memory_id: Uuid, options: Value) -> AccessRequest {
        let created = self.try_request_access(memory_id, options).expect_status(201);
        AccessRequest { id: parse_id(&created), handle: created["handle"].as_str().unwrap().to_owned() }
    }

    #[track_caller]
    pub fn approve_request(&self, request: &AccessRequest) -> TestResponse {
        self.decide_request(request, json!({}))
    }

    #[track_caller]
    pub fn deny_request(&self, request: &AccessRequest) -> TestResponse {
        self.decide_request(request, json!({"decision": "deny"}))
    }

    /// Approves, unless `overrides` sets another `decision`.
    #[track_caller]
    pub fn decide_request(&self, request: &AccessRequest, overrides: Value) -> TestResponse {
        self.post(
            &(request.path() + "/decision"),
            merge_objects(json!({"decision": "approve", "reason": "checked"}), overrides),
        )
    }

    #[track_caller]
    pub fn read_protected(&self, request: &AccessRequest) -> TestResponse {
        self.post("/protected-reads", json!({"handle": request.handle}))
    }

    /// Returns the audit events that match `query`, such as `action=memory.write`.
    #[track_caller]
    pub fn get_audit_events(&self, query: &str) -> Vec<Value> {
        self.get_all_pages(&format!("/audit?limit=1000&{query}"), "events")
    }
}

fn merge_objects(mut base: Value, overrides: Value) -> Value {
    base.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
    base
}
