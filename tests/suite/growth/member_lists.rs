//! Changes to a channel that are too large for one transaction.

use std::{
    collections::BTreeMap,
    fs,
    ops::Range,
    sync::atomic::{AtomicBool, Ordering},
};

use cordon_tests::rand::{RngExt, SeedableRng, rngs::StdRng};
use cordon_tests::*;

use super::count_tenant_rows;
use crate::channels::create_channel_agent;

tenant_tests!(
    large_and_small_updates_match_a_model,
    a_replacement_is_atomic,
    a_removal_during_a_large_update_is_not_undone,
    deleting_a_large_channel_purges_its_members,
);
deployment_tests!(a_large_removal_is_reapplied_after_a_restore, a_worker_finishes_an_interrupted_replacement);

fn generate_names(indices: Range<usize>) -> Vec<String> {
    indices.map(|index| format!("u{index:05}")).collect()
}

/// The users whom the tenant's `member.remove` events name, sorted.
fn list_audited_removals(admin: &Caller) -> Vec<String> {
    let events = admin.get_audit_events("action=member.remove");
    sorted(events.iter().flat_map(|event| event["target"].as_str().unwrap().split(' ').skip(1).map(str::to_owned)))
}

fn large_and_small_updates_match_a_model(tenant: &Tenant) {
    let (app, adam, mut random) = (tenant.create_app(), tenant.create_admin(), StdRng::seed_from_u64(1));
    let mut model: BTreeMap<String, bool> = BTreeMap::new();
    let mut removed_users = Vec::new();
    for (step, indices) in [0..700, 10..720, 400..1200, 400..1200, 0..0, 0..600, 590..600].into_iter().enumerate() {
        let members = generate_names(indices);
        let sets_guests = step % 3 == 0;
        let pick_flag = |user: &String| {
            (user.clone(), if sets_guests { random.random_bool(0.5) } else { model.get(user) == Some(&true) })
        };
        let next_model: BTreeMap<String, bool> = members.iter().map(pick_flag).collect();
        removed_users.extend(model.keys().filter(|user| !next_model.contains_key(*user)).cloned());
        model = next_model;
        let guests: Vec<&String> = model.iter().filter(|(_, is_guest)| **is_guest).map(|(user, _)| user).collect();
        let body = json!({"members": members, "guests": sets_guests.then_some(&guests)});
        let channel = app.put("/channels/all", body).expect_status(200);

        assert_eq!(channel["members"], json!(members), "step={step}");
        let users = adam.get_all_pages("/users?limit=1000", "users");
        let is_tenant_guest = |name: &&String| users.iter().any(|user| user["name"] == **name && user["guest"] == true);
        let tenant_guests: Vec<&String> = members.iter().filter(is_tenant_guest).collect();
        assert_eq!(channel["guests"], json!(tenant_guests), "step={step}");
        assert!(guests.iter().all(|guest| tenant_guests.contains(guest)), "step={step}");
        assert!(step > 3 || guests == tenant_guests, "step={step}");
        assert_eq!(list_audited_removals(&adam), sorted(removed_users.clone()), "step={step}");
        assert_eq!(count_tenant_rows(tenant, "memberships"), members.len() as u64, "step={step}");
    }
}

fn a_replacement_is_atomic(tenant: &Tenant) {
    let (app, is_done) = (tenant.create_app(), AtomicBool::new(false));
    let lists = [generate_names(0..1500), generate_names(1000..2500)].map(|names| json!(names));
    app.put("/channels/all", json!({"members": lists[0]})).expect_status(200);
    let [removed_agent, retained_agent] = ["u00000", "u01200"].map(|user| create_channel_agent(&app, user, "all"));
    let memory_id = removed_agent.create_memory(PLAIN_NOTE);
    run_concurrently(2, |index| {
        if index == 0 {
            let response = app.put("/channels/all", json!({"members": lists[1]}));
            is_done.store(true, Ordering::Relaxed);
            response.expect_status(200);
        }
        while !is_done.load(Ordering::Relaxed) {
            assert!(lists.contains(&app.get("/channels/all").expect_status(200)["members"]));
            retained_agent.get_memory(memory_id).expect_status(200);
        }
    });
    removed_agent.get_memory(memory_id).expect_error(403, "not_a_member");
}

fn a_removal_during_a_large_update_is_not_undone(tenant: &Tenant) {
    let app = tenant.create_app();
    app.put("/channels/all", json!({"members": generate_names(0..2000)})).expect_status(200);
    run_concurrently(2, |index| {
        if index == 0 {
            app.put("/channels/all", json!({"guests": generate_names(1000..2000)})).expect_status(200);
        } else {
            app.delete("/channels/all/members/u00000").expect_status(204);
            app.delete("/users/u00001").expect_status(200);
        }
    });
    let channel = app.get("/channels/all").expect_status(200);
    assert_eq!(channel["members"], json!(generate_names(2..2000)));
    assert_eq!(channel["guests"], json!(generate_names(1000..2000)));
}

fn deleting_a_large_channel_purges_its_members(tenant: &Tenant) {
    let (app, former_member) = (tenant.create_app(), tenant.create_person("u00999"));
    app.put("/channels/all", json!({"members": generate_names(0..1000), "guests": ["u00998"]})).expect_status(200);
    app.delete("/channels/all").expect_status(200);
    app.put("/channels/all", json!({"members": ["alice"]})).expect_status(200);
    let memory_id = create_channel_agent(&app, "alice", "all").create_memory(PLAIN_NOTE);
    former_member.get_memory(memory_id).expect_error(404, "not_found");
    assert_eq!((former_member.list_memory_ids(), former_member.search_ids("walnut")), (vec![], vec![]));
    let summary = &app.get("/channels").expect_status(200)["channels"][0];
    assert_eq!((&summary["member_count"], &summary["has_outsiders"]), (&json!(1), &json!(false)));
    wait_until("the old list is purged", || count_tenant_rows(tenant, "inactive_member_lists") == 0);
    assert_eq!(count_tenant_rows(tenant, "memberships"), 1);
}

fn a_worker_finishes_an_interrupted_replacement(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let tenant = deployment.create_tenant();
    let (app, adam) = (tenant.create_app(), tenant.create_admin());
    app.put("/channels/all", json!({"members": ["alice"]})).expect_status(200);
    let (mut database, name) = (deployment.connect_database(), &tenant.name);
    database.execute(&format!(
        "INSERT INTO memberships VALUES ('{name}', 'all', 1, 'alice', FALSE, FALSE),
            ('{name}', 'all', 1, 'bob', FALSE, FALSE), ('{name}', 'all', 2, 'carol', FALSE, FALSE);
        INSERT INTO inactive_member_lists VALUES ('{name}', 'all', 1, 'replaced', 0), ('{name}', 'all', 2, 'staged', 0)"
    ));
    wait_until("both lists are purged", || database.count_rows("inactive_member_lists") == 0);
    assert_eq!(database.query_strings("SELECT user_name FROM memberships"), ["alice"]);
    assert_eq!(list_audited_removals(&adam), ["bob"]);
}

fn a_large_removal_is_reapplied_after_a_restore(kind: DeploymentKind) {
    let run_command = |deployment: &Deployment, arguments: &[&str]| {
        let output = deployment.build_command(arguments).output().unwrap();
        assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    };
    let mut source = Deployment::start(kind);
    let tenant = source.create_tenant();
    let (creator, member, adam) =
        (tenant.create_person("u00000"), tenant.create_person("u00999"), tenant.create_admin());
    creator.put("/channels/all", json!({"members": generate_names(0..1000)})).expect_status(200);
    let [backup_file, export_file] = ["store.backup", "audit.jsonl"].map(|name| source.directory().join(name));
    run_command(&source, &["backup", backup_file.to_str().unwrap()]);
    member.put("/channels/all", json!({"members": generate_names(990..1000)})).expect_status(200);
    creator.put("/channels/all/members/u00000", Value::Null).expect_error(403, "role_required");
    for dry_run_path in ["/channels/all?dry_run=true", "/users/u00999?dry_run=true"] {
        adam.delete(dry_run_path).expect_status(200);
    }
    let export: String = adam.get_audit_events("").iter().map(|event| format!("{event}\n")).collect();
    fs::write(&export_file, export).unwrap();
    source.kill();

    let mut target = Deployment::new(kind);
    fs::copy(source.key_file(), target.key_file()).unwrap();
    run_command(&target, &["restore", backup_file.to_str().unwrap()]);
    run_command(&target, &["operator", "reapply", export_file.to_str().unwrap()]);
    run_command(&target, &["operator", "reapply", "--nothing-to-reapply", "--tenant", "main"]);
    target.restart();
    let [creator, member] = [creator, member].map(|caller| target.create_tenant().create_caller(&caller.token));
    assert_eq!(member.get("/channels/all").expect_status(200)["members"], json!(generate_names(990..1000)));
    creator.put("/channels/all/members/u00000", Value::Null).expect_error(403, "role_required");
}
