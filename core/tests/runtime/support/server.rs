//! A loopback HTTP/1.1 server that keeps connections open and records what it gets.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone, Debug)]
pub(crate) struct Request {
    /// Counts the server's connections from 0.
    pub connection: usize,
    pub method: String,
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|header| header.0 == name);
        found.map(|(_, value)| value.as_str())
    }
}

pub(crate) trait Stream: Read + Write + Send {}
impl<T: Read + Write + Send> Stream for T {}

pub(crate) struct Server {
    pub port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
}

pub(crate) fn response(status: u16, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Vec<u8> {
    let body = body.as_ref();
    let mut head = format!("HTTP/1.1 {status} X\r\nContent-Length: {}\r\n", body.len());
    for (name, value) in headers {
        head += &format!("{name}: {value}\r\n");
    }
    [head.as_bytes(), b"\r\n", body].concat()
}

impl Server {
    /// `reply` gives the bytes to send. With none, or too few, the client is left hanging.
    pub(crate) fn start(reply: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static) -> Self {
        Self::over(|socket| Box::new(socket), reply)
    }

    /// `wrap` can put TLS around each connection.
    pub(crate) fn over(
        wrap: impl Fn(TcpStream) -> Box<dyn Stream> + Send + 'static,
        reply: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let (requests, reply) = (Arc::clone(&server.requests), Arc::new(reply));
        std::thread::spawn(move || {
            for (connection, socket) in listener.incoming().flatten().enumerate() {
                let (requests, reply) = (Arc::clone(&requests), Arc::clone(&reply));
                let mut stream = BufReader::new(wrap(socket));
                std::thread::spawn(move || {
                    while let Some(request) = read_request(&mut stream, connection) {
                        requests.lock().unwrap().push(request.clone());
                        let out = stream.get_mut();
                        _ = out.write_all(&reply(&request)).and_then(|()| out.flush());
                    }
                });
            }
        });
        server
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// The bodies of the requests for a chat completion.
    pub(crate) fn completions(&self) -> Vec<serde_json::Value> {
        let requests = self.requests().into_iter();
        let completions = requests.filter(|request| request.path.ends_with("/chat/completions"));
        Vec::from_iter(completions.map(|it| serde_json::from_slice(&it.body).unwrap()))
    }
}

fn read_request(stream: &mut impl BufRead, connection: usize) -> Option<Request> {
    let mut lines = stream.lines().map_while(Result::ok);
    let first = lines.next()?;
    let mut words = first.split(' ').map(str::to_owned);
    let headers = lines.map_while(|line| {
        let (name, value) = line.split_once(':')?;
        Some((name.to_lowercase(), value.trim().to_owned()))
    });
    let mut request = Request {
        connection,
        method: words.next()?,
        path: words.next()?,
        headers: headers.collect(),
        body: Vec::new(),
    };
    let length = request.header("content-length").unwrap_or("0");
    request.body = vec![0; length.parse().ok()?];
    stream.read_exact(&mut request.body).ok()?;
    Some(request)
}
