//! Streamed responses, from a loopback socket whose far end the test writes.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use async_trait::async_trait;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::super::Setup;
use super::*;
use crate::hosts::{HostResult, Hosts, HttpBody, HttpRequest, HttpStream, StreamingTransport};

const PATIENT: Duration = Duration::from_secs(60);
const CHUNKED: &str = "200 X\r\nTransfer-Encoding: chunked";

fn endpoint(base_url: &str, hosts: &Hosts) -> Endpoint {
    Endpoint {
        model: ModelEndpoint::new("tiny", base_url, "sk-sesame"),
        client: Client::new(&Setup::new(None, None).unwrap(), hosts).trusting_names(),
        response_bytes: 1 << 30,
    }
}

struct Exchange {
    endpoint: Endpoint,
    /// The request's head, a line each.
    asked: Vec<String>,
    socket: TcpStream,
    response: Result<Response>,
}

/// The server sends `head`, from its status on, if there is one.
async fn exchange(head: Option<&str>, headers: &[(String, String)], timeout: Duration) -> Exchange {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let base_url = format!("http://{}/v1/", listener.local_addr().unwrap());
    let head = head.map(|head| format!("HTTP/1.1 {head}\r\n\r\n"));
    let server = std::thread::spawn(move || {
        let (mut socket, _) = listener.accept().unwrap();
        socket.set_read_timeout(Some(PATIENT)).unwrap();
        socket.set_nodelay(true).unwrap();
        let lines = BufReader::new(&socket).lines().map_while(Result::ok);
        let asked = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
        socket.write_all(head.unwrap_or_default().as_bytes()).unwrap();
        (asked, socket)
    });
    let endpoint = endpoint(&base_url, &Hosts::default());
    let url = endpoint.url("chat").unwrap();
    let response = endpoint.open("POST", url, headers, Some(Vec::new()), timeout).await;
    let (asked, socket) = server.join().unwrap();
    Exchange { endpoint, asked, socket, response }
}

fn write_chunk(socket: &mut TcpStream, bytes: &[u8]) {
    let size = format!("{:x}\r\n", bytes.len());
    socket.write_all(&[size.as_bytes(), bytes, b"\r\n"].concat()).unwrap();
}

async fn expect_next(response: &mut Response, expected: &[u8]) {
    let mut received = Vec::new();
    while received.len() < expected.len() {
        received.extend(response.chunk().await.unwrap().unwrap());
    }
    assert!(received == expected);
}

fn assert_closed(socket: &mut TcpStream) {
    assert_eq!(socket.read(&mut [0]).unwrap(), 0);
}

#[tokio::test]
async fn each_chunk_is_given_before_the_next_is_sent_and_a_drop_aborts() {
    let mut it = exchange(Some(CHUNKED), &[], PATIENT).await;
    let mut response = it.response.unwrap();
    assert_eq!(response.header("Transfer-Encoding"), Some("chunked"));
    for event in ["data: 1\n\n", "data: 2\n\n"] {
        write_chunk(&mut it.socket, event.as_bytes());
        expect_next(&mut response, event.as_bytes()).await;
    }
    drop(response);
    assert_closed(&mut it.socket);
}

#[tokio::test]
async fn gzip_is_decoded_as_it_streams_however_it_is_split() {
    for size in [1, 7, usize::MAX] {
        let head = format!("{CHUNKED}\r\nContent-Encoding: gzip");
        let mut it = exchange(Some(&head), &[], PATIENT).await;
        let mut response = it.response.unwrap();
        assert_eq!(response.header("content-encoding"), None);
        let mut send = |bytes: Vec<u8>| {
            for piece in bytes.chunks(size) {
                write_chunk(&mut it.socket, piece);
            }
        };
        for _member in 0..2 {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
            for event in ["short".to_owned(), "long".repeat(40_000)] {
                encoder.write_all(event.as_bytes()).unwrap();
                encoder.flush().unwrap();
                send(std::mem::take(encoder.get_mut()));
                expect_next(&mut response, event.as_bytes()).await;
            }
            send(encoder.finish().unwrap());
        }
        write_chunk(&mut it.socket, b"");
        assert_eq!(response.bytes().await.unwrap(), b"");
    }
}

#[tokio::test]
async fn the_timeout_bounds_the_head_and_each_silence_but_not_the_whole() {
    let limit = Duration::from_secs(2);
    let mut mute = exchange(None, &[], limit).await;
    let mut it = exchange(Some(CHUNKED), &[], limit).await;
    let mut response = it.response.unwrap();
    for _ in 0..8 {
        executor::sleep(limit / 4).await.unwrap();
        write_chunk(&mut it.socket, b"word");
        expect_next(&mut response, b"word").await;
    }
    for failure in [mute.response.err(), response.chunk().await.err()] {
        assert_eq!(failure, Some(overdue("127.0.0.1", "2 s")));
    }
    assert_closed(&mut mute.socket);
    assert_closed(&mut it.socket);
}

#[tokio::test]
async fn a_broken_stream_gives_what_came_and_then_keeps_failing() {
    let mut it = exchange(Some(CHUNKED), &[], PATIENT).await;
    write_chunk(&mut it.socket, b"half");
    drop(it.socket);
    let mut response = it.response.unwrap();
    expect_next(&mut response, b"half").await;
    for _ in 0..2 {
        assert_eq!(response.chunk().await.unwrap_err().code(), "network_error");
    }
}

#[tokio::test]
async fn a_body_that_is_not_pulled_holds_the_server_back() {
    let mut it = exchange(Some("200 X\r\nConnection: close"), &[], PATIENT).await;
    it.socket.set_write_timeout(Some(Duration::from_millis(500))).unwrap();
    let megabyte = vec![0; 1 << 20];
    assert!((0..256).any(|_| it.socket.write_all(&megabyte).is_err()));
    assert!(it.response.unwrap().chunk().await.unwrap().is_some());
}

#[tokio::test]
async fn extra_headers_replace_the_usual_ones() {
    let extra = [("Authorization".to_owned(), "Key other".to_owned())];
    for (headers, sent) in [(&[][..], "Bearer sk-sesame"), (&extra, "Key other")] {
        let asked = exchange(Some("204 X"), headers, PATIENT).await.asked;
        let keys = asked.iter().filter_map(|line| line.strip_prefix("authorization: "));
        assert_eq!(Vec::from_iter(keys), [sent]);
        assert_eq!(asked[0], "POST /v1/chat HTTP/1.1");
        assert!(asked.contains(&"content-type: application/json".to_owned()));
    }
}

#[tokio::test]
async fn a_refusal_has_the_status_and_the_complaint_without_the_key() {
    for status in [307, 429] {
        let head = format!(
            "{status} X\r\nLocation: /elsewhere\r\nConnection: close\r\nContent-Length: 99"
        );
        let mut it = exchange(Some(&head), &[], PATIENT).await;
        // The body breaks off, which must not hide the status.
        write!(it.socket, r#"{{"error": {{"message": "Not sk-sesame"}}}}"#).unwrap();
        drop(it.socket);
        let refusal = it.endpoint.refusal(it.response.unwrap()).await;
        let reason = format!("127.0.0.1 answered {status}: Not ********");
        assert_eq!(refusal, error!(ModelFailed, "{reason}").with_http_status(status));
    }
}

#[tokio::test]
async fn an_apps_body_is_pulled_only_a_little_ahead() {
    #[derive(Clone, Default)]
    struct Endless(Arc<AtomicUsize>);
    #[async_trait]
    impl HttpBody for Endless {
        async fn chunk(&mut self) -> HostResult<Option<Vec<u8>>> {
            Ok(Some(vec![self.0.fetch_add(1, SeqCst) as u8]))
        }
    }
    #[async_trait]
    impl StreamingTransport for Endless {
        async fn start(&self, _: HttpRequest) -> HostResult<Option<HttpStream>> {
            Ok(Some(HttpStream::new(200, Vec::new(), self.clone())))
        }
    }
    let endless = Endless::default();
    let hosts = Hosts { streaming_transport: Some(Arc::new(endless.clone())), ..Hosts::default() };
    let endpoint = endpoint("http://127.0.0.1/", &hosts);
    let opened = endpoint.open("GET", endpoint.url("").unwrap(), &[], None, PATIENT);
    let mut response = opened.await.unwrap();
    expect_next(&mut response, &[0, 1, 2]).await;
    executor::sleep(Duration::from_millis(100)).await.unwrap();
    assert!(endless.0.load(SeqCst) < 16);
}
