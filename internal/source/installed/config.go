package installed

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"time"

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

// Credentials reads a forge's files, and returns them as a function like os.ReadFile. The error is an fs.PathError
// if one could not be read. Outside the cluster, a Service's address could lead to another machine, which must not
// get the credential, so that is an error too.
func (s *Server) Credentials(ctx context.Context, f config.Forge) (func(string) ([]byte, error), error) {
	names, files := []string{f.TokenFile, f.CAFile}, map[string][]byte{}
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
		return nil, fmt.Errorf("%s can be reached only from inside the cluster", f.URL)
	}
	return func(file string) ([]byte, error) { return files[file], nil }, nil
}

// Setup is a configuration with its credentials, from an install or from local files.
type Setup struct {
	Config    *config.Config // nil if there is none
	Namespace string         // of the install; empty for local files
	// PrivateImage is set if the install needs a pull secret, which a runner may lack.
	PrivateImage bool
	// Files reads the credentials of each forge that can be asked from here, by the forge's name.
	Files map[string]func(string) ([]byte, error)
	// Problems say what could not be used, a sentence each.
	Problems []string
}

// Local returns the setup of a configuration whose files are on this machine.
func Local(cfg *config.Config) Setup {
	setup := Setup{Config: cfg, Files: map[string]func(string) ([]byte, error){}}
	for _, f := range cfg.Forges {
		setup.Files[f.Name] = config.ReadFile
	}
	return setup
}

// Load returns as much of the installed setup as the user may read, and this machine can reach.
func Load(ctx context.Context, reader client.Reader) (setup Setup) {
	s, err := find(ctx, reader)
	if s != nil {
		setup.Config, err = s.Config(ctx)
	}
	if err != nil && (s != nil || !apierrors.IsForbidden(err)) { // most users may not look for an install
		setup.Problems = append(setup.Problems, phrase.Line("The installed configuration is not used: "+err.Error()+"."))
	}
	if setup.Config == nil {
		return setup
	}
	setup.Namespace, setup.Files = s.Deployment.Namespace, map[string]func(string) ([]byte, error){}
	setup.PrivateImage = len(s.Deployment.Spec.Template.Spec.ImagePullSecrets) > 0
	for _, f := range setup.Config.Forges {
		readFile, err := s.Credentials(ctx, f)
		if err == nil {
			err = reach(ctx, f, readFile)
		}
		if err != nil {
			setup.Problems = append(setup.Problems, phrase.Line("Forge "+f.Name+" is not asked: "+err.Error()+"."))
			continue
		}
		setup.Files[f.Name] = readFile
	}
	return setup
}

// reach fails if this machine gets no answer from the forge. A refused credential is for the rules to report.
func reach(ctx context.Context, f config.Forge, readFile func(string) ([]byte, error)) error {
	set, err := connect.AllFrom([]config.Forge{f}, readFile)
	if err != nil {
		return err
	}
	_, err = set.Identify(ctx, f.Name)
	if slices.Contains([]forge.Cause{forge.Timeout, forge.Unreachable, forge.Untrusted}, forge.CauseOf(err)) {
		return err
	}
	return nil
}

// Connect joins those of the forges that can be asked, and names the others. They may differ from the setup's
// own in their aliases and grants.
func (s Setup) Connect(forges []config.Forge) (set *forge.Set, outOfReach []string, err error) {
	var members []forge.Member
	for _, f := range forges {
		if s.Files[f.Name] == nil {
			outOfReach = append(outOfReach, f.Name)
			continue
		}
		member, err := connect.One(f, s.Files[f.Name])
		if err != nil {
			return nil, nil, fmt.Errorf("forge %s: %w", f.Name, err)
		}
		members = append(members, member)
	}
	return forge.NewSet(time.Now, members...), outOfReach, nil
}
