//! The stored connections. Every function that takes the services blocks on the disk.

use std::collections::BTreeMap;

use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use crate::changes::Topic;
use crate::error::{Error, Result, error};
use crate::package::{Tool, hex, host_pattern, quote};
use crate::registry::config::Place;
use crate::registry::grants::{Grant, GrantState, HOST_PREFIX, is_refused};
use crate::registry::tool_name_candidates;
use crate::services::Services;
use crate::services::network::{Request, policy};
use crate::store::{Json, Queries};
use crate::tools::catalog::{Offering, Owner};
use crate::tools::conversations;

const LONGEST_NAME: usize = 24;
/// A longer part of a path may well be a key.
const LONGEST_PLAIN_SEGMENT: usize = 15;
const COLUMNS: &str = "SELECT id, conversation, name, origin, address, secret_key, revision,
                              grants, listing, last_error FROM servers";

/// How to reach a server. All of it is kept as a secret, since keys come in URLs too.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Address {
    pub url: String,
    pub headers: Vec<(String, String)>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub(crate) struct Listing {
    pub instructions: Option<String>,
    pub tools: Vec<Tool>,
}

#[derive(Clone)]
pub(crate) struct Server {
    /// Differs with the conversation and the URL, so that a name reaches no other server.
    pub id: String,
    pub conversation: Option<String>,
    pub name: String,
    pub origin: String,
    pub place: Place,
    pub revision: i64,
    given: BTreeMap<String, bool>,
    pub listing: Listing,
    pub last_error: Option<String>,
}

impl Address {
    pub(crate) fn parse_url(&self) -> Result<Url> {
        let url = self.url.trim().parse().ok();
        url.filter(|url| policy::web_host(url).is_some())
            .ok_or_else(|| error!(InvalidInput, "the URL must be http or https, with a host"))
    }

    /// The parts that may be keys.
    pub(crate) fn secrets(&self) -> Vec<String> {
        let mut secrets = Vec::from_iter(self.headers.iter().map(|(_, value)| value.clone()));
        if let Ok(url) = self.parse_url() {
            let segments = url.path().split('/');
            let long = segments.filter(|part| part.len() > LONGEST_PLAIN_SEGMENT);
            let parts = long.chain([url.username()]).chain(url.password());
            secrets.extend(parts.chain(url.query()).map(str::to_owned));
            secrets.extend(url.query_pairs().map(|(_, value)| value.into_owned()));
        }
        secrets.retain(|secret| !secret.is_empty());
        secrets
    }
}

impl Listing {
    pub(crate) fn tool_names(&self) -> Vec<String> {
        self.tools.iter().map(|tool| tool.name.clone()).collect()
    }
}

impl Server {
    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get(0)?,
            conversation: row.get(1)?,
            name: row.get(2)?,
            origin: row.get(3)?,
            place: match row.get::<_, Option<Json<Value>>>(4)? {
                Some(Json(address)) => Place::Database(address),
                None => Place::SecretStore(row.get(5)?),
            },
            revision: row.get(6)?,
            given: row.get::<_, Json<_>>(7)?.0,
            listing: row.get::<_, Json<_>>(8)?.0,
            last_error: row.get(9)?,
        })
    }

    /// A conversation's own, or else the app's.
    pub(crate) fn all(db: &Connection, conversation: Option<&str>) -> Result<Vec<Self>> {
        let sql = format!("{COLUMNS} WHERE conversation IS ? ORDER BY name");
        db.rows(&sql, [conversation], Self::from_row)
    }

    pub(crate) fn of_conversations(db: &Connection) -> Result<Vec<Self>> {
        let sql = format!("{COLUMNS} WHERE conversation IS NOT NULL ORDER BY conversation, name");
        db.rows(&sql, [], Self::from_row)
    }

    fn find(db: &Connection, conversation: Option<&str>, name: &str) -> Result<Option<Self>> {
        let sql = format!("{COLUMNS} WHERE conversation IS ? AND name = ?");
        db.row(&sql, params![conversation, name], Self::from_row)
    }

    pub(crate) fn named(db: &Connection, conversation: Option<&str>, name: &str) -> Result<Self> {
        Self::find(db, conversation, name)?.ok_or_else(not_connected)
    }

    pub(crate) fn with_id(db: &Connection, id: &str) -> Result<Self> {
        let found = db.row(&format!("{COLUMNS} WHERE id = ?"), [id], Self::from_row)?;
        found.ok_or_else(not_connected)
    }

    pub(crate) async fn address(&self, services: &Services) -> Result<Address> {
        let address = services.reveal(&self.place).await?;
        address.and_then(|address| serde_json::from_value(address).ok()).ok_or_else(|| {
            error!(
                SecretsUnavailable,
                "the app's secret store has lost the server's address; connect it again"
            )
        })
    }

    pub(super) fn secret_key(&self) -> Option<String> {
        match &self.place {
            Place::SecretStore(key) => Some(key.clone()),
            Place::Database(_) => None,
        }
    }

    pub(crate) fn host(&self) -> String {
        host_pattern::normalise(&self.origin).unwrap_or_default()
    }

    pub(crate) fn grants(&self) -> Vec<Grant> {
        let grant = |(name, is_given): (&String, &bool)| Grant {
            description: None,
            name: name.clone(),
            state: match is_given {
                true => GrantState::Granted,
                false => GrantState::Denied,
            },
        };
        self.given.iter().map(grant).collect()
    }

    pub(crate) fn is_granted(&self) -> bool {
        !is_refused(&self.grants(), &format!("{HOST_PREFIX}{}", self.host()))
    }

    /// The name within a server's id. `None` for any other id.
    pub(crate) fn name_in(id: &str) -> Option<&str> {
        Some(id.strip_prefix("mcp:")?.split_once(':')?.0)
    }

    pub(crate) fn offering(self) -> Offering {
        // The bare name is left to plugins.
        let tools = self.listing.tools.into_iter().map(|tool| {
            let name = tool_name_candidates(&self.name, &tool.name).nth(1);
            (name.unwrap_or_default(), tool)
        });
        Offering {
            tools: tools.collect(),
            owner: Owner::Server(self.id),
            name: self.name,
            description: String::new(),
            prompt: self.listing.instructions,
        }
    }
}

fn not_connected() -> Error {
    error!(ServerNotFound, "no such MCP server is connected")
}

impl Services {
    /// One that is not stored yet. It has the grant for its host, unless that was revoked.
    pub(super) fn new_server(
        &self,
        conversation: Option<String>,
        name: String,
        address: Address,
    ) -> Result<Server> {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        if !(1..=LONGEST_NAME).contains(&name.len()) || !name.bytes().all(is_allowed) {
            return Err(error!(
                InvalidInput,
                "a server's name must be 1 to {LONGEST_NAME} ASCII letters, digits, \"_\" or \"-\""
            ));
        }
        conversation.as_deref().map_or(Ok(()), conversations::check_id)?;
        let url = address.parse_url()?;
        Request::new("POST", url.as_str(), address.headers.clone(), None)?;
        let origin = url.origin().ascii_serialization();
        let hash = Sha256::digest(json!([conversation, origin, url.path()]).to_string());
        let hash = hex(&hash[..8]);
        let old = self.registry.store.read(|db| Server::find(db, conversation.as_deref(), &name));
        let old = old?.filter(|old| old.origin == origin);
        let mut server = Server {
            id: format!("mcp:{name}:{hash}"),
            conversation,
            name,
            origin,
            place: Place::Database(json!(address)),
            revision: fastrand::i64(..),
            given: old.map(|old| old.given).unwrap_or_default(),
            listing: Listing::default(),
            last_error: None,
        };
        let grant = format!("{HOST_PREFIX}{}", server.host());
        server.given.entry(grant).or_insert(true);
        Ok(server)
    }

    /// Gives the one of its name that it replaces.
    pub(super) fn store_server(&self, server: &Server) -> Result<Option<Server>> {
        let conversation = server.conversation.as_deref();
        let address = match &server.place {
            Place::Database(address) => Some(Json(address)),
            Place::SecretStore(_) => None,
        };
        self.change_servers(conversation, |db| {
            let old = Server::find(db, conversation, &server.name)?;
            if let Some(old) = old.iter().find(|old| old.id != server.id) {
                db.run("DELETE FROM servers WHERE id = ?", [&old.id])?;
            }
            db.run(
                "INSERT INTO servers VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, NULL)
                 ON CONFLICT DO UPDATE SET
                     address = ?5, secret_key = ?6, revision = ?7, listing = ?9, last_error = NULL",
                params![
                    server.id,
                    conversation,
                    server.name,
                    server.origin,
                    address,
                    server.secret_key(),
                    server.revision,
                    Json(&server.given),
                    Json(&server.listing)
                ],
            )?;
            Ok(old)
        })
    }

    pub(crate) fn store_listing(&self, server: &Server, listing: &Listing) -> Result<()> {
        self.change_servers(server.conversation.as_deref(), |db| {
            let sql = "UPDATE servers SET listing = ? WHERE id = ?";
            Server::with_id(db, &server.id)?;
            db.run(sql, params![Json(listing), server.id]).map(drop)
        })
    }

    pub(crate) fn delete_server(&self, server: &Server) -> Result<()> {
        // Or entries that are still waiting would pass to the next server with this id.
        self.flush_audit();
        self.change_servers(server.conversation.as_deref(), |db| {
            Server::with_id(db, &server.id)?;
            db.run("DELETE FROM servers WHERE id = ?", [&server.id])
        })?;
        self.registry.store.forget_deleted()
    }

    /// Leaves every conversation's list as it is.
    pub(crate) fn decide_for_server(&self, id: &str, grant: &str, is_given: bool) -> Result<()> {
        let host = grant.strip_prefix(HOST_PREFIX).and_then(host_pattern::normalise);
        let host = host.ok_or_else(|| {
            let grant = quote(grant);
            error!(InvalidInput, "{grant} is not a grant; a server can have host:NAME")
        })?;
        self.change_servers(None, |db| {
            let mut given = Server::with_id(db, id)?.given;
            given.insert(format!("{HOST_PREFIX}{host}"), is_given);
            let sql = "UPDATE servers SET grants = ? WHERE id = ?";
            db.run(sql, params![Json(given), id]).map(drop)
        })
    }

    pub(super) fn note_server_error(&self, id: &str, reason: Option<&str>) -> Result<()> {
        let sql = "UPDATE servers SET last_error = ? WHERE id = ?";
        self.change_servers(None, |db| db.run(sql, params![reason, id]).map(drop))
    }

    fn change_servers<T>(
        &self,
        conversation: Option<&str>,
        change: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<T> {
        if let Some(id) = conversation {
            return self.change_conversation(id, change);
        }
        let value = self.registry.store.write(change)?;
        self.registry.observers.notify(&Topic::Inventory);
        Ok(value)
    }
}
