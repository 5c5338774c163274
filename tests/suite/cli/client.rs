//! How the client handles responses that a real server sends only under load.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
    thread,
};

use cordon_client::{
    Client, Error, ErrorCode,
    api::{NewMemory, ProtectedReadRequest},
};
use cordon_tests::{block_on, json};

/// Starts a server that sends `responses` in order. Returns its URL and the request lines that it receives.
pub fn start_scripted_server(responses: Vec<(u16, &'static str)>) -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, request_lines) = (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Vec<_>>>::default());
    let recorded_lines = request_lines.clone();
    thread::spawn(move || {
        for ((status, code), stream) in responses.into_iter().zip(listener.incoming()) {
            let mut stream = BufReader::new(stream.unwrap());
            let head: Vec<_> =
                stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            stream.read_exact(&mut vec![0; length.unwrap_or(0)]).unwrap();
            recorded_lines.lock().unwrap().push(head[0].clone());
            let body = json!({"code": code, "detail": "No."});
            let headers = "retry-after: 0\r\nlocation: /elsewhere\r\nconnection: close";
            write!(stream.get_mut(), "HTTP/1.1 {status} X\r\n{headers}\r\n\r\n{body}").unwrap();
        }
    });
    (url, request_lines)
}

#[test]
fn a_request_is_retried_only_if_that_is_safe() {
    let count_attempts = |first_response, call: &dyn Fn(&Client) -> Option<Error>| {
        let (url, request_lines) = start_scripted_server(vec![first_response, (404, "not_found")]);
        let code = call(&Client::new(&url, "token").unwrap()).unwrap().code();
        let count = request_lines.lock().unwrap().len();
        assert_eq!(code == Some(ErrorCode::NotFound), count == 2);
        count
    };
    let (rate_limited, unavailable) = ((429, "rate_limited"), (503, "unavailable"));
    let idempotent_write = NewMemory { idempotency_key: Some("k".into()), ..NewMemory::default() };
    let read = ProtectedReadRequest { handle: "h".into(), wait: None };
    assert_eq!(count_attempts(rate_limited, &|client| block_on(client.create_memory(&NewMemory::default())).err()), 2);
    assert_eq!(count_attempts(unavailable, &|client| block_on(client.create_memory(&NewMemory::default())).err()), 1);
    assert_eq!(count_attempts(unavailable, &|client| block_on(client.create_memory(&idempotent_write)).err()), 2);
    assert_eq!(count_attempts(unavailable, &|client| block_on(client.get_identity()).err()), 2);
    assert_eq!(count_attempts(unavailable, &|client| block_on(client.read_protected_details(&read)).err()), 1);
    assert_eq!(count_attempts((307, ""), &|client| block_on(client.read_protected_details(&read)).err()), 1);
}

#[test]
fn a_name_cannot_change_the_route() {
    let (url, request_lines) = start_scripted_server(vec![(404, "not_found")]);
    let client = Client::new(&format!("{url}/behind/"), "token").unwrap();
    let channel = "a/b".parse().unwrap();
    assert!(matches!(block_on(client.remove_member(&channel, &"..".parse().unwrap())), Err(Error::RequestNotSent(_))));
    assert!(block_on(client.delete_channel(&channel)).is_err());
    assert_eq!(*request_lines.lock().unwrap(), ["DELETE /behind/v1/channels/a%2Fb HTTP/1.1"]);
}

#[test]
fn a_dry_run_is_not_sent_to_a_server_that_would_ignore_it() {
    let (url, request_lines) = start_scripted_server(vec![(200, "")]);
    let client = Client::new(&url, "token").unwrap();
    let result = block_on(client.preview_channel_deletion(&"eng".parse().unwrap()));
    assert!(matches!(result, Err(Error::RequestNotSent(_))));
    assert_eq!(*request_lines.lock().unwrap(), ["GET /openapi.json HTTP/1.1"]);
}
