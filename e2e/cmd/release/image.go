package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// buildIndex makes the Dockerfile's image for each platform, with no container engine.
func (r *release) buildIndex(ctx context.Context, options []remote.Option) (v1.ImageIndex, error) {
	index := v1.ImageIndex(empty.Index)
	for _, p := range r.platforms {
		wanted := v1.Platform{OS: p.os, Architecture: p.arch}
		base, err := r.pullBase(wanted, options)
		if err != nil {
			return nil, fmt.Errorf("base image %s: %w\nBASE_IMAGE= names a mirror", r.baseImage, err)
		}
		binary, err := r.compile(ctx, p)
		if err != nil {
			return nil, err
		}
		image, err := r.addBinary(base, binary)
		if err != nil {
			return nil, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &wanted}})
	}
	return index, nil
}

func (r *release) pullBase(wanted v1.Platform, options []remote.Option) (v1.Image, error) {
	reference, err := name.ParseReference(r.baseImage)
	if err != nil {
		return nil, err
	}
	if own, err := name.NewRepository(r.repository()); err == nil && own.Registry == reference.Context().Registry {
		// Only the user's own registry may be reached without TLS.
		reference, _ = name.ParseReference(r.baseImage, r.nameOptions()...)
	}
	base, err := remote.Image(reference, append(options, remote.WithPlatform(wanted))...)
	if err != nil {
		return nil, err
	}
	// An image that is not an index is returned whatever its platform is.
	config, err := base.ConfigFile()
	if err == nil && (config.OS != wanted.OS || config.Architecture != wanted.Architecture) {
		err = fmt.Errorf("it is for %s/%s, not %s", config.OS, config.Architecture, wanted)
	}
	return base, err
}

// addBinary does what the Dockerfile's last stage does. A test holds the two together.
func (r *release) addBinary(base v1.Image, binary string) (v1.Image, error) {
	layer, err := layerFor(base, filepath.Dir(binary))
	if err != nil {
		return nil, err
	}
	image, err := mutate.AppendLayers(base, layer)
	if err != nil {
		return nil, err
	}
	file, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	config := file.Config
	config.User, config.Entrypoint, config.Cmd = "65532:65532", []string{"/runnergate"}, nil
	config.Labels = map[string]string{}
	maps.Copy(config.Labels, file.Config.Labels)
	config.Labels["org.opencontainers.image.title"] = "runnergate"
	config.Labels["org.opencontainers.image.description"] = "Kubernetes admission webhook for self-hosted CI runners"
	config.Labels["org.opencontainers.image.version"] = r.version
	return mutate.Config(image, config)
}

// layerFor returns a directory as a layer in the base image's format, since some runtimes refuse a mix of formats.
func layerFor(base v1.Image, dir string) (v1.Layer, error) {
	format, err := base.MediaType()
	if err != nil {
		return nil, err
	}
	layerFormat := types.DockerLayer
	if format == types.OCIManifestSchema1 {
		layerFormat = types.OCILayer
	}
	var files bytes.Buffer
	if err := writeTar(&files, os.DirFS(dir)); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(layerFormat), tarball.WithCompressedCaching)
}
