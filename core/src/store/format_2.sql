-- JSON: the tools that the conversation's model last called, the latest first.
ALTER TABLE conversations ADD COLUMN recent_tools TEXT NOT NULL DEFAULT '[]';
-- JSON: the part of the history and the tools that the built-in assistant last sent.
ALTER TABLE conversations ADD COLUMN context_window TEXT NOT NULL DEFAULT '{}';

-- What the user has decided for single tools. The rows outlive a removed plugin, until it is purged.
CREATE TABLE tool_settings (
    -- A plugin's or an MCP server's id, or the name of another source, which starts with "@".
    plugin TEXT NOT NULL,
    tool TEXT NOT NULL,
    policy TEXT CHECK (policy IN ('off', 'ask', 'allow')),
    pinned INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (plugin, tool)
) STRICT, WITHOUT ROWID;

-- Leave to run unasked ends with the plugin, as its grants do.
CREATE TRIGGER plugin_deleted AFTER DELETE ON plugins BEGIN
    UPDATE tool_settings SET policy = NULL WHERE plugin = old.id AND policy = 'allow';
END;

CREATE TRIGGER server_settings_deleted AFTER DELETE ON servers BEGIN
    DELETE FROM tool_settings WHERE plugin = old.id;
END;

-- A cache of the vectors of tools' descriptions, in the form that memory_vectors has.
CREATE TABLE description_vectors (
    id INTEGER PRIMARY KEY,
    -- SHA-256 of the embedding model's name and the text.
    digest BLOB NOT NULL UNIQUE,
    unit REAL NOT NULL,
    vector BLOB NOT NULL
) STRICT;
