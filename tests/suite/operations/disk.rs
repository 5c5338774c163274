//! `doctor`'s store settings, and how a full disk is reported.

use cordon_tests::*;

use super::start_single_server;

deployment_tests!(doctor_checks_the_store_that_its_flags_name);

fn doctor_checks_the_store_that_its_flags_name(kind: DeploymentKind) {
    let mut deployment = Deployment::new(kind);
    start_single_server(&mut deployment, &[]);
    let alice = deployment.create_tenant().create_person("alice");
    let run_doctor = |key_file: &str| -> Vec<Value> {
        let mut command = alice.build_command(&["doctor", "--json", "--data", "data-0", "--key-file", key_file]);
        let output = command.env("CORDON_DATA", "unused").env("CORDON_KEY_FILE", "unused").output().unwrap();
        String::from_utf8(output.stdout).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    let get_result = |checks: &[Value], name: &str| checks.iter().find(|check| check["check"] == name).unwrap().clone();
    let checks = run_doctor("master.key");
    assert_eq!(get_result(&checks, "key"), json!({"check": "key", "ok": true, "detail": "master.key"}));
    assert_eq!(get_result(&checks, "disk"), json!({"check": "disk", "ok": true, "detail": "data-0 is writable"}));
    assert_eq!(get_result(&run_doctor("missing.key"), "key")["ok"], false);
}

#[test]
fn a_full_disk_is_named_by_errors_readiness_and_the_log() {
    let mut deployment = Deployment::new(DeploymentKind::ScaledOut);
    start_single_server(&mut deployment, &[]);
    let alice = deployment.create_tenant().create_person("alice");
    let mut database = deployment.connect_database();
    database.execute(
        "CREATE FUNCTION fail_write() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
        CREATE TRIGGER full_disk BEFORE INSERT ON originals EXECUTE FUNCTION fail_write()",
    );
    let get_readiness = || TestResponse::send(alice.build_request("GET", "/readyz"));
    let write_memory = || alice.post("/memories", json!({"content": PLAIN_NOTE}));
    assert!(write_memory().expect_error(503, "unavailable").contains("disk is full"));
    assert!(get_readiness().expect_error(503, "unavailable").contains("disk is full"));
    assert!(deployment.nodes[0].read_log().contains("disk is full"));

    database.execute("DROP TRIGGER full_disk ON originals");
    write_memory().expect_stored();
    wait_until("the server is ready", || get_readiness().status == 200);
}
