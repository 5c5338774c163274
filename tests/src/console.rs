//! An HTTP client for the console: a session cookie and form posts, without a browser.

use reqwest::blocking::RequestBuilder;
use serde_json::{Value, json};

use crate::caller::HTTP;
use crate::{Caller, TestResponse};

/// Requests go to the servers round-robin.
#[derive(Clone)]
pub struct ConsoleSession {
    /// As `name=value`.
    pub cookie: String,
    pub form_key: String,
    caller: Caller,
}

impl Caller {
    #[track_caller]
    pub fn create_sign_in_link(&self, body: Value) -> String {
        self.post("/sign-in-links", body).expect_status(201)["url"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn create_console_session(&self) -> ConsoleSession {
        self.redeem_sign_in_link(&self.create_sign_in_link(json!({})))
    }

    #[track_caller]
    pub fn redeem_sign_in_link(&self, link: &str) -> ConsoleSession {
        let sign_in_response = confirm_link(link);
        assert_eq!(sign_in_response.status, 303, "{sign_in_response}");
        let cookie = sign_in_response.header("set-cookie").split(';').next().unwrap().to_owned();
        let session = ConsoleSession { cookie, form_key: String::new(), caller: self.clone() };
        ConsoleSession { form_key: parse_form_key(&session.get("/console/tokens")), ..session }
    }
}

/// Sends one GET request to `link` with `cookie`, which may be empty.
pub fn open_link(link: &str, cookie: &str) -> TestResponse {
    TestResponse::send(HTTP.get(link).header("cookie", cookie))
}

/// Opens `link` without a session and submits its confirmation. Returns the page instead if that is an error.
pub fn confirm_link(link: &str) -> TestResponse {
    let page = open_link(link, "");
    if page.status != 200 {
        return page;
    }
    post_form(link, Some(&get_origin(link)), "", &[("form_key", &parse_form_key(&page))])
}

/// Does not follow the response's redirect.
pub fn post_form(url: &str, origin: Option<&str>, cookie: &str, fields: &[(&str, &str)]) -> TestResponse {
    let request = HTTP.post(url).header("cookie", cookie).form(fields);
    TestResponse::send(origin.into_iter().fold(request, |request, origin| request.header("origin", origin)))
}

pub fn get_origin(url: &str) -> String {
    reqwest::Url::parse(url).unwrap().origin().ascii_serialization()
}

/// Returns the first CSRF token in `page`.
#[track_caller]
pub fn parse_form_key(page: &TestResponse) -> String {
    let form_key = page.text.split("name=\"form_key\" value=\"").nth(1).and_then(|rest| rest.split('"').next());
    form_key.expect(&page.text).to_owned()
}

impl ConsoleSession {
    pub fn build_request(&self, method: &str, path: &str) -> RequestBuilder {
        HTTP.request(method.parse().unwrap(), self.caller.pick_server_url() + path).header("cookie", &self.cookie)
    }

    pub fn get(&self, path: &str) -> TestResponse {
        TestResponse::send(self.build_request("GET", path))
    }

    pub fn post(&self, path: &str, fields: &[(&str, &str)]) -> TestResponse {
        let fields = [fields, &[("form_key", &self.form_key)]].concat();
        TestResponse::send(self.build_request("POST", path).form(&fields))
    }

    #[track_caller]
    pub fn is_signed_in(&self) -> bool {
        let response = self.get("/console");
        assert!(matches!(response.status, 200 | 303), "expected 200 or 303: {response}");
        response.status == 200
    }
}
