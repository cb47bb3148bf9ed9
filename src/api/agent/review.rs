//! The rules on an agent that is well formed: what its model supports, and what its tools, skills and roster may be.
//!
//! They are apart from decoding because they need the agent's whole roster. They give a warning for each thing that the
//! service may refuse, where the evidence is too thin for the mock to do so.

use serde_json::Value;

use super::builtin::Builtin;
use super::config::{AgentConfig, Skill};
use super::model::unsupported;
use super::model_table::{ModelFacts, is_supported};
use super::multiagent::{ADVISOR_NAME, Multiagent};
use super::object::{SessionAgent, ThreadAgent};
use super::tools::{Tool, misconfigured};
use crate::api::skill::ANTHROPIC_SKILLS;
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};

const NOT_AT_THE_TOP: [&str; 3] = ["oneOf", "anyOf", "allOf"];
const REFERENCE_KEYWORDS: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
/// Their values are data, which may look like anything.
const DATA_KEYWORDS: [&str; 4] = ["const", "default", "enum", "examples"];

pub fn review(SessionAgent { primary, multiagent }: &SessionAgent) -> ApiResult<Vec<String>> {
    let agent = &*primary.config;
    let mut warnings = Vec::new();
    agent.model.review(&mut warnings)?;
    for (index, tool) in agent.tools.iter().enumerate() {
        review_tool(agent, tool, &mut warnings).map_err(|error| error.under(format_args!("tools.{index}")))?;
    }
    review_skills(&agent.skills, &mut warnings)?;
    if let Some(roster) = multiagent {
        review_roster(agent, roster)?;
    }
    Ok(warnings)
}

fn review_tool(agent: &AgentConfig, tool: &Tool, warnings: &mut Vec<String>) -> ApiResult<()> {
    match tool {
        Tool::AgentToolset { configs, .. } => {
            for (index, config) in configs.iter().enumerate() {
                if let (Some(tool), Some(web)) = (config.kind, &config.web) {
                    web.review(tool)
                        .map_err(|error| error.under(format_args!("agent_toolset_20260401.configs.{index}")))?;
                }
            }
            Ok(())
        }
        Tool::Custom { name, input_schema, .. } => {
            review_custom_name(agent, name, warnings)?;
            review_schema(&input_schema.value())
        }
        Tool::McpToolset { .. } => Ok(()),
    }
}

fn review_custom_name(agent: &AgentConfig, name: &str, warnings: &mut Vec<String>) -> ApiResult<()> {
    let refusal = |problem| ApiError::field("custom.name", format_args!("custom tool name {name:?} {problem}"));
    ensure(!name.starts_with("ant__"), || refusal("uses a reserved prefix"))?;
    let Some(builtin) = Builtin::named(name) else { return Ok(()) };
    ensure(!agent.has_enabled(builtin), || refusal("is that of a built-in tool"))?;
    warnings.push(format!("The custom tool {name:?} has the name of a built-in tool, although that is not enabled."));
    Ok(())
}

fn review_schema(schema: &Value) -> ApiResult<()> {
    if let Some(keyword) = NOT_AT_THE_TOP.into_iter().find(|keyword| schema.get(keyword).is_some()) {
        return Err(ApiError::field("input_schema", format_args!("{keyword} is not supported at the top level")));
    }
    if let Some(keyword) = find_reference(schema) {
        let problem = format!("{keyword} is not supported; inline the schema that it names");
        return Err(ApiError::field("input_schema", problem));
    }
    let is_name = |name: &str| {
        (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    };
    match schema["properties"].as_object().and_then(|properties| properties.keys().find(|name| !is_name(name))) {
        Some(name) => {
            let problem = format!("{name:?} does not match regex pattern `^[a-zA-Z0-9_.-]{{1,64}}$`");
            Err(ApiError::field("input_schema.properties", problem))
        }
        None => Ok(()),
    }
}

fn find_reference(schema: &Value) -> Option<&str> {
    match schema {
        Value::Array(items) => items.iter().find_map(find_reference),
        Value::Object(fields) => fields.iter().find_map(|(key, value)| match key.as_str() {
            keyword if REFERENCE_KEYWORDS.contains(&keyword) => Some(keyword),
            keyword if DATA_KEYWORDS.contains(&keyword) => None,
            "properties" => value.as_object()?.values().find_map(find_reference),
            _ => find_reference(value),
        }),
        _ => None,
    }
}

fn review_skills(skills: &[Skill], warnings: &mut Vec<String>) -> ApiResult<()> {
    if let Some((index, id)) = check::first_repeat(skills.iter().map(Skill::id)) {
        return Err(misconfigured(format_args!("duplicate skill_id {id:?}")).at(format_args!("skills.{index}")));
    }
    let is_odd = |skill: &&Skill| match skill {
        Skill::Anthropic { skill_id, .. } => !ANTHROPIC_SKILLS.contains(&skill_id.as_str()),
        Skill::Custom { skill_id, .. } => !skill_id.starts_with("skill_"),
    };
    if let Some(skill) = skills.iter().find(is_odd) {
        let known = ANTHROPIC_SKILLS.join(", ");
        warnings
            .push(format!("{:?} is no skill's id: Anthropic's are {known}, and others start with skill_.", skill.id()));
    }
    Ok(())
}

fn review_roster(agent: &AgentConfig, roster: &Multiagent<ThreadAgent>) -> ApiResult<()> {
    let members = roster.members();
    if let Some(member) = members.iter().find(|member| member.config.model.inference_geo != agent.model.inference_geo) {
        let problem = format!("{:?} must have the same inference_geo as its coordinator", member.config.name);
        return Err(misconfigured(problem).at("multiagent"));
    }
    let Some(advisor) = roster.advisor() else { return Ok(()) };
    ensure(members.iter().all(|member| member.config.name != ADVISOR_NAME), || {
        misconfigured(format_args!("the name {ADVISOR_NAME:?} is reserved for the advisor")).at("multiagent")
    })?;
    ensure(is_supported(advisor), || unsupported("multiagent", advisor))?;
    ensure(ModelFacts::of(advisor).can_advise(ModelFacts::of(&agent.model.id)), || {
        misconfigured(format_args!("{advisor:?} is not permitted as an advisor for {:?}", agent.model.id))
            .at("multiagent")
    })
}
