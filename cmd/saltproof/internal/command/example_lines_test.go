package command

import (
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/saltproof/saltproof/e2e/manual"
)

var (
	// commandInCode follows the start of a line, a list's mark, a pipeline's key, exec, a variable, a path or a shell's operator.
	commandInCode = regexp.MustCompile(`(?m)(?:^\s*|[-|&;] |\d\. |\$\(|exec |(?:script|run): |\b[A-Z_]+=\S* |/bin/)saltproof +(\S.*)`)
	commandInSpan = regexp.MustCompile("`(?:[^`\n]*\\$\\()?saltproof +([^`]+)`")
	shellWord     = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s'")])+|\)`)
	quoted        = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
	ifSet         = regexp.MustCompile(`\$\{\w+:\+([^}]*)\}`)
	variable      = regexp.MustCompile(`\$(\w+|\{[^}]*\}|\([^)]*\))`)
	// incomplete is what kong says of a sentence that only names a command or a flag.
	incomplete = regexp.MustCompile(`^(missing flags|expected "<)|got "EOL"|missing value`)
)

// argumentsOf splits a command as a shell would, up to its end, with x for the value of each variable.
func argumentsOf(line string) (args []string) {
	for _, word := range shellWord.FindAllString(variable.ReplaceAllString(ifSet.ReplaceAllString(line, "$1"), "x"), -1) {
		if strings.ContainsAny(word[:1], `#|&;<>)\`) || strings.HasPrefix(word, "2>") {
			break
		}
		args = append(args, quoted.ReplaceAllString(word, "$1$2"))
	}
	return args
}

// codeIn gives the parts of a file in which a line may be a command.
func codeIn(name, text string) string {
	if path.Ext(name) == ".md" {
		_, blocks := manual.Split(text)
		text = ""
		for _, block := range blocks {
			if block.Language != "" { // the others are output
				text += block.Text
			}
		}
	}
	return strings.ReplaceAll(text, "\\\n", " ")
}

func TestEveryExampleCommandLineIsAccepted(t *testing.T) {
	commands, count := kong.Must(&root{}).Model.Children, 0
	for name, text := range manual.Files(t) {
		for _, found := range commandInCode.FindAllStringSubmatch(codeIn(name, text), -1) {
			args := argumentsOf(found[1])
			if len(args) > 0 && strings.HasSuffix(args[0], ":") {
				continue // the step of the Jenkins library
			}
			isCommand := len(args) > 0 && slices.ContainsFunc(commands, func(n *kong.Node) bool { return n.Name == args[0] })
			if !isCommand && path.Ext(name) != ".md" && !strings.Contains(found[1], " -") {
				continue // a comment or a description, such as "saltproof runs states"
			}
			count++
			if err := parseExampleLine(args, true); err != nil {
				t.Errorf("%s: saltproof %s\n%v", name, found[1], err)
			}
		}
		for _, found := range commandInSpan.FindAllStringSubmatch(text, -1) {
			count++
			if err := parseExampleLine(argumentsOf(strings.Replace(found[1], "COMMAND", "run", 1)), false); err != nil && !incomplete.MatchString(err.Error()) {
				t.Errorf("%s: %s\n%v", name, found[0], err)
			}
		}
	}
	if t.Logf("%d command lines", count); count < 60 {
		t.Errorf("found only %d command lines", count)
	}
}

// parseExampleLine also builds the request of a whole run command, unless that needs a file or a script's arguments.
func parseExampleLine(args []string, whole bool) error {
	given := len(args)
	args = slices.DeleteFunc(args, func(arg string) bool { return arg == "$@" })
	var line root
	parsed, err := parse(kong.Must(&line, kong.Writers(io.Discard, io.Discard), kong.Exit(func(int) {})), args)
	if err != nil || parsed.Command() != "run" || !whole || len(args) < given {
		return err
	}
	for _, step := range parsed.Path {
		if step.Flag != nil && step.Flag.Group != nil && step.Flag.Group.Key != "report" && slices.Contains([]string{"FILE", "REQUEST", "REV"}, step.Flag.PlaceHolder) {
			return nil
		}
	}
	_, err = line.Run.Request.Build(strings.NewReader(""), func(string) string { return "" })
	return err
}
