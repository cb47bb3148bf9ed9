package sdk

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	. "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"
)

var (
	ctx    = context.Background()
	client = NewClient(option.WithMaxRetries(0))
	beta   = client.Beta
)

const askingToolset = `{"type": "agent_toolset_20260401", "default_config": {"permission_policy": {"type": "always_ask"}}}`

func newAgent() *BetaManagedAgentsAgent {
	return checked(beta.Agents.New(ctx, from[BetaAgentNewParams](`{
		"name": "Ops", "model": {"id": "claude-opus-5-5"}, "system": "Be brief.", "metadata": {"team": "a"},
		"mcp_servers": [{"type": "url", "name": "hub", "url": "https://mcp.example.com"}],
		"skills": [{"type": "anthropic", "skill_id": "pdf"}],
		"multiagent": {"type": "coordinator", "agents": [{"type": "self"}]},
		"tools": [%s, {"type": "mcp_toolset", "mcp_server_name": "hub", "configs": [{"name": "list", "enabled": false}]},
			{"type": "custom", "name": "lookup", "description": "Looks up", "input_schema": {"type": "object"}}]}`, askingToolset)))
}

func newEnvironment() *BetaEnvironment {
	return checked(beta.Environments.New(ctx, from[BetaEnvironmentNewParams](`{"name": "Test", "config": {"type": "cloud",
		"networking": {"type": "limited", "allow_mcp_servers": true, "allowed_hosts": ["example.com"]}}}`)))
}

func newSession(more string) *BetaManagedAgentsSession {
	const body = `{"agent": %q, "environment_id": %q %s}`
	return checked(beta.Sessions.New(ctx, from[BetaSessionNewParams](body, newAgent().ID, newEnvironment().ID, more)))
}

func send(sessionID, event string, values ...any) {
	checked(beta.Sessions.Events.Send(ctx, sessionID, from[BetaSessionEventSendParams](`{"events": [`+event+`]}`, values...)))
}

func say(sessionID, text string) {
	send(sessionID, `{"type": "user.message", "content": [{"type": "text", "text": %q}]}`, text)
}

// readUntil checks each event, and returns the first whose JSON has this text.
func readUntil[T interface{ RawJSON() string }](stream *ssestream.Stream[T], text string) T {
	for stream.Next() {
		if event := checked(stream.Current(), nil); strings.Contains(event.RawJSON(), text) {
			return event
		}
	}
	panic(fmt.Sprintf("the stream ended with no %s: %v", text, stream.Err()))
}

func expect[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAgents(t *testing.T) {
	id := newAgent().ID
	expect(t, checked(beta.Agents.Update(ctx, id, BetaAgentUpdateParams{Name: String("New")})).Version, 2)
	expect(t, checked(beta.Agents.Get(ctx, id, BetaAgentGetParams{Version: Int(1)})).Name, "Ops")
	expect(t, len(checked(beta.Agents.Versions.List(ctx, id, BetaAgentVersionListParams{})).Data), 2)
	expect(t, checked(beta.Agents.List(ctx, BetaAgentListParams{Limit: Int(1)})).Data[0].ID, id)
	expect(t, checked(beta.Agents.Archive(ctx, id, BetaAgentArchiveParams{})).ArchivedAt.IsZero(), false)
}

func TestEnvironments(t *testing.T) {
	id := newEnvironment().ID
	checked(beta.Environments.Update(ctx, id, BetaEnvironmentUpdateParams{Name: String("New")}))
	expect(t, checked(beta.Environments.Get(ctx, id, BetaEnvironmentGetParams{})).Name, "New")
	checked(beta.Environments.List(ctx, BetaEnvironmentListParams{}))
	checked(beta.Environments.Archive(ctx, id, BetaEnvironmentArchiveParams{}))
	expect(t, checked(beta.Environments.Delete(ctx, id, BetaEnvironmentDeleteParams{})).ID, id)
}

func TestWork(t *testing.T) {
	environment, key, work := os.Getenv("SELF_HOSTED_ID"), option.WithAPIKey(os.Getenv("SELF_HOSTED_KEY")), beta.Environments.Work
	session := checked(beta.Sessions.New(ctx, from[BetaSessionNewParams](`{"agent": %q, "environment_id": %q}`, newAgent().ID, environment)))
	say(session.ID, "Hello")
	expect(t, checked(work.Stats(ctx, environment, BetaEnvironmentWorkStatsParams{})).Depth, 1)
	id := checked(work.Poll(ctx, environment, BetaEnvironmentWorkPollParams{}, key)).ID
	checked(work.Ack(ctx, id, BetaEnvironmentWorkAckParams{EnvironmentID: environment}, key))
	expect(t, checked(work.Heartbeat(ctx, id, BetaEnvironmentWorkHeartbeatParams{EnvironmentID: environment}, key)).LeaseExtended, true)
	update := BetaSelfHostedWorkUpdateRequestParam{Metadata: map[string]string{"a": "b"}}
	checked(work.Update(ctx, id, BetaEnvironmentWorkUpdateParams{EnvironmentID: environment, BetaSelfHostedWorkUpdateRequest: update}))
	expect(t, checked(work.Get(ctx, id, BetaEnvironmentWorkGetParams{EnvironmentID: environment})).Metadata["a"], "b")
	checked(work.List(ctx, environment, BetaEnvironmentWorkListParams{}, key))
	checked(work.Stop(ctx, id, BetaEnvironmentWorkStopParams{EnvironmentID: environment}, key))
	expect(t, checked(work.Poll(ctx, environment, BetaEnvironmentWorkPollParams{}, key)), nil)
	checked(beta.Sessions.Events.List(ctx, session.ID, BetaSessionEventListParams{}))
}

func TestSessions(t *testing.T) {
	id := newSession(`, "title": "Old", "budget": {"type": "limit", "max_list_cost": {"amount": "900", "currency": "USD"}}`).ID
	previews := BetaSessionEventStreamParams{EventDeltas: []BetaManagedAgentsDeltaType{"agent.message", "agent.thinking"}}
	stream := beta.Sessions.Events.StreamEvents(ctx, id, previews)
	defer stream.Close()
	say(id, "@call bash {}")
	call := readUntil(stream, "session.status_idle").StopReason.EventIDs[0]
	send(id, `{"type": "user.tool_confirmation", "tool_use_id": %q, "result": "allow"}`, call)
	readUntil(stream, "event_delta")
	expect(t, readUntil(stream, "session.status_idle").StopReason.Type, "end_turn")
	checked(beta.Sessions.Update(ctx, id, BetaSessionUpdateParams{Title: String("New")}))
	expect(t, checked(beta.Sessions.Get(ctx, id, BetaSessionGetParams{})).Title, "New")
	idle := BetaSessionListParams{Statuses: []string{"idle"}, Limit: Int(1)}
	expect(t, checked(beta.Sessions.List(ctx, idle)).Data[0].ID, id)
	checked(beta.Sessions.Archive(ctx, id, BetaSessionArchiveParams{}))
	readUntil(stream, "session.status_terminated")

	other := newSession("").ID
	stream = beta.Sessions.Events.StreamEvents(ctx, other, previews)
	checked(beta.Sessions.Delete(ctx, other, BetaSessionDeleteParams{}))
	readUntil(stream, "session.deleted")
}

func TestEveryTypeOfEvent(t *testing.T) {
	id, types := os.Getenv("EVERY_EVENT_SESSION_ID"), map[string]bool{}
	checked(beta.Sessions.Get(ctx, id, BetaSessionGetParams{}))
	checked(beta.Sessions.Threads.List(ctx, id, BetaSessionThreadListParams{}))
	events := beta.Sessions.Events.ListAutoPaging(ctx, id, BetaSessionEventListParams{Limit: Int(20)})
	for events.Next() {
		types[checked(events.Current(), nil).Type] = true
	}
	expect(t, events.Err(), nil)
	expect(t, len(types) > 30, true)
}

func TestThreads(t *testing.T) {
	session, threads := newSession("").ID, beta.Sessions.Threads
	primary := checked(threads.List(ctx, session, BetaSessionThreadListParams{})).Data[0].ID
	stream := threads.Events.StreamEvents(ctx, primary, BetaSessionThreadEventStreamParams{SessionID: session})
	defer stream.Close()
	say(session, "delegate")
	child := readUntil(stream, "session.thread_created").SessionThreadID
	readUntil(stream, "session.status_idle")
	expect(t, checked(threads.Get(ctx, child, BetaSessionThreadGetParams{SessionID: session})).ParentThreadID, primary)
	checked(threads.Events.List(ctx, child, BetaSessionThreadEventListParams{SessionID: session}))
	expect(t, checked(threads.Archive(ctx, child, BetaSessionThreadArchiveParams{SessionID: session})).Status, "terminated")
}

func TestFilesAndMounts(t *testing.T) {
	file := checked(beta.Files.Upload(ctx, BetaFileUploadParams{File: File(strings.NewReader("a,b"), "café.csv", "text/csv")})).ID
	expect(t, checked(beta.Files.GetMetadata(ctx, file, BetaFileGetMetadataParams{})).Filename, "café.csv")
	session := newSession(`, "resources": [{"type": "github_repository", "url": "https://github.com/a/b", "authorization_token": "t"}]`)
	mounts, repository := beta.Sessions.Resources, session.Resources[0].ID
	added := BetaSessionResourceAddParams{BetaManagedAgentsFileResourceParams: BetaManagedAgentsFileResourceParams{FileID: file}}
	mount := checked(mounts.Add(ctx, session.ID, added)).ID
	checked(mounts.Get(ctx, mount, BetaSessionResourceGetParams{SessionID: session.ID}))
	checked(mounts.Update(ctx, repository, BetaSessionResourceUpdateParams{SessionID: session.ID, AuthorizationToken: "u"}))
	expect(t, len(checked(mounts.List(ctx, session.ID, BetaSessionResourceListParams{})).Data), 2)
	checked(mounts.Delete(ctx, mount, BetaSessionResourceDeleteParams{SessionID: session.ID}))
	checked(beta.Files.Delete(ctx, file, BetaFileDeleteParams{}))

	say(session.ID, "write a report")
	checked(beta.Sessions.Events.List(ctx, session.ID, BetaSessionEventListParams{}))
	outputs := BetaFileListParams{ScopeID: String(session.ID), Betas: []AnthropicBeta{"managed-agents-2026-04-01"}}
	output := checked(beta.Files.List(ctx, outputs)).Data[0].ID
	expect(t, string(checked(io.ReadAll(checked(beta.Files.Download(ctx, output, BetaFileDownloadParams{})).Body))), "Done")
}

func TestVaults(t *testing.T) {
	vault, credentials := checked(beta.Vaults.New(ctx, BetaVaultNewParams{DisplayName: "Old"})).ID, beta.Vaults.Credentials
	checked(beta.Vaults.Update(ctx, vault, BetaVaultUpdateParams{DisplayName: String("New")}))
	expect(t, checked(beta.Vaults.Get(ctx, vault, BetaVaultGetParams{})).DisplayName, "New")
	var id string
	for _, auth := range []string{
		`{"type": "static_bearer", "mcp_server_url": "https://a.example.com", "token": "t"}`,
		`{"type": "environment_variable", "secret_name": "TOKEN", "secret_value": "t", "networking": {"type": "unrestricted"}}`,
		`{"type": "mcp_oauth", "mcp_server_url": "https://b.example.com", "access_token": "t", "refresh": {"client_id": "c",
			"refresh_token": "r", "token_endpoint": "https://b.example.com/token", "token_endpoint_auth": {"type": "none"}}}`,
	} {
		id = checked(credentials.New(ctx, vault, from[BetaVaultCredentialNewParams](`{"auth": %s}`, auth))).ID
	}
	checked(credentials.Update(ctx, id, BetaVaultCredentialUpdateParams{VaultID: vault, DisplayName: String("Hub")}))
	expect(t, checked(credentials.Get(ctx, id, BetaVaultCredentialGetParams{VaultID: vault})).DisplayName, "Hub")
	expect(t, checked(credentials.MCPOAuthValidate(ctx, id, BetaVaultCredentialMCPOAuthValidateParams{VaultID: vault})).Status, "valid")
	expect(t, len(checked(credentials.List(ctx, vault, BetaVaultCredentialListParams{})).Data), 3)
	checked(credentials.Archive(ctx, id, BetaVaultCredentialArchiveParams{VaultID: vault}))
	checked(credentials.Delete(ctx, id, BetaVaultCredentialDeleteParams{VaultID: vault}))
	checked(beta.Vaults.List(ctx, BetaVaultListParams{}))
	checked(beta.Vaults.Archive(ctx, vault, BetaVaultArchiveParams{}))
	checked(beta.Vaults.Delete(ctx, vault, BetaVaultDeleteParams{}))
}

func TestSkills(t *testing.T) {
	files := func() []io.Reader {
		manifest := strings.NewReader("---\nname: notes\ndescription: Takes notes.\n---\n")
		return []io.Reader{File(manifest, "notes/SKILL.md", "text/markdown"), File(strings.NewReader("x"), "notes/more/a.txt", "text/plain")}
	}
	skill, versions := checked(beta.Skills.New(ctx, BetaSkillNewParams{Files: files()})).ID, beta.Skills.Versions
	version := checked(versions.New(ctx, skill, BetaSkillVersionNewParams{Files: files()})).ID
	expect(t, checked(beta.Skills.Get(ctx, skill, BetaSkillGetParams{})).LatestVersionID, version)
	checked(versions.Get(ctx, version, BetaSkillVersionGetParams{SkillID: skill}))
	zip := checked(io.ReadAll(checked(versions.Download(ctx, version, BetaSkillVersionDownloadParams{SkillID: skill})).Body))
	expect(t, strings.Contains(string(zip), "notes/more/a.txt"), true)
	expect(t, len(checked(versions.List(ctx, skill, BetaSkillVersionListParams{})).Data), 2)
	checked(versions.Delete(ctx, version, BetaSkillVersionDeleteParams{SkillID: skill}))
	checked(beta.Skills.List(ctx, BetaSkillListParams{}))
	checked(beta.Skills.Delete(ctx, skill, BetaSkillDeleteParams{}))
}

func TestMemory(t *testing.T) {
	stores := beta.MemoryStores
	store := checked(stores.New(ctx, BetaMemoryStoreNewParams{Name: "Old"})).ID
	checked(stores.Update(ctx, store, BetaMemoryStoreUpdateParams{Name: String("New")}))
	expect(t, checked(stores.Get(ctx, store, BetaMemoryStoreGetParams{})).Name, "New")
	newSession(`, "resources": [{"type": "memory_store", "memory_store_id": "` + store + `"}]`)
	memory := checked(stores.Memories.New(ctx, store, from[BetaMemoryStoreMemoryNewParams](`{"path": "/a/b.md", "content": "old"}`)))
	checked(stores.Memories.Update(ctx, memory.ID, BetaMemoryStoreMemoryUpdateParams{MemoryStoreID: store, Content: String("new")}))
	expect(t, checked(stores.Memories.Get(ctx, memory.ID, BetaMemoryStoreMemoryGetParams{MemoryStoreID: store})).Content, "new")
	expect(t, checked(stores.Memories.List(ctx, store, BetaMemoryStoreMemoryListParams{Depth: Int(1)})).Data[0].Path, "/a/")
	checked(stores.MemoryVersions.Get(ctx, memory.MemoryVersionID, BetaMemoryStoreMemoryVersionGetParams{MemoryStoreID: store}))
	checked(stores.MemoryVersions.Redact(ctx, memory.MemoryVersionID, BetaMemoryStoreMemoryVersionRedactParams{MemoryStoreID: store}))
	checked(stores.Memories.Delete(ctx, memory.ID, BetaMemoryStoreMemoryDeleteParams{MemoryStoreID: store}))
	expect(t, len(checked(stores.MemoryVersions.List(ctx, store, BetaMemoryStoreMemoryVersionListParams{})).Data), 3)
	checked(stores.List(ctx, BetaMemoryStoreListParams{}))
	checked(stores.Archive(ctx, store, BetaMemoryStoreArchiveParams{}))
	checked(stores.Delete(ctx, store, BetaMemoryStoreDeleteParams{}))
}

func TestDeployments(t *testing.T) {
	id := checked(beta.Deployments.New(ctx, from[BetaDeploymentNewParams](`{"name": "Old", "agent": %q, "environment_id": %q,
		"schedule": {"type": "cron", "expression": "0 3 1 1 *", "timezone": "UTC"},
		"initial_events": [{"type": "user.message", "content": [{"type": "text", "text": "Hello"}]}]}`, newAgent().ID, newEnvironment().ID))).ID
	checked(beta.Deployments.Update(ctx, id, BetaDeploymentUpdateParams{Name: String("New")}))
	expect(t, checked(beta.Deployments.Get(ctx, id, BetaDeploymentGetParams{})).Name, "New")
	expect(t, checked(beta.Deployments.Pause(ctx, id, BetaDeploymentPauseParams{})).Status, "paused")
	checked(beta.Deployments.Unpause(ctx, id, BetaDeploymentUnpauseParams{}))
	run := checked(beta.Deployments.Run(ctx, id, BetaDeploymentRunParams{})).ID
	checked(beta.Sessions.Get(ctx, checked(beta.DeploymentRuns.Get(ctx, run, BetaDeploymentRunGetParams{})).SessionID, BetaSessionGetParams{}))
	expect(t, checked(beta.DeploymentRuns.List(ctx, BetaDeploymentRunListParams{})).Data[0].ID, run)
	checked(beta.Deployments.List(ctx, BetaDeploymentListParams{}))
	checked(beta.Deployments.Archive(ctx, id, BetaDeploymentArchiveParams{}))
}

func TestDreams(t *testing.T) {
	store := checked(beta.MemoryStores.New(ctx, BetaMemoryStoreNewParams{Name: "Notes"})).ID
	id := checked(beta.Dreams.New(ctx, from[BetaDreamNewParams](`{"model": "claude-opus-5-5", "inputs": [
		{"type": "memory_store", "memory_store_id": %q}, {"type": "sessions", "session_ids": [%q]}]}`, store, newSession("").ID))).ID
	expect(t, checked(beta.Dreams.Get(ctx, id, BetaDreamGetParams{})).Status, "pending")
	expect(t, checked(beta.Dreams.Cancel(ctx, id, BetaDreamCancelParams{})).Status, "canceled")
	checked(beta.Dreams.List(ctx, BetaDreamListParams{}))
	checked(beta.Dreams.Archive(ctx, id, BetaDreamArchiveParams{}))
}
