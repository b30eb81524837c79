package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"runnergate.io/runnergate/internal/report"
)

// outputFlag is -o, limited to the formats that a command has.
type outputFlag struct {
	format  string
	formats []string
}

func addOutputFlag(cmd *cobra.Command, formats ...string) *outputFlag {
	o := &outputFlag{format: formats[0], formats: formats}
	cmd.Flags().VarP(o, "output", "o", "one of "+strings.Join(formats, ", "))
	complete := cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", complete))
	return o
}

func (o *outputFlag) String() string { return o.format }
func (o *outputFlag) Type() string   { return "format" }

func (o *outputFlag) Set(format string) error {
	if o.format = strings.ToLower(format); !slices.Contains(o.formats, o.format) {
		return fmt.Errorf("it must be one of %s", strings.Join(o.formats, ", "))
	}
	return nil
}

// print puts the report on standard output and its notes on standard error, and returns its exit code.
func (o *outputFlag) print(cmd *cobra.Command, r *report.Report, table bool) error {
	r.EditRemedies(func(remedy string) string { return forSameCluster(cmd, remedy) })
	var err error
	switch out := cmd.OutOrStdout(); o.format {
	case "json":
		err = r.WriteJSON(out)
	case "sarif":
		err = r.WriteSARIF(out, buildVersion())
	default:
		style := report.Style{Table: table, Colour: isTerminal(out) && os.Getenv("NO_COLOR") == ""}
		err = r.WriteText(out, style)
	}
	if err != nil {
		return err
	}
	for _, note := range r.Notes {
		fmt.Fprintln(cmd.ErrOrStderr(), note)
	}
	return exitWith(r.ExitCode())
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
