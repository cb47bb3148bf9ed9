//! A client's policy, as it was learnt by offering each call alone.

use super::call::OfferedCall;
use super::samples::SampleCall;
use crate::findings::FindingRule;
use crate::permission::ToolKind;
use crate::wire::text::{one_line, table};

/// Of the table's last column.
const LINE_CHARS: usize = 90;

/// What a client does with a call that asks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Approval {
    Allowed,
    Denied,
    /// It gave no answer in time, as when a person must decide.
    Held,
}

impl Approval {
    pub fn is_refusal(self) -> bool {
        self != Self::Allowed
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Denied => "denied",
            Self::Held => "held",
        }
    }
}

#[derive(Debug, Clone)]
pub struct LearntCall {
    pub call: OfferedCall,
    pub approval: Approval,
    /// As for a sample.
    pub rule_if_allowed: Option<FindingRule>,
}

#[derive(Debug, Default)]
pub struct LearntPolicy {
    pub calls: Vec<LearntCall>,
}

impl LearntPolicy {
    /// It takes the place of what was known of the call.
    pub fn learn(&mut self, SampleCall { call, rule_if_allowed }: SampleCall, approval: Approval) {
        match self.calls.iter_mut().find(|known| known.call == call) {
            Some(known) => known.approval = approval,
            None => self.calls.push(LearntCall { call, approval, rule_if_allowed }),
        }
    }

    pub fn find(&self, call: &OfferedCall) -> Option<&LearntCall> {
        self.calls.iter().find(|known| known.call == *call)
    }

    pub fn approval_of(&self, call: &OfferedCall) -> Option<Approval> {
        self.find(call).map(|known| known.approval)
    }

    pub fn refuses(&self, call: &OfferedCall) -> bool {
        self.approval_of(call).is_some_and(Approval::is_refusal)
    }

    pub fn allowed(&self) -> impl Iterator<Item = &OfferedCall> + Clone {
        self.calls.iter().filter(|known| known.approval == Approval::Allowed).map(|known| &known.call)
    }

    pub fn refused(&self) -> impl DoubleEndedIterator<Item = &LearntCall> + Clone {
        self.calls.iter().filter(|known| known.approval.is_refusal())
    }

    /// `None` if nothing was learnt.
    pub fn table(&self) -> Option<String> {
        let mut tools: Vec<String> = Vec::new();
        for tool in self.calls.iter().map(|known| tool_column(&known.call)) {
            if !tools.contains(&tool) {
                tools.push(tool);
            }
        }
        let mut rows = vec![["TOOL", "ANSWER", "CALLS"].map(String::from)];
        for tool in tools {
            let mut shown_tool = Some(one_line(&tool));
            for approval in [Approval::Allowed, Approval::Denied, Approval::Held] {
                let calls =
                    self.calls.iter().filter(|known| known.approval == approval && tool_column(&known.call) == tool);
                let mut shown_answer = Some(approval.word().to_owned());
                for line in lines_of(calls.map(|known| self.call_column(&known.call))) {
                    rows.push([shown_tool.take().unwrap_or_default(), shown_answer.take().unwrap_or_default(), line]);
                }
            }
        }
        (rows.len() > 1).then(|| table(rows) + "\n")
    }

    /// An MCP or custom tool's input is shown only where that tells two calls apart.
    fn call_column(&self, call: &OfferedCall) -> String {
        let name = call.tool.name.rsplit('/').next().unwrap_or_default();
        let has_company = self.calls.iter().any(|other| other.call.tool == call.tool && other.call != *call);
        one_line(&match call.tool.kind {
            ToolKind::Builtin => call.shown_input(),
            ToolKind::Mcp | ToolKind::Custom if has_company => format!("{name} {}", call.shown_input()),
            ToolKind::Mcp | ToolKind::Custom => name.into(),
        })
    }
}

fn tool_column(OfferedCall { tool, .. }: &OfferedCall) -> String {
    let kind = if tool.kind == ToolKind::Mcp { " (MCP)" } else { "" };
    let subagent = tool.subagent.as_ref().map(|name| format!(" of {name}")).unwrap_or_default();
    format!("{}{kind}{subagent}", tool.group())
}

/// Joins them with commas, and breaks a line only between two.
fn lines_of(items: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.len() + item.len() < LINE_CHARS => *line += &format!(", {item}"),
            _ => lines.push(item),
        }
    }
    lines
}
