//! Dry runs of deleting a user or a channel.

use cordon_tests::*;

use crate::channels::{create_channel_agent, set_up_two_channels};

tenant_tests!(a_dry_run_counts_and_changes_nothing, a_dry_run_needs_the_right_to_delete);

fn a_dry_run_counts_and_changes_nothing(tenant: &Tenant) {
    let (app, adam, alice) = (set_up_two_channels(tenant), tenant.create_admin(), tenant.create_person("alice"));
    let (bob, session) = (tenant.create_person("bob"), adam.create_console_session());
    let channel_id = create_channel_agent(&app, "alice", "eng").create_memory(PLAIN_NOTE);
    let copy_id = bob.copy_memory(channel_id, json!({"audience": "workspace"}));
    bob.create_memory_with(PLAIN_NOTE, json!({"derived_from": [copy_id]}));
    let private_id = alice.create_memory_with(PLAIN_NOTE, json!({"replaces": alice.create_memory("Oak.")}));
    let kept_id = alice.copy_memory(private_id, json!({"audience": "workspace"}));

    for (path, page_path, action, expected_count) in [
        ("/channels/eng", "channels/erasure?name=eng", "channel.delete", 3),
        ("/users/alice", "users/erasure?name=alice", "user.deactivate", 2),
    ] {
        let entries = adam.get_all_pages("/entries", "entries");
        for caller in [&adam, &app] {
            assert_eq!(
                caller.delete(&format!("{path}?dry_run=true")).expect_status(200),
                json!({"erased": expected_count})
            );
        }
        let page = session.get(&format!("/console/admin/{page_path}"));
        assert!(page.body_contains(&format!("This erases {expected_count} memories")), "{page}");
        for query in ["dry_run=yes", "dry_run=", "dryrun=true"] {
            adam.delete(&format!("{path}?{query}")).expect_error(422, "invalid");
        }
        assert_eq!(adam.get_all_pages("/entries", "entries"), entries);
        assert!(adam.get_audit_events(&format!("action={action}&refused=false")).is_empty());
        alice.get("/me").expect_status(200);
        assert_eq!(adam.delete(&format!("{path}?dry_run=false")).expect_status(200)["erased"], expected_count);
    }
    assert_eq!(bob.list_memory_ids(), [kept_id]);
}

fn a_dry_run_needs_the_right_to_delete(tenant: &Tenant) {
    let alice = tenant.create_person("alice");
    alice.put("/channels/garden", json!({})).expect_status(200);
    let (app, other_admin) = (tenant.create_app(), tenant.create_sibling_tenant().create_admin());
    app.delete("/channels/garden?dry_run=true").expect_error(403, "role_required");
    for path in ["/channels/garden?dry_run=true", "/users/alice?dry_run=true"] {
        alice.delete(path).expect_error(403, "role_required");
        alice.create_agent().delete(path).expect_error(403, "person_required");
        other_admin.delete(path).expect_error(404, "not_found");
    }
}
