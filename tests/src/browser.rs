//! A real headless Chromium, which can reach only loopback.

use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use fantoccini::actions::{InputSource, KeyAction, KeyActions};
use fantoccini::elements::Element;
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::{Value, json};

use crate::caller::HTTP;
use crate::{Caller, block_on, wait_until};

const CHROMIUM_FLAGS: [&str; 9] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
];

/// A browser with its own cookie store. Closed on drop.
pub struct Browser {
    client: Client,
    driver: Driver,
}

struct Driver {
    process: Child,
    url: String,
}

impl Drop for Driver {
    fn drop(&mut self) {
        // `/shutdown` also closes the driver's browsers; killing the driver would leave them running.
        HTTP.get(format!("{}/shutdown", self.url)).send().ok();
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        block_on(self.client.clone().close()).ok();
    }
}

impl Browser {
    pub fn start() -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let process = Command::new("chromedriver")
            .arg(format!("--port={port}"))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        let driver =
            Driver { process: process.expect("put chromedriver on the PATH"), url: format!("http://127.0.0.1:{port}") };
        wait_until("chromedriver listens", || HTTP.get(format!("{}/status", driver.url)).send().is_ok());

        let is_root = Command::new("id").arg("-u").output().unwrap().stdout == b"0\n";
        let flags: Vec<&str> = CHROMIUM_FLAGS.into_iter().chain(is_root.then_some("--no-sandbox")).collect();
        let capabilities = json!({"goog:chromeOptions": {"args": flags}}).as_object().unwrap().clone();
        let client =
            block_on(ClientBuilder::new(HttpConnector::new()).capabilities(capabilities).connect(&driver.url)).unwrap();
        let browser = Self { client, driver };
        browser.emulate_display(1280, "light");
        browser
    }

    pub fn start_signed_in(person: &Caller) -> Self {
        let browser = Self::start();
        browser.sign_in(person);
        browser
    }

    pub fn sign_in(&self, person: &Caller) {
        self.open_url(&person.create_sign_in_link(json!({})));
        self.click_and_navigate("main button");
    }

    /// `url` is an absolute URL, or a path on the current page's origin.
    pub fn open_url(&self, url: &str) {
        block_on(self.client.goto(url)).unwrap();
    }

    pub fn get_url(&self) -> reqwest::Url {
        block_on(self.client.current_url()).unwrap()
    }

    /// Returns the visible text of every element that matches `selector`, joined with newlines.
    pub fn get_text(&self, selector: &str) -> String {
        let script = "return [...document.querySelectorAll(arguments[0])].map(found => found.innerText).join('\\n')";
        block_on(self.client.execute(script, vec![json!(selector)])).unwrap().as_str().unwrap().to_owned()
    }

    /// Waits until the text of `selector` contains `expected_text`.
    #[track_caller]
    pub fn wait_for_text(&self, selector: &str, expected_text: &str) {
        let description =
            format!("{selector} contains {expected_text:?}; the initial page text was:\n{}", self.get_text("body"));
        wait_until(&description, || self.get_text(selector).contains(expected_text));
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        block_on(self.find_element(selector).click()).unwrap();
    }

    /// Clicks `selector`, and waits for the resulting navigation.
    #[track_caller]
    pub fn click_and_navigate(&self, selector: &str) {
        self.wait_for_navigation(|| self.click(selector));
    }

    #[track_caller]
    pub fn wait_for_navigation(&self, action: impl FnOnce()) {
        self.run_script("window.isOldPage = true");
        action();
        let script = "return !window.isOldPage && document.readyState == 'complete'";
        wait_until("the next page loads", || {
            block_on(self.client.execute(script, vec![])).is_ok_and(|is_new| is_new == true)
        });
    }

    #[track_caller]
    pub fn fill_field(&self, selector: &str, text: &str) {
        let field = self.find_element(selector);
        block_on(field.clear()).unwrap();
        block_on(field.send_keys(text)).unwrap();
    }

    #[track_caller]
    pub fn select_option(&self, selector: &str, value: &str) {
        block_on(self.find_element(selector).select_by_value(value)).unwrap();
    }

    #[track_caller]
    pub fn get_value(&self, selector: &str) -> String {
        block_on(self.find_element(selector).prop("value")).unwrap().unwrap()
    }

    /// Sends `keys` to the focused element.
    pub fn press_keys(&self, keys: &str) {
        let key_actions = keys.chars().fold(KeyActions::new("keyboard".to_owned()), |key_actions, value| {
            key_actions.then(KeyAction::Down { value }).then(KeyAction::Up { value })
        });
        block_on(self.client.perform_actions(key_actions)).unwrap();
    }

    /// Runs `script` as a function body in the page. If it returns a promise, waits for the result.
    pub fn run_script(&self, script: &str) -> Value {
        block_on(self.client.execute(script, vec![])).unwrap()
    }

    /// Sets the viewport `width` in pixels, and the colour `scheme` (`light` or `dark`).
    pub fn emulate_display(&self, width: u32, scheme: &str) {
        let session = block_on(self.client.session_id()).unwrap().unwrap();
        let screen = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        let media = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        for (command, parameters) in
            [("Emulation.setDeviceMetricsOverride", screen), ("Emulation.setEmulatedMedia", media)]
        {
            let request = HTTP.post(format!("{}/session/{session}/goog/cdp/execute", self.driver.url));
            request.json(&json!({"cmd": command, "params": parameters})).send().unwrap().error_for_status().unwrap();
        }
    }

    /// Returns the page's axe-core violations, each with the first element that fails.
    pub fn find_accessibility_violations(&self) -> Vec<String> {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/web-tools/node_modules/axe-core/axe.min.js");
        let axe = std::fs::read_to_string(path).expect("axe-core is missing: run scripts/web-tools");
        let report_script = "return axe.run({preload: false}).then(({violations}) =>
            violations.map(({id, nodes}) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`))";
        serde_json::from_value(self.run_script(&format!("{axe};\n{report_script}"))).unwrap()
    }

    #[track_caller]
    fn find_element(&self, selector: &str) -> Element {
        match block_on(self.client.find(Locator::Css(selector))) {
            Ok(element) => element,
            Err(error) => {
                panic!("no element matches {selector} ({error}); the page text is:\n{}", self.get_text("body"))
            }
        }
    }
}
