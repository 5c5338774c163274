//! The reply check: quotations of memories that the destination cannot see, and findings that it is not shown.

use cordon_tests::*;

tenant_tests!(
    a_quotation_is_found_among_any_number_of_similar_memories,
    a_quotation_is_found_in_every_field_and_script,
    visible_text_may_be_quoted,
    a_check_reveals_nothing_that_its_caller_cannot_see,
    a_replaced_version_is_hidden_from_every_room,
    a_value_is_allowed_only_where_it_is_shown,
    a_dismissed_finding_is_allowed_in_its_audience,
    a_shown_topic_is_allowed_in_any_wording,
);
deployment_tests!(stale_and_pending_memories_are_checked_as_they_would_be_served);

const QUOTATION: &str = "The northern lighthouse gets repainted before the harbour festival opens.";
const OTHER_QUOTATION: &str = "The zeppelin is moored behind the orchard wall until the weather clears.";

/// Returns prose of at least `byte_count` bytes. Its sentences repeat, so that it is quick to classify.
pub fn generate_filler(byte_count: usize) -> String {
    let sentences = "The shelf holds a lamp. The ladder leans on the wall. ";
    sentences.repeat(byte_count.div_ceil(sentences.len()))
}

/// Creates Alice, an admin and a member of the channel `eng`.
fn create_member(tenant: &Tenant) -> Caller {
    let alice = tenant.create_person_with_roles("alice", &["admin"]);
    alice.put("/channels/eng", json!({"members": ["alice"]})).expect_status(200);
    alice
}

/// Returns the verdict's code, or `allowed`.
#[track_caller]
fn check_reply(caller: &Caller, channel: Option<&str>, text: &str) -> String {
    let verdict = caller.post("/replies/check", json!({"channel": channel, "text": text})).expect_status(200);
    assert_eq!(verdict["allowed"], verdict["code"].is_null());
    verdict["code"].as_str().unwrap_or("allowed").to_owned()
}

#[track_caller]
fn check_channel_reply(caller: &Caller, text: &str) -> String {
    check_reply(caller, Some("eng"), text)
}

fn a_quotation_is_found_among_any_number_of_similar_memories(tenant: &Tenant) {
    let agent = create_member(tenant).create_agent();
    let memory_id = agent.create_memory(&format!("{0}{QUOTATION} {0}", generate_filler(30_000)));
    let similar = "harbour festival opens soon, and before then the lighthouse on the northern side gets repainted.";
    agent.create_memories((0..40).map(|week| json!({"content": format!("Week {week}: {similar}")})).collect());
    assert_eq!(check_channel_reply(&agent, QUOTATION), "room_forbids");
    assert_eq!(check_channel_reply(&agent, &format!("{}{QUOTATION}", "Fine. ".repeat(5000))), "room_forbids");
    assert_eq!(check_reply(&agent, None, QUOTATION), "allowed");
    agent.delete_memory(memory_id).expect_status(200);
    assert_eq!(check_channel_reply(&agent, QUOTATION), "allowed");
}

fn a_quotation_is_found_in_every_field_and_script(tenant: &Tenant) {
    let agent = create_member(tenant).create_agent();
    let fields = json!({"title": "Walnut shelf plans", "summary": QUOTATION, "tags": ["quince-jam-recipe"]});
    agent.create_memory_with("We painted the northern pier. Harbour boats return in May.", fields);
    agent.create_memory("北方的灯塔将在港口节开幕之前重新粉刷。");
    for text in [
        "See my walnut shelf plans",
        "LIGHTHOUSE gets repainted, before the harbour!",
        "It is tagged quince-jam-recipe.",
        "On the northern pier, harbour boats return.",
        "听说将在港口节开幕之前完成",
    ] {
        assert_eq!(check_channel_reply(&agent, text), "room_forbids", "{text}");
    }
    for text in ["The walnut shelf is here.", "The lighthouse gets repainted before summer.", "港口节开幕了"] {
        assert_eq!(check_channel_reply(&agent, text), "allowed", "{text}");
    }
}

fn visible_text_may_be_quoted(tenant: &Tenant) {
    let alice = create_member(tenant);
    let agent = alice.create_agent();
    let both = format!("{QUOTATION} {OTHER_QUOTATION}");
    agent.create_memory(&both);
    alice.create_workspace_memory(QUOTATION);
    assert_eq!(check_channel_reply(&agent, &format!("{QUOTATION} The rest is on track.")), "allowed");
    assert_eq!(check_channel_reply(&agent, &both), "room_forbids");
    alice.create_workspace_memory(OTHER_QUOTATION);
    assert_eq!(check_channel_reply(&agent, &both), "allowed");

    let private_id = agent.create_memory(PLAIN_NOTE);
    assert_eq!(check_channel_reply(&agent, PLAIN_NOTE), "room_forbids");
    alice.copy_memory(private_id, json!({"audience": "channel", "channel": "eng"}));
    assert_eq!(check_channel_reply(&agent, PLAIN_NOTE), "allowed");
}

fn a_check_reveals_nothing_that_its_caller_cannot_see(tenant: &Tenant) {
    let alice = create_member(tenant);
    let (agent, bound_agent) = (alice.create_agent(), alice.create_agent_with(json!({"project": "atlas"})));
    // A direct agent must not test a guess about the channel's text by storing it and checking it.
    agent.create_memory(QUOTATION);
    alice.create_memory_with(QUOTATION, json!({"channel": "eng"}));
    assert_eq!(check_channel_reply(&agent, QUOTATION), "room_forbids");
    assert_eq!(check_channel_reply(&alice, QUOTATION), "allowed");

    alice.create_memory_with(OTHER_QUOTATION, json!({"project": "borealis"}));
    assert_eq!(check_channel_reply(&agent, OTHER_QUOTATION), "room_forbids");
    assert_eq!(check_channel_reply(&bound_agent, OTHER_QUOTATION), "allowed");
    bound_agent.create_memory(PLAIN_NOTE);
    alice.create_memory_with(PLAIN_NOTE, json!({"audience": "workspace", "project": "borealis"}));
    assert_eq!(check_channel_reply(&agent, PLAIN_NOTE), "allowed");
    assert_eq!(check_channel_reply(&bound_agent, PLAIN_NOTE), "room_forbids");
}

fn a_replaced_version_is_hidden_from_every_room(tenant: &Tenant) {
    let alice = create_member(tenant);
    let old_id = alice.create_workspace_memory(&format!("{QUOTATION} {PLAIN_NOTE}"));
    alice.create_memory_with(PLAIN_NOTE, json!({"audience": "workspace", "replaces": old_id}));
    assert_eq!(check_channel_reply(&alice, QUOTATION), "room_forbids");
    assert_eq!(check_channel_reply(&alice, PLAIN_NOTE), "allowed");
    assert_eq!(check_reply(&alice, None, QUOTATION), "allowed");
    assert_eq!(check_channel_reply(&alice.create_agent(), QUOTATION), "allowed", "an agent cannot see the version");
}

fn a_value_is_allowed_only_where_it_is_shown(tenant: &Tenant) {
    let (alice, bob, credential) = (create_member(tenant), tenant.create_person("bob"), generate_credential());
    let agent = alice.create_agent();
    let reply = format!("Try {PHONE} today.");
    agent.create_memory(&format!("My number is {PHONE}. The bot uses {credential} there."));
    bob.create_workspace_memory(&format!("Write to {EMAIL} soon."));
    assert_eq!(check_reply(&agent, None, &reply), "protected_text");

    for person in [&alice, &bob] {
        person.put("/me/policy", json!({"show_in_private": ["contact"]})).expect_status(200);
    }
    assert_eq!(check_reply(&agent, None, &reply), "allowed");
    assert_eq!(check_reply(&alice, None, &reply.replace("7400 ", "7400-")), "allowed");
    assert_eq!(check_channel_reply(&agent, &reply), "protected_text");
    assert_eq!(check_reply(&alice.create_agent_with(json!({"share": true})), None, &reply), "protected_text");
    assert_eq!(check_reply(&bob.create_agent(), None, &reply), "protected_text");
    for other_value in [EMAIL, &credential] {
        assert_eq!(check_reply(&agent, None, &format!("{reply} Or use {other_value} there.")), "protected_text");
    }

    alice.put("/policy", json!({"allow": [EMAIL, credential]})).expect_status(200);
    assert_eq!(check_channel_reply(&agent, &format!("Try {EMAIL} today.")), "allowed");
    assert_eq!(check_reply(&agent, None, &format!("Use {credential} there.")), "protected_text");
}

fn a_dismissed_finding_is_allowed_in_its_audience(tenant: &Tenant) {
    let (alice, credential) = (create_member(tenant), generate_credential());
    alice.put("/channels/ops", json!({"members": ["alice"]})).expect_status(200);
    let channel_agent = alice.create_agent_with(json!({"channel": "eng"}));
    for (content, reply, expected) in [
        (format!("The front desk is on {PHONE}."), format!("Try {PHONE} today."), "allowed"),
        (HEALTH_NOTE.to_owned(), format!("Noted. {HEALTH_NOTE}"), "allowed"),
        (format!("The bot uses {credential} there."), format!("Use {credential} there."), "protected_text"),
    ] {
        let memory_id = alice.create_memory_with(&content, json!({"channel": "eng"}));
        assert_eq!(check_reply(&channel_agent, None, &reply), "protected_text", "{content}");
        alice.delete(&format!("/memories/{memory_id}/findings/1")).expect_status(200);
        assert_eq!(check_reply(&channel_agent, None, &reply), expected, "{content}");
        assert_ne!(check_reply(&alice, Some("ops"), &reply), "allowed", "{content}");
        assert_eq!(check_channel_reply(&alice.create_agent(), &reply), "protected_text", "{content}");
    }
}

fn a_shown_topic_is_allowed_in_any_wording(tenant: &Tenant) {
    let alice = create_member(tenant);
    let agent = alice.create_agent();
    let reply = "Alice has diabetes and takes insulin daily.";
    agent.create_memory("I was diagnosed with diabetes and take insulin every morning.");
    assert_eq!(check_reply(&agent, None, reply), "protected_text");
    alice.put("/me/policy", json!({"show_in_private": ["health"]})).expect_status(200);
    assert_eq!(check_reply(&agent, None, reply), "allowed");
    assert_eq!(check_channel_reply(&agent, reply), "protected_text");
    let two_topics = "I take insulin for my diabetes and I filed for bankruptcy last month.";
    assert_eq!(check_reply(&agent, None, two_topics), "protected_text");
}

fn stale_and_pending_memories_are_checked_as_they_would_be_served(kind: DeploymentKind) {
    let mut deployment = Deployment::start(kind);
    let alice = create_member(&deployment.create_tenant());
    let agent = alice.create_agent();
    agent.create_memory(&format!("{0}{QUOTATION} {OTHER_QUOTATION} {0}", generate_filler(20_000)));
    let corrected_id = agent.create_memory(PLAIN_NOTE);
    let masked_words = "It is moored behind the orchard wall until the weather clears.";
    assert_eq!(check_channel_reply(&agent, masked_words), "room_forbids");

    deployment.restart_with(vec![deployment.build_command(&["serve", "--no-stages"])]);
    let correction = "The cedar bench gets two coats of varnish.";
    agent.create_memory_async(json!({"content": correction, "replaces": corrected_id}));
    alice.put("/policy", json!({"terms": ["zeppelin"]})).expect_status(200);
    assert_eq!(check_channel_reply(&agent, QUOTATION), "room_forbids");
    assert_eq!(check_channel_reply(&agent, masked_words), "allowed", "the verdict revealed a masked sentence");
    assert_eq!(check_channel_reply(&agent, PLAIN_NOTE), "room_forbids");
    assert_eq!(check_channel_reply(&agent, correction), "allowed");
    assert_eq!(agent.search("lamp", json!({})).expect_status(200)["incomplete"], true, "the long memory is stale");

    deployment.restart();
    wait_until("the correction is ready", || check_channel_reply(&agent, correction) == "room_forbids");
}
