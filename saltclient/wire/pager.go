package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/tidwall/gjson"
)

// pageSize is about how many bytes of a cached job's returns are held at a time.
const pageSize = 1 << 20

// Pager reads salt-api's answer to jobs.list_job as it arrives: Salt sends all the returns of a job
// as one document. Its methods give that answer with only the last of the returns in it.
type Pager struct {
	JID string
	// Take is given the earlier returns, a page at a time. Its error ends the reading.
	Take func([]Return) error
}

// jobCall is what is read of a job before its returns. They cannot be judged without it, so they are
// all held if it comes after them.
type jobCall struct{ function, arguments Value }

func (h jobCall) known() bool { return h.function.Exists() && h.arguments.Exists() }

func (p Pager) givePage(h jobCall, rows string) error {
	job, _ := JobOf(gjson.Parse(fmt.Sprintf(`{"jid":%q,"Function":%s,"Arguments":%s,"Result":%s}`, p.JID, h.function.Raw, h.arguments.Raw, rows)))
	return p.Take(job.Returns)
}

// JSON reads the answer as JSON. The return of an orchestration may come abridged.
func (p Pager) JSON(in io.Reader) (Value, error) {
	c := newCopier(in, math.MaxInt)
	p.copyAnswer(c)
	answer, err := c.end()
	return gjson.Parse(string(answer)), err
}

// copyAnswer goes down through what salt-api and the runner put around the job.
func (p Pager) copyAnswer(c *copier) {
	if c.in.PeekKind() == '[' {
		c.items("[]", func() { p.copyAnswer(c) })
		return
	}
	var h jobCall
	c.members(func(key string) {
		switch key {
		case "return", "data":
			p.copyAnswer(c)
		case "Function":
			h.function = c.keptValue()
		case "Arguments":
			h.arguments = c.keptValue()
		case "Result":
			p.copyRows(c, h)
		default:
			c.value()
		}
	})
}

func (p Pager) copyRows(c *copier, h jobCall) {
	start := len(c.out)
	c.items("{}", func() {
		if c.err == nil && h.known() && len(c.out)-start > pageSize {
			rows := bytes.TrimSuffix(c.out[start:], []byte(","))
			c.err, c.out = p.givePage(h, string(rows)+"}"), c.out[:start+len("{")]
		}
		c.value()
		c.write(':')
		c.member("return", func() { c.runnerData(p.JID) })
	})
}

// YAML reads the answer as YAML. Salt writes a key on each line, and each return begins on a line
// that is indented by two spaces more than the job's own keys.
func (p Pager) YAML(in io.Reader) (Value, error) {
	var text []byte
	var h jobCall
	indent := -1 // of the job's own keys
	job := 0     // where those keys begin in text
	rows := 0    // where the returns begin in text; 0 outside the returns
	for lines := bufio.NewReader(in); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return FromYAML(append(text, line...))
		}
		content := bytes.TrimLeft(line, " ")
		switch depth := len(line) - len(content); {
		case err != nil, content[0] == '\n':
		case indent < 0 && (bytes.HasPrefix(content, []byte("Arguments:")) || bytes.HasPrefix(content, []byte("Function:"))):
			indent, job = depth, len(text)
		case depth == indent && string(content) == "Result:\n":
			var before Value
			before, err = FromYAML(text[job:])
			h, rows = jobCall{before.Get("Function"), before.Get("Arguments")}, len(text)+len(line)
		case depth <= indent:
			rows = 0
		case rows > 0 && depth == indent+2 && !bytes.HasPrefix(content, []byte(": ")) && h.known() && len(text)-rows > pageSize:
			var page Value
			if page, err = FromYAML(text[rows:]); err == nil {
				text, err = text[:rows], p.givePage(h, page.Raw)
			}
		}
		if err != nil {
			return Value{}, err
		}
		text = append(text, line...)
	}
}
