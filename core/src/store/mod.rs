//! The SQLite database: opening, migrations and transactions.

mod format_2;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, Params, Row, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;

use crate::error::{Code, Error, Result, error};

pub(crate) use format_2::message_in_parts;

pub(crate) const DATABASE_FILE: &str = "carpel.db";
/// "Crpl", in the file's header.
const APPLICATION_ID: i32 = 0x4372_706c;
/// Entry N takes a database from version N to N + 1. A released entry never changes.
const MIGRATIONS: &[fn(&Connection) -> Result<()>] =
    &[|db| Ok(db.execute_batch(include_str!("schema.sql"))?), format_2::migrate];
/// How long to wait for another process's transaction.
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
/// The size of the write-ahead log's index, which even a reader must make.
const ROOM_TO_OPEN: usize = 32 * 1024;

/// Nothing that can wait for the app or the network runs inside `read` or `write`.
pub(crate) struct Store {
    path: PathBuf,
    link: Mutex<Link>,
    is_paused: watch::Sender<bool>,
    reopenings: AtomicI64,
}

enum Link {
    Open(Connection),
    Released,
    Closed,
}

/// The connection, for one thread. Its end rolls back what was not committed.
struct Lease<'a> {
    store: &'a Store,
    link: MutexGuard<'a, Link>,
}

impl Lease<'_> {
    fn connection(&self) -> Result<&Connection> {
        match &*self.link {
            Link::Open(db) => Ok(db),
            _ => Err(closed()),
        }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let Link::Open(db) = &*self.link else { return };
        if !db.is_autocommit() {
            _ = db.execute_batch("ROLLBACK");
        }
        if self.store.is_paused() {
            *self.link = Link::Released;
        }
    }
}

impl Store {
    /// A damaged or newer database is reported before anything is written to it.
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let mut builder = std::fs::DirBuilder::new();
        // Without a secret store, secrets are kept here.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder).map_err(disk_error)?;

        let path = std::path::absolute(folder.join(DATABASE_FILE)).map_err(disk_error)?;
        Ok(Self {
            link: Mutex::new(Link::Open(connect(&path, OpenFlags::default())?)),
            path,
            is_paused: watch::Sender::new(false),
            reopenings: AtomicI64::new(0),
        })
    }

    pub(crate) fn read<T>(&self, query: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        query(self.lease()?.connection()?)
    }

    /// One transaction. It also excludes every other process's `write`.
    pub(crate) fn write<T>(&self, change: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let lease = self.lease()?;
        let db = lease.connection()?;
        // Through the cache: rusqlite's transactions parse these statements each time.
        db.run("BEGIN IMMEDIATE", [])?;
        let value = change(db)?;
        db.run("COMMIT", [])?;
        Ok(value)
    }

    fn lease(&self) -> Result<Lease<'_>> {
        let mut link = self.link.lock();
        if matches!(*link, Link::Released) {
            let existing = OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE;
            *link = Link::Open(connect(&self.path, existing)?);
            self.reopenings.fetch_add(1, Ordering::Relaxed);
        }
        Ok(Lease { store: self, link })
    }

    /// While paused, the database is open only during a `read` or `write`: iOS kills an app that is
    /// suspended with a lock on a shared file. Background work waits meanwhile.
    pub(crate) fn set_paused(&self, is_paused: bool) {
        self.is_paused.send_replace(is_paused);
    }

    pub(crate) fn is_paused(&self) -> bool {
        *self.is_paused.borrow()
    }

    pub(crate) fn pauses(&self) -> watch::Receiver<bool> {
        self.is_paused.subscribe()
    }

    pub(crate) fn release_if_paused(&self) {
        let mut link = self.link.lock();
        if self.is_paused() && matches!(*link, Link::Open(_)) {
            *link = Link::Released;
        }
    }

    /// Empties the write-ahead log, which still holds what was deleted. While another process is
    /// reading it stays, and is overwritten later.
    pub(crate) fn forget_deleted(&self) -> Result<()> {
        self.read(|db| {
            db.busy_timeout(Duration::ZERO)?;
            let emptied = db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
            db.busy_timeout(BUSY_TIMEOUT)?;
            Ok(emptied?)
        })
    }

    /// The database as it is now, on a connection of its own, for a long read that holds nobody up.
    pub(crate) fn snapshot(&self) -> Result<Connection> {
        if matches!(*self.link.lock(), Link::Closed) {
            return Err(closed());
        }
        let db = Connection::open_with_flags(&self.path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        db.busy_timeout(BUSY_TIMEOUT)?;
        db.execute_batch("BEGIN")?;
        schema_version(&db)?;
        Ok(db)
    }

    /// Changes when another process commits, or may have.
    pub(crate) fn version(&self) -> Result<i64> {
        self.read(|db| {
            // SQLite counts afresh on each connection.
            let version: i64 = db.pragma_query_value(None, "data_version", |row| row.get(0))?;
            Ok((self.reopenings.load(Ordering::Relaxed) << 32) + version)
        })
    }

    pub(crate) fn close(&self) {
        *self.link.lock() = Link::Closed;
    }
}

/// SQLite does not say why it could not make its files, so a file of our own finds that out.
fn connect(path: &Path, flags: OpenFlags) -> Result<Connection> {
    let probe = || {
        let mut file = tempfile::tempfile_in(path.parent().unwrap_or(path))?;
        file.write_all(&[0; ROOM_TO_OPEN])
    };
    try_connect(path, flags).map_err(|failure| match failure.code {
        Code::Storage => probe().map_or_else(disk_error, |()| failure),
        _ => failure,
    })
}

fn try_connect(path: &Path, flags: OpenFlags) -> Result<Connection> {
    let mut db = Connection::open_with_flags(path, flags)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    db.set_prepared_statement_cache_capacity(64);
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let version = schema_version(&db)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;

    use_write_ahead_log(&db)?;
    // With the write-ahead log, NORMAL keeps every commit through a kill of the process.
    db.execute_batch(
        "PRAGMA synchronous = NORMAL;
         PRAGMA foreign_keys = ON;
         PRAGMA secure_delete = ON;
         PRAGMA journal_size_limit = 4194304;",
    )?;
    if version < MIGRATIONS.len() {
        migrate(&mut db)?;
    }
    Ok(db)
}

fn schema_version(db: &Connection) -> Result<usize> {
    let (application, version, tables): (i32, usize, usize) = db.query_row(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    if application != APPLICATION_ID && (tables > 0 || version > 0) {
        return Err(error!(StoreDamaged, "{DATABASE_FILE} is not a Carpel database"));
    }
    if version > MIGRATIONS.len() {
        let known = MIGRATIONS.len();
        return Err(error!(
            StoreTooNew,
            "{DATABASE_FILE} has format {version}, and this version of Carpel reads up to {known}"
        ));
    }
    Ok(version)
}

/// SQLite does not wait when two processes make this switch at once.
fn use_write_ahead_log(db: &Connection) -> Result<()> {
    let start = Instant::now();
    loop {
        match db.pragma_update(None, "journal_mode", "WAL") {
            Err(cause)
                if cause.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && start.elapsed() < BUSY_TIMEOUT =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            result => return Ok(result?),
        }
    }
}

fn migrate(db: &mut Connection) -> Result<()> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Read again: another process may have migrated first.
    for migration in &MIGRATIONS[schema_version(&transaction)?..] {
        migration(&transaction)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", MIGRATIONS.len())?;
    Ok(transaction.commit()?)
}

/// Statements through the connection's cache.
pub(crate) trait Queries {
    /// Gives the number of rows changed.
    fn run(&self, sql: &str, params: impl Params) -> Result<usize>;

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>>;

    /// For a query that gives at most one row.
    fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>>;
}

impl Queries for Connection {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.prepare_cached(sql)?.execute(params)?)
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.prepare_cached(sql)?;
        let rows = statement.query_map(params, read)?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        mut read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        let (mut statement, mut last) = (self.prepare_cached(sql)?, None);
        let mut rows = statement.query(params)?;
        while let Some(row) = rows.next()? {
            last = Some(read(row)?);
        }
        Ok(last)
    }
}

/// A column that holds JSON.
pub(crate) struct Json<T>(pub T);

impl<T: Serialize> rusqlite::ToSql for Json<T> {
    fn to_sql(&self, parameter: rusqlite::types::Assign) -> rusqlite::Result<()> {
        serde_json::to_string(&self.0)
            .map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))?
            .into_sql(parameter)
    }
}

impl<T: DeserializeOwned> rusqlite::types::FromSql for Json<T> {
    fn column_result(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
        let mut reader = serde_json::Deserializer::from_str(value.as_str()?);
        // What was within the depth limit on its way in may be stored a few levels deeper.
        reader.disable_recursion_limit();
        T::deserialize(&mut reader).map(Json).map_err(rusqlite::types::FromSqlError::other)
    }
}

pub(crate) fn closed() -> Error {
    error!(Closed, "the runtime is closed")
}

/// For the files beside the database. The message holds no path, since plugins can read it.
pub(crate) fn disk_error(cause: std::io::Error) -> Error {
    error!(Storage, "cannot use the store's folder: {}", cause.kind())
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        use rusqlite::Error::{FromSqlConversionFailure, InvalidColumnType, Utf8Error};
        match (cause.sqlite_error_code(), &cause) {
            (Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase), _)
            | (_, FromSqlConversionFailure(..) | InvalidColumnType(..) | Utf8Error(..)) => {
                error!(StoreDamaged, "{DATABASE_FILE} is damaged: {cause}")
            }
            // Its own message has the real path, which no plugin may see.
            (Some(ErrorCode::CannotOpen), _) => error!(Storage, "cannot open {DATABASE_FILE}"),
            _ => error!(Storage, "cannot use {DATABASE_FILE}: {cause}"),
        }
    }
}
