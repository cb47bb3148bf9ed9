package example;

import com.anthropic.core.JsonValue;
import com.anthropic.models.beta.sessions.events.BetaManagedAgentsSessionEvent;
import java.util.Set;

/** Put your own policy here, and test it with `agents-mock approvals`. What is not listed is denied. */
final class Policy {
    /** Whole commands, never their starts. */
    private static final Set<String> SAFE_COMMANDS = Set.of("ls", "pwd", "git status");

    static boolean isAllowed(BetaManagedAgentsSessionEvent call) {
        if (call.isAgentToolUse()) {
            var use = call.asAgentToolUse();
            JsonValue command = use.input()._additionalProperties().get("command");
            return use.name().equals("bash") && SAFE_COMMANDS.stream().map(JsonValue::from).anyMatch(safe -> safe.equals(command));
        }
        if (call.isAgentMcpToolUse()) {
            var use = call.asAgentMcpToolUse();
            return use.mcpServerName().equals("tracker") && use.name().equals("list_issues");
        }
        return call.asAgentCustomToolUse().name().equals("lookup_customer");
    }
}
