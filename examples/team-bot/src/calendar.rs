//! A mock calendar service that accepts one user's token.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    thread,
};

pub const ALICES_TOKEN: &str = "alices-own-grant";
const ALICES_SCHEDULE: &str = "10:00 Launch planning. 14:00 Call the printer on +44 7700 900123.";

pub fn spawn_mock_server(listener: TcpListener) {
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let is_alice = lines.filter(|line| line.ends_with(ALICES_TOKEN)).count() > 0;
            let (status, body) = if is_alice { ("200 OK", ALICES_SCHEDULE) } else { ("401 Unauthorized", "") };
            let _ = write!(
                stream,
                "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            );
        }
    });
}
