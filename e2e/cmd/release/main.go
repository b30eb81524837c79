// Command release does the work of `make dist` and `make publish`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
)

// release is what the Makefile passes in.
type release struct {
	version, helm string
	platforms     []platform
	out           string // of dist
	// These are for publish. With a registry, dist also fills the image's name into the chart.
	registry, chartRegistry, baseImage string
	plainHTTP                          bool

	work string // a temporary directory
}

type platform struct{ os, arch string }

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	var r release
	flag.StringVar(&r.version, "version", "", "the version of the binary, the image and the chart")
	flag.StringVar(&r.helm, "helm", "helm", "the helm program")
	flag.Func("platforms", "OS/ARCH pairs, with commas", r.setPlatforms)
	flag.StringVar(&r.out, "out", "dist", "the directory for the archives")
	flag.StringVar(&r.registry, "registry", "", "HOST[/PATH], under which the image is named runnergate")
	flag.StringVar(&r.chartRegistry, "chart-registry", "", "HOST[/PATH] for the chart (default: REGISTRY/charts)")
	flag.StringVar(&r.baseImage, "base-image", "", "the image that the binary is added to")
	flag.BoolVar(&r.plainHTTP, "plain-http", false, "the registry has no TLS")
	checkout := flag.String("checkout", ".", "the top of the checkout, to which other paths are relative")
	flag.Parse()
	if err := os.Chdir(*checkout); err != nil {
		return err
	}
	r.registry, r.chartRegistry = tidyRegistry(r.registry), tidyRegistry(r.chartRegistry)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if r.work, err = os.MkdirTemp("", "runnergate-release-"); err != nil {
		return err
	}
	defer os.RemoveAll(r.work)
	switch flag.Arg(0) {
	case "dist":
		return r.dist(ctx)
	case "publish":
		return r.publish(ctx)
	}
	return errors.New("usage: release [flags] dist|publish")
}

func (r *release) setPlatforms(list string) error {
	for _, pair := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		parts := strings.Split(pair, "/")
		if len(parts) != 2 {
			return fmt.Errorf("%q is not OS/ARCH, such as linux/arm64", pair)
		}
		r.platforms = append(r.platforms, platform{parts[0], parts[1]})
	}
	return nil
}

func tidyRegistry(registry string) string {
	return strings.TrimRight(strings.TrimPrefix(strings.TrimSpace(registry), "oci://"), "/")
}

// compile builds a static binary, with the same flags as the Dockerfile.
func (r *release) compile(ctx context.Context, p platform) (path string, err error) {
	fmt.Printf("Building for %s/%s\n", p.os, p.arch)
	if path = filepath.Join(r.work, p.os+"_"+p.arch, "runnergate"); p.os == "windows" {
		path += ".exe"
	}
	build := exec.CommandContext(ctx, "go", "build", "-ldflags", "-s -w -X main.version="+r.version,
		"-o", path, "./cmd/runnergate")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.os, "GOARCH="+p.arch)
	return path, execute(build)
}

func execute(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w\n%s", filepath.Base(cmd.Path), cmd.Args[1], err, output)
	}
	return nil
}
