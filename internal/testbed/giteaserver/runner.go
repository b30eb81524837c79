package giteaserver

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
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

// Registration is what a runner sends to register.
type Registration struct {
	Token     string   `json:"token"`
	Name      string   `json:"name"`
	Labels    []string `json:"labels,omitempty"`
	Ephemeral bool     `json:"ephemeral,omitempty"`
}

// Register registers a runner with any server that speaks Gitea's runner protocol.
func Register(url, registrationToken, name string) (Runner, error) {
	return Registration{Token: registrationToken, Name: name}.Send(url)
}

// Send is Register with labels, or for an ephemeral runner.
func (r Registration) Send(url string) (Runner, error) {
	var answer struct {
		Runner struct {
			ID          int64 `json:"id,string"`
			UUID, Token string
		}
	}
	runner := Runner{Name: r.Name, Address: url, Labels: []string{"test:host"}}
	if err := runner.call("Register", r, &answer); err != nil {
		return Runner{}, err
	}
	runner.ID, runner.UUID, runner.Token = answer.Runner.ID, answer.Runner.UUID, answer.Runner.Token
	return runner, nil
}

// FetchTask asks for a job, which also makes the runner online. It returns the task's ID, or 0 if there is none.
func (r Runner) FetchTask() (int64, error) {
	var answer struct {
		Task struct {
			ID int64 `json:"id,string"`
		}
	}
	err := r.call("FetchTask", struct{}{}, &answer)
	return answer.Task.ID, err
}

// UpdateLog reports on a task without adding lines, which makes the runner busy for some seconds.
func (r Runner) UpdateLog(task int64) error {
	return r.call("UpdateLog", map[string]int64{"task_id": task}, &struct{}{})
}

// FinishTask reports that a task has succeeded.
func (r Runner) FinishTask(task int64) error {
	state := json.RawMessage(fmt.Sprintf(`{"state":{"id":%d,"result":"RESULT_SUCCESS"}}`, task))
	return r.call("UpdateTask", state, &struct{}{})
}

func (r Runner) call(method string, message, answer any) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	url := r.Address + "/api/actions/runner.v1.RunnerService/" + method
	request, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "X-Runner-Uuid": {r.UUID}, "X-Runner-Token": {r.Token},
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s: HTTP %d: %s", method, response.StatusCode, text)
	}
	return json.NewDecoder(response.Body).Decode(answer)
}
