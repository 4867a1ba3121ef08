// Command cmd serves the salt-api simulator on loopback.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"

	"github.com/saltproof/saltproof/e2e/child"
	"github.com/saltproof/saltproof/e2e/sim"
)

func main() {
	var opts sim.Options
	port := flag.Int("port", 0, "loopback port; 0 takes a free one")
	flag.Func("options", "sim.Options as `JSON`, such as {\"minions\": 1000, \"faults\": {\"failing\": 0.01}}", func(text string) error {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.DisallowUnknownFields()
		return decoder.Decode(&opts)
	})
	flag.Parse()

	listener, err := net.Listen("tcp", child.Address(*port))
	if err == nil {
		fmt.Printf("http://%s\n", listener.Addr())
		err = http.Serve(listener, sim.New(context.Background(), opts))
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}
