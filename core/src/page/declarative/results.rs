//! One pass over each query that a page shows, keeping only what the view needs.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::ops::ControlFlow;

use rusqlite::Connection;

use super::rows::{self, IMAGE_FIELD, Row};
use crate::error::{Result, error};
use crate::package::ui::{Block, Cards, Figure, Query, Ui};
use crate::page::ViewCard;
use crate::page::screen::Browsing;
use crate::page::window::{LABEL, Window, clip};
use crate::services::memory::terms::folded;

const MOST_CHIPS: usize = 50;
/// The different values that all of a page's statistics may count.
const MOST_DISTINCT: usize = 3_000_000;
const LONGEST_PICTURE_SOURCE: usize = 4096;

/// Each query's tally, by the query's name.
#[derive(Default)]
pub(super) struct QueryResults(HashMap<String, Tally>);

#[derive(Default)]
pub(super) struct Tally {
    pub rows: usize,
    /// Hashes of the values, by field.
    pub distinct: HashMap<String, HashSet<u64>>,
    /// The first values in order, by field.
    pub chips: HashMap<String, BTreeSet<String>>,
    /// The lists that show the query, by their component's id.
    pub lists: HashMap<String, List>,
}

pub(super) struct List {
    cards: Cards,
    /// The folded search text, if the query does not search by itself.
    wanted: String,
    /// A field, and the value that it must have.
    filter: Option<(String, String)>,
    /// Each row's key and card.
    pub window: Window<(String, ViewCard)>,
}

impl QueryResults {
    pub(super) fn read(
        db: &Connection,
        plugin: &str,
        ui: &Ui,
        browsing: &Browsing,
    ) -> Result<Self> {
        let mut results = Self::plan(ui, browsing);
        let (hasher, mut distinct) = (RandomState::new(), 0);
        for (name, tally) in &mut results.0 {
            if let Some(query) = ui.queries.get(name) {
                rows::visit(db, plugin, query, &browsing.search, |row| {
                    distinct += tally.add(row, &hasher);
                    match distinct > MOST_DISTINCT {
                        true => ControlFlow::Break(()),
                        false => ControlFlow::Continue(()),
                    }
                })?;
            }
            if distinct > MOST_DISTINCT {
                return Err(error!(
                    LimitExceeded,
                    "the page counts more than the limit of {MOST_DISTINCT} different values"
                ));
            }
        }
        Ok(results)
    }

    pub(super) fn of(&mut self, query: &str) -> &mut Tally {
        self.0.entry(query.to_owned()).or_default()
    }

    fn plan(ui: &Ui, browsing: &Browsing) -> Self {
        let mut results = Self::default();
        for component in &ui.components {
            match &component.block {
                Block::Stats(stats) => stats.iter().for_each(|stat| match &stat.figure {
                    Figure::Literal(_) => {}
                    Figure::Rows { query } => _ = results.of(query),
                    Figure::Distinct { query, field } => {
                        results.of(query).distinct.insert(field.clone(), HashSet::new());
                    }
                }),
                Block::Filter { query, field, .. } => {
                    results.of(query).chips.insert(field.clone(), BTreeSet::new());
                }
                Block::Cards(cards) => {
                    let list = List {
                        cards: cards.clone(),
                        wanted: search_for(cards, ui, browsing),
                        filter: filter_for(cards, ui, browsing),
                        window: browsing.window(&component.id),
                    };
                    results.of(&cards.query).lists.insert(component.id.clone(), list);
                }
                Block::Empty { query: Some(query), .. } => _ = results.of(query),
                _ => {}
            }
        }
        results
    }
}

fn search_for(cards: &Cards, ui: &Ui, browsing: &Browsing) -> String {
    let searches_itself = matches!(
        ui.queries.get(&cards.query),
        Some(Query::List { search_fields, .. }) if !search_fields.is_empty()
    );
    let has_bar = ui.components.iter().any(|component| {
        matches!(&component.block, Block::Search { query, .. }
            if query.as_ref().is_none_or(|query| *query == cards.query))
    });
    let applies = has_bar && !searches_itself;
    folded(if applies { browsing.search.trim() } else { "" })
}

/// Cards follow the bars on their own query. Without one, those with a `filterField` follow any.
fn filter_for(cards: &Cards, ui: &Ui, browsing: &Browsing) -> Option<(String, String)> {
    let choice = browsing.choice.as_ref()?;
    let own_bars = ui.components.iter().filter_map(|component| match &component.block {
        Block::Filter { query, field, .. } if *query == cards.query => Some((&component.id, field)),
        _ => None,
    });
    let own_bars: HashMap<_, _> = own_bars.collect();
    let field = match own_bars.get(&choice.chips) {
        Some(field) => cards.filter_field.as_ref().unwrap_or(field),
        None => cards.filter_field.as_ref().filter(|_| own_bars.is_empty())?,
    };
    Some((field.clone(), choice.value.clone()))
}

impl Tally {
    /// Gives how many of the row's values are new among the distinct ones.
    fn add(&mut self, row: &Row<'_>, hasher: &RandomState) -> usize {
        let mut new = 0;
        self.rows += 1;
        let value = |field| Some(row.get(field)).filter(|value| !value.trim().is_empty());
        for (field, seen) in &mut self.distinct {
            new += usize::from(value(field).is_some_and(|it| seen.insert(hasher.hash_one(it))));
        }
        for (field, chips) in &mut self.chips {
            chips.extend(value(field).map(|value| clip(&value, LABEL)));
            if chips.len() > MOST_CHIPS {
                chips.pop_last();
            }
        }
        for (id, list) in &mut self.lists {
            if list.shows(row) {
                list.window.push(|| (row.key.to_owned(), card(id, &list.cards, row)));
            }
        }
        new
    }
}

impl List {
    fn shows(&self, row: &Row<'_>) -> bool {
        let cards = &self.cards;
        let displayed = [&cards.title_field, &cards.subtitle_field];
        self.filter.iter().all(|(field, value)| clip(&row.get(field), LABEL) == *value)
            && row.holds(&self.wanted, displayed.into_iter().chain(&cards.tag_field))
    }
}

fn card(list: &str, cards: &Cards, row: &Row<'_>) -> ViewCard {
    let (title, subtitle) = (row.get(&cards.title_field), row.get(&cards.subtitle_field));
    let tag = cards.tag_field.as_ref().map(|field| row.get(field));
    let id = format!("{list}/row/{}", row.key);
    let mut card = ViewCard::new(id, &title, &subtitle, &tag.unwrap_or_default());
    if cards.columns.is_some() {
        let fields = cards.image_field.as_deref().into_iter().chain([IMAGE_FIELD]);
        card.picture = fields
            .map(|field| row.get(field))
            .find(|source| (1..=LONGEST_PICTURE_SOURCE).contains(&source.trim().len()))
            .map(|source| source.trim().to_owned());
        card.initial = Some(title.trim().chars().take(1).collect());
    }
    card
}
