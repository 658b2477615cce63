//! A page's components and forms.

use std::collections::HashMap;

use super::check_name;
use super::props::{MOST_ITEMS, Props};
use crate::package::json::Node;
use crate::package::orangechat::config;
use crate::package::ui::{
    Block, Button, Cards, Component, Emphasis, Field, Figure, Form, Input, KEY_FIELD, RowAction,
    Stat, Ui, Variant,
};
use crate::package::warnings::Warnings;

const KINDS: [&str; 10] = [
    "stats",
    "search_bar",
    "filter_bar",
    "card_list",
    "card_grid",
    "button_row",
    "dialog_form",
    "section",
    "text",
    "empty_state",
];
const STYLES: [(&str, Emphasis); 4] = [
    ("headline", Emphasis::Headline),
    ("title", Emphasis::Title),
    ("body", Emphasis::Body),
    ("caption", Emphasis::Caption),
];
const VARIANTS: [(&str, Variant); 4] = [
    ("primary", Variant::Primary),
    ("secondary", Variant::Secondary),
    ("tonal", Variant::Tonal),
    ("text", Variant::Text),
];
const INPUTS: [(&str, Input); 7] = [
    ("string", Input::String),
    ("multiline", Input::Multiline),
    ("integer", Input::Integer),
    ("boolean", Input::Boolean),
    ("select", Input::Select),
    ("image", Input::Image),
    ("file", Input::File),
];
const CATEGORY: &str = "category";
const MOST_COLUMNS: u32 = 6;

/// Adds the components to `ui`, whose queries and actions must have been read.
pub(super) fn read(nodes: &[Node], ui: &mut Ui, warnings: &mut Warnings) {
    let mut reader = Reader { ui, warnings, counts: HashMap::new(), add_buttons: Vec::new() };
    nodes.iter().for_each(|node| reader.component(node));
    if reader.ui.first_form().is_none() {
        for button in reader.add_buttons {
            button.warn(warnings, "has the action \"add\", but there is no form");
        }
    }
}

struct Reader<'a, 'r> {
    ui: &'r mut Ui,
    warnings: &'r mut Warnings,
    counts: HashMap<&'a str, u32>,
    add_buttons: Vec<Node<'a>>,
}

impl<'a> Reader<'a, '_> {
    fn component(&mut self, node: &Node<'a>) {
        if self.ui.components.len() >= MOST_ITEMS {
            let fault = format!("is past the limit of {MOST_ITEMS} components and is ignored");
            return node.warn(self.warnings, fault);
        }
        let Some(mut props) = Props::of(node, Some("props"), self.warnings) else {
            return;
        };
        let kind = props.kind();
        if !KINDS.contains(&kind) {
            return props.warn_of_unknown("type", kind, KINDS, self.warnings);
        }
        let id = match *self.counts.entry(kind).and_modify(|n| *n += 1).or_insert(1) {
            1 => kind.to_owned(),
            number => format!("{kind}-{number}"),
        };
        let block = self.block(kind, &mut props);
        self.ui.components.extend(block.map(|block| Component { id, block }));
        if kind == "section" {
            for child in props.list("components", self.warnings) {
                self.component(&child);
            }
        }
        props.finish(self.warnings);
    }

    fn block(&mut self, kind: &str, props: &mut Props<'a>) -> Option<Block> {
        Some(match kind {
            "stats" => Block::Stats(self.each(props, "items", Self::stat)),
            "search_bar" => Block::Search {
                placeholder: props.text("placeholder", self.warnings),
                query: self.query(props, "filterQueryName"),
            },
            "filter_bar" => Block::Filter {
                query: self.needed_query(props),
                field: props.text("filterField", self.warnings).unwrap_or(CATEGORY.into()),
                all_label: props.text("allLabel", self.warnings),
            },
            "card_list" => Block::Cards(self.cards(props)),
            "card_grid" => Block::Cards(self.grid(props)),
            "button_row" => {
                let buttons = self.each(props, "buttons", Self::button);
                let has_form = buttons.iter().any(|button| button.opens_form);
                let form = has_form.then(|| self.form(props));
                Block::Buttons { buttons, form }
            }
            "dialog_form" => {
                Block::Buttons { buttons: vec![self.trigger(props)], form: Some(self.form(props)) }
            }
            "section" => Block::Text {
                content: props.text("title", self.warnings)?,
                emphasis: Emphasis::Title,
            },
            "text" => Block::Text {
                content: props.needed("content", self.warnings),
                emphasis: props.choice("style", &STYLES, self.warnings).unwrap_or(Emphasis::Body),
            },
            _ => Block::Empty {
                query: self.query(props, "queryName"),
                message: props.text("message", self.warnings),
            },
        })
    }

    fn each<T>(
        &mut self,
        props: &mut Props<'a>,
        key: &'static str,
        read: fn(&mut Self, &mut Props<'a>) -> T,
    ) -> Vec<T> {
        let mut items = Vec::new();
        for node in props.list(key, self.warnings) {
            if let Some(mut props) = Props::of(&node, None, self.warnings) {
                items.push(read(self, &mut props));
                props.finish(self.warnings);
            }
        }
        items
    }

    fn query(&mut self, props: &mut Props, key: &'static str) -> Option<String> {
        let name = props.text(key, self.warnings)?;
        check_name(props, "query", &name, &self.ui.queries, self.warnings);
        Some(name)
    }

    fn needed_query(&mut self, props: &mut Props) -> String {
        let name = props.needed("queryName", self.warnings);
        check_name(props, "query", &name, &self.ui.queries, self.warnings);
        name
    }

    fn stat(&mut self, props: &mut Props) -> Stat {
        let value = props.text("value", self.warnings);
        let query = self.query(props, "queryName");
        let field = props.text("field", self.warnings);
        let is_distinct =
            props.choice("compute", &[("count", false), ("unique", true)], self.warnings);
        let figure = match (value, query, is_distinct, field.as_deref()) {
            (Some(value), ..) => Figure::Literal(value),
            (_, None, ..) | (.., None, None) => Figure::Literal("0".into()),
            (_, Some(query), Some(true), field)
            | (_, Some(query), None, field @ Some("unique")) => {
                let field = field.filter(|_| is_distinct.is_some()).unwrap_or(CATEGORY).to_owned();
                Figure::Distinct { query, field }
            }
            (_, Some(query), ..) => Figure::Rows { query },
        };
        let label = props.text("label", self.warnings).unwrap_or_default();
        Stat { label, figure }
    }

    fn cards(&mut self, props: &mut Props) -> Cards {
        Cards {
            query: self.needed_query(props),
            columns: None,
            title_field: props.text("titleField", self.warnings).unwrap_or("name".into()),
            subtitle_field: props
                .text("subtitleField", self.warnings)
                .unwrap_or("description".into()),
            tag_field: props.text("tagField", self.warnings),
            filter_field: props.text("filterField", self.warnings),
            image_field: None,
            delete: self.row_action(props, "deleteAction", "deleteKeyField"),
            click: self.row_action(props, "onClickAction", "onClickKeyField"),
        }
    }

    fn grid(&mut self, props: &mut Props) -> Cards {
        let columns = props.get("columns").and_then(|node| {
            let columns = node.as_text().and_then(|text| text.parse().ok());
            let columns = columns.filter(|columns| (1..=MOST_COLUMNS).contains(columns));
            if columns.is_none() {
                let fault = format!("is not a number from 1 to {MOST_COLUMNS} and is ignored");
                node.warn(self.warnings, fault);
            }
            columns
        });
        Cards {
            columns: columns.or(Some(2)),
            image_field: props.text("imageField", self.warnings),
            ..self.cards(props)
        }
    }

    fn row_action(
        &mut self,
        props: &mut Props,
        key: &'static str,
        field_key: &'static str,
    ) -> Option<RowAction> {
        let key_field = props.text(field_key, self.warnings).unwrap_or(KEY_FIELD.into());
        let action = props.text(key, self.warnings)?;
        check_name(props, "action", &action, &self.ui.actions, self.warnings);
        Some(RowAction { action, key_field })
    }

    fn button(&mut self, props: &mut Props<'a>) -> Button {
        let opens_form = props.flag("isForm", self.warnings);
        let action = props.text("action", self.warnings);
        match action.as_deref() {
            _ if opens_form => {}
            None => props.node.warn(self.warnings, "has no \"action\""),
            Some(Ui::REFRESH) => {}
            Some(Ui::ADD) if !self.ui.actions.contains_key(Ui::ADD) => {
                self.add_buttons.push(props.node.clone());
            }
            Some(name) => check_name(props, "action", name, &self.ui.actions, self.warnings),
        }
        Button {
            label: props.text("label", self.warnings),
            icon: props.text("icon", self.warnings),
            variant: props
                .choice("variant", &VARIANTS, self.warnings)
                .unwrap_or(Variant::Secondary),
            opens_form,
            action,
        }
    }

    fn trigger(&mut self, props: &mut Props) -> Button {
        Button {
            label: props.text("triggerLabel", self.warnings),
            icon: None,
            variant: match props.text("triggerVariant", self.warnings).as_deref() {
                None | Some("primary") => Variant::Primary,
                Some("secondary") => Variant::Secondary,
                Some(_) => Variant::Tonal,
            },
            opens_form: true,
            action: None,
        }
    }

    fn form(&mut self, props: &mut Props<'a>) -> Form {
        let action = props.needed("submitAction", self.warnings);
        check_name(props, "action", &action, &self.ui.actions, self.warnings);
        let mut fields: Vec<Field> = Vec::new();
        for field in self.each(props, "fields", Self::field) {
            if fields.iter().any(|earlier| earlier.name == field.name) {
                let fault = "has two fields of one name, and the second is ignored";
                props.node.warn(self.warnings, fault);
            } else if !field.name.is_empty() {
                fields.push(field);
            }
        }
        Form {
            title: props.text("title", self.warnings),
            submit_label: props.text("submitLabel", self.warnings),
            fields,
            action,
        }
    }

    fn field(&mut self, props: &mut Props) -> Field {
        let name = props.needed("name", self.warnings);
        let options = props.list("options", self.warnings);
        let options = config::options(&options, self.warnings).unwrap_or_else(|_| {
            let fault = "has options without a value, so all are ignored";
            props.node.warn(self.warnings, fault);
            Vec::new()
        });
        let is_multiline = props.flag("multiline", self.warnings);
        let input = match props.choice("type", &INPUTS, self.warnings).unwrap_or(Input::String) {
            Input::String if is_multiline => Input::Multiline,
            Input::Select if options.is_empty() => Input::String,
            input => input,
        };
        let default = match input {
            Input::Boolean => props.flag("default", self.warnings).to_string(),
            Input::Image | Input::File => String::new(),
            _ => props.text("default", self.warnings).unwrap_or_default(),
        };
        Field {
            label: props.text("label", self.warnings).unwrap_or_else(|| name.clone()),
            required: props.flag("required", self.warnings),
            placeholder: props.text("placeholder", self.warnings).unwrap_or_default(),
            name,
            input,
            default,
            options,
        }
    }
}
