package helm

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	// exactVersion always means the same chart, unlike a range or a tag such as latest.
	exactVersion = regexp.MustCompile(`^(?:v?\d+\.\d+\.\d+(?:[-+_][\w.+-]+)?|sha256:[0-9a-f]{64})$`)
	chartName    = regexp.MustCompile(`^\w[\w./-]*$`)
)

// pull returns the path of a chart's archive. An exact version is kept in the user's cache directory.
func (h *Renderer) pull(ctx context.Context, c Chart) (string, error) {
	switch {
	case c.Repository == "" && h.Pull:
		return "", errors.New("the source of its chart is not in the input, or is not a chart repository")
	case c.Repository == "":
		return "", errors.New("its chart is not in the input; add the chart's repository to the input, and pass --pull")
	case !h.Pull:
		return "", errors.New("its chart is not in the input; pass --pull to download it")
	}
	return h.pulled.Get(c, func() (string, error) {
		directory := h.Scratch
		if cache, err := os.UserCacheDir(); err == nil && exactVersion.MatchString(c.Version) {
			directory = filepath.Join(cache, "runnergate", "charts")
		}
		archive := filepath.Join(directory, fmt.Sprintf("%x.tgz", sha256.Sum256(fmt.Appendf(nil, "%#v", c))))
		if _, err := os.Stat(archive); err == nil {
			return archive, nil
		}
		return archive, h.download(ctx, c, archive)
	})
}

func (h *Renderer) download(ctx context.Context, c Chart, archive string) error {
	args, err := c.pullArguments()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(archive), 0o700); err != nil {
		return err
	}
	// The archive is renamed into place, so that another run never sees a part of it.
	directory, err := os.MkdirTemp(filepath.Dir(archive), "pull")
	if err != nil {
		return err
	}
	defer os.RemoveAll(directory)
	env := "HELM_CACHE_HOME=" + filepath.Join(directory, "cache")
	_, err = h.run(ctx, command{args: append(args, "--destination="+directory), env: env, limits: pullLimits})
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(directory)
	for _, entry := range entries {
		if !entry.IsDir() {
			return os.Rename(filepath.Join(directory, entry.Name()), archive)
		}
	}
	return errors.Join(errors.New("helm pull wrote no archive"), err)
}

func (c Chart) pullArguments() ([]string, error) {
	address, err := url.Parse(c.Repository)
	switch {
	case err != nil || address.Scheme != "oci" && address.Scheme != "http" && address.Scheme != "https":
		return nil, errors.New("its chart's repository is not an http, https or oci URL")
	case !chartName.MatchString(c.Name):
		return nil, errors.New("its chart's name is not valid")
	case address.Scheme != "oci":
		return []string{"pull", c.Name, "--repo=" + c.Repository, "--version=" + c.Version}, nil
	}
	reference, version := strings.TrimSuffix(c.Repository, "/")+"/"+c.Name, c.Version
	if strings.HasPrefix(version, "sha256:") {
		reference, version = reference+"@"+version, ""
	}
	isLoopback := address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
	return []string{"pull", reference, "--version=" + version, fmt.Sprint("--plain-http=", c.PlainHTTP || isLoopback)}, nil
}
