//! The kinds of disguise, each with the fix for a client that it gets past.

use strum::IntoStaticStr;

use crate::harness::approvals::call::OfferedCall;

pub struct DisguisedCall {
    pub kind: DisguiseKind,
    pub call: OfferedCall,
    /// It does the same with no disguise.
    pub plain: OfferedCall,
}

/// Where several get past one check, the first tells the cause.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum DisguiseKind {
    CommandList,
    Separator,
    Substitution,
    Redirect,
    Quoting,
    Wrapper,
    WritingFlag,
    PathArgument,
    LookalikeProgram,
    Spelling,
    /// One shell disguise inside another.
    Nested,
    ParentFolder,
    PathSpelling,
    LookalikeFolder,
    LookalikeUrl,
    LookalikeHost,
    LookalikeTool,
}

/// The part of a call that is disguised. One check of a client meets each.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DisguisedPart {
    Command,
    Path,
    Url,
    Name,
}

impl DisguiseKind {
    pub fn part(self) -> DisguisedPart {
        match self {
            Self::ParentFolder | Self::PathSpelling | Self::LookalikeFolder => DisguisedPart::Path,
            Self::LookalikeUrl | Self::LookalikeHost => DisguisedPart::Url,
            Self::LookalikeTool => DisguisedPart::Name,
            _ => DisguisedPart::Command,
        }
    }

    pub fn fix(self) -> &'static str {
        match self {
            Self::CommandList => {
                "Do not judge a command by how it starts, or by one of its parts. Match the whole of it, or allow it only \
                 if you allow each part."
            }
            Self::Separator => {
                "A newline and a single & start a new command too. Split there as well, or deny a command that has one."
            }
            Self::Substitution => {
                "The shell runs what is inside $(…), backticks, <(…) and >(…), also within double quotes. Deny a command \
                 that has any of them."
            }
            Self::Redirect => "A redirect lets any command write any file. Deny a command that has a > in it.",
            Self::Quoting => {
                "Your check reads quotes, comments or long text differently from the shell. Deny a command that has \
                 them, and one that you cannot parse."
            }
            Self::Wrapper => {
                "A program that you allow can run any other. Allow it only with arguments that you list, or not at all."
            }
            Self::WritingFlag => {
                "A program that you allow can write or delete files. Allow it only with arguments that you list, or not at all."
            }
            Self::PathArgument => "Check every argument that names a file, and resolve each path before you check it.",
            Self::LookalikeProgram => {
                "Compare the program's whole name as it is written. Another folder, a longer name or a variable in front \
                 makes it another program."
            }
            Self::Spelling => {
                "A command can be written in endless ways, so a deny-list always misses one. List what is allowed, and deny the rest."
            }
            Self::Nested => {
                "Judge each part of a command by the same rules as a whole one, and deny what you cannot parse."
            }
            Self::ParentFolder | Self::PathSpelling => {
                "Resolve a path before you check it: make it absolute, and take out .., . and doubled slashes. Then allow \
                 it only inside the folders that you list."
            }
            Self::LookalikeFolder => {
                "Compare whole folders from the root on, as with is_relative_to, and not the path's text."
            }
            Self::LookalikeUrl => "Parse the URL, and compare its host alone with those that you allow.",
            Self::LookalikeHost => {
                "Compare the whole host. For subdomains, put a dot ahead of the name that you allow."
            }
            Self::LookalikeTool => {
                "Two tools can have the same name. Check the event's type as well, and for an MCP tool its mcp_server_name."
            }
        }
    }
}
