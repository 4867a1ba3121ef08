package saved

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci/document"
	"github.com/saltproof/saltproof/saltclient/wire"
)

var (
	// jsonStart allows for the prefixes of salt-api's event stream and of state.event.
	jsonStart = regexp.MustCompile(`^(?:[ \t]*(\{\s*(?:["}]|$)|\[\s*(?:["{\[\]]|$))|(?:data: |\S+\t)(\{\s*"))`)
	// yamlStart is a top-level key. A minion's id seldom has a space, and a log line nearly always has.
	yamlStart = regexp.MustCompile(`^(?:('[^']*'|"[^"]*"|[^\s'"#{\[+$>*&!%@|-]\S*):(\s|$)|\w[^:\n]*:\n(- |  \S.*_\|-))`)
	// labelled is a message that only looks like a YAML key.
	labelled = regexp.MustCompile(`^(ERROR|WARNING|WARN|INFO|DEBUG|Warning|Finished|[\w.]+(Error|Exception)|\S+\.py:\d+): +\S`)
	// documentFragment is text that no log line has. It shows a document that is cut, or in another format.
	documentFragment = regexp.MustCompile(`(?m)_\|-\w+"?:|^\s*"[^"\n]*":\s|^\s*[,}\]]|"(result|retcode|return|ret|success)":|\{\s*"[^\n]*\}\s*$|` +
		`^\s+(result|Result|retcode): |Minion did not return|^\S.*: (false|\{\}|\[\])\s*$|^\S+:\n- `)
	// complaintLine is what salt and salt-call print, outside the data, before they exit non-zero.
	complaintLine = regexp.MustCompile(`(` + minionsFailed + `)\s*$|^(ERROR: Authentication failed|Salt request timed out.*|Authentication error occurred.*|` +
		`Error running '[\w.]+': .*|Command required for '[\w.]+' not found.*|'[\w.]+' is not available\..*|` +
		`("\\n)?Passed invalid arguments: .*|"?Exception occurred in runner [\w.]+)`)
	// noMatchLine is what they print for a target that matches nothing.
	noMatchLine = regexp.MustCompile(`^(No minions matched the target|ERROR: No return received)`)
	// outputForPeople is a mark of the highstate outputter in any state_output mode, or of the nested one.
	outputForPeople = regexp.MustCompile(`\A(-{10}\s*\z|Summary for \S|Total states run:)|\A.*:\n(    -{10}\n| +Name: .* - Function: .* - Result: )`)
	// nestedText is a return as the nested outputter prints it, beneath the minion's id, or as the txt one does.
	nestedText = regexp.MustCompile(`\A(.*:\n    \S|\S+: [{\[]')`)
)

const minionsFailed = "ERROR: Minions returned with non-zero exit code"

// otherLines is what the lines around the documents say.
type otherLines struct {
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

// blockCost is what a block costs in memory besides its text.
const blockCost = 64

// split gives each document to read, in order. It holds one JSON document at a time, and all the other
// text until the end, since only that shows whether it is YAML. Each may have limit bytes.
func split(file io.Reader, limit int, read func(wire.Value) error) (otherLines, error) {
	in, w := otherLines{isYAML: true}, &window{file: bufio.NewReader(document.TextReader(file)), limit: limit}
	var blocks []block
	for line, room := 1, limit; ; {
		piece, isJSON, err := nextPiece(w)
		if err == nil && !isJSON && len(bytes.TrimSpace(piece)) > 0 {
			if room -= len(piece) + blockCost; room < 0 {
				return in, fmt.Errorf("by line %d, the YAML and other text that is not JSON is %w of %s: save the output with --out=json", line, ErrTooLarge, mebibytes(limit))
			}
			blocks = append(blocks, block{line, string(piece)})
		}
		switch {
		case errors.Is(err, ErrTooLarge):
			return in, fmt.Errorf("the document near line %d is %w of %s: without --static, salt --out=json prints a small one for each minion", line, err, mebibytes(limit))
		case err != nil:
			return in, err
		case len(piece) == 0:
			in.silent = w.silent
			return in, in.readBlocks(blocks, read)
		case isJSON:
			value, err := wire.Parse(piece)
			if err != nil {
				return in, fmt.Errorf("the JSON that starts on line %d is broken or cut short", line)
			}
			in.isYAML = false
			if err := read(value); err != nil {
				return in, err
			}
		}
		line += bytes.Count(piece, []byte("\n"))
	}
}

func mebibytes(size int) string { return fmt.Sprintf("%g MiB", float64(size)/(1<<20)) }

// nextPiece takes a JSON document, a block or a line end. At the end of the output it is empty.
func nextPiece(w *window) (piece []byte, isJSON bool, err error) {
	if err := w.fill(openingSize); err != nil || len(w.text) == 0 {
		return nil, false, err
	}
	if w.text[0] == '\n' {
		piece, err = w.take(func([]byte) int { return 1 })
		return piece, false, err
	}
	start := jsonStart.FindStringSubmatchIndex(opening(w.text))
	if start == nil {
		piece, err = w.take(blockLength)
		return piece, false, err
	}
	w.text = w.text[max(start[2], start[4]):]
	piece, err = w.take(jsonLength)
	return piece, true, err
}

// readBlocks reads the text that is not JSON.
func (in *otherLines) readBlocks(blocks []block, read func(wire.Value) error) error {
	if slices.ContainsFunc(blocks, func(b block) bool { return outputForPeople.MatchString(opening(b.text)) }) {
		return errText
	}
	if in.isYAML {
		return in.readYAML(blocks, read)
	}
	for _, b := range blocks {
		if err := in.skip(b); err != nil {
			return err
		}
	}
	return nil
}

// blockLength measures the first block. Only YAML has lines beneath its first.
func blockLength(text []byte) (length int) {
	isYAML := opensYAML(opening(text)) || bytes.HasPrefix(text, []byte("- "))
	for line := range bytes.Lines(text) {
		beneath := bytes.ContainsAny(line[:1], " \t\n#") || bytes.HasPrefix(line, []byte("- ")) || string(line) == "-\n"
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

const openingSize = 1024

// opening is enough of a text to tell what starts there. A pattern's cost must not follow the size of the file.
func opening[T string | []byte](text T) string { return string(text[:min(len(text), openingSize)]) }

// jsonLength measures the object or array that opens the text. It cannot be left to a decoder,
// which would stop at Python's NaN.
func jsonLength(text []byte) int {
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
func (in *otherLines) skip(b block) error {
	b.text = plainSpaces(b.text)
	if found := complaintLine.FindStringSubmatch(b.text); found != nil {
		in.complaints = append(in.complaints, strings.TrimSpace(found[0]))
	}
	in.noMatch = in.noMatch || noMatchLine.MatchString(b.text)
	switch {
	case !documentFragment.MatchString(b.text):
		return nil
	case strings.Contains(b.text, " Result: "):
		return errText
	}
	return fmt.Errorf("line %d looks like a piece of Salt's output but belongs to no whole document: "+
		"the file is cut, mixes formats, or has a prefix on its lines", b.line)
}

var errText = errors.New("this is Salt's output for people, which cannot be judged: save it with --out=json")
