package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyATokenItselfIsLiteral(t *testing.T) {
	const value, args = "spec.containers[0].env[0].value", "spec.containers[0].args"
	for _, c := range []struct{ env, script, want string }{
		{giteaTokenEnv + "=a1+B/c_-.=", "", value},
		{giteaTokenEnv + "=vault:secret/data/ci#token", "", ""},
		{giteaTokenEnv + "=<path:secret/data/ci#token>", "", ""},
		{giteaTokenEnv + "=op://ci/forge/token", "", ""},
		{giteaTokenEnv + "=token@azurekeyvault", "", ""},
		{"", "act_runner register --token {{token}}", ""},
		{"", "forgejo-runner create-runner-file --secret 0123abcd", args},
		{"KEY=0123abcd", "forgejo-runner create-runner-file --secret $KEY", value},
		{"KEY", "forgejo-runner create-runner-file --secret $KEY", ""},
		{"", "./config.sh --unattended --pat abc", args},
	} {
		assert.Equal(t, c.want, Read(podOf(running(giteaImage, c.env, c.script))).LiteralToken(), "%+v", c)
	}
}

func TestASecondRegistrationIsNamed(t *testing.T) {
	read := func(second string) Registration {
		script := "act_runner register --token $A; act_runner register --token " + second + "; act_runner daemon"
		return Read(podOf(running(giteaImage, "A B", script))).Registration
	}
	assert.Equal(t, "A", read("$B").Slot.Env)
	assert.Contains(t, read("$B").Reason, `both "A" and "B"`)
	assert.Empty(t, read("$A").Reason)
}
