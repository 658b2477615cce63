//! What the user has done to a page. Nothing here waits, so events apply in the order they came.

use std::collections::HashSet;
use std::sync::Arc;

use super::form::{Draft, Form, FormValue, Values};
use super::language::say;
use super::screen::{Browsing, DialogText, Drawing, PageCommand, Question, Task, TaskOutcome};
use super::window::{CARD_TEXT, LABEL, PARAGRAPH, clip};
use super::{
    ButtonRole, FieldKind, PageEvent, PageView, ViewButton, ViewDialog, ViewField, ViewNode,
};
use crate::error::Result;
use crate::limits;

const SUBMIT: &str = "submit";
const CANCEL: &str = "cancel";
const CONFIRM: &str = "confirm";
const DECLINE: &str = "decline";
const CLOSE: &str = "close";
const LONGEST_INPUT: u64 = 1 << 20;

pub(super) struct State {
    pub browsing: Browsing,
    /// The last drawing shown, which is what events refer to.
    pub drawing: Arc<Drawing>,
    /// The ids of the controls whose tasks are running.
    pub running: HashSet<String>,
    pub is_finished: bool,
    largest_file: u64,
    draft: Draft,
    form: Option<OpenForm>,
    forms_opened: u64,
    /// A question or a message, which covers any form.
    notice: Option<Notice>,
    error: Option<String>,
}

struct OpenForm {
    form: Arc<Form>,
    number: u64,
    draft: Draft,
    error: Option<String>,
}

enum Notice {
    Question(Question, Box<Run>),
    Message(DialogText),
}

/// A task with its values.
pub(super) struct Run {
    /// The id of the task's control. One control runs one task at a time.
    pub id: String,
    pub task: Task,
    pub values: Values,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Control,
    OwnFields,
    Form(u64),
}

/// What came of an event.
pub(super) enum Step {
    Ignored,
    Changed,
    Start(Box<Run>),
}

impl State {
    pub(super) fn new(browsing: Browsing, largest_file: u64) -> Self {
        Self {
            browsing,
            drawing: Arc::default(),
            running: HashSet::new(),
            is_finished: false,
            largest_file,
            draft: Draft::default(),
            form: None,
            forms_opened: 0,
            notice: None,
            error: None,
        }
    }

    pub(super) fn apply(&mut self, event: PageEvent) -> Step {
        let step = match event {
            _ if self.is_finished => None,
            PageEvent::Tap { id } => self.tap(id),
            PageEvent::Input { id, value } => self.enter(id, value, None),
            PageEvent::Pick { id, name, bytes } => self.enter(id, clip(&name, LABEL), Some(bytes)),
            PageEvent::Scroll { id, offset } => self.scroll(id, offset),
            PageEvent::Dismiss => Some(self.dismiss()),
        };
        if step.is_some() {
            self.error = None;
        }
        step.unwrap_or(Step::Ignored)
    }

    fn dismiss(&mut self) -> Step {
        if self.notice.take().is_none() {
            self.form = None;
        }
        Step::Changed
    }

    /// A dialog takes every tap while it is open.
    fn tap(&mut self, id: String) -> Option<Step> {
        match (&self.notice, &self.form, id.as_str()) {
            (Some(Notice::Question(..)), _, CONFIRM) => match self.notice.take()? {
                Notice::Question(_, run) => self.start(run),
                Notice::Message(_) => None,
            },
            (Some(Notice::Question(..)), _, DECLINE)
            | (Some(Notice::Message(_)), _, CLOSE)
            | (None, Some(_), CANCEL) => Some(self.dismiss()),
            (None, Some(_), SUBMIT) => self.submit(),
            (None, None, _) => self.execute(self.drawing.taps.get(&id)?.clone(), id),
            _ => None,
        }
    }

    fn execute(&mut self, command: PageCommand, id: String) -> Option<Step> {
        match command {
            PageCommand::Redraw => {}
            PageCommand::Choose(choice) => {
                self.browsing.choice = choice;
                self.browsing.offsets.clear();
            }
            PageCommand::Open(form) => {
                self.forms_opened += 1;
                let number = self.forms_opened;
                self.form = Some(OpenForm { form, number, draft: Draft::default(), error: None });
            }
            PageCommand::Show(message) => self.notice = Some(Notice::Message(message)),
            PageCommand::Run(task) => {
                return self.propose(id, task, Values::new(), Origin::Control);
            }
            PageCommand::Save(task) => {
                let fields = &self.drawing.fields;
                if let Some(values) = self.draft.check_changed(fields, self.browsing.language) {
                    return self.propose(id, task, values, Origin::OwnFields);
                }
            }
            // Leaving would pass for cancelling work that then goes through.
            PageCommand::Leave if !self.running.is_empty() => return None,
            PageCommand::Leave => self.is_finished = true,
        }
        Some(Step::Changed)
    }

    fn submit(&mut self) -> Option<Step> {
        let open = self.form.as_mut()?;
        open.error = None;
        let Some(values) = open.draft.check(&open.form.fields, self.browsing.language) else {
            return Some(Step::Changed);
        };
        let (task, number) = (open.form.task.clone(), open.number);
        let id = format!("{SUBMIT}/{number}");
        self.propose(id, task, values, Origin::Form(number))
    }

    fn propose(&mut self, id: String, task: Task, values: Values, origin: Origin) -> Option<Step> {
        let question = task.question.clone();
        let run = Box::new(Run { id, task, values, origin });
        match question {
            Some(question) if !self.running.contains(&run.id) => {
                self.notice = Some(Notice::Question(question, run));
                Some(Step::Changed)
            }
            _ => self.start(run),
        }
    }

    fn start(&mut self, run: Box<Run>) -> Option<Step> {
        self.running.insert(run.id.clone()).then_some(Step::Start(run))
    }

    pub(super) fn finish(&mut self, run: &Run, result: Result<TaskOutcome>) {
        let form = self.form.as_mut().filter(|open| run.origin == Origin::Form(open.number));
        let outcome = match result {
            Ok(outcome) => outcome,
            Err(failure) => {
                let place = form.map_or(&mut self.error, |open| &mut open.error);
                *place = Some(clip(failure.reason(), PARAGRAPH));
                return;
            }
        };
        if form.is_some() && !outcome.keeps_form {
            self.form = None;
        }
        if run.origin == Origin::OwnFields {
            self.draft.settle(&self.drawing.fields, &run.values);
            self.browsing.is_saved = true;
        }
        if let Some(message) = outcome.message {
            self.notice = Some(Notice::Message(message));
        }
        self.is_finished |= outcome.leaves;
    }

    fn enter(&mut self, id: String, text: String, file: Option<Vec<u8>>) -> Option<Step> {
        let in_form = self
            .form
            .iter()
            .flat_map(|open| &open.form.fields)
            .map(|field| &field.view)
            .find(|field| field.id == id);
        let on_page = self.drawing.nodes.iter().find_map(|node| match node {
            ViewNode::Field(field) if field.id == id => Some(field),
            _ => None,
        });
        let (field, is_in_form) = (in_form.or(on_page)?, in_form.is_some());
        // Empty text takes a chosen file away.
        if field.takes_a_file() != file.is_some() && !(file.is_none() && text.is_empty()) {
            return None;
        }
        if field.kind == FieldKind::Search {
            self.browsing.search = text.chars().take(CARD_TEXT).collect();
            self.browsing.offsets.clear();
            return Some(Step::Changed);
        }
        if let Some([turn_off, turn_on]) = self.drawing.switches.get(&id) {
            let task = if text.parse().ok()? { turn_on } else { turn_off };
            return self.propose(id, task.clone(), Values::new(), Origin::Control);
        }
        let value = self.value_within_limits(text, file);
        match self.form.as_mut().filter(|_| is_in_form) {
            Some(open) => open.draft.enter(&id, value),
            None => {
                self.draft.enter(&id, value);
                self.browsing.is_saved = false;
            }
        }
        Some(Step::Changed)
    }

    fn value_within_limits(
        &self,
        text: String,
        file: Option<Vec<u8>>,
    ) -> Result<FormValue, String> {
        let (bytes, limit) = match &file {
            Some(file) => (file.len(), self.largest_file),
            None => (text.len(), LONGEST_INPUT),
        };
        if bytes as u64 > limit {
            let (language, limit) = (self.browsing.language, limits::size(limit));
            return Err(say!(language, "At most {limit}", "不能超过 {limit}"));
        }
        Ok(FormValue { text, file: file.map(Arc::from) })
    }

    fn scroll(&mut self, id: String, offset: u32) -> Option<Step> {
        let is_list = |node: &&ViewNode| matches!(node, ViewNode::Cards(list) if list.id == id);
        self.drawing.nodes.iter().find(is_list)?;
        self.browsing.offsets.insert(id, offset);
        Some(Step::Changed)
    }

    pub(super) fn view(&self) -> PageView {
        let mut nodes = self.drawing.nodes.clone();
        for node in &mut nodes {
            match node {
                // The drawing may be a keystroke behind.
                ViewNode::Field(field) if field.kind == FieldKind::Search => {
                    field.value.clone_from(&self.browsing.search);
                }
                ViewNode::Field(field) => self.draft.show(field),
                _ => {}
            }
        }
        PageView {
            title: self.drawing.title.clone(),
            nodes,
            dialog: self.dialog().filter(|_| !self.is_finished),
            error: self.error.clone(),
            is_busy: !self.running.is_empty(),
            is_finished: self.is_finished,
        }
    }

    fn dialog(&self) -> Option<ViewDialog> {
        let language = self.browsing.language;
        let button = |id: &str, label: &str, style| ViewButton {
            id: id.to_owned(),
            label: clip(label, LABEL),
            style,
        };
        let cancel = |id| button(id, &say!(language, "Cancel", "取消"), ButtonRole::Text);
        let plain = |message: &DialogText, buttons| ViewDialog {
            title: message.title.clone(),
            message: message.text.clone(),
            fields: Vec::new(),
            buttons,
            error: None,
        };
        Some(match &self.notice {
            Some(Notice::Question(question, _)) => {
                let yes = button(CONFIRM, &question.yes_label, question.yes_role);
                plain(&question.message, vec![cancel(DECLINE), yes])
            }
            Some(Notice::Message(message)) => {
                let close = button(CLOSE, &say!(language, "Close", "关闭"), ButtonRole::Text);
                plain(message, vec![close])
            }
            None => {
                let open = self.form.as_ref()?;
                let mut fields: Vec<ViewField> =
                    open.form.fields.iter().map(|field| field.view.clone()).collect();
                fields.iter_mut().for_each(|field| open.draft.show(field));
                let submit = button(SUBMIT, &open.form.submit_label, ButtonRole::Primary);
                ViewDialog {
                    title: clip(&open.form.title, LABEL),
                    message: String::new(),
                    fields,
                    buttons: vec![cancel(CANCEL), submit],
                    error: open.error.clone(),
                }
            }
        })
    }
}
