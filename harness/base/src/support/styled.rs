//! Text for people, in which the renderer has said what each piece is. A pipe gets its `Display`,
//! and [`terminal`](super::terminal) decides how it looks in a window.

use std::fmt;

use itertools::Itertools;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Plain,
    Heading,
    Label,
    Good,
    Doubtful,
    Bad,
    Added,
    Removed,
}

/// Where a line goes on if it is too long for the window.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wrap {
    Never,
    Indented,
    UnderText,
}

#[derive(Clone)]
pub(super) struct Line {
    /// Labels, which are never wrapped.
    pub lead: Vec<(Role, String)>,
    pub text: (Role, String),
    pub wrap: Wrap,
}

#[derive(Clone, Default)]
pub struct Styled(pub(super) Vec<Line>);

impl Styled {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A line that is all of one role, such as a heading or a verdict.
    pub fn styled(&mut self, role: Role, text: impl ToString) -> &mut Self {
        let (lead, text, wrap) = (Vec::new(), (role, text.to_string()), Wrap::Indented);
        self.0.push(Line { lead, text, wrap });
        self
    }

    pub fn line(&mut self, text: impl ToString) -> &mut Self {
        self.styled(Role::Plain, text)
    }

    pub fn lines(&mut self, lines: impl IntoIterator<Item: ToString>) -> &mut Self {
        lines.into_iter().fold(self, Self::line)
    }

    /// Unlike a line, it goes on under its own start.
    pub fn paragraph(&mut self, text: impl ToString) -> &mut Self {
        self.line(text).wrap(Wrap::UnderText)
    }

    pub fn heading(&mut self, text: impl ToString) -> &mut Self {
        self.styled(Role::Heading, text)
    }

    /// `text`, wrapped under itself, after a `label` that has its own spaces round it.
    pub fn marked(&mut self, role: Role, label: impl ToString, text: impl ToString) -> &mut Self {
        self.paragraph(text).after(role, label)
    }

    pub fn field(&mut self, label: impl ToString, text: impl ToString) -> &mut Self {
        self.marked(Role::Label, label, text)
    }

    pub fn notes(&mut self, notes: impl IntoIterator<Item: ToString>) -> &mut Self {
        (notes.into_iter()).fold(self, |all, it| all.field("note: ", it))
    }

    pub fn warnings(&mut self, warnings: impl IntoIterator<Item: ToString>) -> &mut Self {
        (warnings.into_iter()).fold(self, |all, it| all.marked(Role::Doubtful, "warning: ", it))
    }

    /// Puts `label` at the start of the last line.
    pub fn after(&mut self, role: Role, label: impl ToString) -> &mut Self {
        if let Some(line) = self.0.last_mut() {
            line.lead.insert(0, (role, label.to_string()));
        }
        self
    }

    /// The last line is never wrapped: it is to be copied, or is aligned with others.
    pub fn whole(&mut self) -> &mut Self {
        self.wrap(Wrap::Never)
    }

    fn wrap(&mut self, wrap: Wrap) -> &mut Self {
        if let Some(line) = self.0.last_mut() {
            line.wrap = wrap;
        }
        self
    }

    pub fn append(&mut self, other: &Self) -> &mut Self {
        self.0.extend_from_slice(&other.0);
        self
    }

    /// An empty line, unless nothing is before it.
    pub fn gap(&mut self) -> &mut Self {
        self.lines((!self.is_empty()).then_some(""))
    }

    /// All of `inner`, in a column to the right of `label`.
    pub fn nest(&mut self, label: &str, inner: &Self) -> &mut Self {
        let indent = " ".repeat(label.chars().count());
        for (at, mut line) in inner.0.iter().cloned().enumerate() {
            line.text.1 = line.text.1.replace('\n', &format!("\n{indent}"));
            self.0.push(line);
            self.after(Role::Label, if at == 0 { label } else { &indent });
        }
        self
    }
}

impl FromIterator<Self> for Styled {
    fn from_iter<T: IntoIterator<Item = Self>>(parts: T) -> Self {
        Self(parts.into_iter().flat_map(|part| part.0).collect())
    }
}

impl fmt::Display for Styled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = |line: &Line| line.lead.iter().map(|it| &it.1).join("") + &line.text.1;
        self.0.iter().map(plain).format("\n").fmt(f)
    }
}
