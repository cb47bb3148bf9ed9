//! What `diff` says of each kind of change.

use super::{diff, load};

const CLERK: &str = "agent_01AAAAAAAAAAAAAAAAAAAAAA";
const OUTSIDE: &str = "agent_01BBBBBBBBBBBBBBBBBBBBBB";
const OPEN: &str = "env_01AAAAAAAAAAAAAAAAAAAAAA";
const CLOSED: &str = "env_01BBBBBBBBBBBBBBBBBBBBBB";
const NOTES: &str = "memstore_01AAAAAAAAAAAAAAAAAAAAAA";
const NOTHING: [&str; 0] = [];

/// Of one file, in a project whose other files stay as they are.
fn changes(path: &str, old: &str, new: &str) -> Vec<String> {
    let project = |text: &str| {
        let files = [
            ("agents/clerk.yaml", format!("{{id: {CLERK}, model: claude-opus-5-5, {}}}", only("web_fetch", ""))),
            ("environments/open.yaml", format!("id: {OPEN}")),
            (
                "environments/closed.yaml",
                format!("{{id: {CLOSED}, config: {{type: cloud, networking: {{type: limited}}}}}}"),
            ),
            ("memory_stores/notes.yaml", format!("id: {NOTES}")),
            (path, format!("{{{text}}}")),
        ];
        load(&files.map(|(path, text)| (path.to_owned(), text)))
    };
    let diagnostics = diff(&project(old), &project(new));
    diagnostics.iter().map(|diagnostic| format!("{}: {}", diagnostic.severity.name(), diagnostic.sentence)).collect()
}

fn only(tool: &str, settings: &str) -> String {
    let toolset = "type: agent_toolset_20260401, default_config: {enabled: false}";
    format!("tools: [{{{toolset}, configs: [{{name: {tool}, enabled: true, {settings}}}]}}]")
}

fn of_agent(old: &str, new: &str) -> Vec<String> {
    changes("agents/a.yaml", &format!("model: claude-opus-5-5, {old}"), &format!("model: claude-opus-5-5, {new}"))
}

fn policy(name: &str) -> String {
    format!("permission_policy: {{type: {name}}}")
}

#[test]
fn each_step_up_the_levels_is_looser_and_each_step_down_tighter() {
    let levels = ["disabled", "always_ask", "auto", "always_allow"];
    let at = |level: &str| if level == "disabled" { String::new() } else { only("bash", &policy(level)) };
    for (low, high) in levels.iter().zip(&levels[1..]) {
        assert_eq!(of_agent(&at(low), &at(high)), [format!("looser: bash goes from {low} to {high}")]);
        assert_eq!(of_agent(&at(high), &at(low)), [format!("tighter: bash goes from {high} to {low}")]);
    }
    assert_eq!(of_agent(&only("bash", ""), &format!("name: B, system: New, {}", at("always_allow"))), NOTHING);
}

fn hub(url: &str, settings: &str) -> String {
    format!(
        "mcp_servers: [{{type: url, name: hub, url: '{url}'}}], tools: [{{type: mcp_toolset, mcp_server_name: hub, {settings}}}]"
    )
}

#[test]
fn a_server_counts_with_its_url_and_the_tools_that_it_may_add() {
    let (url, listed) = ("https://a.example/mcp", "configs: [{name: list, enabled: true}]");
    assert_eq!(
        of_agent(&hub(url, &format!("default_config: {{enabled: false}}, {listed}")), &hub(url, listed)),
        ["looser: hub/* (any tool with no entry, also one added later) goes from disabled to always_ask"]
    );
    assert_eq!(
        of_agent(&hub(url, "configs: [{name: drop, enabled: false}]"), &hub(url, "")),
        ["looser: hub/drop goes from disabled to always_ask"]
    );
    assert_eq!(of_agent(&hub(url, ""), &hub("https://A.example:443/mcp", listed)), NOTHING);
    assert_eq!(
        of_agent(&hub(url, ""), &hub("https://ada:pw@b.example/0123456789abcdef/mcp?k=1", "")),
        [r#"looser: the MCP server "hub" moves from https://a.example/mcp to https://b.example/REDACTED/mcp?REDACTED"#]
    );
    assert!(of_agent(&hub("https://a.example/?k=1", ""), &hub("https://a.example/?k=2", ""))[0].contains("not shown"));
}

#[test]
fn a_custom_tool_counts_with_its_input_and_not_its_wording() {
    let pay = |schema: &str, more: &str| {
        format!(
            "tools: [{{type: custom, name: pay, description: d, input_schema: {{type: object, {schema}}}, {more}}}]"
        )
    };
    let (to, ask) = ("properties: {to: {enum: [a, b]}}", policy("always_ask"));
    assert_eq!(
        of_agent(&pay(to, &ask), &pay(to, "")),
        ["looser: the custom tool pay goes from always_ask to always_allow"]
    );
    assert_eq!(
        of_agent(&pay(to, ""), &pay("required: [], properties: {to: {enum: [b, a], description: Who}}", "")),
        NOTHING
    );
    for other in ["properties: {to: {}}", "properties: {to: {enum: [a, b]}, description: {type: string}}"] {
        assert_eq!(
            of_agent(&pay(to, ""), &pay(other, "")),
            ["looser: the custom tool pay takes other input, which may allow more"]
        );
    }
}

#[test]
fn domains_are_compared_by_what_they_cover() {
    let search = |old: &str, new: &str| of_agent(&only("web_search", old), &only("web_search", new));
    let gains = |site: &str| [format!("looser: web_search can now reach {site}")];
    assert_eq!(search("allowed_domains: [a.example]", "allowed_domains: [x.a.example, A.example/]"), NOTHING);
    assert_eq!(search("allowed_domains: [x.a.example]", "allowed_domains: [a.example]"), gains("a.example"));
    assert_eq!(search("allowed_domains: [a.example/docs]", "allowed_domains: [a.example/d]"), gains("a.example/d"));
    assert_eq!(search("allowed_domains: [a.example]", "allowed_domains: [a.example, xa.example]"), gains("xa.example"));
    assert_eq!(
        search("allowed_domains: [a.example]", "blocked_domains: [b.example]"),
        gains("sites that are on no list")
    );
    assert_eq!(search("blocked_domains: [a.example]", "blocked_domains: [x.a.example]"), gains("a.example"));
    assert_eq!(search("blocked_domains: [x.a.example]", "allowed_domains: [a.example]")[..1], gains("x.a.example"));
    assert_eq!(search("", "blocked_domains: [a.example]"), ["tighter: web_search can no longer reach a.example"]);
    assert_eq!(
        of_agent(
            &only("web_fetch", "url_sources: {user_input: none}"),
            &only("web_fetch", "url_sources: {user_input: all}")
        ),
        ["looser: web_fetch can now open URLs from the user's messages"]
    );
}

#[test]
fn a_roster_counts_with_what_it_adds() {
    let roster = |members: &str| format!("multiagent: {{type: coordinator, agents: [{members}]}}");
    assert_eq!(
        of_agent("", &roster(CLERK)),
        [r#"looser: web_fetch goes from disabled to always_allow, through the subagent "clerk""#]
    );
    assert_eq!(of_agent(&only("web_fetch", ""), &format!("{}, {}", only("web_fetch", ""), roster(CLERK))), NOTHING);
    assert_eq!(of_agent("", &roster(OUTSIDE)), [format!("looser: can now start {OUTSIDE}, whose tools no file shows")]);
    assert_eq!(
        of_agent(&roster(CLERK), &roster(&format!("{{type: agent, id: {CLERK}, version: 7}}"))),
        [format!("looser: can now start {CLERK} at version 7, whose tools no file shows")]
    );
    // The coordinator's list binds its subagent, even if its own tool is off.
    let bound = "tools: [{type: agent_toolset_20260401, default_config: {enabled: false}, \
                 configs: [{name: web_fetch, allowed_domains: [a.example]}]}]";
    assert_eq!(
        of_agent(&format!("{bound}, {}", roster(CLERK)), &roster(CLERK)),
        [r#"looser: web_fetch can now reach sites that are on no list, through the subagent "clerk""#]
    );
    assert_eq!(of_agent("", "execution_identity: {type: aws_role, role_arn: r}"), ["looser: now acts as the role r"]);
}

#[test]
fn networking_is_compared_by_what_it_opens() {
    let limited = |settings: &str| format!("config: {{type: cloud, networking: {{type: limited, {settings}}}}}");
    let compare = |old: &str, new: &str| changes("environments/e.yaml", old, new);
    let wild = limited("allowed_hosts: ['*.a.example']");
    assert_eq!(compare("name: e", "config: {type: cloud, networking: {type: unrestricted}}"), NOTHING);
    assert_eq!(compare(&wild, "name: e"), ["looser: can now reach any host"]);
    assert_eq!(compare(&wild, &limited("allowed_hosts: [x.A.example, '*.y.a.example', '*.a.example']")), NOTHING);
    assert_eq!(
        compare(&wild, &limited("allowed_hosts: [a.example, '*.a.example']")),
        ["looser: can now reach a.example"]
    );
    assert_eq!(compare(&limited("allowed_hosts: [x.a.example]"), &wild), ["looser: can now reach *.a.example"]);
    assert_eq!(compare(&limited(""), &limited("allow_mcp_servers: true, allow_package_managers: true")).len(), 2);
    for (old, new) in [("config: {type: self_hosted}", wild.as_str()), ("name: e", "config: {type: self_hosted}")] {
        let found = compare(old, new);
        assert!(
            matches!(&found[..], [only] if only.starts_with("looser") && only.ends_with("no file shows")),
            "{found:?}"
        );
    }
}

#[test]
fn a_deployment_counts_with_its_schedule_and_what_it_gives_its_runs() {
    let deployed = |agent: &str, environment: &str, more: &str| {
        let message = "initial_events: [{type: user.message, content: [{type: text, text: Go}]}]";
        format!("agent: {agent}, environment_id: {environment}, {message}, {more}")
    };
    let compare =
        |old: &str, new: &str| changes("deployments/d.yaml", &deployed(CLERK, OPEN, old), &deployed(CLERK, OPEN, new));
    let cron = |expression: &str| format!("schedule: {{type: cron, expression: '{expression}', timezone: UTC}}");
    assert_eq!(
        compare("", &cron("0 7 * * *")),
        [r#"looser: can now run the agent "clerk" by itself, on the schedule 0 7 * * *"#]
    );
    assert_eq!(compare(&cron("0 7 * * 1"), &cron("30 9 * * FRI")), NOTHING);
    for (old, new) in [("0 7 * * 1-5", "0 7 * * *"), ("* * * 1 *", "* * * * *"), ("0 0 29 2 *", "0 0 28 2 *")] {
        assert_eq!(
            compare(&cron(old), &cron(new)),
            [format!("looser: runs more often: its schedule goes from {old} to {new}")]
        );
    }
    let memory = |access: &str| format!("resources: [{{type: memory_store, memory_store_id: {NOTES}, {access}}}]");
    assert_eq!(compare("", &memory("access: read_only")), [r#"looser: can now read the memory store "notes""#]);
    assert_eq!(
        compare(&memory("access: read_only"), &memory("")),
        [r#"looser: can now write to the memory store "notes""#]
    );
    assert_eq!(compare(&memory(""), &memory("access: read_write, instructions: New")), NOTHING);
    assert!(
        compare("", "vault_ids: [vlt_01AAAAAAAAAAAAAAAAAAAAAA]")[0].starts_with("looser: can now use the credentials")
    );
    assert_eq!(
        compare("budget: {type: limit, max_list_cost: {amount: '500', currency: USD}}", ""),
        ["looser: can now spend more than 500 cents on a run"]
    );
    assert_eq!(
        changes("deployments/d.yaml", &deployed(CLERK, CLOSED, ""), &deployed(OUTSIDE, OPEN, "")),
        [
            format!("looser: can now run {OUTSIDE}, whose tools no file shows"),
            "looser: its environment goes from closed to open: can now reach any host".into()
        ]
    );
}
