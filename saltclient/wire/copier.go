package wire

import (
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"golang.org/x/text/transform"
)

var errTooBig = errors.New("it is over the limit")

// copier reads JSON that may be too large to hold, and copies the parts that are kept. After the
// first error its methods do nothing.
type copier struct {
	in      *jsontext.Decoder
	allowed *io.LimitedReader // what the decoder may buffer of one value
	out     []byte
	limit   int // of out
	err     error
}

func newCopier(in io.Reader, limit int) *copier {
	allowed := &io.LimitedReader{R: transform.NewReader(in, &nonFiniteQuoter{}), N: int64(limit)}
	return &copier{in: jsontext.NewDecoder(allowed, lenient...), allowed: allowed, limit: limit}
}

// read gives the next value without copying it. It is valid until the next read.
func (c *copier) read() (raw []byte) {
	if c.err != nil {
		return nil
	}
	c.allowed.N = int64(c.limit)
	if raw, c.err = c.in.ReadValue(); c.err != nil && c.allowed.N == 0 {
		c.err = errTooBig
	}
	c.allowed.N = int64(c.limit)
	return raw
}

func (c *copier) write(raw ...byte) {
	if c.err == nil && len(c.out)+len(raw) > c.limit {
		c.err = errTooBig
	}
	if c.err == nil {
		c.out = append(c.out, raw...)
	}
}

// value copies the next value.
func (c *copier) value() { c.write(c.read()...) }

// keptValue copies the next value, and gives it.
func (c *copier) keptValue() Value {
	raw := c.read()
	c.write(raw...)
	return gjson.Parse(string(raw))
}

// items copies an object or a list, and calls each to copy every item. Any other value it copies whole.
func (c *copier) items(brackets string, each func()) {
	if c.err != nil || c.in.PeekKind() != jsontext.Kind(brackets[0]) {
		c.value()
		return
	}
	_, c.err = c.in.ReadToken()
	c.write(brackets[0])
	for c.err == nil && c.in.PeekKind() != jsontext.Kind(brackets[1]) {
		if c.out[len(c.out)-1] != brackets[0] {
			c.write(',')
		}
		each()
	}
	if c.err == nil {
		_, c.err = c.in.ReadToken()
	}
	c.write(brackets[1])
}

// members copies an object, and calls each to copy the value of every key.
func (c *copier) members(each func(key string)) {
	c.items("{}", func() {
		key := c.keptValue().Str
		c.write(':')
		each(key)
	})
}

// member copies an object, and calls inner to copy the value of one key.
func (c *copier) member(name string, inner func()) {
	c.members(func(key string) {
		if key == name {
			inner()
		} else {
			c.value()
		}
	})
}

// end gives the copy, if the input held nothing more.
func (c *copier) end() ([]byte, error) {
	if c.err != nil {
		return nil, c.err
	}
	if _, err := c.in.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.Join(errors.New("not one JSON value"), err)
	}
	return c.out, nil
}
