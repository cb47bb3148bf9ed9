package main

import (
	"bufio"
	"cmp"
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
)

// The files in testdata/ give these ids.
const agentID, environmentID = "agent_01TestAgent1111111111111", "env_01TestSandbox11111111111"

// startMock points the SDK at a new server. When the test ends, a finding fails it.
func startMock(t *testing.T) anthropic.Client {
	binary := cmp.Or(os.Getenv("AGENTS_MOCK_BIN"), "agents-mock")
	server := exec.Command(binary, "--port", "0", "--quiet", "--stop-with-stdin", "--fixtures", "testdata")
	stdin, _ := server.StdinPipe()
	stdout, _ := server.StdoutPipe()
	server.Stderr = os.Stderr
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stdin.Close(); server.Wait() })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal("agents-mock did not start")
	}
	t.Setenv("ANTHROPIC_BASE_URL", strings.TrimPrefix(strings.TrimSpace(line), "listening on "))
	t.Setenv("ANTHROPIC_API_KEY", "test")
	t.Setenv("ANTHROPIC_AUTH_TOKEN", "")

	mock := anthropic.NewClient()
	t.Cleanup(func() {
		var check struct {
			OK   bool   `json:"ok"`
			Text string `json:"text"`
		}
		if err := mock.Get(context.Background(), "_mock/check?needs_requests=true", nil, &check); err != nil || !check.OK {
			t.Error(check.Text, err)
		}
	})
	return mock
}

func TestADeployIsDenied(t *testing.T) {
	mock := startMock(t)
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	scenario := `{"steps": [{"calls": [{"tool": "bash", "input": {"command": "make deploy"}, "expect": "deny"}]}]}`
	if err := mock.Post(ctx, "_mock/scenarios", []byte(scenario), nil); err != nil {
		t.Fatal(err)
	}

	if err := run(ctx, agentID, environmentID, 1); err != nil {
		t.Fatal(err)
	}
}
