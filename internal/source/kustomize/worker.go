package kustomize

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"time"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"runnergate.io/runnergate/internal/source/files"
	"runnergate.io/runnergate/internal/source/subprocess"
)

// job is what a worker process is asked to build.
type job struct {
	Directory string
	// Replaced has the contents of files that are not read from disk.
	Replaced map[string][]byte
	// Only files in these two directories are read, unless Repository is "".
	Repository, Scratch string
	Pull                bool
}

type answer struct {
	Objects []builtObject
	Error   string
}

type builtObject struct {
	JSON []byte
	Path string // of its file, relative to the job's directory; empty if it was downloaded
}

// Serve builds kustomizations until its input ends. It must have a process to itself: kustomize has global state,
// writes to standard error, exits on some input, and cannot be cancelled.
func Serve(input io.Reader, output io.Writer) error {
	decoder, encoder, online := gob.NewDecoder(input), gob.NewEncoder(output), http.DefaultTransport
	for {
		var j job
		if err := decoder.Decode(&j); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if http.DefaultTransport = online; !j.Pull {
			http.DefaultTransport = offline{}
		}
		var a answer
		var err error
		if a.Objects, err = j.build(); err != nil {
			a.Error = withoutValues(err).Error()
		}
		if err := encoder.Encode(a); err != nil {
			return err
		}
	}
}

// offline refuses the downloads that kustomize makes for a URL in any field that takes a file.
type offline struct{}

func (offline) RoundTrip(*http.Request) (*http.Response, error) { return nil, ErrNeedsPull }

// ErrNeedsPull is the error for a remote base or file, unless downloads are allowed.
var ErrNeedsPull = errors.New("a download needs --pull")

func (j job) build() ([]builtObject, error) {
	options := krusty.MakeDefaultOptions() // these allow no plugins and no Helm
	options.Reorder = krusty.ReorderOptionUnspecified
	options.LoadRestrictions = types.LoadRestrictionsNone // as in Flux; fileSystem keeps it within the repository
	resources, err := krusty.MakeKustomizer(options).Run(fileSystem{filesys.MakeFsOnDisk(), j}, j.Directory)
	if err != nil {
		return nil, err
	}
	objects := make([]builtObject, resources.Size())
	for i, r := range resources.Resources() {
		if origin, _ := r.GetOrigin(); origin != nil && origin.Repo == "" { // a patch may have removed it
			objects[i].Path = origin.Path + origin.ConfiguredIn
		}
		if err := r.SetOrigin(nil); err != nil {
			return nil, err
		}
		if objects[i].JSON, err = r.MarshalJSON(); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// fileSystem is the disk as a job sees it.
type fileSystem struct {
	filesys.FileSystem
	job
}

func (f fileSystem) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if path == f.Directory { // it need not be on disk
		return filesys.ConfirmedDir(path), "", nil
	}
	return f.FileSystem.CleanedAbs(path)
}

func (f fileSystem) ReadFile(path string) ([]byte, error) {
	if text, replaced := f.Replaced[path]; replaced {
		return text, nil
	}
	if err := files.CheckReadable(path, f.Repository); err != nil && files.CheckReadable(path, f.Scratch) != nil {
		return nil, err
	}
	if files.IsManifest(path) {
		return files.ReadFile(path)
	}
	return os.ReadFile(path)
}

var buildLimits = subprocess.Limits{CPU: 30 * time.Second, Elapsed: 3 * time.Minute, MemoryMiB: 400}

// worker is a process that runs Serve. It is used for one job after another, as starting it costs more than most.
type worker struct {
	cmd     *exec.Cmd
	jobs    *gob.Encoder
	answers *gob.Decoder
}

func (b *Builder) startWorker(ctx context.Context) (*worker, error) {
	cmd := exec.CommandContext(ctx, b.Worker[0], b.Worker[1:]...)
	cmd.Env = []string{"PATH="} // kustomize then finds no git to clone with
	if b.Pull {
		cmd.Env = append(os.Environ(), "GIT_TERMINAL_PROMPT=0")
	}
	cmd.Env = append(cmd.Env, "TMPDIR="+b.Scratch, "GOMEMLIMIT=300MiB", "GOGC=400")
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &worker{cmd, gob.NewEncoder(input), gob.NewDecoder(output)}, cmd.Start()
}

func (w *worker) stop() {
	_ = w.cmd.Process.Kill() // it has nothing to save
	_ = w.cmd.Wait()
}

func (b *Builder) run(ctx context.Context, j job) ([]builtObject, error) {
	w, err := b.takeWorker(ctx)
	if err != nil {
		return nil, fmt.Errorf("starting kustomize: %w", err)
	}
	var a answer
	stop := subprocess.Watch(ctx, w.cmd.Process, buildLimits)
	if err = w.jobs.Encode(j); err == nil {
		err = w.answers.Decode(&a)
	}
	if killed := stop(); killed != nil || err != nil {
		w.stop()
		return nil, cmp.Or(killed, errors.New("kustomize crashed; run it for the message"))
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.idle = append(b.idle, w); a.Error == ErrNeedsPull.Error() {
		return nil, ErrNeedsPull
	} else if a.Error != "" {
		return nil, errors.New(a.Error)
	}
	return a.Objects, nil
}

func (b *Builder) takeWorker(ctx context.Context) (*worker, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if len(b.idle) == 0 {
		return b.startWorker(ctx)
	}
	w := b.idle[0]
	b.idle = b.idle[1:]
	return w, nil
}

// Close stops the worker processes.
func (b *Builder) Close() {
	for _, w := range b.idle {
		w.stop()
	}
	b.idle = nil
}
