//! What a correction takes out of service: the old version, and its copies.

use std::sync::atomic::{AtomicBool, Ordering};

use cordon_tests::*;

use crate::pipeline::restart_without_stages;
use crate::publication::{publish_memory, request_publication};

tenant_tests!(
    only_its_owner_in_person_reads_an_old_version,
    each_old_version_belongs_to_its_own_owner,
    requests_and_grants_disclose_no_old_version,
    an_agent_retries_and_corrects_by_an_old_id_without_its_text,
    a_correction_withdraws_copies_and_their_copies,
    a_withdrawn_copy_affects_no_score,
    a_corrected_copy_is_withdrawn_and_its_owner_keeps_their_own_text,
    lineage_outlives_the_version_that_named_it,
    history_expires_no_later_than_the_live_version,
    a_colleague_sees_one_live_version_during_corrections,
);
deployment_tests!(deleting_a_pending_or_withheld_version_erases_its_history);

const OLD_TEXT: &str = "Lunch is at noon. The zebra mural is ours. Write to dana.whitlock@fernhill-mail.com about it.";
const NEW_TEXT: &str = "Lunch is at noon.";

pub fn get_history_ids(caller: &Caller, memory_id: Uuid) -> Vec<Uuid> {
    caller.get_all_pages(&format!("/memories/{memory_id}/history"), "memories").iter().map(parse_id).collect()
}

fn correct_workspace_memory(writer: &Caller, old_id: Uuid, content: &str) -> Uuid {
    writer.create_memory_with(content, json!({"audience": "workspace", "replaces": old_id}))
}

fn only_its_owner_in_person_reads_an_old_version(tenant: &Tenant) {
    let (alice, bob, adam) = (tenant.create_person("alice"), tenant.create_person("bob"), tenant.create_admin());
    let old_id = alice.create_workspace_memory(OLD_TEXT);
    let new_id = correct_workspace_memory(&alice, old_id, NEW_TEXT);
    let path = format!("/memories/{old_id}");
    for caller in [&bob, &bob.create_agent(), &alice.create_agent(), &adam, &tenant.create_investigator()] {
        for response in [
            caller.get(&path),
            caller.get(&format!("{path}/history")),
            caller.post("/memories", json!({"content": "A summary.", "derived_from": [old_id]})),
            caller.try_request_access(old_id, json!({})),
        ] {
            response.expect_error(404, "not_found");
        }
        assert_eq!(get_history_ids(caller, new_id), [new_id]);
    }
    for response in [
        bob.post(&format!("{path}/copies"), json!({"audience": "private"})),
        bob.post("/memories", json!({"content": NEW_TEXT, "audience": "workspace", "replaces": old_id})),
        bob.delete_memory(old_id),
        request_publication(&bob, old_id),
    ] {
        response.expect_error(404, "not_found");
    }
    assert_eq!(
        adam.get(&format!("/memories/{new_id}/erasure")).expect_status(200),
        json!({"memories": [], "others": 1})
    );

    assert!(alice.get(&path).body_contains("zebra") && alice.get_original(old_id).body_contains(EMAIL));
    assert_eq!(get_history_ids(&alice, old_id), [old_id, new_id]);
    alice.post(&format!("{path}/copies"), json!({"audience": "private"})).expect_error(422, "invalid");
    request_publication(&alice, old_id).expect_error(422, "invalid");
}

fn each_old_version_belongs_to_its_own_owner(tenant: &Tenant) {
    let (alice, adam) = (tenant.create_person("alice"), tenant.create_admin());
    let first_id = alice.create_workspace_memory(OLD_TEXT);
    let second_id = correct_workspace_memory(&adam, first_id, "Lunch is at one.");
    let third_id = correct_workspace_memory(&adam, first_id, NEW_TEXT);
    assert_eq!(get_history_ids(&alice, third_id), [first_id, third_id]);
    assert_eq!(get_history_ids(&adam, third_id), [second_id, third_id]);
    alice
        .post("/memories", json!({"content": OLD_TEXT, "audience": "workspace", "replaces": first_id}))
        .expect_error(403, "role_required");
}

fn requests_and_grants_disclose_no_old_version(tenant: &Tenant) {
    let (alice, bob, rita) = (tenant.create_person("alice"), tenant.create_person("bob"), tenant.create_reviewer());
    let old_id = alice.create_workspace_memory(OLD_TEXT);
    let grants = [bob.clone(), alice.create_agent(), tenant.create_investigator()].map(|requester| {
        let request = requester.request_access(old_id);
        rita.approve_request(&request).expect_status(200);
        (requester, request)
    });
    request_publication(&bob, old_id).expect_status(201);
    let paths = ["/access-requests".to_owned(), grants[0].1.path(), "/publications".to_owned()];
    assert!(paths.iter().all(|path| rita.get(path).body_contains("zebra")));

    correct_workspace_memory(&alice, old_id, NEW_TEXT);
    assert!(!paths.iter().any(|path| rita.get(path).body_contains("zebra") || bob.get(path).body_contains("zebra")));
    for (requester, request) in &grants {
        requester.read_protected(request).expect_error(404, "not_found");
    }
}

fn an_agent_retries_and_corrects_by_an_old_id_without_its_text(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let agent = alice.create_agent();
    let body = json!({"content": OLD_TEXT, "tags": ["zebra"], "thread": "zebra", "idempotency_key": "turn-1"});
    let first_id = agent.create_memory_with(OLD_TEXT, body.clone());
    let second_id = agent.create_memory_with("Lunch is at one.", json!({"replaces": first_id}));

    let retry = agent.post("/memories", body.clone());
    let memory = retry.expect_status(200);
    assert_eq!(
        (parse_id(&memory), &memory["replaced_by"], &memory["text_omitted"]),
        (first_id, &json!(second_id), &json!(true))
    );
    let batch_retry = agent.post("/memories/batch", json!({"memories": [body]}));
    assert_eq!(batch_retry.expect_status(201)["created"], 0);
    assert!(!retry.body_contains("zebra") && !batch_retry.body_contains("zebra"));
    assert!(alice.post("/memories", body).body_contains("zebra mural"));

    let third_id = agent.create_memory_with(NEW_TEXT, json!({"replaces": first_id}));
    assert_eq!((agent.list_memory_ids(), agent.search_keyword_ids("lunch")), (vec![third_id], vec![third_id]));
    assert_eq!(agent.get_memory(third_id).expect_status(200)["replaces"], json!(second_id));
}

fn a_correction_withdraws_copies_and_their_copies(tenant: &Tenant) {
    let (alice, bob, adam) = (tenant.create_person("alice"), tenant.create_person("bob"), tenant.create_admin());
    let old_id = alice.create_memory(OLD_TEXT);
    let shared_id = alice.copy_memory(old_id, json!({"audience": "workspace"}));
    let private_id = bob.copy_memory(shared_id, json!({"audience": "private"}));
    let derived_id = bob.create_memory_with("A summary.", json!({"derived_from": [shared_id]}));
    publish_memory(&bob, &tenant.create_reviewer(), shared_id);
    let cursor = bob.get("/published").expect_status(200)["resume"].as_str().unwrap().to_owned();
    assert_eq!(bob.search_keyword_ids("zebra").len(), 2);

    let new_id = alice.create_memory_with(NEW_TEXT, json!({"replaces": old_id}));
    for (owner, copy_id) in [(&alice, shared_id), (&bob, private_id)] {
        for response in [
            owner.get_memory(copy_id),
            owner.get_original(copy_id),
            owner.post(&format!("/memories/{copy_id}/copies"), json!({"audience": "workspace"})),
        ] {
            response.expect_error(404, "not_found");
        }
        assert!(owner.search_keyword_ids("zebra").is_empty() && !owner.get("/originals").body_contains("zebra"));
    }
    assert_eq!(bob.list_memory_ids(), [derived_id]);
    let feed = bob.get(&format!("/published?cursor={cursor}")).expect_status(200);
    assert_eq!(feed["items"], json!([{"memory_id": shared_id, "withdrawn": true}]));
    let withdrawn_entries =
        adam.get_all_pages("/entries", "entries").into_iter().filter(|entry| entry["withdrawn"] == true);
    assert_eq!(sorted(withdrawn_entries.map(|entry| parse_id(&entry))), sorted([shared_id, private_id]));

    let new_copy_id = alice.copy_memory(new_id, json!({"audience": "workspace"}));
    assert_eq!(bob.search_keyword_ids("lunch"), [new_copy_id]);
    assert_eq!(alice.delete_memory(new_id).expect_status(200)["erased"], 6);
}

fn a_withdrawn_copy_affects_no_score(tenant: &Tenant) {
    let (alice, bob) = (tenant.create_person("alice"), tenant.create_person("bob"));
    alice.create_memory_with(
        "The zebra crossing is closed.",
        json!({"audience": "workspace", "occurred_at": "2001-01-01"}),
    );
    let get_scores = || {
        let response = bob.search("zebra mural", json!({"mode": "keyword"})).expect_status(200);
        response["results"].as_array().unwrap().iter().map(|hit| hit["score"].clone()).collect::<Vec<_>>()
    };
    let expected_scores = get_scores();
    let old_id = alice.create_memory(OLD_TEXT);
    alice.copy_memory(old_id, json!({"audience": "workspace"}));
    assert_eq!(get_scores().len(), 2);
    alice.create_memory_with(NEW_TEXT, json!({"replaces": old_id}));
    assert_eq!([get_scores(), get_scores()], [expected_scores.clone(), expected_scores]);
}

fn a_corrected_copy_is_withdrawn_and_its_owner_keeps_their_own_text(tenant: &Tenant) {
    let (alice, bob) = (tenant.create_person("alice"), tenant.create_person("bob"));
    let old_id = alice.create_workspace_memory(OLD_TEXT);
    let copy_id = bob.copy_memory(old_id, json!({"audience": "private"}));
    let edited_id = bob.create_memory_with("The zebra mural is theirs.", json!({"replaces": copy_id}));
    correct_workspace_memory(&alice, old_id, NEW_TEXT);

    assert!(bob.search_keyword_ids("zebra").is_empty());
    bob.create_agent().get_memory(edited_id).expect_error(404, "not_found");
    assert_eq!(bob.get_memory(edited_id).expect_status(200)["withdrawn"], true);
    assert_eq!(get_history_ids(&bob, edited_id), [edited_id]);
    bob.post("/memories", json!({"content": NEW_TEXT, "replaces": edited_id})).expect_error(404, "not_found");
    assert_eq!(bob.delete_memory(edited_id).expect_status(200)["erased"], 2);
}

fn lineage_outlives_the_version_that_named_it(tenant: &Tenant) {
    let (alice, ivan) = (tenant.create_person("alice"), tenant.create_investigator());
    let source_id = alice.create_memory(PLAIN_NOTE);
    let first_id = alice.create_memory_with(OLD_TEXT, json!({"derived_from": [source_id]}));
    alice.create_memory_with("From the first.", json!({"derived_from": [first_id]}));
    let second_id = alice.create_memory_with(NEW_TEXT, json!({"replaces": first_id}));
    let derived_id = alice.create_memory_with("From the second.", json!({"derived_from": [second_id]}));

    assert_eq!(alice.delete_memory(first_id).expect_status(200)["erased"], 2);
    assert_eq!(alice.list_memory_ids(), sorted([source_id, second_id, derived_id]));
    let entries = ivan.get_all_pages("/entries", "entries");
    assert_eq!(entries.iter().find(|entry| parse_id(entry) == second_id).unwrap()["derived_from"], json!([source_id]));
    assert_eq!(alice.delete_memory(source_id).expect_status(200)["erased"], 3);
}

fn history_expires_no_later_than_the_live_version(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    let mut live_id = alice.create_memory(OLD_TEXT);
    for ttl_seconds in [None, Some(9000), None, Some(1000)] {
        live_id = alice.create_memory_with(NEW_TEXT, json!({"replaces": live_id, "ttl_seconds": ttl_seconds}));
    }
    let versions = alice.get_all_pages(&format!("/memories/{live_id}/history"), "memories");
    assert!(versions.len() == 5 && versions[4]["expires_at"].is_string());
    assert!(versions.iter().all(|version| version["expires_at"] == versions[4]["expires_at"]), "{versions:?}");
}

fn a_colleague_sees_one_live_version_during_corrections(tenant: &Tenant) {
    let (alice, agent) = (tenant.create_person("alice"), tenant.create_person("bob").create_agent());
    let first_id = alice.create_workspace_memory(NEW_TEXT);
    let is_done = AtomicBool::new(false);
    run_concurrently(3, |thread_index| {
        if thread_index == 0 {
            let correct = |old_id, _| correct_workspace_memory(&alice, old_id, NEW_TEXT);
            let outcome = std::panic::catch_unwind(|| (1..25).fold(first_id, correct));
            is_done.store(true, Ordering::Relaxed);
            outcome.unwrap();
        }
        while !is_done.load(Ordering::Relaxed) {
            assert_eq!((agent.list_memory_ids().len(), agent.search_keyword_ids("lunch").len()), (1, 1));
        }
    });
}

fn deleting_a_pending_or_withheld_version_erases_its_history(kind: DeploymentKind) {
    let mut deployment = Deployment::start(kind);
    let alice = deployment.create_tenant().create_person("alice");
    let live_ids = [(); 3].map(|()| {
        let first_id = alice.create_memory(OLD_TEXT);
        alice.create_memory_with(NEW_TEXT, json!({"replaces": first_id}))
    });
    restart_without_stages(&mut deployment);
    let [pending_id, withheld_id] =
        [live_ids[0], live_ids[1]].map(|id| alice.create_memory_async(json!({"content": NEW_TEXT, "replaces": id})));
    let mut database = deployment.connect_database();
    for id in [withheld_id, live_ids[2]] {
        let id = database.format_id_literal(id);
        assert_eq!(database.execute(&format!("UPDATE memories SET status = 'withheld' WHERE id = {id}")), 1);
    }
    for (id, expected_count) in [(pending_id, 3), (withheld_id, 3), (live_ids[2], 2)] {
        assert_eq!(alice.delete_memory(id).expect_status(200)["erased"], expected_count);
    }
    assert_eq!(database.count_rows("memories"), 0);
}
