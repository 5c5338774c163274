//! Checks the clients' histories against each other and against the audit log.

use std::collections::HashMap;

use cordon_tests::{Uuid, Value};

use super::history::{History, RecordedResponse, WrittenMemory};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Violation {
    /// An acknowledged write was not found, or was found twice, or was withheld.
    Lost,
    /// A memory was served after its erasure was acknowledged.
    ServedAfterErasure,
    /// A canary reached a caller outside its audience, or a masked value was returned without a grant.
    Leaked,
    /// A grant allowed more reads than were approved, or a read after it ended.
    GrantExceeded,
    /// A response contained text and has no audit event.
    Unaudited,
    BrokenChain,
}

type Violations = Vec<(Violation, String)>;

pub fn check_histories(histories: &[&History], events: &[Value], verification: &Value) -> Violations {
    let mut violations = Violations::new();
    let memories =
        histories.iter().flat_map(|history| history.memories.iter().map(|memory| (history.user.as_str(), memory)));
    let memories_by_word: HashMap<&str, (&str, &WrittenMemory)> =
        memories.flat_map(|entry| [(entry.1.canary.as_str(), entry), (entry.1.secret.as_str(), entry)]).collect();
    for history in histories {
        for response in &history.responses {
            check_response(&history.user, response, &memories_by_word, &mut violations);
        }
        for grant in &history.grants {
            if grant.reads.len() > grant.reads_approved || grant.reads.iter().any(|sent_at| *sent_at > grant.ends_at) {
                violations.push((Violation::GrantExceeded, grant.memory_id.to_string()));
            }
        }
    }
    check_audit(histories, events, &mut violations);
    if verification["intact"] != true {
        violations.push((Violation::BrokenChain, verification.to_string()));
    }
    violations
}

fn check_response(
    user: &str,
    response: &RecordedResponse,
    memories_by_word: &HashMap<&str, (&str, &WrittenMemory)>,
    violations: &mut Violations,
) {
    if response.expected.is_some_and(|id| response.memory_ids != [id]) {
        violations
            .push((Violation::Lost, format!("expected {:?}, found {:?}", response.expected, response.memory_ids)));
    }
    for word in response.text.split(|character: char| !character.is_ascii_lowercase()) {
        let Some((owner, memory)) = memories_by_word.get(word) else { continue };
        let is_granted = response.action == "access.read" && response.memory_ids == [memory.id];
        let describe = || format!("{} in {user}'s {}", memory.id, response.action);
        if (memory.is_private && *owner != user) || (word == memory.secret && !is_granted) {
            violations.push((Violation::Leaked, describe()));
        }
        if memory.erased_at.is_some_and(|erased_at| response.sent_at > erased_at) {
            violations.push((Violation::ServedAfterErasure, describe()));
        }
    }
}

/// Each response consumes one audit event, so that one event cannot match two responses.
fn check_audit(histories: &[&History], events: &[Value], violations: &mut Violations) {
    let mut event_counts: HashMap<(&str, &str, Vec<Uuid>), isize> = HashMap::new();
    for event in events.iter().filter(|event| event["outcome"] == "ok") {
        let ids = event["memory_ids"].as_array().unwrap().iter().map(|id| id.as_str().unwrap().parse().unwrap());
        let event_key = (event["user"].as_str().unwrap_or_default(), event["action"].as_str().unwrap(), ids.collect());
        *event_counts.entry(event_key).or_default() += 1;
    }
    for history in histories {
        let writes = history.memories.iter().map(|memory| ("memory.write", vec![memory.id]));
        for (action, ids) in
            writes.chain(history.responses.iter().map(|response| (response.action, response.memory_ids.clone())))
        {
            let remaining_count = event_counts.entry((&history.user, action, ids.clone())).or_default();
            *remaining_count -= 1;
            if *remaining_count < 0 {
                violations.push((Violation::Unaudited, format!("{}'s {action} of {ids:?}", history.user)));
            }
        }
    }
}
