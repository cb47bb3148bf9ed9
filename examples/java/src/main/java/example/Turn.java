package example;

import com.anthropic.client.AnthropicClient;
import com.anthropic.core.RequestOptions;
import com.anthropic.core.Timeout;
import com.anthropic.errors.AnthropicIoException;
import com.anthropic.errors.AnthropicServiceException;
import com.anthropic.models.beta.sessions.events.BetaManagedAgentsAgentEvaluatedPermission;
import com.anthropic.models.beta.sessions.events.BetaManagedAgentsSessionEvent;
import com.anthropic.models.beta.sessions.events.BetaManagedAgentsUserCustomToolResultEventParams;
import com.anthropic.models.beta.sessions.events.BetaManagedAgentsUserToolConfirmationEventParams;
import com.anthropic.models.beta.sessions.events.BetaManagedAgentsUserToolConfirmationEventParams.Result;
import com.anthropic.models.beta.sessions.events.EventSendParams;
import com.anthropic.services.blocking.beta.sessions.EventService;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;

/** Follows a session to the end of its turn, and answers its calls. */
final class Turn implements Callable<Void> {
    /** A stream that is silent for this long is opened again. */
    private static final Duration STALL =
            Duration.ofSeconds(Long.parseLong(System.getenv().getOrDefault("AGENTS_MOCK_STALL_SECONDS", "90")));

    private final EventService events;
    private final String sessionId;
    private final Map<String, BetaManagedAgentsSessionEvent> calls = new HashMap<>();
    /** Kept by call, so that no tool runs again when a send has failed. */
    private final Map<String, EventSendParams> answers = new HashMap<>();
    private final Set<String> settled = new HashSet<>();

    Turn(AnthropicClient client, String sessionId) {
        // A send that fails may have arrived, so it is never repeated blindly: the next history tells.
        this.events = client.withOptions(options -> options.maxRetries(0)).beta().sessions().events();
        this.sessionId = sessionId;
    }

    @Override
    public Void call() throws InterruptedException {
        while (true) {
            try {
                if (followToTheEnd()) {
                    return null;
                }
            } catch (AnthropicIoException error) {
                System.err.println(sessionId + ": " + error.getMessage());
            } catch (AnthropicServiceException error) {
                System.err.println(sessionId + ": " + error.getMessage());
                if (error.statusCode() < 500 && error.statusCode() != 429) {
                    throw error;
                }
            }
            Thread.sleep(50); // against the service, back off for longer, and give up at some point
        }
    }

    /** Goes on from wherever the history stands. Returns false if the stream ends before the turn does. */
    private boolean followToTheEnd() {
        var options = RequestOptions.builder().timeout(Timeout.builder().read(STALL).build()).build();
        // A stream replays nothing, so open it first and then read every page of the history.
        try (var stream = events.streamStreaming(sessionId, options)) {
            var history = events.list(sessionId).autoPager().stream().toList();
            for (var event : history) {
                event.toolUseId().ifPresent(settled::add);
                event.agentMcpToolResult().ifPresent(result -> settled.add(result.mcpToolUseId()));
                event.userCustomToolResult().ifPresent(result -> settled.add(result.customToolUseId()));
            }
            // The stream has a type of its own for the same events.
            var live = stream.stream().map(event -> event._json().orElseThrow().convert(BetaManagedAgentsSessionEvent.class));
            return history.stream().anyMatch(this::endsTheTurn) || live.anyMatch(this::endsTheTurn);
        }
    }

    private boolean endsTheTurn(BetaManagedAgentsSessionEvent event) {
        if (event.isAgentToolUse() || event.isAgentMcpToolUse() || event.isAgentCustomToolUse()) {
            calls.put(event.id(), event);
        }
        if (!event.isSessionStatusIdle()) {
            return event.isSessionStatusTerminated() || event.isSessionDeleted();
        }
        // Any other reason, also one that the service adds later, is an end.
        var pause = event.asSessionStatusIdle().stopReason().requiresAction();
        pause.ifPresent(reason -> reason.eventIds().forEach(this::answer));
        return pause.isEmpty();
    }

    private void answer(String callId) {
        // Several idle events can list the same call.
        if (!settled.contains(callId)) {
            events.send(sessionId, answers.computeIfAbsent(callId, id -> answerTo(calls.get(id))));
            settled.add(callId);
        }
    }

    /** Put your own tools here. One runs only if its call is allowed, or does not ask. */
    private static EventSendParams answerTo(BetaManagedAgentsSessionEvent call) {
        var send = EventSendParams.builder();
        if (asks(call)) {
            var confirmation = BetaManagedAgentsUserToolConfirmationEventParams.builder().toolUseId(call.id());
            if (!Policy.isAllowed(call)) {
                return send.addEvent(confirmation.result(Result.DENY).build()).build();
            }
            send.addEvent(confirmation.result(Result.ALLOW).build());
        }
        if (call.isAgentCustomToolUse()) {
            var result = BetaManagedAgentsUserCustomToolResultEventParams.builder().customToolUseId(call.id());
            send.addEvent(result.addTextContent("42").build());
        }
        return send.build();
    }

    private static boolean asks(BetaManagedAgentsSessionEvent call) {
        var permission = call.agentToolUse().flatMap(use -> use.evaluatedPermission())
                .or(() -> call.agentMcpToolUse().flatMap(use -> use.evaluatedPermission()))
                .or(() -> call.agentCustomToolUse().flatMap(use -> use.evaluatedPermission()));
        return permission.equals(Optional.of(BetaManagedAgentsAgentEvaluatedPermission.ASK));
    }
}
