//! Empty audiences, and lists over many audiences.

use cordon_tests::rand::{RngExt, SeedableRng, rngs::StdRng};
use cordon_tests::*;

use super::count_tenant_rows;
use crate::channels::set_up_two_channels;

tenant_tests!(
    a_write_to_an_audience_that_is_being_removed_is_kept,
    deleting_a_channel_reaches_copies_from_a_removed_conversation,
    deactivating_a_user_reaches_memories_derived_from_a_removed_conversation,
    a_list_merges_many_audiences_in_order,
);
deployment_tests!(empty_audiences_are_removed_with_their_partitions);

fn list_partition_files(deployment: &Deployment, audience_ids: &[Uuid]) -> Vec<String> {
    let paths = deployment.list_files().into_iter().map(|path| path.to_string_lossy().replace('-', ""));
    paths.filter(|path| audience_ids.iter().any(|id| path.contains(&id.simple().to_string()))).collect()
}

fn empty_audiences_are_removed_with_their_partitions(kind: DeploymentKind) {
    let deployment = Deployment::start(kind);
    let alice = deployment.create_tenant().create_person("alice");
    let kept_id = alice.create_memory(PLAIN_NOTE);
    let agents: Vec<Caller> =
        (0..6).map(|index| alice.create_agent_with(json!({"conversation": format!("chat{index}")}))).collect();
    let write = |agent: &Caller| agent.create_memory_with(PLAIN_NOTE, json!({"audience": "conversation"}));
    let memory_ids: Vec<Uuid> = agents.iter().map(write).collect();
    let mut database = deployment.connect_database();
    let parse_cell =
        |row: &Vec<Vec<u8>>| Uuid::from_slice(&row[0]).or_else(|_| Uuid::try_parse_ascii(&row[0])).unwrap();
    let audience_ids: Vec<Uuid> =
        database.query_rows("SELECT id FROM audiences WHERE conversation <> ''").iter().map(parse_cell).collect();
    wait_until("the partitions are on disk", || !list_partition_files(&deployment, &audience_ids).is_empty());

    alice.delete_memory(memory_ids[0]).expect_status(200);
    database.execute(
        "UPDATE memories SET expires_at = 1 WHERE audience_id IN (SELECT id FROM audiences WHERE conversation <> '')",
    );
    wait_until("only the private audience is left", || database.count_rows("audiences") == 1);
    wait_until("the partitions are removed", || list_partition_files(&deployment, &audience_ids).is_empty());
    assert_eq!(database.count_rows("changes"), 1);

    let new_id = write(&agents[0]);
    assert_eq!(sorted(agents[0].search_ids("walnut")), [kept_id, new_id]);
}

fn a_write_to_an_audience_that_is_being_removed_is_kept(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    run_concurrently(4, |index| {
        let agent = alice.create_agent_with(json!({"conversation": format!("chat{index}")}));
        for iteration in 0..8 {
            let memory_id = agent.create_memory_with(PLAIN_NOTE, json!({"audience": "conversation"}));
            assert_eq!((agent.search_ids("walnut"), agent.list_memory_ids()), (vec![memory_id], vec![memory_id]));
            agent.delete_memory(memory_id).expect_status(200);
            // Leaves the audience empty during different phases of the worker's interval.
            std::thread::sleep(std::time::Duration::from_millis(iteration * 100));
        }
    });
    wait_until("every audience is removed", || count_tenant_rows(tenant, "audiences") == 0);
}

/// Expires every memory of the conversation `t1`, and waits until its audience is removed.
fn expire_conversation(tenant: &Tenant) {
    let mut database = Deployment::get_shared(tenant.kind).connect_database();
    let audiences = format!("audiences WHERE tenant = '{}' AND conversation = 't1'", tenant.name);
    assert!(
        database
            .execute(&format!("UPDATE memories SET expires_at = 1 WHERE audience_id IN (SELECT id FROM {audiences})"))
            > 0
    );
    wait_until("the conversation's audience is removed", || database.count_rows(&audiences) == 0);
}

fn deleting_a_channel_reaches_copies_from_a_removed_conversation(tenant: &Tenant) {
    let (app, alice) = (set_up_two_channels(tenant), tenant.create_person("alice"));
    let agent = app.create_agent_with(json!({"user": "alice", "channel": "eng", "conversation": "t1"}));
    let source_id = agent.create_memory_with(PLAIN_NOTE, json!({"audience": "conversation"}));
    let copy_id = alice.copy_memory(source_id, json!({"audience": "workspace"}));
    expire_conversation(tenant);
    assert_eq!(alice.list_memory_ids(), [copy_id]);
    assert_eq!(app.delete("/channels/eng?dry_run=true").expect_status(200)["erased"], 1);
    assert_eq!(app.delete("/channels/eng").expect_status(200)["erased"], 1);
    alice.get_memory(copy_id).expect_error(404, "not_found");
}

fn deactivating_a_user_reaches_memories_derived_from_a_removed_conversation(tenant: &Tenant) {
    let app = set_up_two_channels(tenant);
    let create_agent = |user| app.create_agent_with(json!({"user": user, "channel": "eng", "conversation": "t1"}));
    let source_id = create_agent("alice").create_memory_with(PLAIN_NOTE, json!({"audience": "conversation"}));
    let bob = create_agent("bob");
    let derived_id =
        bob.create_memory_with(PLAIN_NOTE, json!({"audience": "conversation", "derived_from": [source_id]}));
    let mut database = Deployment::get_shared(tenant.kind).connect_database();
    database
        .execute(&format!("UPDATE memories SET expires_at = 1 WHERE id = {}", database.format_id_literal(source_id)));
    let audiences = format!("audiences WHERE tenant = '{}' AND conversation = 't1'", tenant.name);
    wait_until("the source's audience is removed", || database.count_rows(&audiences) == 1);
    assert_eq!(bob.list_memory_ids(), [derived_id]);
    assert_eq!(app.delete("/users/alice").expect_status(200)["erased"], 1);
    bob.get_memory(derived_id).expect_error(404, "not_found");
}

fn a_list_merges_many_audiences_in_order(tenant: &Tenant) {
    const CHANNEL_COUNT: usize = 40;
    let (alice, mut random) = (tenant.create_person("alice"), StdRng::seed_from_u64(1));
    for index in 0..CHANNEL_COUNT {
        alice.put(&format!("/channels/c{index}"), json!({})).expect_status(200);
    }
    let build_body = |index: usize| {
        // Most channels hold a short run of ids, and the first spans all of them.
        let channel = if random.random_bool(0.2) { 0 } else { (index / 3 + random.random_range(0..3)) % CHANNEL_COUNT };
        let tag = if index.is_multiple_of(7) { "oak" } else { "elm" };
        json!({"content": "Fine.", "audience": "channel", "channel": format!("c{channel}"), "tags": [tag]})
    };
    let mut memories: Vec<(usize, Uuid)> =
        alice.create_memories((0..120).map(build_body).collect()).into_iter().enumerate().collect();
    for _ in 0..15 {
        alice.delete_memory(memories.remove(random.random_range(0..memories.len())).1).expect_status(200);
    }
    for (filter, index_step) in [("", 1), ("&tag=oak", 7)] {
        let mut expected = sorted(memories.iter().filter(|(index, _)| index % index_step == 0).map(|(_, id)| *id));
        for order in ["oldest", "newest"] {
            for limit in [2, 9, 100] {
                let path = format!("/memories?order={order}&limit={limit}{filter}");
                assert_eq!(
                    Vec::from_iter(alice.get_all_pages(&path, "memories").iter().map(parse_id)),
                    expected,
                    "{path}"
                );
            }
            expected.reverse();
        }
    }
}
