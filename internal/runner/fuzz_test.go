package runner

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/object"
)

// hostile are pieces that, repeated, would make a careless reader quadratic or worse.
var hostile = []string{
	"$(", "${", `"`, "`", "<<a ", "sh -c ", "config.sh ", "run.sh ", "act_runner -a ", "a=$a$a ", "a=$b;b=$a;",
	"x register --instance ", "./config.sh --url $a$a --token $a;a=$a$a;", "read a b c;", "x.sh;", "$(a $(b c))",
	"sh <<a\n", "x create-runner-file;", "x register --instance a --token b --no-interactive;",
}

func examine(image, env, script string) *Workload {
	w := Read(podOf(running(image, env, script)))
	w.LiteralToken()
	w.OneShotInit()
	w.Candidates()
	return w
}

func FuzzRecognition(f *testing.F) {
	for _, piece := range hostile {
		f.Add(githubImage, "a=$(a) T", strings.Repeat(piece, 3))
	}
	f.Add(giteaImage, "T", `[ -z "$T" ] && T=$(echo $U | xargs); act_runner register --token "${T}"`)
	f.Fuzz(func(t *testing.T, image, env, script string) {
		w := examine(image, env, script)
		if slot := w.Registration.Slot; slot.Found() {
			require.True(t, w.IsRunner())
			require.NotEmpty(t, slot.Env)
		}
		require.NotContains(t, w.Written.Text, "$", "a scope is read whole or not at all")
	})
}

// Each script is as large as an object can be, so quadratic work would outlast the test's own time limit.
func TestHostileScriptsEnd(t *testing.T) {
	for _, piece := range hostile {
		script := "./config.sh --url h/acme --token $T\n" + strings.Repeat(piece, (1<<20)/len(piece))
		assert.Equal(t, GitHub, examine(githubImage, "T", script).Flavor, piece)
		script = script[:MaxScriptBytes/4]
		r := examine(githubImage, "T", script).Registration
		if r.Need == NeedUnclear {
			assert.Contains(t, r.Reason, "nested too deeply", piece)
		} else {
			assert.Contains(t, []string{"T", "none"}, outcome(r), piece)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	const wait = "until nc -z localhost 2375; do sleep 1; done; "
	const env, register = "GITEA_INSTANCE_URL=https://h " + giteaTokenEnv, "act_runner register --token $T; "
	dind := running("docker:dind", "A=1", "")
	for name, pod := range map[string]*object.Object{
		"image":    podOf(running(giteaImage, env, ""), dind),
		"runner":   podOf(running(giteaImage, env, wait+"exec run.sh"), dind),
		"register": podOf(running(giteaImage, env, wait+register+"exec act_runner daemon"), dind),
		"other":    podOf(running("nginx", "A=1 B=2 C", wait+"exec nginx")),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Read(pod)
			}
		})
	}
}
