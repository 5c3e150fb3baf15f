//! Taking the store away from servers, and giving it back.

use crate::process::database;
use std::path::Path;
use std::process::Command;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

pub(super) struct Store {
    /// What a server gets as `--db`.
    pub(super) db: String,
    /// For PostgreSQL: whether the relay in front of it lets anything through.
    is_up: Option<watch::Sender<bool>>,
}

impl Store {
    pub(super) async fn new(folder: &Path) -> Self {
        let db = database(folder);
        let Some((user, place)) = db.split_once('@') else {
            return Self { db: "soak.db".into(), is_up: None };
        };
        let (address, name) = place.split_once('/').unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let relayed = format!("{user}@{}/{name}", listener.local_addr().unwrap());
        let is_up = watch::Sender::new(true);
        tokio::spawn(relay(listener, address.into(), is_up.subscribe()));
        Self { db: relayed, is_up: Some(is_up) }
    }

    /// PostgreSQL drops its connections, as at a restart. With SQLite the processes can write to no
    /// file, as on a full disk.
    pub(super) fn set_up(&self, is_up: bool, processes: [u32; 2]) {
        if let Some(relay) = &self.is_up {
            return relay.send(is_up).unwrap();
        }
        let limit = if is_up { "--fsize=unlimited:" } else { "--fsize=0:" };
        for process in processes {
            let status =
                Command::new("prlimit").args(["--pid", &process.to_string(), limit]).status();
            assert!(status.unwrap().success());
        }
    }
}

async fn relay(listener: TcpListener, address: String, is_up: watch::Receiver<bool>) {
    while let Ok((mut client, _)) = listener.accept().await {
        let mut server = TcpStream::connect(&address).await.unwrap();
        for stream in [&client, &server] {
            stream.set_nodelay(true).unwrap_or_default();
        }
        let mut is_up = is_up.clone();
        tokio::spawn(async move {
            tokio::select! {
                biased;
                _ = is_up.wait_for(|is_up| !is_up) => {}
                _ = tokio::io::copy_bidirectional(&mut client, &mut server) => {}
            }
        });
    }
}
