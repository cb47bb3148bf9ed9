package example;

import com.anthropic.client.AnthropicClient;
import com.anthropic.client.okhttp.AnthropicOkHttpClient;
import com.anthropic.models.beta.sessions.SessionCreateParams;
import com.anthropic.models.beta.sessions.SessionListParams;
import com.anthropic.models.beta.sessions.events.BetaManagedAgentsUserMessageEventParams;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** A service to copy: each POST to /tasks starts a session, with the request's body as its message. */
public final class Service {
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final AnthropicClient client;
    private final String agentId;
    private final String environmentId;

    public Service(AnthropicClient client, String agentId, String environmentId) {
        // A session waits for ever on a lost answer, so requests are worth more tries than the SDK's two.
        this.client = client.withOptions(options -> options.maxRetries(8));
        this.agentId = agentId;
        this.environmentId = environmentId;
    }

    /** The result is done when the turn has ended. */
    public Future<?> startTask(String text) {
        var message = BetaManagedAgentsUserMessageEventParams.builder().addTextContent(text).build();
        var session = SessionCreateParams.builder().agent(agentId).environmentId(environmentId).addInitialEvent(message);
        return watch(client.beta().sessions().create(session.build()).id());
    }

    /** The sessions' histories are the only store, so a restart loses nothing. */
    public void resumeTasks() {
        var own = SessionListParams.builder().agentId(agentId).build();
        client.beta().sessions().list(own).autoPager().forEach(session -> watch(session.id()));
    }

    private Future<?> watch(String sessionId) {
        return threads.submit(new Turn(client, sessionId));
    }

    public static void main(String[] arguments) throws IOException {
        var variables = System.getenv();
        var client = AnthropicOkHttpClient.fromEnv(); // reads ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY
        var service = new Service(client, variables.get("AGENTS_MOCK_AGENT_ID"), variables.get("AGENTS_MOCK_ENVIRONMENT_ID"));
        service.resumeTasks();

        var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(variables.getOrDefault("PORT", "8000")));
        var server = HttpServer.create(address, 256);
        server.createContext("/tasks", exchange -> {
            try (exchange) {
                service.startTask(new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8));
                exchange.sendResponseHeaders(202, -1);
            }
        });
        server.setExecutor(service.threads);
        server.start();
    }
}
