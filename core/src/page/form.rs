//! Fields, what the user has put into them, and whether that can be sent.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::language::{Language, say};
use super::screen::Task;
use super::window::{CARD_TEXT, LABEL, clip};
use super::{FieldKind, ViewField};
use crate::package::ConfigOption;

/// A form in a dialog.
pub(crate) struct Form {
    pub title: String,
    pub fields: Vec<FormField>,
    pub submit_label: String,
    pub task: Task,
}

#[derive(Clone)]
pub(crate) struct FormField {
    pub name: String,
    /// The field as it is before the user touches it.
    pub view: ViewField,
    pub min: Option<f64>,
    pub max: Option<f64>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct FormValue {
    /// The text entered, or the chosen file's name.
    pub text: String,
    pub file: Option<Arc<[u8]>>,
}

/// A form's checked values, by name and in its order.
pub(crate) type Values = IndexMap<String, FormValue>;

impl ViewField {
    pub(crate) fn new(id: impl Into<String>, kind: FieldKind, label: &str) -> Self {
        Self {
            id: id.into(),
            kind,
            label: clip(label, LABEL),
            description: String::new(),
            placeholder: String::new(),
            value: String::new(),
            options: Vec::new(),
            is_required: false,
            error: None,
        }
    }

    pub(crate) fn with_hints(mut self, placeholder: &str, description: &str) -> Self {
        self.placeholder = clip(placeholder, LABEL);
        self.description = clip(description, CARD_TEXT);
        self
    }

    pub(crate) fn with_options(mut self, options: &[ConfigOption]) -> Self {
        self.options = options.to_vec();
        self.options.iter_mut().for_each(|option| option.label = clip(&option.label, LABEL));
        self
    }

    pub(super) fn takes_a_file(&self) -> bool {
        matches!(self.kind, FieldKind::Image | FieldKind::File)
    }
}

impl FormField {
    pub(crate) fn new(name: &str, kind: FieldKind, label: &str) -> Self {
        Self {
            name: name.to_owned(),
            view: ViewField::new(format!("field/{name}"), kind, label),
            min: None,
            max: None,
        }
    }

    pub(crate) fn required(mut self) -> Self {
        self.view.is_required = true;
        self
    }

    /// The text as it is sent, or what is wrong with it.
    fn checked(&self, text: &str, language: Language) -> Result<String, String> {
        let (view, trimmed) = (&self.view, text.trim());
        let is_option = view.options.iter().any(|option| option.value == text);
        match view.kind {
            _ if view.is_required && trimmed.is_empty() => Err(say!(language, "Required", "必填")),
            FieldKind::Switch if !matches!(text, "true" | "false") => {
                Err(say!(language, "Choose on or off", "请选择开或关"))
            }
            FieldKind::Select if !is_option && !text.is_empty() => {
                Err(say!(language, "Choose one of the options", "请选择一项"))
            }
            FieldKind::Integer | FieldKind::Number if trimmed.is_empty() => Ok(String::new()),
            FieldKind::Integer => match trimmed.parse::<i64>() {
                Ok(number) => {
                    self.check_range(number as f64, language).map(|()| number.to_string())
                }
                Err(_) => Err(say!(language, "Enter a whole number", "请输入整数")),
            },
            FieldKind::Number => match trimmed.parse::<f64>() {
                Ok(number) if number.is_finite() => {
                    self.check_range(number, language).map(|()| trimmed.to_owned())
                }
                _ => Err(say!(language, "Enter a number", "请输入数字")),
            },
            _ => Ok(text.to_owned()),
        }
    }

    fn check_range(&self, number: f64, language: Language) -> Result<(), String> {
        match (self.min, self.max) {
            (Some(min), _) if number < min => {
                Err(say!(language, "At least {min}", "不能小于 {min}"))
            }
            (_, Some(max)) if number > max => {
                Err(say!(language, "At most {max}", "不能大于 {max}"))
            }
            _ => Ok(()),
        }
    }
}

/// What has been entered and not yet sent. Both maps go by the field's id.
#[derive(Default)]
pub(super) struct Draft {
    entered: HashMap<String, FormValue>,
    errors: HashMap<String, String>,
}

impl Draft {
    /// A refused value leaves the one before it.
    pub(super) fn enter(&mut self, id: &str, value: Result<FormValue, String>) {
        self.errors.remove(id);
        match value {
            Ok(value) => _ = self.entered.insert(id.to_owned(), value),
            Err(problem) => _ = self.errors.insert(id.to_owned(), problem),
        }
    }

    pub(super) fn show(&self, field: &mut ViewField) {
        if let Some(value) = self.entered.get(&field.id) {
            field.value.clone_from(&value.text);
        }
        field.error = self.errors.get(&field.id).cloned();
    }

    /// The values to send. `None` if any field is at fault, and each such field then shows why.
    pub(super) fn check(&mut self, fields: &[FormField], language: Language) -> Option<Values> {
        self.errors.clear();
        let mut values = Values::new();
        for field in fields {
            let id = &field.view.id;
            let entered = self.entered.get_mut(id);
            let text = entered.as_ref().map_or(&field.view.value, |e| &e.text);
            match (field.checked(text, language), entered) {
                (Ok(text), Some(value)) => {
                    value.text = text;
                    values.insert(field.name.clone(), value.clone());
                }
                (Ok(text), None) => {
                    _ = values.insert(field.name.clone(), FormValue { text, file: None })
                }
                (Err(problem), _) => _ = self.errors.insert(id.clone(), problem),
            }
        }
        self.errors.is_empty().then_some(values)
    }

    /// As `check`, for only the fields that the user has changed.
    pub(super) fn check_changed(
        &mut self,
        fields: &[FormField],
        language: Language,
    ) -> Option<Values> {
        let changed = fields.iter().filter(|field| self.entered.contains_key(&field.view.id));
        self.check(&Vec::from_iter(changed.cloned()), language)
    }

    /// Forgets what has been saved, and keeps what was typed meanwhile.
    pub(super) fn settle(&mut self, fields: &[FormField], saved: &Values) {
        for field in fields {
            if self.entered.get(&field.view.id) == saved.get(&field.name) {
                self.entered.remove(&field.view.id);
            }
        }
    }
}
