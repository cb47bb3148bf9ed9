package example;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.anthropic.client.okhttp.AnthropicOkHttpClient;
import com.anthropic.core.ObjectMappers;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ServiceTest {
    private Process mock;
    private String url;

    @BeforeEach
    void startTheMock() throws Exception {
        var binary = System.getenv().getOrDefault("AGENTS_MOCK_BIN", "agents-mock");
        var command = new ProcessBuilder(binary, "--port", "0", "--quiet", "--stop-with-stdin", "--fixtures", "src/test/fixtures");
        mock = command.redirectError(ProcessBuilder.Redirect.INHERIT).start();
        url = mock.inputReader().readLine().replace("listening on ", "");
    }

    @AfterEach
    void failOnAFinding() throws Exception {
        try {
            var check = ObjectMappers.jsonMapper().readTree(control("GET", "check?needs_requests=true", ""));
            assertTrue(check.get("ok").asBoolean(), check.get("text").asText());
        } finally {
            mock.destroy();
        }
    }

    private String control(String method, String route, String body) throws Exception {
        var request = HttpRequest.newBuilder(URI.create(url + "/_mock/" + route)).header("x-api-key", "test");
        request.method(method, HttpRequest.BodyPublishers.ofString(body));
        var response = HttpClient.newHttpClient().send(request.build(), HttpResponse.BodyHandlers.ofString());
        assertEquals(200, response.statusCode(), response.body());
        return response.body();
    }

    @Test
    void aDeployIsDenied() throws Exception {
        control("POST", "scenarios", "steps: [{calls: [{tool: bash, input: {command: make deploy}, expect: deny}]}]");
        var client = AnthropicOkHttpClient.builder().baseUrl(url).apiKey("test").build();

        // The files in src/test/fixtures give these ids.
        var service = new Service(client, "agent_01TestAgent1111111111111", "env_01TestSandbox11111111111");
        service.startTask("Deploy").get(60, TimeUnit.SECONDS);
    }
}
