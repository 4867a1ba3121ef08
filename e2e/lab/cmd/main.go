// Command cmd keeps a Salt lab up until it is interrupted.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/saltproof/saltproof/e2e/lab"
)

func main() {
	opts := lab.Options{Master: map[string]any{}}
	flag.StringVar(&opts.Salt, "salt", lab.DefaultSalt, "Salt in .venv: 3006, 3007, 3008 or 3008.5")
	flag.StringVar(&opts.API, "api", lab.CherryPy, "salt-api's server: cherrypy or tornado")
	flag.IntVar(&opts.Minions, "minions", 2, "how many minions run")
	flag.BoolVar(&opts.TLS, "tls", false, "serve HTTPS")
	flag.BoolVar(&opts.NoGhost, "no-ghost", false, "leave out the minion that never runs")
	flag.StringVar(&opts.Syndic, "syndic", "", "add a syndic with this Salt, 3006 or 3007, and a minion below it")
	flag.BoolVar(&opts.Twin, "twin", false, "add a second machine with web1's id and key")
	flag.Func("states", "another state `folder`; repeatable", func(dir string) error {
		opts.States = append(opts.States, dir)
		return nil
	})
	flag.Func("set", "a master setting as `KEY=JSON`; repeatable", func(pair string) error {
		key, value, _ := strings.Cut(pair, "=")
		if !json.Valid([]byte(value)) {
			return errors.New(`want KEY=JSON, such as job_cache=false or id="other"`)
		}
		opts.Master[key] = json.RawMessage(value)
		return nil
	})
	flag.Parse()

	l, err := lab.Up(opts)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer l.Down()
	fmt.Printf("export SALTPROOF_SALT_URL=%s SALTPROOF_SALT_USERNAME=%s SALTPROOF_SALT_PASSWORD=%s SALTPROOF_SALT_EAUTH=%s\n",
		l.URL, lab.Username, lab.Password, lab.Eauth)
	if opts.TLS {
		fmt.Printf("export SALTPROOF_SALT_CA_FILE=%s\n", l.CAFile)
	}
	fmt.Printf("# Try: %s\n# Logs are in %s. Ctrl-C removes the lab.\n", l.Command("salt", "'web*'", "test.ping"), l.Dir)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	<-ctx.Done()
}
