//! A retired master key, with a backup from before the rotation, is of no use against later data.

use std::{collections::BTreeSet, fs};

use cordon_tests::base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use cordon_tests::*;

use super::{
    contents::{TenantContents, build_memory_body},
    create_backup, pause_reencryption, resume_reencryption,
    retired_keys::RetiredKeys,
    rotate_key,
};

deployment_tests!(retired_keys_open_nothing_that_is_written_later, retired_keys_forge_no_audit_record);

/// The id and the contents of each segment file, on every server.
fn read_index_segments(deployment: &Deployment) -> Vec<(Uuid, Vec<u8>)> {
    let read_segment =
        |path: std::path::PathBuf| Some((path.file_name()?.to_str()?.parse().ok()?, fs::read(&path).ok()?));
    deployment.list_files().into_iter().filter_map(read_segment).collect()
}

fn create_url_value(session: &ConsoleSession) -> Vec<u8> {
    let response = session.post("/console/memories", &[("words", "courier")]);
    let encoded = response.header("location").split("search=").nth(1).unwrap().split('&').next().unwrap();
    BASE64_URL_SAFE_NO_PAD.decode(encoded).unwrap()
}

fn retired_keys_open_nothing_that_is_written_later(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let mut database = deployment.connect_database();
    let earlier = TenantContents::create(&deployment);
    let (alice, token_id) = (&earlier.alice, earlier.alice.get_token_id());
    let keys = RetiredKeys::extract(&deployment);

    // Before the rotation the keys open everything, so each later failure is due to the rotation.
    let earlier_values = keys.try_sealed_values(&mut database);
    assert!(earlier_values.iter().all(|(_, is_opened)| *is_opened));
    assert_eq!(keys.confirm_guesses(&mut database, &earlier.tenant, "first"), [true; 3]);
    assert!(keys.opens_backup(&create_backup(&deployment, "earlier.backup")));
    assert!(keys.opens_url_value(token_id, &create_url_value(&earlier.session)));
    let mut earlier_segments = Vec::new();
    wait_until("every server has written its index", || {
        earlier_segments = read_index_segments(&deployment);
        earlier_segments.len() >= deployment.nodes.len()
    });
    assert!(earlier_segments.iter().all(|(id, sealed)| keys.opens_index_segment(*id, sealed)));

    pause_reencryption(&mut database, &["tokens"]);
    rotate_key(&deployment, &["--no-wait"]);
    // Writes to an audience whose root key is known, and to every sealed column.
    let later_id = alice.create_memory_with(CONTACT_NOTE, build_memory_body("later"));
    earlier.check_memory(later_id, "later");
    alice.put("/policy", json!({"terms": ["marzipan", "nougat"]})).expect_status(200);
    let _later = TenantContents::create(&deployment);

    let earlier_values: BTreeSet<_> = earlier_values.into_iter().map(|(sealed, _)| sealed).collect();
    for (sealed, is_opened) in keys.try_sealed_values(&mut database) {
        assert_eq!(is_opened, earlier_values.contains(&sealed));
    }
    assert_eq!(keys.confirm_guesses(&mut database, &earlier.tenant, "later"), [false; 3]);
    assert!(!keys.opens_backup(&create_backup(&deployment, "later.backup")));
    assert!(!keys.opens_url_value(token_id, &create_url_value(&earlier.session)));
    wait_until("the index has later segments, and the retired keys open none of its segments", || {
        let segments = read_index_segments(&deployment);
        segments.len() > earlier_segments.len()
            && !segments.iter().any(|(id, bytes)| keys.opens_index_segment(*id, bytes))
    });

    resume_reencryption(&mut database);
    wait_until("the servers have re-encrypted the store", || database.count_rows("reencryption") == 0);
    assert!(keys.try_sealed_values(&mut database).iter().all(|(_, is_opened)| !is_opened));
    assert_eq!(keys.confirm_guesses(&mut database, &earlier.tenant, "first"), [false; 3]);
}

fn retired_keys_forge_no_audit_record(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let mut database = deployment.connect_database();
    let is_intact = |admin: &Caller| admin.get("/audit/verification").expect_status(200)["intact"] == true;
    let tenants = [(); 3].map(|()| deployment.create_tenant());
    let admins = tenants.each_ref().map(Tenant::create_admin);
    let keys = RetiredKeys::extract(&deployment);
    assert!(admins.iter().all(is_intact));
    keys.insert_audit_record(&mut database, &tenants[0]);
    assert!(is_intact(&admins[0]), "before the rotation, the keys must make a valid record");

    rotate_key(&deployment, &[]);
    assert!(admins.iter().all(is_intact));
    keys.insert_audit_record(&mut database, &tenants[0]);
    wait_until("every record is chained", || database.count_rows("audit_inbox") == 0);
    keys.truncate_audit_chain(&mut database, &tenants[1], 1);
    assert_eq!(admins.each_ref().map(is_intact), [false, false, true]);
    // Neither later records nor another rotation make a forged chain valid.
    rotate_key(&deployment, &[]);
    assert_eq!(admins.each_ref().map(is_intact), [false, false, true]);
}
