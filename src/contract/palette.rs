//! The colours of a report's text.

use anstyle::{AnsiColor, Style};

#[derive(Debug, Clone, Copy)]
pub struct Palette {
    pub error: Style,
    pub warning: Style,
    pub success: Style,
    pub emphasis: Style,
}

impl Palette {
    pub const PLAIN: Self =
        Self { error: Style::new(), warning: Style::new(), success: Style::new(), emphasis: Style::new() };

    pub const TERMINAL: Self = Self {
        error: AnsiColor::Red.on_default().bold(),
        warning: AnsiColor::Yellow.on_default().bold(),
        success: AnsiColor::Green.on_default().bold(),
        emphasis: Style::new().bold(),
    };
}

pub fn paint(style: Style, text: impl std::fmt::Display) -> String {
    format!("{style}{text}{style:#}")
}
