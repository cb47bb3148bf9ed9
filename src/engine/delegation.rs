//! Subagent threads. Their messages to each other are never the client's intent.

use super::thread::{Script, Thread};
use super::{Context, PRIMARY, Session};
use crate::api::agent::ThreadAgent;
use crate::api::session::Status;
use crate::api::session::content;
use crate::api::session::event::Event;
use crate::scenario::{self, Delegation};
use crate::wire::id;

const MAX_SUBAGENTS: usize = 25;

impl Session {
    /// Starts a thread for each delegation of the primary's script, or none and says why.
    pub(super) fn delegate(
        &mut self,
        script: usize,
        delegations: &[Delegation],
        cx: &mut Context,
    ) -> Result<(), String> {
        if delegations.is_empty() {
            return Ok(());
        }
        let live = self.threads[1..].iter().filter(|thread| thread.status != Status::Terminated).count();
        if live + delegations.len() > MAX_SUBAGENTS {
            return Err(format!("a session has at most {MAX_SUBAGENTS} subagent threads; archive those that are done"));
        }
        let parent = &self.threads[PRIMARY].scripts[script];
        let plans = delegations.iter().map(|delegation| {
            let message = scenario::fill(&delegation.message, &parent.message, &parent.result)
                .ok_or("the message is too large")?;
            Ok((self.subagent(&delegation.agent)?, message))
        });
        let plans = plans.collect::<Result<Vec<_>, String>>()?;
        for ((agent, message), delegation) in plans.into_iter().zip(delegations) {
            self.spawn(agent, Script::new(delegation.steps.clone(), message.into()), cx);
        }
        let end = self.threads.len();
        if let Some(wait) = &mut self.threads[PRIMARY].scripts[script].wait {
            wait.subagents.end = end;
        }
        Ok(())
    }

    fn subagent(&self, name: &str) -> Result<ThreadAgent, String> {
        let primary = &self.threads[PRIMARY].agent;
        let Some(multiagent) = &self.record.body.agent.multiagent else {
            return Err(format!("the scenario delegates to {name:?}, but the agent has no multiagent configuration"));
        };
        let roster = multiagent.subagents();
        match roster.iter().find(|agent| agent.config.name == name) {
            Some(agent) => Ok((*agent).clone()),
            None if multiagent.allows_inline_agents() => Ok(ThreadAgent::inline(name, &primary.config)),
            None => {
                let names: Vec<&String> = roster.iter().map(|agent| &agent.config.name).collect();
                Err(format!("the scenario delegates to {name:?}, but the roster has only {names:?}"))
            }
        }
    }

    fn spawn(&mut self, agent: ThreadAgent, script: Script, cx: &mut Context) {
        let (index, id, parent) =
            (self.threads.len(), self.ids.next(const { id::Prefix::new("sthr") }), self.threads[PRIMARY].id);
        let (config, content) = (agent.config.clone(), content::text(&*script.message));
        let mut thread = Thread::new(id, agent, self.tick(cx));
        thread.scripts.push_back(script);
        self.threads.push(thread);
        self.weight += 2 * size_of::<Thread>();

        self.write(PRIMARY, &Event::ThreadCreated(self.threads[index].label()), cx);
        let to_agent_name = Some(config.name.as_str());
        self.write(
            PRIMARY,
            &Event::ThreadMessageSent { content: content.clone(), to_session_thread_id: id, to_agent_name },
            cx,
        );
        self.run(index, cx);
        self.write(
            index,
            &Event::ThreadMessageReceived { content, from_session_thread_id: parent, from_agent_name: None },
            cx,
        );
        cx.notify("session.thread_created", Some(id));
    }

    /// A subagent's last message is its reply.
    pub(super) fn send_reply(&mut self, subagent: usize, cx: &Context) {
        let content = content::text(self.threads[subagent].last_said.get_or_insert_with(|| "Done.".into()).as_str());
        let to_session_thread_id = self.threads[PRIMARY].id;
        self.write(subagent, &Event::ThreadMessageSent { content, to_session_thread_id, to_agent_name: None }, cx);
    }

    /// `None` if the subagent was stopped before it could reply.
    pub(super) fn receive_reply(&mut self, subagent: usize, cx: &Context) -> Option<String> {
        let thread = &mut self.threads[subagent];
        let (reply, config, from_session_thread_id) =
            (thread.last_said.take()?, thread.agent.config.clone(), thread.id);
        let (content, from_agent_name) = (content::text(&reply), Some(config.name.as_str()));
        self.write(PRIMARY, &Event::ThreadMessageReceived { content, from_session_thread_id, from_agent_name }, cx);
        Some(reply)
    }
}
