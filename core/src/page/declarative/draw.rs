//! Turns a page's components into nodes.

use std::cell::OnceCell;
use std::sync::Arc;

use super::Declarative;
use super::actions::{Invocation, Subject};
use super::results::QueryResults;
use crate::package::ui::{
    self, ActionEffect, Block, Button, Cards, Component, Emphasis, Figure, Input, RowAction, Ui,
    Variant,
};
use crate::page::form::{Form, FormField};
use crate::page::language::{Language, say};
use crate::page::screen::{Browsing, DialogText, Drawing, PageCommand, Question, Task};
use crate::page::{ButtonRole, FieldKind, TextStyle};

pub(super) fn draw(
    screen: Declarative,
    ui: Arc<Ui>,
    mut results: QueryResults,
    browsing: &Browsing,
) -> Drawing {
    let language = browsing.language;
    let title = ui.title.clone();
    let mut page = Drawing::new(&title.unwrap_or_else(|| say!(language, "Manage", "管理")));
    let painter = Painter { screen, ui, browsing, language, first_form: OnceCell::new() };
    for component in &painter.ui.components {
        painter.component(&mut page, component, &mut results);
    }
    page
}

struct Painter<'a> {
    screen: Declarative,
    ui: Arc<Ui>,
    browsing: &'a Browsing,
    language: Language,
    /// The command that opens the first form, which every `add` button shares.
    first_form: OnceCell<PageCommand>,
}

impl Painter<'_> {
    fn component(&self, page: &mut Drawing, component: &Component, results: &mut QueryResults) {
        let (id, language) = (component.id.as_str(), self.language);
        match &component.block {
            Block::Stats(stats) => {
                page.stats(id, stats.iter().map(|s| (s.label.clone(), figure(&s.figure, results))));
            }
            Block::Search { placeholder, .. } => {
                page.search(id, placeholder.as_deref(), self.browsing);
            }
            Block::Filter { query, field, all_label } => {
                let mut values = results.of(query).chips.get(field).cloned().unwrap_or_default();
                // The choice stays in sight when its last row has gone.
                let choice = self.browsing.choice.iter().filter(|c| c.chips == id);
                values.extend(choice.map(|choice| choice.value.clone()));
                let all = all_label.clone().unwrap_or_else(|| say!(language, "All", "全部"));
                if !values.is_empty() {
                    let chips = values.into_iter().map(|value| (value.clone(), value));
                    page.chips(id, &all, chips, self.browsing);
                }
            }
            Block::Cards(cards) => self.cards(page, id, cards, results),
            Block::Buttons { buttons, form } => self.buttons(page, id, buttons, form.as_ref()),
            Block::Text { content, emphasis } => {
                let style = match emphasis {
                    Emphasis::Headline => TextStyle::Headline,
                    Emphasis::Title => TextStyle::Title,
                    Emphasis::Body => TextStyle::Body,
                    Emphasis::Caption => TextStyle::Caption,
                };
                page.text(id, style, content);
            }
            Block::Empty { query, message } => {
                if query.iter().all(|query| results.of(query).rows == 0) {
                    let text =
                        message.clone().unwrap_or_else(|| say!(language, "No data", "暂无数据"));
                    page.text(id, TextStyle::Placeholder, &text);
                }
            }
        }
    }

    fn cards(&self, page: &mut Drawing, id: &str, cards: &Cards, results: &mut QueryResults) {
        let tally = results.of(&cards.query);
        let Some(list) = tally.lists.remove(id) else {
            return;
        };
        if list.window.total == 0 && tally.rows > 0 {
            page.no_matches(id, self.language);
        }
        let delete = say!(self.language, "Delete", "删除");
        page.cards(id, cards.columns.unwrap_or(1), list.window, |page, (key, mut card)| {
            let run = |on_row: &RowAction| {
                let (key, key_field) = (key.clone(), on_row.key_field.clone());
                PageCommand::Run(self.task(&on_row.action, Subject::Row { key, key_field }))
            };
            if let Some(action) = &cards.click {
                page.on_tap(&mut card, run(action));
            }
            if let Some(action) = &cards.delete {
                let id = format!("{id}/delete/{key}");
                card.buttons = vec![page.button(id, &delete, ButtonRole::Destructive, run(action))];
            }
            card
        });
    }

    fn buttons(&self, page: &mut Drawing, id: &str, buttons: &[Button], form: Option<&ui::Form>) {
        let own_form = form.map(|form| self.form(form));
        let mut row = Vec::new();
        for (button, number) in buttons.iter().zip(1..) {
            let command = match button.action.as_deref() {
                _ if button.opens_form => own_form.clone(),
                None => None,
                Some(name) => Some(self.command(name)),
            };
            let add = || say!(self.language, "Add", "添加");
            let label = match (&button.icon, &button.label) {
                (Some(icon), Some(label)) => format!("{icon} {label}"),
                (icon, label) => label.clone().or(icon.clone()).unwrap_or_else(add),
            };
            let role = match button.variant {
                Variant::Primary => ButtonRole::Primary,
                Variant::Secondary => ButtonRole::Secondary,
                Variant::Tonal => ButtonRole::Tonal,
                Variant::Text => ButtonRole::Text,
            };
            let command = command.unwrap_or(PageCommand::Redraw);
            row.push(page.button(format!("{id}/{number}"), &label, role, command));
        }
        page.buttons(id, row);
    }

    fn command(&self, name: &str) -> PageCommand {
        let is_declared = self.ui.actions.contains_key(name);
        match (name, self.ui.first_form()) {
            (Ui::REFRESH, _) if !is_declared => PageCommand::Redraw,
            (Ui::ADD, Some(form)) if !is_declared => {
                self.first_form.get_or_init(|| self.form(form)).clone()
            }
            _ => PageCommand::Run(self.task(name, Subject::Form(None))),
        }
    }

    fn form(&self, form: &ui::Form) -> PageCommand {
        let (title, submit) = (form.title.clone(), form.submit_label.clone());
        PageCommand::Open(Arc::new(Form {
            title: title.unwrap_or_else(|| say!(self.language, "Add", "添加")),
            fields: form.fields.iter().map(field).collect(),
            submit_label: submit.unwrap_or_else(|| say!(self.language, "Save", "保存")),
            task: self.task(&form.action, Subject::Form(Some(form.fields.clone().into()))),
        }))
    }

    fn task(&self, name: &str, subject: Subject) -> Task {
        let invocation = Invocation {
            screen: self.screen.clone(),
            ui: Arc::clone(&self.ui),
            name: name.to_owned(),
            subject,
            search: self.browsing.search.clone(),
            language: self.language,
        };
        let mut task = Task::new(invocation, Invocation::run);
        task.question = self.question(name);
        task
    }

    fn question(&self, name: &str) -> Option<Question> {
        let (action, language) = (self.ui.actions.get(name)?, self.language);
        let confirmation = action.confirmation.as_ref()?;
        let title = confirmation.title.clone();
        let title = title.unwrap_or_else(|| say!(language, "Are you sure?", "确定吗？"));
        let (yes_label, yes_role) = match action.effect {
            ActionEffect::Delete { .. } | ActionEffect::DeleteFile { .. } => {
                (say!(language, "Delete", "删除"), ButtonRole::Destructive)
            }
            _ => (say!(language, "OK", "确定"), ButtonRole::Primary),
        };
        Some(Question {
            message: DialogText::new(&title, &confirmation.message),
            yes_label,
            yes_role,
        })
    }
}

fn figure(figure: &Figure, results: &mut QueryResults) -> String {
    match figure {
        Figure::Literal(text) => text.clone(),
        Figure::Rows { query } => results.of(query).rows.to_string(),
        Figure::Distinct { query, field } => {
            results.of(query).distinct.get(field).map_or(0, |values| values.len()).to_string()
        }
    }
}

fn field(declared: &ui::Field) -> FormField {
    let kind = match declared.input {
        Input::String => FieldKind::Text,
        Input::Multiline => FieldKind::Multiline,
        Input::Integer => FieldKind::Integer,
        Input::Boolean => FieldKind::Switch,
        Input::Select => FieldKind::Select,
        Input::Image => FieldKind::Image,
        Input::File => FieldKind::File,
    };
    let mut field = FormField::new(&declared.name, kind, &declared.label);
    field.view = field.view.with_hints(&declared.placeholder, "").with_options(&declared.options);
    field.view.value.clone_from(&declared.default);
    field.view.is_required = declared.required;
    field
}
