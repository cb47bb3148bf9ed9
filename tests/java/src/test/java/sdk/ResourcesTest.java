package sdk;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.anthropic.client.AnthropicClient;
import com.anthropic.client.okhttp.AnthropicOkHttpClient;
import com.anthropic.core.MultipartField;
import com.anthropic.core.ObjectMappers;
import com.anthropic.errors.AnthropicInvalidDataException;
import com.anthropic.models.beta.agents.*;
import com.anthropic.models.beta.deployments.*;
import com.anthropic.models.beta.dreams.*;
import com.anthropic.models.beta.environments.*;
import com.anthropic.models.beta.environments.work.*;
import com.anthropic.models.beta.files.*;
import com.anthropic.models.beta.memorystores.*;
import com.anthropic.models.beta.memorystores.memories.*;
import com.anthropic.models.beta.memorystores.memoryversions.*;
import com.anthropic.models.beta.sessions.*;
import com.anthropic.models.beta.sessions.events.*;
import com.anthropic.models.beta.sessions.resources.*;
import com.anthropic.models.beta.sessions.threads.*;
import com.anthropic.models.beta.skills.*;
import com.anthropic.models.beta.skills.versions.*;
import com.anthropic.models.beta.vaults.*;
import com.anthropic.models.beta.vaults.credentials.*;
import com.anthropic.services.blocking.BetaService;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.Iterator;
import java.util.List;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;

/** Holds the mock to the official Java SDK. tests/python/test_java.py starts the server and runs these. */
class ResourcesTest {
    static final AnthropicClient CLIENT = AnthropicOkHttpClient.builder().fromEnv().responseValidation(true).maxRetries(0).build();
    static final BetaService BETA = CLIENT.beta();

    /** Fills one of the SDK's types, from JSON with single quotes. */
    static <T> T from(Class<T> type, String format, Object... values) {
        try {
            return ObjectMappers.jsonMapper().readValue(format.formatted(values).replace('\'', '"'), type);
        } catch (Exception error) {
            throw new AssertionError(error);
        }
    }

    static String newAgent() {
        var body = from(AgentCreateParams.Body.class, """
            {'name': 'Ops', 'model': {'id': 'claude-opus-5-5'}, 'system': 'Be brief.', 'metadata': {'team': 'a'},
             'mcp_servers': [{'type': 'url', 'name': 'hub', 'url': 'https://mcp.example.com'}],
             'skills': [{'type': 'anthropic', 'skill_id': 'pdf'}],
             'multiagent': {'type': 'coordinator', 'agents': [{'type': 'self'}]},
             'tools': [{'type': 'agent_toolset_20260401', 'default_config': {'permission_policy': {'type': 'always_ask'}},
                        'configs': [{'name': 'web_fetch', 'permission_policy': {'type': 'auto'}}]},
                       {'type': 'mcp_toolset', 'mcp_server_name': 'hub', 'configs': [{'name': 'list', 'enabled': false}]},
                       {'type': 'custom', 'name': 'lookup', 'description': 'Looks up', 'input_schema': {'type': 'object'}}]}""");
        return BETA.agents().create(AgentCreateParams.builder().body(body).build()).id();
    }

    static String newEnvironment() {
        var body = from(EnvironmentCreateParams.Body.class, """
            {'name': 'Test', 'config': {'type': 'cloud', 'networking': {'type': 'limited', 'allow_mcp_servers': true}}}""");
        return BETA.environments().create(EnvironmentCreateParams.builder().body(body).build()).id();
    }

    static BetaManagedAgentsSession newSession(String more) {
        var body = from(SessionCreateParams.Body.class, "{'agent': '%s', 'environment_id': '%s' %s}", newAgent(), newEnvironment(), more);
        return BETA.sessions().create(SessionCreateParams.builder().body(body).build());
    }

    static void say(String session, String text) {
        var message = BetaManagedAgentsUserMessageEventParams.builder().addTextContent(text).build();
        BETA.sessions().events().send(session, EventSendParams.builder().addEvent(message).build());
    }

    static <T> T readUntil(Iterator<T> stream, Predicate<T> isWanted) {
        while (true) {
            T event = stream.next();
            if (isWanted.test(event)) {
                return event;
            }
        }
    }

    static MultipartField<InputStream> file(String name, String text) {
        InputStream bytes = new ByteArrayInputStream(text.getBytes(StandardCharsets.UTF_8));
        return MultipartField.<InputStream>builder().value(bytes).filename(name).build();
    }

    @Test
    void theCheckFindsAWrongResponse() {
        assertThrows(AnthropicInvalidDataException.class, () -> BETA.sessions().events().list(System.getenv("WRONG_EVENT_SESSION_ID")));
    }

    @Test
    void agents() {
        var agents = BETA.agents();
        String id = newAgent();
        assertEquals(2, agents.update(id, AgentUpdateParams.builder().name("New").build()).version());
        assertEquals("Ops", agents.retrieve(id, AgentRetrieveParams.builder().version(1).build()).name());
        assertEquals(2, agents.versions().list(id).data().size());
        assertEquals(id, agents.list().data().get(0).id());
        assertTrue(agents.archive(id).archivedAt().isPresent());
    }

    @Test
    void environments() {
        var environments = BETA.environments();
        String id = newEnvironment();
        environments.update(id, EnvironmentUpdateParams.builder().name("New").build());
        assertEquals("New", environments.retrieve(id).name());
        environments.list();
        environments.archive(id);
        environments.delete(id);
    }

    @Test
    void work() {
        String environment = System.getenv("SELF_HOSTED_ID");
        var work = BETA.environments().work();
        var worker = AnthropicOkHttpClient.builder().fromEnv().apiKey(System.getenv("SELF_HOSTED_KEY")).responseValidation(true).build()
                .beta().environments().work();
        say(BETA.sessions().create(SessionCreateParams.builder().agent(newAgent()).environmentId(environment).build()).id(), "Hello");
        assertEquals(1, work.stats(environment).depth());
        String id = worker.poll(environment).orElseThrow().id();
        worker.ack(id, WorkAckParams.builder().environmentId(environment).build());
        assertTrue(worker.heartbeat(id, WorkHeartbeatParams.builder().environmentId(environment).build()).leaseExtended());
        var update = from(BetaSelfHostedWorkUpdateRequest.class, "{'metadata': {'a': 'b'}}");
        work.update(id, WorkUpdateParams.builder().environmentId(environment).betaSelfHostedWorkUpdateRequest(update).build());
        work.retrieve(id, WorkRetrieveParams.builder().environmentId(environment).build());
        worker.list(environment);
        var stop = BetaSelfHostedWorkStopRequest.builder().force(true).build();
        worker.stop(id, WorkStopParams.builder().environmentId(environment).betaSelfHostedWorkStopRequest(stop).build());
        assertTrue(worker.poll(environment).isEmpty());
    }

    @Test
    void sessions() {
        var sessions = BETA.sessions();
        String id = newSession(", 'budget': {'type': 'limit', 'max_list_cost': {'amount': '900', 'currency': 'USD'}}").id();
        var previews = EventStreamParams.builder().addEventDelta(BetaManagedAgentsDeltaType.AGENT_MESSAGE).build();
        try (var response = sessions.events().streamStreaming(id, previews)) {
            var stream = response.stream().iterator();
            say(id, "@call bash {}");
            String call = readUntil(stream, event -> event.isAgentToolUse()).asAgentToolUse().id();
            var allow = from(EventSendParams.Body.class, "{'events': [{'type': 'user.tool_confirmation', 'tool_use_id': '%s', 'result': 'allow'}]}", call);
            sessions.events().send(id, EventSendParams.builder().body(allow).build());
            readUntil(stream, event -> event.isEventDelta());
            assertTrue(readUntil(stream, event -> event.isSessionStatusIdle()).asSessionStatusIdle().stopReason().isEndTurn());
            sessions.update(id, SessionUpdateParams.builder().title("New").build());
            assertEquals("New", sessions.retrieve(id).title().orElseThrow());
            assertEquals(id, sessions.list(SessionListParams.builder().addStatus(SessionListParams.Status.IDLE).limit(1).build()).data().get(0).id());
            sessions.archive(id);
            readUntil(stream, event -> event.isSessionStatusTerminated());
        }
        String other = newSession("").id();
        try (var response = sessions.events().streamStreaming(other)) {
            sessions.delete(other);
            readUntil(response.stream().iterator(), event -> event.isSessionDeleted());
        }
    }

    @Test
    void everyTypeOfEvent() {
        String id = System.getenv("EVERY_EVENT_SESSION_ID");
        BETA.sessions().retrieve(id);
        BETA.sessions().threads().list(id);
        var events = BETA.sessions().events().list(id, EventListParams.builder().limit(20).build()).autoPager().stream();
        assertTrue(events.map(event -> event.type()).distinct().count() > 30);
    }

    @Test
    void threads() {
        var threads = BETA.sessions().threads();
        String session = newSession("").id();
        String primary = threads.list(session).data().get(0).id();
        var streamed = com.anthropic.models.beta.sessions.threads.events.EventStreamParams.builder().sessionId(session).build();
        try (var response = threads.events().streamStreaming(primary, streamed)) {
            var stream = response.stream().iterator();
            say(session, "delegate");
            String child = readUntil(stream, event -> event.isSessionThreadCreated()).asSessionThreadCreated().sessionThreadId();
            readUntil(stream, event -> event.isSessionStatusIdle());
            assertEquals(primary, threads.retrieve(child, ThreadRetrieveParams.builder().sessionId(session).build()).parentThreadId().orElseThrow());
            threads.events().list(child, com.anthropic.models.beta.sessions.threads.events.EventListParams.builder().sessionId(session).build());
            threads.archive(child, ThreadArchiveParams.builder().sessionId(session).build());
        }
    }

    @Test
    void filesAndMounts() throws Exception {
        var files = BETA.files();
        var mounts = BETA.sessions().resources();
        String file = files.upload(FileUploadParams.builder().file(file("café.csv", "a,b")).build()).id();
        assertEquals("café.csv", files.retrieveMetadata(file).filename());
        var created = newSession(", 'resources': [{'type': 'github_repository', 'url': 'https://github.com/a/b', 'authorization_token': 't'}]");
        String session = created.id();
        var mounted = BetaManagedAgentsFileResourceParams.builder().fileId(file).build();
        String mount = mounts.add(session, ResourceAddParams.builder().betaManagedAgentsFileResourceParams(mounted).build()).id();
        mounts.retrieve(mount, ResourceRetrieveParams.builder().sessionId(session).build());
        String repository = created.resources().get(0).asGitHubRepository().id();
        mounts.update(repository, ResourceUpdateParams.builder().sessionId(session).authorizationToken("u").build());
        assertEquals(2, mounts.list(session).data().size());
        mounts.delete(mount, ResourceDeleteParams.builder().sessionId(session).build());
        files.delete(file);

        say(session, "write a report");
        BETA.sessions().events().list(session);
        String output = files.list(FileListParams.builder().scopeId(session).addBeta("managed-agents-2026-04-01").build()).data().get(0).id();
        try (var download = files.download(output)) {
            assertEquals("Done", new String(download.body().readAllBytes(), StandardCharsets.UTF_8));
        }
    }

    @Test
    void vaults() {
        var vaults = BETA.vaults();
        var credentials = vaults.credentials();
        String vault = vaults.create(VaultCreateParams.builder().displayName("Old").build()).id();
        vaults.update(vault, VaultUpdateParams.builder().displayName("New").build());
        assertEquals("New", vaults.retrieve(vault).displayName());
        String id = "";
        for (String auth : List.of(
                "{'type': 'static_bearer', 'mcp_server_url': 'https://a.example.com', 'token': 't'}",
                "{'type': 'environment_variable', 'secret_name': 'TOKEN', 'secret_value': 't', 'networking': {'type': 'unrestricted'}}",
                "{'type': 'mcp_oauth', 'mcp_server_url': 'https://b.example.com', 'access_token': 't'}")) {
            var body = from(CredentialCreateParams.Body.class, "{'auth': %s}", auth);
            id = credentials.create(vault, CredentialCreateParams.builder().body(body).build()).id();
        }
        credentials.update(id, CredentialUpdateParams.builder().vaultId(vault).displayName("Hub").build());
        credentials.retrieve(id, CredentialRetrieveParams.builder().vaultId(vault).build());
        credentials.mcpOAuthValidate(id, CredentialMcpOAuthValidateParams.builder().vaultId(vault).build());
        assertEquals(3, credentials.list(vault).data().size());
        credentials.archive(id, CredentialArchiveParams.builder().vaultId(vault).build());
        credentials.delete(id, CredentialDeleteParams.builder().vaultId(vault).build());
        vaults.list();
        vaults.archive(vault);
        vaults.delete(vault);
    }

    @Test
    void skills() throws Exception {
        var skills = BETA.skills();
        String manifest = "---\nname: notes\ndescription: Takes notes.\n---\n";
        String skill = skills.create(SkillCreateParams.builder().addFile(file("notes/SKILL.md", manifest)).build()).id();
        var second = VersionCreateParams.builder().addFile(file("notes/SKILL.md", manifest)).addFile(file("notes/more/a.txt", "x"));
        String version = skills.versions().create(skill, second.build()).id();
        assertEquals(version, skills.retrieve(skill).latestVersionId());
        skills.versions().retrieve(version, VersionRetrieveParams.builder().skillId(skill).build());
        try (var zip = skills.versions().download(version, VersionDownloadParams.builder().skillId(skill).build())) {
            assertTrue(new String(zip.body().readAllBytes(), StandardCharsets.ISO_8859_1).contains("notes/more/a.txt"));
        }
        assertEquals(2, skills.versions().list(skill).data().size());
        skills.versions().delete(version, VersionDeleteParams.builder().skillId(skill).build());
        skills.list();
        skills.delete(skill);
    }

    @Test
    void memory() {
        var stores = BETA.memoryStores();
        String store = stores.create(MemoryStoreCreateParams.builder().name("Old").build()).id();
        stores.update(store, MemoryStoreUpdateParams.builder().name("New").build());
        assertEquals("New", stores.retrieve(store).name());
        newSession(", 'resources': [{'type': 'memory_store', 'memory_store_id': '" + store + "'}]");
        var memory = stores.memories().create(store, MemoryCreateParams.builder().path("/a/b.md").content("old").build());
        stores.memories().update(memory.id(), MemoryUpdateParams.builder().memoryStoreId(store).content("new").build());
        stores.memories().retrieve(memory.id(), MemoryRetrieveParams.builder().memoryStoreId(store).build());
        assertTrue(stores.memories().list(store, MemoryListParams.builder().depth(1).build()).data().get(0).isMemoryPrefix());
        stores.memoryVersions().retrieve(memory.memoryVersionId(), MemoryVersionRetrieveParams.builder().memoryStoreId(store).build());
        stores.memoryVersions().redact(memory.memoryVersionId(), MemoryVersionRedactParams.builder().memoryStoreId(store).build());
        stores.memories().delete(memory.id(), MemoryDeleteParams.builder().memoryStoreId(store).build());
        assertEquals(3, stores.memoryVersions().list(store).data().size());
        stores.list();
        stores.archive(store);
        stores.delete(store);
    }

    @Test
    void deployments() {
        var deployments = BETA.deployments();
        var body = from(DeploymentCreateParams.Body.class, """
            {'name': 'Old', 'agent': '%s', 'environment_id': '%s', 'schedule': {'type': 'cron', 'expression': '0 3 1 1 *', 'timezone': 'UTC'},
             'initial_events': [{'type': 'user.message', 'content': [{'type': 'text', 'text': 'Hello'}]}]}""", newAgent(), newEnvironment());
        String id = deployments.create(DeploymentCreateParams.builder().body(body).build()).id();
        deployments.update(id, DeploymentUpdateParams.builder().name("New").build());
        assertEquals("New", deployments.retrieve(id).name());
        deployments.pause(id);
        deployments.unpause(id);
        String run = deployments.run(id).id();
        BETA.sessions().retrieve(BETA.deploymentRuns().retrieve(run).sessionId().orElseThrow());
        assertEquals(run, BETA.deploymentRuns().list().data().get(0).id());
        deployments.list();
        deployments.archive(id);
    }

    @Test
    void dreams() {
        var dreams = BETA.dreams();
        String store = BETA.memoryStores().create(MemoryStoreCreateParams.builder().name("Notes").build()).id();
        var body = from(DreamCreateParams.Body.class, """
            {'model': 'claude-opus-5-5', 'inputs': [{'type': 'memory_store', 'memory_store_id': '%s'},
                                                    {'type': 'sessions', 'session_ids': ['%s']}]}""", store, newSession("").id());
        String id = dreams.create(DreamCreateParams.builder().body(body).build()).id();
        assertEquals(BetaDreamStatus.PENDING, dreams.retrieve(id).status());
        assertEquals(BetaDreamStatus.CANCELED, dreams.cancel(id).status());
        dreams.list();
        dreams.archive(id);
    }
}
