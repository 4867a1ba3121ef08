package saltclient

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/saltproof/saltproof/saltclient/wire"
)

// Command is a function to run on minions.
type Command struct {
	JID                string // from NewJID; minions ignore a jid that they have just run
	Target, TargetType string
	List               []string // these minions, instead of Target
	Function           string
	Args               []any
	Kwargs             map[string]any
	StartEvent         bool // from Salt 3008 on, each minion announces that it has taken the job
}

// ErrNoMatch says that no minion matches the target, so that nothing was sent.
var ErrNoMatch = errors.New("no minion matches the target")

// Publish sends a command once, and gives the minions that the master expects to answer. Behind a
// syndic that may be none.
func (c *Client) Publish(ctx context.Context, command Command) ([]string, error) {
	low := lowstate{
		Client: "local_async", Function: command.Function, JID: cmp.Or(command.JID, NewJID()),
		Target: command.Target, TargetType: cmp.Or(command.TargetType, "glob"), Arg: command.Args, Kwarg: command.Kwargs,
		StartEvent: command.StartEvent,
		Timeout:    600, // salt-api publishes again by itself if the master takes longer than this
	}
	if command.List != nil {
		low.Target, low.TargetType = command.List, "list"
	}
	answer, err := c.call(ctx, wholeJSON, low)
	switch {
	case err != nil:
		return nil, err
	case answer.IsObject() && len(answer.Map()) == 0:
		return nil, ErrNoMatch
	case answer.Get("jid").String() != low.JID || !answer.Get("minions").IsArray():
		return nil, fail(Unknown, "salt-api's answer to the publish does not name job %s and its minions", low.JID)
	}
	return wire.Strings(answer.Get("minions")), nil
}

// Start starts a runner on the master, and gives the jid that Salt chose for it.
func (c *Client) Start(ctx context.Context, function string, args []any, kwargs map[string]any) (string, error) {
	low := lowstate{Client: "runner_async", Function: function, Kwarg: kwargs}
	for _, arg := range args {
		// Salt reads a runner's positional strings as YAML, unless they hold a #.
		if text, ok := arg.(string); ok {
			arg = strings.ReplaceAll(strconv.QuoteToASCII(text), "#", `\x23`)
		}
		low.Arg = append(low.Arg, arg)
	}
	answer, err := c.call(ctx, wholeJSON, low)
	if err != nil {
		return "", err
	}
	if jid := answer.Get("jid").String(); jid != "" {
		return jid, nil
	}
	return "", fail(Unknown, "salt-api's answer to starting %s names no job", function)
}

// Run calls a runner and waits for it.
func (c *Client) Run(ctx context.Context, function string, kwargs map[string]any) (wire.Return, error) {
	return c.run(ctx, wholeJSON, function, kwargs)
}

func (c *Client) run(ctx context.Context, as format, function string, kwargs map[string]any) (wire.Return, error) {
	answer, err := c.call(ctx, as, lowstate{Client: "runner", Function: function, Kwarg: kwargs, FullReturn: true})
	if err != nil {
		return wire.Return{}, err
	}
	if event := answer.Get("data"); event.IsObject() {
		answer = event
	}
	ret := wire.ReturnOf(answer)
	if !ret.Value.Exists() {
		return ret, fail(Unknown, "salt-api's answer to %s holds no return", function)
	}
	return ret, nil
}
