//! A correction keeps dismissals, for identical text only.

use cordon_tests::*;

tenant_tests!(
    a_correction_keeps_the_dismissal_of_an_identical_value,
    a_correction_keeps_the_dismissal_of_an_identical_sentence
);

fn correct_memory(caller: &Caller, memory_id: Uuid, content: &str) -> Uuid {
    caller.create_memory_with(content, json!({"audience": "workspace", "replaces": memory_id}))
}

fn a_correction_keeps_the_dismissal_of_an_identical_value(tenant: &Tenant) {
    let (alice, bob) = (tenant.create_person("alice"), tenant.create_person("bob"));
    let mut memory_id = alice.create_workspace_memory(CONTACT_NOTE);
    alice.delete(&format!("/memories/{memory_id}/findings/1")).expect_status(200);
    for (content, expected) in [
        (CONTACT_NOTE.to_owned(), format!("Courier contact is {EMAIL} or call [contact:2] at the gate.")),
        (format!("Call {PHONE}, then write to {EMAIL}."), format!("Call [contact:1], then write to {EMAIL}.")),
        (format!("Write to x{EMAIL}."), "Write to [contact:1].".to_owned()),
        (format!("Write to {EMAIL}."), "Write to [contact:1].".to_owned()),
    ] {
        memory_id = correct_memory(&alice, memory_id, &content);
        assert_eq!(bob.get_content(memory_id), expected);
    }
}

fn a_correction_keeps_the_dismissal_of_an_identical_sentence(tenant: &Tenant) {
    let (alice, adam) = (tenant.create_person("alice"), tenant.create_admin());
    let create_dismissed = || {
        let memory_id = alice.create_workspace_memory(HEALTH_NOTE);
        alice.delete(&format!("/memories/{memory_id}/findings/1")).expect_status(200);
        memory_id
    };
    let extended = format!("{PLAIN_NOTE} {HEALTH_NOTE}");
    assert_eq!(adam.get_content(correct_memory(&alice, create_dismissed(), &extended)), extended);
    let edited = format!("Sadly, {HEALTH_NOTE}");
    assert_eq!(adam.get_content(correct_memory(&alice, create_dismissed(), &edited)), "[withheld:1]");
    let other_owner_id = correct_memory(&adam, create_dismissed(), HEALTH_NOTE);
    assert_eq!(adam.get_content(other_owner_id), "[withheld:1]");
}
