package tools

import (
	"runtime/debug"
	"slices"
)

// RaceDetector reports whether the tests were built with it. It takes memory of its own.
func RaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
