package saved

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/saltproof/saltproof/saltclient/wire"
)

var (
	// logLine is a line of Salt's own log, which can land anywhere, even inside a document.
	logLine = regexp.MustCompile(`^(# )?(\d{4}-\d\d-\d\d [\d:,.]+ \[[^\]]*\]\s*)?\[(GARBAGE|TRACE|DEBUG|PROFILE|INFO|WARNING|ERROR|CRITICAL) *\]`)
	// jsonStart allows for the prefixes of salt-api's event stream and of state.event.
	jsonStart = regexp.MustCompile(`^(?:[ \t]*(\{\s*(?:["}]|$)|\[\s*(?:["{\[\]]|$))|(?:data: |\S+\t)(\{\s*"))`)
	// yamlStart is a top-level key. A minion's id seldom has a space, and a log line nearly always has.
	yamlStart = regexp.MustCompile(`^(?:('[^']*'|"[^"]*"|[^\s'"#{\[+$>*&!%@|-]\S*):(\s|$)|\w[^:\n]*:\n(- |  \S.*_\|-))`)
	// labelled is a message that only looks like a YAML key.
	labelled = regexp.MustCompile(`^(ERROR|WARNING|WARN|INFO|DEBUG|Warning|Finished|[\w.]+(Error|Exception)|\S+\.py:\d+): +\S`)
	// remains is what no log line has, but a document does that is cut or of another format.
	remains = regexp.MustCompile(`(?m)_\|-\w+"?:|^\s*"[^"\n]*":\s|^\s*[,}\]]|"(result|retcode|return|ret|success)":|\{\s*"[^\n]*\}\s*$|` +
		`^\s+(result|Result|retcode): |Minion did not return|^\S.*: (false|\{\}|\[\])\s*$|^\S+:\n- `)
	// notAnswered is all that batch mode says of a dead minion. It exits 0.
	notAnswered = regexp.MustCompile(`^Minion '?(.+?)'? (did not respond\. No job will be sent|failed to respond to job sent)`)
	// complaint is what salt and salt-call print, outside the data, before they exit non-zero.
	complaint = regexp.MustCompile(`(` + minionsFailed + `)\s*$|^(ERROR: Authentication failed|Salt request timed out.*|Authentication error occurred.*|` +
		`Error running '[\w.]+': .*|Command required for '[\w.]+' not found.*|'[\w.]+' is not available\..*|` +
		`("\\n)?Passed invalid arguments: .*|"?Exception occurred in runner [\w.]+)`)
	// noMatch is what they print for a target that matches nothing.
	noMatch = regexp.MustCompile(`^(No minions matched the target|ERROR: No return received)`)
	// forPeople is a mark of the highstate outputter in any state_output mode, or of the nested one.
	forPeople = regexp.MustCompile(`\A(-{10}\s*\z|Summary for \S|Total states run:)|\A.*:\n(    -{10}\n| +Name: .* - Function: .* - Result: )`)
	// nestedText is a return as the nested outputter prints it, beneath the minion's id, or as the txt one does.
	nestedText = regexp.MustCompile(`\A(.*:\n    \S|\S+: [{\[]')`)
)

const minionsFailed = "ERROR: Minions returned with non-zero exit code"

// input is saved output, parted from the lines around it.
type input struct {
	documents  []wire.Value
	silent     []string
	isYAML     bool
	complaints []string // lines by which a Salt command said that it failed
	noMatch    bool     // one said that it reached no minion
}

// block is a line that is not indented, with the indented ones that follow it.
type block struct {
	line int
	text string
}

func split(text string) (input, error) {
	var in input
	text = in.withoutLogs(text)
	var blocks []block
	for line := 1; text != ""; {
		if text[0] == '\n' {
			line, text = line+1, text[1:]
			continue
		}
		var length int
		if start := jsonStart.FindStringSubmatchIndex(opening(text)); start != nil {
			from := max(start[2], start[4])
			length = from + jsonLength(text[from:])
			document, err := wire.Parse([]byte(text[from:length]))
			if err != nil {
				return in, fmt.Errorf("the JSON that starts on line %d is broken or cut short", line)
			}
			in.documents = append(in.documents, document)
		} else if length = blockLength(text); strings.TrimSpace(text[:length]) != "" {
			blocks = append(blocks, block{line, text[:length]})
		}
		line, text = line+strings.Count(text[:length], "\n"), text[length:]
	}
	if slices.ContainsFunc(blocks, func(b block) bool { return forPeople.MatchString(opening(b.text)) }) {
		return in, errText
	}
	if in.isYAML = len(in.documents) == 0; in.isYAML {
		return in, in.readYAML(blocks)
	}
	for _, b := range blocks {
		if err := in.skip(b); err != nil {
			return in, err
		}
	}
	return in, nil
}

// withoutLogs blanks Salt's log lines and notices, keeping what they say and the numbers of the others.
func (in *input) withoutLogs(text string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if strings.Contains(line, "\x1b") {
			line = ansi.Strip(line)
		}
		if line == "" || line[0] == ' ' {
			kept.WriteString(line)
			continue
		}
		if found := notAnswered.FindStringSubmatch(line); found != nil {
			in.silent, line = append(in.silent, found[1]), "\n"
		} else if logLine.MatchString(line) {
			line = "\n"
		}
		kept.WriteString(line)
	}
	return kept.String()
}

// blockLength measures the first block. Only YAML has lines beneath its first.
func blockLength(text string) (length int) {
	isYAML := opensYAML(text) || strings.HasPrefix(text, "- ")
	for line := range strings.Lines(text) {
		beneath := strings.ContainsAny(line[:1], " \t\n#") || strings.HasPrefix(line, "- ") || line == "-\n"
		if length > 0 && (!isYAML || !beneath) {
			break
		}
		length += len(line)
	}
	return length
}

func opensYAML(text string) bool {
	return yamlStart.MatchString(opening(text)) && !labelled.MatchString(opening(text))
}

// opening is enough of a text to tell what starts there. A pattern's cost must not follow the size of the file.
func opening(text string) string { return text[:min(len(text), 1024)] }

// jsonLength measures the object or array that opens the text. It cannot be left to a decoder,
// which would stop at Python's NaN.
func jsonLength(text string) int {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

// skip passes over a block, unless that could hide a failure.
func (in *input) skip(b block) error {
	if found := complaint.FindStringSubmatch(b.text); found != nil {
		in.complaints = append(in.complaints, strings.TrimSpace(found[0]))
	}
	in.noMatch = in.noMatch || noMatch.MatchString(b.text)
	switch {
	case !remains.MatchString(b.text):
		return nil
	case strings.Contains(b.text, " Result: "):
		return errText
	}
	return fmt.Errorf("line %d looks like a piece of Salt's output but belongs to no whole document: "+
		"the file is cut, mixes formats, or has a prefix on its lines", b.line)
}

var errText = errors.New("this is Salt's output for people, which cannot be judged: save it with --out=json")

// readYAML gathers blocks into documents. The salt command puts no mark between two, so a key
// that comes again starts the next.
func (in *input) readYAML(blocks []block) error {
	var members, keys []string
	end := func() {
		if len(members) > 0 {
			document, _ := wire.Parse([]byte("{" + strings.Join(members, ",") + "}")) // made of valid members
			in.documents = append(in.documents, document)
		}
		members, keys = nil, nil
	}
	for i, b := range blocks {
		isList := i == 0 && strings.HasPrefix(b.text, "- ")
		switch {
		case strings.TrimSpace(b.text) == "---":
			end()
			continue
		case !isList && !opensYAML(b.text):
			if err := in.skip(b); err != nil {
				return err
			}
			if len(members) > 0 && !strings.ContainsAny(b.text, " \n") {
				return fmt.Errorf("the YAML is cut short on line %d", b.line)
			}
			continue
		}
		value, err := wire.FromYAML([]byte(b.text))
		if err != nil && nestedText.MatchString(b.text) && !strings.Contains(b.text, " result: ") {
			return errText
		}
		if err != nil || len(membersOf(value)) == 0 && !isList {
			return fmt.Errorf("the YAML that starts on line %d is broken or cut short", b.line)
		}
		if isList {
			in.documents = append(in.documents, value)
			continue
		}
		key := membersOf(value)[0].key
		// Batch mode prints a jid, a retcode and one minion at a time, in the order of the alphabet.
		if slices.Contains(keys, key) || len(keys) == 3 && slices.Contains(keys, "jid") && slices.Contains(keys, "retcode") && !slices.Contains(keys, "return") {
			end()
		}
		members, keys = append(members, value.Raw[1:len(value.Raw)-1]), append(keys, key)
	}
	end()
	return nil
}
