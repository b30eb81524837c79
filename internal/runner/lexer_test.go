package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLex(t *testing.T) {
	for script, want := range map[string][]command{
		"a b; c && d | e":                   {{"a", "b"}, {"c"}, {"d"}, {"e"}},
		`a "b c" 'd "e"' f\ g ""`:           {{"a", "b c", `d "e"`, "f g", ""}},
		"a \\\n b \\\r\n c\r\nd":            {{"a", "b", "c"}, {"d"}},
		"# it's off\na b#c # d":             {{"a", "b#c"}},
		"a $(b $(c) d) `e f`":               {{"a", "$(b $(c) d)", "$(e f)"}},
		"a ${B:?not set}":                   {{"a", "${B:?not set}"}},
		"a $B>/dev/null 2>&1":               {{"a", "$B", ">", "/dev/null", "2", ">&", "1"}},
		"a <<END\nit's\nEND\nb":             {{"a", "<<", "END"}, {"b"}},
		"a <<-'END' | b\n\tc\n\tEND\r\nd\n": {{"a", "<<-", "END"}, {"b"}, {"d"}},
		"a <<< b\nc":                        {{"a", "<<<", "b"}, {"c"}},
		`a 'never closed`:                   {{"a", "never closed"}},
	} {
		got, _ := lex(script)
		assert.Equal(t, want, got, script)
	}
}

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
