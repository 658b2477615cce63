//! A history as a list. Once a list has no room left, its large messages are cut, so that every
//! message is in it however much a plugin or a model has written.

use rusqlite::params;

use super::message_at;
use crate::chat::ChatMessage;
use crate::chat::context::turn_bytes;
use crate::error::Result;
use crate::limits::Limits;
use crate::parts::MessagePart;
use crate::store::{Queries, Store};

/// What is left of a text that has no room.
const CUT_CHARS: u32 = 2000;

pub(crate) fn messages(
    store: &Store,
    conversation: &str,
    after: u64,
    limits: &Limits,
) -> Result<Vec<ChatMessage>> {
    let sql = "SELECT id, at, message, octet_length(message) FROM messages
               WHERE conversation = ? AND id > ? AND audience <> 'model' ORDER BY id";
    let after = i64::try_from(after).unwrap_or(i64::MAX);
    let (room, mut used) = (turn_bytes(limits).saturating_mul(4), 0);
    store.read(|db| {
        db.rows(sql, params![conversation, after], |row| {
            let mut message = message_at(row, 2)?;
            let media = message.parts.iter().filter(|part| part.placeholder().is_some());
            let media_bytes = media.map(MessagePart::size).sum::<usize>() as u64;
            // An app gets each text twice: in the parts, and in `text` or `tool_calls`.
            let bytes = (2 * row.get::<_, u64>(3)?).saturating_sub(media_bytes);
            let is_cut = used > 0 && used + bytes > room && message.cut(CUT_CHARS);
            used += if is_cut { 0 } else { bytes };
            Ok(message.for_app(row.get(0)?, row.get(1)?))
        })
    })
}

/// The first messages of the user and the assistant, without tools and commands, as a plugin gets
/// them. Their JSON stays within the largest value.
#[cfg(feature = "hana")]
pub(crate) fn spoken(
    db: &rusqlite::Connection,
    conversation: &str,
    most: u64,
    limits: &Limits,
) -> Result<serde_json::Value> {
    use std::ops::ControlFlow::{Break, Continue};

    use crate::json_text::JsonText;

    let sql = "SELECT at, message FROM messages WHERE conversation = ? AND audience <> 'model'
               ORDER BY id";
    let (mut messages, mut room) = (Vec::new(), limits.value_bytes / 4 * 3);
    db.each(sql, [conversation], &mut |row| {
        if messages.len() as u64 == most {
            return Ok(Break(()));
        }
        let stored = JsonText::of(row.get_ref(1)?.as_str().unwrap_or_default());
        let [role, parts] = stored.pick(["role", "parts"]);
        let Some(role) = role.text().filter(|role| role == "user" || role == "assistant") else {
            return Ok(Continue(()));
        };
        let (mut texts, mut bytes) = (Vec::new(), 0);
        for [kind, text] in parts.items().map(|part| part.pick(["type", "text"])) {
            if kind.text().as_deref() == Some("text") {
                texts.extend(text.text());
                bytes += text.as_json().len() as u64;
            }
        }
        let mut content = texts.join("\n\n");
        let mut message = serde_json::json!({ "role": role });
        match room.checked_sub(bytes) {
            _ if content.is_empty() => return Ok(Continue(())),
            Some(left) => room = left,
            None if crate::tools::fit::cut(&mut content, Some(CUT_CHARS)) => {
                message["truncated"] = true.into();
            }
            None => {}
        }
        message["content"] = content.into();
        message["timestamp"] = row.get::<_, i64>(0)?.into();
        messages.push(message);
        Ok(Continue(()))
    })?;
    Ok(messages.into())
}
