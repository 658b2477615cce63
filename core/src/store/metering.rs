//! The triggers of format 2 that keep each plugin's totals in `data_usage`.

use rusqlite::Connection;

use crate::error::Result;

/// A table, the columns whose change alters a row's cost, the total that it adds to, the plugin
/// that pays, and the bytes. `@` is the row and `#` a length in bytes. An index holds a key again,
/// and gives a long one a page of its own.
const METERS: [[&str; 5]; 8] = [
    [
        "data",
        "",
        "overhead",
        "@.plugin",
        "64 + 2 * #(@.plugin) + #(@.key) + 4096 * (#(@.key) > 850)",
    ],
    [
        "config",
        "",
        "overhead",
        "@.plugin",
        "96 + 2 * #(@.plugin) + 2 * #(@.name) + 8192 * (#(@.name) > 850)
         + iif(@.metered, 0, #(@.name) + ifnull(#(@.value), @.secret_bytes))",
    ],
    ["message_costs", "", "records", "@.plugin", "@.bytes"],
    ["tasks", "record", "records", "@.plugin", "256 + 2 * #(@.id) + #(@.record)"],
    ["task_schedules", "record", "records", "@.plugin", "256 + 2 * #(@.id) + #(@.record)"],
    ["deferred_results", "", "records", "@.plugin", "256 + #(@.id)"],
    ["conversations", "facts, facts_by", "records", "@.facts_by", "256 + #(@.facts)"],
    ["events", "payload", "events", "ifnull(@.sender, @.plugin)", "ifnull(256 + #(@.payload), 0)"],
];

/// Counts the rows that are there, and from now on each change.
pub(super) fn install(db: &Connection) -> Result<()> {
    for [table, columns, total, payer, bytes] in METERS {
        let of = |row, sql: &str| sql.replace('@', row).replace('#', "octet_length");
        let add = |row, from: &str| {
            let sql = format!(
                "INSERT INTO data_usage (plugin, bytes, {total}) SELECT {payer}, 0, {bytes} {from}
                 WHERE {payer} NOT NULL ON CONFLICT DO UPDATE SET {total} = {total} + excluded.{total};"
            );
            of(row, &sql)
        };
        let take =
            format!("UPDATE data_usage SET {total} = {total} - ({bytes}) WHERE plugin = {payer};");
        let (count, add, take) =
            (add(table, &format!("FROM {table}")), add("new", ""), of("old", &take));
        db.execute_batch(&format!(
            "{count}
             CREATE TRIGGER {table}_charged AFTER INSERT ON {table} BEGIN {add} END;
             CREATE TRIGGER {table}_refunded AFTER DELETE ON {table} BEGIN {take} END;"
        ))?;
        if !columns.is_empty() {
            db.execute_batch(&format!(
                "CREATE TRIGGER {table}_recharged AFTER UPDATE OF {columns} ON {table}
                 BEGIN {take} {add} END;"
            ))?;
        }
    }
    Ok(())
}
