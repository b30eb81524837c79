package event_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"

	"runnergate.io/runnergate/internal/event"
)

func TestANoteStartsWithItsRuleAndFitsTheAPI(t *testing.T) {
	sink := events.NewFakeRecorder(1)
	recorder := event.NewRecorder(sink, "Watch")

	recorder.Normal(corev1.ObjectReference{}, "scope-missing", "100%s")
	assert.Equal(t, "Normal ScopeMissing scope-missing: 100%s", <-sink.Events)

	recorder.Warning(corev1.ObjectReference{}, "scope-missing", strings.Repeat("€", 400)+"x")
	note, found := strings.CutPrefix(<-sink.Events, "Warning ScopeMissing ")
	require.True(t, found)
	assert.LessOrEqual(t, len(note), event.MaxNoteBytes)
	assert.True(t, utf8.ValidString(note))
	assert.True(t, strings.HasSuffix(note, "€..."), note)
}
