// Package preflight repairs a Gitea or Forgejo runner whose identity the forge
// no longer knows. Such a runner never registers again while its state file exists.
package preflight

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/transport"
	"runnergate.io/runnergate/internal/scope"
)

// UpdateLog for no task is the one signed-in call that changes nothing:
// Declare would overwrite the runner's labels, and FetchTask could take a job.
const probePath = "/api/actions/runner.v1.RunnerService/UpdateLog"

// Options say which file to check, and which forge may be asked about it.
type Options struct {
	StateFile string
	ForgeURLs []string // the forge's URL and its aliases
	CA        string   // PEM, trusted as well as the system's authorities
}

// state is the part of a .runner file that identifies the runner.
type state struct {
	UUID    string `json:"uuid"`
	Secret  string `json:"token"`
	Address string `json:"address"`
}

// Run renames the state file if the forge says that it does not know the
// runner, and says what it did. On an error the file has been left alone.
func Run(ctx context.Context, options Options) (string, error) {
	if options.StateFile == "" || len(options.ForgeURLs) == 0 {
		return "", errors.New("--state-file and --forge-url are both needed")
	}
	switch info, err := os.Stat(options.StateFile); {
	case err == nil && !info.Mode().IsRegular(): // opening a pipe would block the pod for ever
		return "", errors.New("the state file is not a regular file")
	case errors.Is(err, fs.ErrNotExist), err == nil && info.Size() == 0:
		return "there is no state yet, so the runner will register", nil
	}
	runner, err := readState(options.StateFile)
	if err != nil {
		return "", err
	}
	client, err := clientFor(runner.Address, options)
	if err != nil {
		return "", err
	}
	switch dead, err := probe(ctx, client, runner); {
	case err != nil:
		return "", err
	case !dead:
		return "the forge does not call the runner unregistered, so its state is kept", nil
	}
	renamed := options.StateFile + ".unregistered-" + time.Now().UTC().Format("20060102T150405.000000Z")
	if err := os.Rename(options.StateFile, renamed); err != nil {
		return "", fmt.Errorf("the forge calls the runner unregistered, but its state cannot be moved: %w", withoutPath(err))
	}
	return fmt.Sprintf("the forge calls the runner unregistered, so its state is now in %q "+
		"and it will register again", renamed), nil
}

func readState(path string) (state, error) {
	text, err := transport.File(func() ([]byte, error) { return config.ReadFile(path) }).Text()
	if err != nil {
		return state{}, fmt.Errorf("the state file cannot be read: %w", withoutPath(err))
	}
	var runner state
	// A JSON error would quote the file, which holds a secret.
	if json.Unmarshal([]byte(text), &runner) != nil ||
		!forge.LooksLikeToken(runner.UUID) || !forge.LooksLikeToken(runner.Secret) {
		return state{}, errors.New("the file is not the state of a Gitea or Forgejo runner")
	}
	return runner, nil
}

func withoutPath(err error) error {
	if cause := errors.Unwrap(err); cause != nil {
		return cause
	}
	return err
}

// clientFor refuses any other server: it would be sent the runner's secret,
// and would report any runner as unregistered.
func clientFor(address string, options Options) (*transport.Client, error) {
	own, err := scope.ParseAddress(address)
	if err != nil || !slices.ContainsFunc(options.ForgeURLs, func(url string) bool {
		allowed, err := scope.ParseAddress(url)
		return err == nil && allowed == own
	}) {
		return nil, errors.New("the address in the state file is not the forge's URL or one of its aliases")
	}
	network, err := transport.Network(strings.TrimSpace(options.CA))
	if err != nil {
		return nil, fmt.Errorf("the forge's CA cannot be used: %w", err)
	}
	return transport.New(address, network)
}

func probe(ctx context.Context, client *transport.Client, runner state) (dead bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*forge.Deadline)
	defer cancel()
	header := http.Header{"X-Runner-Uuid": {runner.UUID}, "X-Runner-Token": {runner.Secret}}
	response, err := client.Send(ctx, transport.Request{Method: http.MethodPost, Path: probePath, Header: header})
	if err != nil {
		return false, err
	}
	// Gitea answers 500 and "unknown"; Forgejo, since version 11, 401 and "unauthenticated".
	var answer struct{ Code, Message string }
	if response.Status != http.StatusUnauthorized && response.Status != http.StatusInternalServerError ||
		json.Unmarshal(response.Body, &answer) != nil || answer.Code == "" {
		return false, fmt.Errorf("the answer (HTTP %d) did not come from the forge's runner service", response.Status)
	}
	return strings.Contains(answer.Message, "unregistered runner"), nil
}
