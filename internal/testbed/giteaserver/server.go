// Package giteaserver runs a real Gitea for tests and for the sandbox.
package giteaserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"runnergate.io/runnergate/internal/testbed/tools"
)

// The site admin, and the password of every account.
const (
	Admin    = "root"
	Password = "runnergate-test-password"
)

const startTimeout = 2 * time.Minute

const settings = `RUN_MODE = prod
WORK_PATH = %s
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = %s
HTTP_PORT = %d
ROOT_URL = %s/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[log]
LEVEL = Warn
[cron.update_checker]
ENABLED = false
`

// Options choose where the server listens.
type Options struct {
	Host string // defaults to 127.0.0.1
}

// Server is a running Gitea with one site admin.
type Server struct {
	URL   string
	Token string // the admin's, with every scope
	Dir   string // holds the database and gitea.log

	program string
	process *exec.Cmd
	exited  chan struct{}
}

// Start sets up a fresh Gitea and waits until it answers. Close it afterwards.
func Start(options Options) (*Server, error) {
	program, err := tools.Path("gitea")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "runnergate-gitea-")
	if err != nil {
		return nil, err
	}
	s := &Server{Dir: dir, program: program}
	if err = s.install(cmp.Or(options.Host, "127.0.0.1")); err == nil {
		err = s.Restart()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) install(host string) error {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return err
	}
	defer listener.Close() // holds the port until the server is about to start
	s.URL = "http://" + listener.Addr().String()
	ini := fmt.Sprintf(settings, s.Dir, host, listener.Addr().(*net.TCPAddr).Port, s.URL)
	if err := os.WriteFile(filepath.Join(s.Dir, "app.ini"), []byte(ini), 0o600); err != nil {
		return err
	}
	if output, err := s.command("migrate").CombinedOutput(); err != nil {
		return fmt.Errorf("gitea migrate: %w\n%s", err, output)
	}
	output, err := s.command("admin", "user", "create", "--admin", "--username", Admin, "--password", Password,
		"--email", Admin+"@example.com", "--must-change-password=false").CombinedOutput()
	if err != nil {
		return fmt.Errorf("gitea admin user create: %w\n%s", err, output)
	}
	return nil
}

func (s *Server) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.program, append([]string{"-c", filepath.Join(s.Dir, "app.ini")}, args...)...)
	cmd.Dir, cmd.Env = s.Dir, append(os.Environ(), "HOME="+s.Dir)
	return cmd
}

// RestartWith restarts the server with further lines in its app.ini, which override the earlier ones. The function
// that it returns restarts the server without them.
func (s *Server) RestartWith(ini string) (restore func() error, err error) {
	path := filepath.Join(s.Dir, "app.ini")
	before, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	restart := func(text string) error { return errors.Join(os.WriteFile(path, []byte(text), 0o600), s.Restart()) }
	return func() error { return restart(string(before)) }, restart(string(before) + "\n" + ini + "\n")
}

// Restart starts the server with its old data and URL, stopping it first if it is running.
func (s *Server) Restart() error {
	s.Stop()
	log, err := os.OpenFile(filepath.Join(s.Dir, "gitea.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	process, exited := s.command("web"), make(chan struct{})
	process.Stdout, process.Stderr = log, log
	if err := process.Start(); err != nil {
		return err
	}
	s.process, s.exited = process, exited
	go func() {
		_ = process.Wait() // it only ever ends by being killed or by failing to start
		close(exited)
	}()
	if err := wait.PollUntilContextTimeout(
		context.Background(),
		50*time.Millisecond,
		startTimeout,
		true,
		s.healthy,
	); err != nil {
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("gitea did not start: %w\n%s", err, strings.TrimSpace(string(output)))
	}
	if s.Token == "" {
		s.Token, err = s.CreateToken(Admin, "all")
	}
	return err
}

func (s *Server) healthy(ctx context.Context) (bool, error) {
	select {
	case <-s.exited:
		return false, errors.New("it exited")
	default:
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/api/healthz", nil)
	if err != nil {
		return false, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false, nil
	}
	return response.StatusCode == http.StatusOK, response.Body.Close()
}

// Pause freezes the server: connections are accepted and never answered.
func (s *Server) Pause() error {
	if err := s.process.Process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	// Until every thread has stopped, the server can still answer a request.
	_, err := syscall.Wait4(s.process.Process.Pid, nil, syscall.WUNTRACED, nil)
	return err
}

// Resume undoes Pause.
func (s *Server) Resume() error { return s.process.Process.Signal(syscall.SIGCONT) }

// Stop kills the server and keeps its data.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Process.Kill() // fails only if it has exited already
		<-s.exited
		s.process = nil
	}
}

// Close kills the server and removes its data.
func (s *Server) Close() error {
	s.Stop()
	return os.RemoveAll(s.Dir)
}
