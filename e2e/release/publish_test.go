package release_test

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/testbed/giteaserver"
	"runnergate.io/runnergate/internal/testbed/tools"
)

const caCertificates = "etc/ssl/certs/ca-certificates.crt"

func registryOptions() []remote.Option {
	return []remote.Option{
		remote.WithTransport(front.Client().Transport),
		remote.WithAuth(&authn.Basic{Username: giteaserver.Admin, Password: gitea.Token}),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}),
	}
}

// pushBaseImage stands in for the distroless image, as the tests use no network.
func pushBaseImage() error {
	image, err := crane.Image(map[string][]byte{caCertificates: []byte("the public CAs")})
	if err != nil {
		return err
	}
	file, err := image.ConfigFile()
	if err != nil {
		return err
	}
	file.OS, file.Architecture, file.Config.Env = "linux", runtime.GOARCH, []string{"SSL_CERT_FILE=/" + caCertificates}
	if image, err = mutate.ConfigFile(image, file); err != nil {
		return err
	}
	tag, err := name.NewTag(registry + "/base:nonroot")
	if err != nil {
		return err
	}
	return remote.Write(tag, image, registryOptions()...)
}

// imageFile is a file in an image.
type imageFile struct {
	mode    int64
	content []byte
}

func pull(image string) (*v1.ConfigFile, map[string]imageFile, error) {
	reference, err := name.ParseReference(image, name.StrictValidation)
	if err != nil {
		return nil, nil, err
	}
	if !strings.HasPrefix(image, registry+"/") {
		return nil, nil, errors.New(image + " is not in the test's registry")
	}
	pulled, err := remote.Image(reference, registryOptions()...)
	if err != nil {
		return nil, nil, err
	}
	flattened := mutate.Extract(pulled)
	defer flattened.Close()
	files := map[string]imageFile{}
	for archive := tar.NewReader(flattened); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			config, err := pulled.ConfigFile()
			return config, files, err
		} else if err != nil {
			return nil, nil, err
		}
		content, err := io.ReadAll(archive)
		if err != nil {
			return nil, nil, err
		}
		files[header.Name] = imageFile{header.Mode, content}
	}
}

var published struct {
	sync.Once
	err error
}

// publish runs the install guide's command, once.
func publish(t *testing.T) {
	t.Helper()
	command := section(t, "install.md", "Publish").commands[0]
	published.Do(func() { _, published.err = shell(tools.Root(), command) })
	require.NoError(t, published.err)
}

func TestThePublishedImageIsTheDockerfiles(t *testing.T) {
	publish(t)
	image, files, err := pull(registry + "/runnergate:" + version(t))
	require.NoError(t, err)
	dockerfile := strings.ReplaceAll(checkoutFile(t, "Dockerfile"), "$VERSION", version(t))
	argument := func(instruction string) string {
		found := regexp.MustCompile(`(?m)^` + instruction + ` (.*)$`).FindStringSubmatch(dockerfile)
		require.NotNil(t, found, instruction)
		return found[1]
	}
	entrypoint, err := json.Marshal(image.Config.Entrypoint)
	require.NoError(t, err)
	assert.JSONEq(t, argument("ENTRYPOINT"), string(entrypoint))
	assert.Equal(t, argument("USER"), image.Config.User)
	labels := map[string]string{}
	labelPattern := regexp.MustCompile(`(org\.opencontainers[\w.]+)="?([^"\\\n]+)`)
	for _, label := range labelPattern.FindAllStringSubmatch(dockerfile, -1) {
		labels[label[1]] = strings.TrimSpace(label[2])
	}
	assert.Equal(t, labels, image.Config.Labels)

	assert.Len(t, files, 2)
	assert.EqualValues(t, 0o755, files[strings.TrimPrefix(argument(`COPY --from=build \S+`), "/")].mode)
	assert.Equal(t, "the public CAs", string(files[caCertificates].content))
	assert.Equal(t, []string{"SSL_CERT_FILE=/" + caCertificates}, image.Config.Env)
}

func TestPublishingWithoutTLSAndUnderAnotherVersion(t *testing.T) {
	host := strings.TrimPrefix(gitea.URL, "http://")
	require.NoError(t, errors.Join(gitea.CreateOrg("plain"), login(host, "--plain-http")))
	mustRun(t, tools.Root(), "make publish REGISTRY=oci://"+host+"/plain/ PLAIN_HTTP=1 VERSION=1.2.3-rc.1")
	rendered := mustRun(t, t.TempDir(),
		"helm template runnergate oci://"+host+"/plain/charts/runnergate --plain-http --version 1.2.3-rc.1")
	assert.Contains(t, rendered, ` image: "`+host+`/plain/runnergate:1.2.3-rc.1"`)
	assert.Contains(t, rendered, ` preflightImage: "`+host+`/plain/runnergate:1.2.3-rc.1"`)
}

func TestAPublicationThatCannotWorkIsRefusedBeforeAnythingIsCompiled(t *testing.T) {
	valid := "make publish REGISTRY=" + registry
	for command, want := range map[string]string{
		"make publish": "give a registry",
		"make publish REGISTRY=https://" + registry: "with no scheme",
		valid + "/Upper":                                     "in lower case",
		valid + " CHART_REGISTRY=" + registry:                "would replace the image",
		valid + " VERSION=latest":                            "helm package",
		valid + " PLATFORMS=linux":                           "is not OS/ARCH",
		valid + " PLATFORMS=linux/riscv64":                   "not linux/riscv64",
		valid + " BASE_IMAGE=" + registry + "/missing":       "BASE_IMAGE= names a mirror",
		"HELM_REGISTRY_CONFIG=" + scratch + "/none " + valid: "helm registry login",
	} {
		output, err := shell(tools.Root(), command)
		require.Error(t, err, command)
		assert.Contains(t, output, want, command)
		assert.NotContains(t, output, "Building for", command)
	}
}
