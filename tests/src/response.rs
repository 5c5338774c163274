//! An HTTP response, with assertions on its status and body.

use reqwest::blocking::RequestBuilder;
use reqwest::header::HeaderMap;
use serde_json::Value;
use uuid::Uuid;

pub struct TestResponse {
    /// The method and the path, for failure messages.
    pub request_line: String,
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl TestResponse {
    /// Sends `request`, and asserts the invariants of every `/v1` response.
    #[track_caller]
    pub fn send(request: RequestBuilder) -> Self {
        let (client, request) = request.build_split();
        let request = request.unwrap();
        let (method, path) = (request.method().clone(), request.url().path().to_owned());
        let raw_response = match client.execute(request) {
            Ok(raw_response) => raw_response,
            Err(error) => panic!("{method} {path} got no response: {error:?}"),
        };
        let (status, headers) = (raw_response.status().as_u16(), raw_response.headers().clone());
        let response =
            Self { request_line: format!("{method} {path}"), status, headers, text: raw_response.text().unwrap() };
        assert_ne!(status, 500, "the API reports every failure with a typed error: {response}");
        if path.starts_with("/v1/") {
            assert!(response.header("cache-control").contains("no-store"), "Cache-Control lacks no-store: {response}");
            assert!(
                status < 400 || response.header("content-type") == "application/problem+json",
                "the error is not application/problem+json: {response}"
            );
        }
        response
    }

    /// Returns an empty string if the header is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// Returns null for an empty body.
    #[track_caller]
    pub fn json(&self) -> Value {
        if self.text.is_empty() { Value::Null } else { serde_json::from_str(&self.text).expect(&self.request_line) }
    }

    /// Asserts the status, and returns the JSON body.
    #[track_caller]
    pub fn expect_status(&self, status: u16) -> Value {
        assert!(self.status == status, "expected {status}: {self}");
        self.json()
    }

    /// Asserts that a write succeeded (201, or 202 on a loaded machine), and returns the JSON body.
    #[track_caller]
    pub fn expect_stored(&self) -> Value {
        self.expect_status(if self.status == 202 { 202 } else { 201 })
    }

    /// Asserts the status and the error code, and returns the error's `detail`.
    #[track_caller]
    pub fn expect_error(&self, status: u16, code: &str) -> String {
        assert!(self.status == status && self.get_outcome() == code, "expected {status} {code}: {self}");
        self.json()["detail"].as_str().expect("an error response has a detail").to_owned()
    }

    /// Returns `ok`, or the error code.
    #[track_caller]
    pub fn get_outcome(&self) -> String {
        if self.status < 400 { "ok".to_owned() } else { self.json()["code"].as_str().unwrap_or("no code").to_owned() }
    }

    /// Whether the body contains `substring`, ignoring case. Panics on a 5xx status, so that a failed request cannot
    /// pass a check that some text is absent.
    #[track_caller]
    pub fn body_contains(&self, substring: &str) -> bool {
        assert!(self.status < 500, "unexpected server error: {self}");
        self.text.to_lowercase().contains(&substring.to_lowercase())
    }
}

impl std::fmt::Display for TestResponse {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} returned {} {:.600}", self.request_line, self.status, self.text)
    }
}

#[track_caller]
pub fn parse_id(object: &Value) -> Uuid {
    object["id"].as_str().expect("an object with an id").parse().unwrap()
}

#[track_caller]
pub fn parse_ids(array: &Value) -> Vec<Uuid> {
    array.as_array().expect("an array").iter().map(parse_id).collect()
}
