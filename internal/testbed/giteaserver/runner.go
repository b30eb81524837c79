package giteaserver

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
)

// Runner is a registered runner. Its JSON is a .runner state file.
type Runner struct {
	ID      int64    `json:"id"`
	UUID    string   `json:"uuid"`
	Name    string   `json:"name"`
	Token   string   `json:"token"` // the runner's own secret
	Address string   `json:"address"`
	Labels  []string `json:"labels"`
}

// Register does what a runner does with a registration token.
func (s *Server) Register(registrationToken, name string) (Runner, error) {
	return Register(s.URL, registrationToken, name)
}

// Register registers a runner with any server that speaks Gitea's runner protocol.
func Register(url, registrationToken, name string) (Runner, error) {
	body, err := json.Marshal(map[string]string{"name": name, "token": registrationToken})
	if err != nil {
		return Runner{}, err
	}
	response, err := http.Post(
		url+"/api/actions/runner.v1.RunnerService/Register",
		"application/json",
		bytes.NewReader(body),
	)
	if err != nil {
		return Runner{}, err
	}
	defer response.Body.Close()
	var answer struct {
		Message string
		Runner  struct {
			ID          int64 `json:"id,string"`
			UUID, Token string
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return Runner{}, fmt.Errorf("register: HTTP %d: %w", response.StatusCode, err)
	}
	if response.StatusCode != http.StatusOK {
		return Runner{}, fmt.Errorf("register: HTTP %d: %s", response.StatusCode, answer.Message)
	}
	return Runner{
		ID:      answer.Runner.ID,
		UUID:    answer.Runner.UUID,
		Name:    name,
		Token:   answer.Runner.Token,
		Address: url,
		Labels:  []string{"test:host"},
	}, nil
}
