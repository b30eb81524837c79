package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/prometheus/procfs"
)

// memoryCap is a cgroup with a memory limit. The zero value limits nothing.
type memoryCap struct{ dir string }

// newMemoryCap makes the cgroup below this process's own, so that any limit on that still holds.
func newMemoryCap(bytes int) (memoryCap, error) {
	self, err := procfs.Self()
	if err != nil {
		return memoryCap{}, err
	}
	cgroups, err := self.Cgroups()
	if err != nil || len(cgroups) == 0 {
		return memoryCap{}, errors.Join(errors.New("this process is in no cgroup"), err)
	}
	parent, limitFile := "/sys/fs/cgroup"+cgroups[len(cgroups)-1].Path, "memory.max" // version 2 is listed last
	for _, cgroup := range cgroups {
		if slices.Contains(cgroup.Controllers, "memory") {
			parent, limitFile = "/sys/fs/cgroup/memory"+cgroup.Path, "memory.limit_in_bytes"
		}
	}
	dir, err := os.MkdirTemp(parent, "runnergate-bench-")
	if err != nil {
		return memoryCap{}, err
	}
	if err := os.WriteFile(filepath.Join(dir, limitFile), fmt.Append(nil, bytes), 0o600); err != nil {
		return memoryCap{}, errors.Join(err, os.Remove(dir))
	}
	return memoryCap{dir}, nil
}

// wrap returns a command that joins the cgroup and then becomes the given one.
func (c memoryCap) wrap(command ...string) []string {
	if c.dir == "" {
		return command
	}
	return append([]string{"sh", "-c", `echo $$ > "$0/cgroup.procs" && exec "$@"`, c.dir}, command...)
}

func (c memoryCap) remove() error {
	if c.dir == "" {
		return nil
	}
	return os.Remove(c.dir)
}
