package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestProgressShowsOnlyWhileAScanIsSlow(t *testing.T) {
	for takes, want := range map[time.Duration]string{
		900 * time.Millisecond:  "",
		1050 * time.Millisecond: "\r\x1b[Klisting pods\r\x1b[K",
	} {
		synctest.Test(t, func(t *testing.T) {
			var terminal strings.Builder
			report, erase := showProgress(&terminal)
			report("listing pods")
			time.Sleep(takes)
			erase()
			assert.Equal(t, want, terminal.String())
		})
	}
}
