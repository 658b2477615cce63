//! Bounds the members of the arguments' objects, which the check holds in maps. Lists need no
//! bound, since they are read an item at a time.

use crate::error::{Result, error};

const MOST_MEMBERS: usize = 200_000;
const SHORTEST_MEMBER: usize = r#""":0,"#.len();

/// Refuses JSON in which an object, together with those around it, has too many members.
pub(crate) fn check_members(json: &str) -> Result<()> {
    if json.len() < MOST_MEMBERS * SHORTEST_MEMBER {
        return Ok(());
    }
    // For each open object: its own members, and the most that any object within it has come to.
    let (mut outer, mut own, mut inner) = (Vec::new(), 0, 0);
    let (mut bytes, mut in_string) = (json.bytes(), false);
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' if in_string => _ = bytes.next(),
            _ if in_string => {}
            b':' => own += 1,
            b'{' => outer.push((std::mem::take(&mut own), std::mem::take(&mut inner))),
            b'}' => {
                let (outer_own, outer_inner) = outer.pop().unwrap_or_default();
                (own, inner) = (outer_own, outer_inner.max(own + inner));
            }
            _ => {}
        }
        if own + inner > MOST_MEMBERS || outer.len() > MOST_MEMBERS {
            return Err(error!(
                LimitExceeded,
                "an object in the arguments has more members than the limit of {MOST_MEMBERS}"
            ));
        }
    }
    Ok(())
}
