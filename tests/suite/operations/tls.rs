//! TLS for the listener, and for connections to PostgreSQL and RabbitMQ servers that require it.

use std::fs;
use std::path::Path;
use std::process::Command;

use cordon_tests::*;

use super::{expect_failure, expect_success, start_single_server};

/// Writes a new CA certificate (`ca.pem`), and a loopback certificate that it signs (`server.pem` and `server.key`).
fn generate_certificates(directory: &Path) {
    fs::create_dir_all(directory).unwrap();
    for arguments in [
        "-keyout ca.key -out ca.pem -subj /CN=authority",
        "-keyout server.key -out server.pem -subj /CN=server -CA ca.pem -CAkey ca.key \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        let mut openssl = Command::new("openssl");
        openssl.args("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(' '));
        openssl.args(arguments.split_whitespace()).current_dir(directory);
        expect_success(openssl);
    }
}

fn build_trusting_client(directory: &Path) -> reqwest::blocking::Client {
    let ca_certificate = reqwest::Certificate::from_pem(&fs::read(directory.join("ca.pem")).unwrap()).unwrap();
    reqwest::blocking::Client::builder().no_proxy().tls_certs_only([ca_certificate]).build().unwrap()
}

#[test]
fn the_listener_serves_https_and_reloads_its_certificate() {
    let deployment = Deployment::new(DeploymentKind::Embedded);
    let (alice, directory) = (deployment.create_tenant().create_person("alice"), deployment.directory());
    generate_certificates(directory);
    let build_serve_command = |key| deployment.build_command(&["serve", "--tls-cert", "server.pem", "--tls-key", key]);
    for (key, expected_error) in [("ca.key", "cannot be used together"), ("ca.pem", "no unencrypted private key")] {
        let mut failed_server = deployment.spawn(build_serve_command(key), key);
        assert!(
            !failed_server.wait_for_exit().success() && failed_server.read_log().contains(expected_error),
            "{}",
            failed_server.read_log()
        );
    }

    let server = deployment.spawn(build_serve_command("server.key"), "server");
    let url = server.url.replace("http:", "https:") + "/v1/me";
    let is_served = |client: &reqwest::blocking::Client| {
        client.get(&url).bearer_auth(&alice.token).send().is_ok_and(|response| response.status() == 200)
    };
    let client = build_trusting_client(directory);
    wait_until("the server accepts HTTPS", || is_served(&client));
    assert!(client.get(format!("{}/healthz", server.url)).send().is_err(), "the server also accepts plain HTTP");

    generate_certificates(directory);
    assert!(!is_served(&build_trusting_client(directory)));
    server.send_signal("HUP");
    wait_until("the server presents the new certificate", || is_served(&build_trusting_client(directory)));
}

#[test]
fn plain_http_on_a_non_loopback_address_requires_opt_in() {
    let deployment = Deployment::new(DeploymentKind::Embedded);
    assert!(
        expect_failure(deployment.build_command(&["serve", "--listen", "0.0.0.0:0"]))
            .contains("CORDON_ALLOW_PLAIN_HTTP")
    );
}

/// This test's own PostgreSQL and RabbitMQ, stopped on drop.
struct TlsServices(tempfile::TempDir);

impl TlsServices {
    fn build_script_command(&self, action: &str) -> Command {
        let mut script = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts/services"));
        script.arg(action).arg(self.0.path());
        script
    }
}

impl Drop for TlsServices {
    fn drop(&mut self) {
        self.build_script_command("stop").output().ok();
    }
}

#[test]
fn the_database_and_the_broker_are_reached_over_verified_tls() {
    let services = TlsServices(tempfile::TempDir::with_prefix_in("cordon-tls-", "/tmp").unwrap());
    let [trusted_directory, untrusted_directory] = ["tls", "other"].map(|name| services.0.path().join(name));
    [&trusted_directory, &untrusted_directory].into_iter().for_each(|directory| generate_certificates(directory));
    let exports = expect_success(services.build_script_command("start"));
    let urls: Vec<&str> = exports.lines().map(|line| line.split_once('=').unwrap().1).collect();
    let build_verified_url =
        |directory: &Path| format!("{}?sslmode=verify-full&sslrootcert={}/ca.pem", urls[0], directory.display());

    let mut deployment = Deployment::new(DeploymentKind::Embedded);
    for (url, expected_error) in [
        (build_verified_url(&untrusted_directory), "certificate"),
        (format!("{}?sslmode=disable", urls[0]), "pg_hba.conf"),
    ] {
        deployment.set_env("CORDON_DATABASE_URL", &url);
        assert!(expect_failure(deployment.build_command(&["operator", "withheld"])).contains(expected_error));
    }
    deployment.set_env("CORDON_DATABASE_URL", &build_verified_url(&trusted_directory));
    deployment.set_env("CORDON_AMQP_URL", urls[1]);
    deployment.set_env("SSL_CERT_FILE", untrusted_directory.join("ca.pem").to_str().unwrap());
    start_single_server(&mut deployment, &[]);
    wait_until("the server rejects the broker's certificate", || {
        deployment.nodes[0].read_log().contains("certificate")
    });
    let alice = deployment.create_tenant().create_person("alice");
    let memory_id = alice.create_memory_async(json!({"content": PLAIN_NOTE}));

    deployment.set_env("SSL_CERT_FILE", trusted_directory.join("ca.pem").to_str().unwrap());
    start_single_server(&mut deployment, &[]);
    assert_eq!(alice.wait_until_classified(memory_id)["status"], "ready");
}
