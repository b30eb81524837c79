package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"runnergate.io/runnergate/internal/testbed/tools"
)

// kedaModule is downloaded for its CRDs alone. It is in no go.mod, since it has hundreds of requirements.
const kedaModule = "github.com/kedacore/keda/v2@v2.20.2"

// RunnerCRDs returns the files that hold KEDA's CRDs and the stand-ins for ARC's CRDs.
func RunnerCRDs(ctx context.Context) ([]string, error) {
	download := exec.CommandContext(ctx, "go", "mod", "download", "-json", kedaModule)
	download.Dir = os.TempDir() // outside any module, so that no go.sum changes
	output, err := download.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", download, err, output)
	}
	var module struct{ Dir string }
	if err := json.Unmarshal(output, &module); err != nil {
		return nil, fmt.Errorf("%s: %w", download, err)
	}
	keda := filepath.Join(module.Dir, "config", "crd", "bases")
	return []string{
		filepath.Join(keda, "keda.sh_scaledjobs.yaml"),
		filepath.Join(keda, "keda.sh_scaledobjects.yaml"),
		filepath.Join(tools.Root(), "e2e", "sandbox", "testdata", "crds.yaml"),
	}, nil
}
