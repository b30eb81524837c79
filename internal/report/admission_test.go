package report_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/rule"
)

func refusal(name, message, remedy string) rule.Finding {
	return rule.Finding{
		Rule: "scope-missing", Action: rule.Deny, Field: "spec.some.field", Message: message, Remedy: remedy,
		Object: corev1.ObjectReference{Kind: "Deployment", Namespace: "ci", Name: name},
	}
}

func TestADenialListsEveryRefusal(t *testing.T) {
	advice := refusal("builder", "only advice", "Ignore it.")
	advice.Action = rule.Warn
	assert.Equal(t, `runnergate, which guards this cluster's CI runners, refused Deployment ci/builder:

[scope-missing] spec.some.field
  The first is wrong.
  Do this.
    kubectl get it

[scope-missing] spec.some.field
  runnergate.io/scope is wrong.
  Do that.`, report.Denial([]rule.Finding{
		refusal("builder", "the first is wrong", "Do this.\n  kubectl get it"), advice,
		refusal("builder", "runnergate.io/scope is wrong", "Do that."),
	}))
}

func TestADenialNeverSaysImmutableAndItsCommandsStillWork(t *testing.T) {
	denial := report.Denial([]rule.Finding{refusal("is-immutable", "field is IMMUTABLE",
		"Run:\n  echo is-immutable 'an immutable field'")})
	assert.NotContains(t, strings.ToLower(denial), "immutable")
	printed, err := exec.CommandContext(t.Context(), "sh", "-c", denial[strings.LastIndex(denial, "\n"):]).Output()
	require.NoError(t, err)
	assert.Equal(t, "is-immutable an immutable field\n", string(printed))
}

func TestAWarningIsOneShortLineThatStartsWithItsRule(t *testing.T) {
	assert.Equal(t, `scope-missing: Deployment ci/a\nb\x1b[2J would be refused (audit mode): it is\twrong. Do this.`,
		report.Warning(refusal("a\nb\x1b[2J", "it is\twrong", "Do this.\n  kubectl get it"), true))
	assert.Less(t, len(report.Warning(refusal("a", strings.Repeat("é", 5000), ""), false)), 600)
}
