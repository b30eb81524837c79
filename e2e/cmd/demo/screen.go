package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

// ANSI styles.
const (
	plain  = "0"
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "1;36"
)

const (
	ruleWidth   = 100
	readingTime = 2 * time.Second
)

// screen uses colour, and pauses between scenes, only on a terminal.
type screen struct{ terminal, color bool }

func newScreen() screen {
	terminal := term.IsTerminal(int(os.Stdout.Fd()))
	return screen{terminal: terminal, color: terminal && os.Getenv("NO_COLOR") == ""}
}

func (s screen) paint(style, text string) string {
	if !s.color {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (s screen) title(text, topic string) {
	if s.terminal {
		time.Sleep(readingTime)
	}
	fmt.Printf("\n%s\n%s  %s\n", s.paint(faint, strings.Repeat("─", ruleWidth)), s.paint(cyan, text),
		s.paint(faint, topic))
}

func (s screen) say(text string) { fmt.Printf("\n%s\n", text) }

func (s screen) passed(text string) { fmt.Printf("\n%s\n", s.paint(green, "✓ "+text)) }

func (s screen) command(text string) {
	fmt.Printf("\n  %s %s\n", s.paint(faint, "$"), s.paint(bold, text))
}

// output shows what kubectl printed, word for word.
func (s screen) output(text string) {
	for line := range strings.Lines(text) {
		style := plain
		switch {
		case strings.HasPrefix(line, "Warning:"):
			style = yellow
		case strings.HasPrefix(line, "Error from server"):
			style = red
		}
		fmt.Println("  " + s.paint(style, strings.TrimRight(line, "\n")))
	}
}
