package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// dist writes an archive for each platform, the chart, and their checksums in the format of sha256sum.
func (r *release) dist(ctx context.Context) error {
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	var checksums strings.Builder
	save := func(name string, content []byte) error {
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(content), name)
		return os.WriteFile(filepath.Join(r.out, name), content, 0o644)
	}
	chart, err := r.packageChart(ctx) // first, since Helm refuses a bad version at once
	if err != nil {
		return err
	}
	content, err := os.ReadFile(chart)
	if err != nil {
		return err
	}
	if err := save(filepath.Base(chart), content); err != nil {
		return err
	}
	for _, p := range r.platforms {
		name, content, err := r.archive(ctx, p)
		if err != nil {
			return err
		}
		if err := save(name, content); err != nil {
			return err
		}
	}
	fmt.Printf("Wrote to %s:\n%s", r.out, checksums.String())
	return os.WriteFile(filepath.Join(r.out, "checksums.txt"), []byte(checksums.String()), 0o644)
}

// archive returns a platform's binary with the documentation.
func (r *release) archive(ctx context.Context, p platform) (name string, content []byte, err error) {
	binary, err := r.compile(ctx, p)
	if err != nil {
		return "", nil, err
	}
	dir := filepath.Dir(binary)
	if err := copyDocumentation(dir); err != nil {
		return "", nil, err
	}
	return r.pack(dir, p)
}

// pack makes a zip file for Windows, and a tar file for the others.
func (r *release) pack(dir string, p platform) (name string, content []byte, err error) {
	var buffer bytes.Buffer
	name = "runnergate_" + r.version + "_" + p.os + "_" + p.arch
	if p.os == "windows" {
		archive := zip.NewWriter(&buffer)
		err = errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close())
		return name + ".zip", buffer.Bytes(), err
	}
	compressed := gzip.NewWriter(&buffer)
	err = errors.Join(writeTar(compressed, os.DirFS(dir)), compressed.Close())
	return name + ".tar.gz", buffer.Bytes(), err
}

func copyDocumentation(dir string) error {
	for _, name := range []string{"README.md", "CHANGELOG.md"} {
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o644); err != nil {
			return err
		}
	}
	return os.CopyFS(filepath.Join(dir, "docs"), os.DirFS("docs"))
}

// writeTar differs from tar.Writer.AddFS in leaving out the builder's account and umask.
// In an image, a binary that only its owner may run would not start.
func writeTar(w io.Writer, files fs.FS) error {
	archive := tar.NewWriter(w)
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, statErr := entry.Info()
		content, readErr := fs.ReadFile(files, path)
		if err := errors.Join(statErr, readErr); err != nil {
			return err
		}
		header := &tar.Header{Name: path, Size: info.Size(), ModTime: info.ModTime(), Mode: 0o644}
		if path == "runnergate" {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err = archive.Write(content)
		return err
	})
	return errors.Join(err, archive.Close())
}
