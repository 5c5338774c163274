//! `cordon redact`, as a filter from stdin to stdout.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use cordon_tests::{Value, get_binary_path, json};

fn spawn_redact(flags: &[&str]) -> Child {
    let mut command = Command::new(get_binary_path());
    command.args(["redact", "--rules-only"]).args(flags);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Returns whether the process succeeded, its stdout and its stderr.
fn run_redact(flags: &[&str], input: &[u8]) -> (bool, String, String) {
    let mut child = spawn_redact(flags);
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn records_may_have_a_bom_crlf_and_nulls() {
    let input = "\u{FEFF}{\"id\":7,\"title\":null,\"tags\":[\"dana@fernhill.org\",null],\"other\":1}\r\n\r\n{\"content\":\"hi\"}";
    let (succeeded, output, _) = run_redact(&[], input.as_bytes());
    let records: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let expected_first = json!({
        "id": 7,
        "projection": {"title": "", "summary": "", "content": "", "tags": ["[contact:1]"]},
        "findings": [{"number": 1, "category": "contact", "field": "tags"}],
    });
    assert!(succeeded);
    assert_eq!((records.len(), &records[0], &records[1]["projection"]["content"]), (2, &expected_first, &json!("hi")));
}

#[test]
fn an_error_names_the_line_and_omits_its_text() {
    for invalid_line in
        [&b"{\"tags\":\"hush\"}"[..], b"{\"content\":\"hush", b"[\"hush\"]", b"hush", b"{\"content\":\"hush\xFF\"}"]
    {
        let (succeeded, output, stderr) = run_redact(&[], &[b"{}\n\n", invalid_line].concat());
        assert!(!succeeded && stderr.contains("line 3") && !stderr.contains("hush"), "{stderr}");
        assert_eq!(output.lines().count(), 1);
    }
}

#[test]
fn each_record_is_written_before_the_next_is_read() {
    let mut child = spawn_redact(&[]);
    child.stdin.as_mut().unwrap().write_all(b"{\"id\":\"first\"}\n").unwrap();
    let first_line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(first_line.contains("first"));
    assert!(child.wait().unwrap().success());
}

#[test]
fn text_mode_replaces_only_the_detected_values() {
    let (_, output, _) = run_redact(&["--text"], b"name,ssn\r\nAna,219099999\r\n\r\nDone");
    assert_eq!(output, "name,ssn\r\nAna,[government_id:1]\r\n\r\nDone");
}
