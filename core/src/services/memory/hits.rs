//! Memories with scores, as the rankings pass them on.

pub(super) struct Hit {
    pub id: i64,
    pub score: f32,
}

/// The `count` best hits, in order. Of two equals, the newer comes first.
pub(super) fn top(mut hits: Vec<Hit>, count: usize) -> Vec<Hit> {
    let best_first = |a: &Hit, b: &Hit| b.score.total_cmp(&a.score).then(b.id.cmp(&a.id));
    if count < hits.len() {
        hits.select_nth_unstable_by(count, best_first);
        hits.truncate(count);
    }
    hits.sort_unstable_by(best_first);
    hits
}
