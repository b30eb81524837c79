package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestScriptsWithinScriptsAreRead(t *testing.T) {
	for script, runs := range map[string]bool{
		`su ci -c "act_runner daemon"`:                          true,
		`bash -euxo pipefail -c 'act_runner daemon'`:            true,
		`bash -ceo pipefail 'act_runner daemon'`:                true,
		`eval "act_runner daemon"`:                              true,
		`out=$(act_runner daemon)`:                              true,
		"cat > /tmp/start.sh <<END\nact_runner daemon\nEND":     true,
		"cat <<END | bash\nact_runner daemon\nEND":              true,
		"A=1 exec env B=2 tini -- /bin/act_runner -c x daemon":  true,
		"cat > notes.txt <<END\nact_runner daemon\nEND":         false,
		`echo "run act_runner daemon"`:                          false,
		`# act_runner daemon`:                                   false,
		`ssh host sh -c "act_runner daemon"`:                    false,
		`if ! kubectl exec ci -- act_runner daemon; then :; fi`: false,
		`notify --text "act_runner daemon died"`:                false,
		`systemd-run act_runner status daemon`:                  false,
		`act_runner-exporter daemon`:                            false,
	} {
		assert.Equal(t, runs, Read(podOf(running("debian", "", script))).IsRunner(), script)
	}
}

func TestValidShellIsNotMisread(t *testing.T) {
	const register = `forgejo-runner register --token "$T"`
	for _, script := range []string{
		`name=$(echo x | tr -d ')'); ` + register,
		`case "$MODE" in once) echo "it's one job" ;; *) ` + register + ` ;; esac`,
		`join() { forgejo-runner register --token "$1"; }; join "$T"`,
		"cat > /tmp/c <<'END'\ndon't (ever\nEND\n" + register,
		`flags=(--name "a)b"); flags+=(--token "$T"); forgejo-runner register "${flags[@]}"`,
		`set -- --token "$T"; forgejo-runner register "$@"`,
		"# T=$(curl h/runners/registration-token), it's said\n" + register,
		`echo "$(echo ")")" ${A:-"}"} $((1 << 2)); ` + register,
		register + "\r\nexport T=\r\nforgejo-runner daemon\r\n",
	} {
		r := Read(podOf(running("debian", "", script))).Registration
		assert.Equal(t, "T", outcome(r), script)
		assert.Empty(t, r.Reason, script)
	}
}

func TestAScriptThatIsNotShellIsNeverDenied(t *testing.T) {
	const config = "$ErrorActionPreference = 'Stop'\nif (!(Test-Path .runner)) { & .\\config.cmd --url https://h/a `\n"
	for _, c := range []struct{ shell, script, want, reason string }{
		{"powershell.exe", config + " --token $env:T }\n.\\run.cmd", "T", ""},
		{"pwsh", config + " --token $token }", "token", "nothing shows"},
		{"pwsh", config + " --token (Get-Content C:\\token) }\n.\\run.cmd --jitconfig", "none", ""},
		{"sh", "if true; then ./config.sh --url https://h/a --token $T", "T", ""},
		{"sh", "./config.sh --url https://h/a --token $(cat /f); fi", "none", "not valid shell"},
	} {
		container := running("ours/windows", "T", c.script)
		container.Command[0] = c.shell
		w := Read(podOf(container))
		assert.Equal(t, GitHub, w.Flavor, c.script)
		assert.Equal(t, c.want, outcome(w.Registration), c.script)
		assertReason(t, c.reason, w.Registration, c.script)
		assert.Empty(t, w.Written.Text, "a scope that may be misread is not checked")
	}
}
