//! Statements through the connection's cache, and columns that hold JSON.

use std::ops::ControlFlow::{self, Break, Continue};

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, Params, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Result;

pub(crate) trait Queries {
    /// Runs a statement, and gives the number of rows changed.
    fn run(&self, sql: &str, params: impl Params) -> Result<usize>;

    /// Hands over the rows one at a time, until the visitor breaks. The others build on it, and
    /// its visitor is not generic, so that the library has few copies of the loop.
    fn each(
        &self,
        sql: &str,
        params: impl Params,
        visit: &mut dyn FnMut(&Row<'_>) -> Result<ControlFlow<()>>,
    ) -> Result<()>;

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        mut read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(sql, params, &mut |row| {
            rows.push(read(row)?);
            Ok(Continue(()))
        })?;
        Ok(rows)
    }

    /// Reads the row of a query that gives at most one.
    fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.rows(sql, params, read)?.pop())
    }

    fn column<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.rows(sql, params, |row| row.get(0))
    }

    /// The first column of a query that gives at most one row.
    fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.column(sql, params)?.pop())
    }

    fn has(&self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(self.value::<i64>(sql, params)?.is_some())
    }
}

impl Queries for Connection {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.prepare_cached(sql)?.execute(params)?)
    }

    fn each(
        &self,
        sql: &str,
        params: impl Params,
        visit: &mut dyn FnMut(&Row<'_>) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let mut statement = self.prepare_cached(sql)?;
        let mut rows = statement.query(params)?;
        while let Some(row) = rows.next()?
            && visit(row)? != Break(())
        {}
        Ok(())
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

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let mut reader = serde_json::Deserializer::from_str(value.as_str()?);
        // What was within the depth limit on its way in may be stored a few levels deeper.
        reader.disable_recursion_limit();
        T::deserialize(&mut reader).map(Json).map_err(FromSqlError::other)
    }
}
