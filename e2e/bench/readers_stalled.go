package main

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/sim"
)

const stalledReaders = 300

// stallDuringRun makes the run. A third of the readers wait on its POST, a third follow its events,
// and a third each ask for it or its page at another moment while its returns come in.
func stallDuringRun(t harness.T, service *harness.Service, salt *sim.Process) (id string, peak int) {
	within(t, func(t harness.T) {
		const key = "Idempotency-Key: readers"
		id = service.SubmitAsync(fleetRequest, key)
		run := "/v1/runs/" + id
		var conns []net.Conn
		for range stalledReaders / 3 {
			conns = append(conns, ask(t, service, "POST /v1/runs HTTP/1.1\r\n"+key, fleetRequest, true), ask(t, service, "GET "+run+"/events HTTP/1.1", "", true))
		}
		harness.Eventually(t, "the job is released", func() bool { return salt.Release("") > 0 })
		for i := range stalledReaders / 3 {
			conns = append(conns, ask(t, service, "GET "+[]string{run, "/runs/" + id}[i%2]+" HTTP/1.1", "", true))
			time.Sleep(time.Duration(*minions) * 5 * time.Microsecond) // spreads them over most of the run
		}
		var verdict struct{ Summary struct{ Failed int } }
		if service.Get(run + "/verdict").Want(http.StatusFailedDependency).Decode(&verdict); verdict.Summary.Failed != *minions {
			t.Fatalf("%d of %d minions failed", verdict.Summary.Failed, *minions)
		}
		for _, conn := range conns {
			awaitAnswer(t, conn) //nolint:bodyclose // closing would read the body
		}
		peak = peakMemory(t, service.PID())
		row("The run, while it is made", openRequests(t, service), "", "", megabytes(peak))
	})
	return id, peak
}

// stallAfterRun has all readers ask for one path at once, half of them over HTTP/1.0. The healthy
// reader asks for the text report just after them.
func stallAfterRun(t harness.T, service *harness.Service, id, path string) (peak int) {
	healthy := func() string {
		began := time.Now()
		service.File(id, "report.txt")
		return seconds(time.Since(began))
	}
	restart(service)
	alone := healthy()
	var conns []net.Conn
	for i := range stalledReaders {
		conns = append(conns, ask(t, service, fmt.Sprintf("GET %s HTTP/1.%d", path, i%2), "", true))
	}
	beside := healthy()
	for _, conn := range conns {
		awaitAnswer(t, conn) //nolint:bodyclose // closing would read the body
	}
	peak = peakMemory(t, service.PID())
	row(routeName(path, id), openRequests(t, service), alone, beside, megabytes(peak))
	return peak
}

func routeName(path, id string) string { return "`" + strings.Replace(path, id, "{id}", 1) + "`" }

// ask sends a request, whose head begins with start, on a connection that stays open until t ends.
func ask(t harness.T, service *harness.Service, start, body string, stalls bool) net.Conn {
	var dialer net.Dialer
	if stalls {
		// With loopback's own sizes, the kernel would take megabytes of an answer in the reader's place.
		dialer.Control = func(_, _ string, raw syscall.RawConn) (err error) {
			failure := raw.Control(func(fd uintptr) {
				err = errors.Join(syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 4096),
					syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, 1400))
			})
			return errors.Join(failure, err)
		}
	}
	address := strings.TrimPrefix(service.URL, "http://")
	conn, err := dialer.Dial("tcp", address)
	harness.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "%s\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", start, address, service.Token, len(body), body)
	harness.Must(t, err)
	return conn
}

// awaitAnswer reads the head of an answer, and at most 4 KiB of its body.
func awaitAnswer(t harness.T, conn net.Conn) *http.Response {
	harness.Must(t, conn.SetReadDeadline(time.Now().Add(harness.Patience)))
	answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
	harness.Must(t, err)
	if answer.StatusCode != http.StatusOK && answer.StatusCode != http.StatusFailedDependency {
		t.Fatalf("a reader got %s", answer.Status)
	}
	return answer
}

// openRequests shows that the readers did stall the service's writes.
func openRequests(t harness.T, service *harness.Service) (open int) {
	_, line, _ := strings.Cut(string(service.Get("/metrics").Body), "\nsaltproof_http_requests_open ")
	_, err := fmt.Sscan(line, &open)
	harness.Must(t, err)
	return open - 1 // this request
}
