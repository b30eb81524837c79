package installed

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/connect"
	"runnergate.io/runnergate/internal/phrase"
)

// Config returns the server's configuration. The error is an fs.PathError if the file could not be read.
func (s *Server) Config(ctx context.Context) (*config.Config, error) {
	text, err := s.Read(ctx, s.Flag("config"))
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: s.Flag("config"), Err: err}
	}
	return config.Parse(text)
}

// Files are the contents of some of the server's files, by path.
type Files map[string][]byte

// Read is like os.ReadFile.
func (f Files) Read(path string) ([]byte, error) { return f[path], nil }

var errInside = errors.New("can be reached only from inside the cluster")

// Credentials reads a forge's files. The error is an fs.PathError if one could not be read. Outside the cluster,
// a Service's address could lead to another machine, which must not get the credential, so that is an error too.
func (s *Server) Credentials(ctx context.Context, f config.Forge) (Files, error) {
	names, files := []string{f.TokenFile, f.CAFile}, Files{}
	if f.App != nil {
		names = append(names, f.App.PrivateKeyFile)
	}
	for _, file := range slices.DeleteFunc(names, func(file string) bool { return file == "" }) {
		content, err := s.Read(ctx, file)
		if err != nil {
			return nil, &fs.PathError{Op: "read", Path: file, Err: err}
		}
		files[file] = content
	}
	if inside, err := IsService(ctx, s.reader, f.URL); err != nil {
		return nil, fmt.Errorf("cannot find out whether %s is inside the cluster: %w", f.URL, err)
	} else if inside {
		return nil, fmt.Errorf("%s %w", f.URL, errInside)
	}
	return files, nil
}

// Setup is a configuration with its credentials, from an install or from local files.
type Setup struct {
	Config    *config.Config // nil if there is none
	Namespace string         // of the install; empty for local files
	// PrivateImage is set if the install needs a pull secret, which a runner may lack.
	PrivateImage bool
	// OutOfReach names the forges that cannot be asked from here.
	OutOfReach []string
	// Problems say what could not be used, a sentence each.
	Problems []string
	// Failed is set if one of them is a fault, and not due to the user's rights or to being outside the cluster.
	Failed bool

	readFile func(string) ([]byte, error)
}

// Local returns the setup of a configuration whose files are on this machine.
func Local(cfg *config.Config) Setup { return Setup{Config: cfg, readFile: config.ReadFile} }

// Load returns as much of the installed setup as the user may read, and this machine can reach.
func Load(ctx context.Context, reader client.Reader) (setup Setup) {
	s, err := find(ctx, reader)
	if s != nil {
		setup.Config, err = s.Config(ctx)
	}
	if err != nil && (s != nil || !apierrors.IsForbidden(err)) { // most users may not look for an install
		setup.addProblem("The installed configuration is not used", err)
	}
	if setup.Config == nil {
		return setup
	}
	all := Files{}
	setup.Namespace, setup.readFile = s.Deployment.Namespace, all.Read
	setup.PrivateImage = len(s.Deployment.Spec.Template.Spec.ImagePullSecrets) > 0
	for _, f := range setup.Config.Forges {
		files, err := s.Credentials(ctx, f)
		if err == nil {
			err = reach(ctx, f, files)
		}
		if maps.Copy(all, files); err != nil {
			setup.addProblem("Forge "+f.Name+" is not asked", err)
			setup.OutOfReach = append(setup.OutOfReach, f.Name)
		}
	}
	return setup
}

func (s *Setup) addProblem(effect string, err error) {
	s.Problems = append(s.Problems, phrase.Line(effect+": "+err.Error()+"."))
	s.Failed = s.Failed || !apierrors.IsForbidden(err) && !errors.Is(err, errInside)
}

// reach fails if this machine gets no answer from the forge. A refused credential is for the rules to report.
func reach(ctx context.Context, f config.Forge, files Files) error {
	set, err := connect.AllFrom([]config.Forge{f}, files.Read)
	if err != nil {
		return err
	}
	_, err = set.Identify(ctx, f.Name)
	if slices.Contains([]forge.Cause{forge.Timeout, forge.Unreachable, forge.Untrusted}, forge.CauseOf(err)) {
		return err
	}
	return nil
}

// Connect joins those of the forges that can be asked. They may differ from the setup's in their aliases and grants.
func (s *Setup) Connect(forges []config.Forge) (*forge.Set, error) {
	outOfReach := func(f config.Forge) bool { return slices.Contains(s.OutOfReach, f.Name) }
	return connect.AllFrom(slices.DeleteFunc(slices.Clone(forges), outOfReach), s.readFile)
}
