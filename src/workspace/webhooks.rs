//! Sends a workspace's webhooks. No delivery delays a request, or another delivery.

use std::collections::VecDeque;

use axum::http::Method;

use super::outbound::{Delivery, Endpoint, SLOW, TIMEOUT};
use super::state::Workspace;
use crate::api::webhook::WebhookData;
use crate::engine::Settings;
use crate::findings::{Exchange, ExchangeKind, Finding, FindingRule, KeptBody};
use crate::wire::id::{Id, Prefix};
use crate::wire::redact::{Redaction, redact_url};
use crate::wire::time::Timestamp;

const EVENT_PREFIX: Prefix = Prefix::new("whe");
/// The service waits 5 to 120 seconds, which no test would.
const RETRY_DELAYS_MS: [u64; 2] = [100, 400];
/// Under `reversed_webhooks`, the least time in which webhooks gather.
const REVERSING_MS: u64 = 50;

impl Workspace {
    /// Gives the event's id, or `None` if no endpoint wants it.
    pub fn send_webhook(&mut self, data: WebhookData) -> Option<Id> {
        let all = self.webhooks.endpoints.iter().chain(&self.shared.outbound.webhook);
        let endpoints: Vec<_> = all.filter(|endpoint| endpoint.wants(data.kind)).cloned().collect();
        if endpoints.is_empty() {
            return None;
        }
        let (id, now) = (self.shared.ids.next(EVENT_PREFIX), self.clock.now());
        if !self.check_room_for("A webhook") {
            return Some(id);
        }
        let body = data.body(id, self.id, now);
        let Settings { duplicate_webhooks, webhook_delay_ms, reversed_webhooks, .. } = self.setup.current.settings;
        for endpoint in endpoints {
            let copies = vec![Delivery { endpoint, id, body: body.clone() }; if duplicate_webhooks { 2 } else { 1 }];
            if reversed_webhooks {
                self.hold_back(copies, now.plus_ms(webhook_delay_ms.max(REVERSING_MS)));
            } else if webhook_delay_ms > 0 {
                self.timers.set(now.plus_ms(webhook_delay_ms), |workspace| workspace.deliver(copies.into(), 0));
            } else {
                self.deliver(copies.into(), 0);
            }
        }
        Some(id)
    }

    /// All that come before the first one is due go with it.
    fn hold_back(&mut self, copies: Vec<Delivery>, due: Timestamp) {
        if self.webhooks.held_back.is_empty() {
            self.timers.set(due, |workspace| {
                let held_back = std::mem::take(&mut workspace.webhooks.held_back);
                workspace.deliver(held_back, 0);
            });
        }
        copies.into_iter().for_each(|copy| self.webhooks.held_back.push_front(copy));
    }

    /// One after the other. `failures` is how many attempts at the first have failed.
    fn deliver(&mut self, mut queue: VecDeque<Delivery>, mut failures: usize) {
        while let Some(undeliverable) = queue.pop_front_if(|first| first.endpoint.is_disabled()) {
            log_undelivered(&undeliverable);
            failures = 0;
        }
        let Some(Delivery { endpoint, id, body }) = queue.front().cloned() else { return };
        let (http, executor) = (self.shared.http.clone(), self.executor.clone());
        let attempt = async move {
            let on_slow = || {
                let finding = slow_webhook(&endpoint);
                executor.post(|workspace| workspace.add_finding(finding));
            };
            endpoint.post(&http, id, body, on_slow).await
        };
        self.call_out(attempt, move |workspace, result| workspace.go_on_delivering(queue, failures, result));
    }

    fn go_on_delivering(&mut self, mut queue: VecDeque<Delivery>, failures: usize, result: Result<u16, String>) {
        let Some(delivery) = queue.pop_front() else { return };
        let now = self.clock.now();
        self.observe_exchange(exchange(&delivery, &result, now));
        match (result, RETRY_DELAYS_MS.get(failures)) {
            (Ok(200..300), _) => {}
            (Ok(300..400), _) => {
                delivery.endpoint.disable();
                log_undelivered(&delivery);
            }
            (_, None) => log_undelivered(&delivery),
            (_, Some(delay_ms)) => {
                queue.push_front(delivery);
                self.timers.set(now.plus_ms(*delay_ms), move |workspace| workspace.deliver(queue, failures + 1));
                return;
            }
        }
        self.deliver(queue, 0);
    }
}

fn exchange(Delivery { endpoint, id, body }: &Delivery, result: &Result<u16, String>, now: Timestamp) -> Exchange {
    Exchange {
        id: *id,
        began_at: now,
        at: now,
        kind: ExchangeKind::Webhook,
        method: Method::POST,
        target: redact_url(&endpoint.url).into(),
        status: result.clone().ok(),
        body: KeptBody::of(body.as_bytes(), Redaction::SecretFields),
        error: result.clone().err(),
        fault: None,
    }
}

fn slow_webhook(endpoint: &Endpoint) -> Finding {
    let (url, slow, limit) = (redact_url(&endpoint.url), SLOW.as_secs(), TIMEOUT.as_secs());
    let message = format!("{url} had not answered a webhook after {slow} s. An attempt fails after {limit} s.");
    Finding::new(FindingRule::SlowWebhook, message)
}

fn log_undelivered(Delivery { endpoint, id, .. }: &Delivery) {
    tracing::warn!("webhook {id} was not delivered to {}; the request log has each attempt", redact_url(&endpoint.url));
}
