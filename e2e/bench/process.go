package main

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/saltproof/saltproof/e2e/harness"
)

// serve starts saltproof, and waits until it is logged in and has the event stream open.
func serve(t harness.T, saltURL string) *harness.Service {
	service := harness.Serve(t, harness.Options{SaltURL: saltURL})
	harness.Eventually(t, "saltproof is ready", func() bool { return service.Get("/readyz").Status == http.StatusOK })
	return service
}

// peakMemory is the most that a process has held in RAM, in bytes.
func peakMemory(t harness.T, pid int) int {
	_, line, _ := strings.Cut(procFile(t, pid, "status"), "VmHWM:")
	var kib int
	_, err := fmt.Sscan(line, &kib)
	harness.Must(t, err)
	return kib << 10
}

// cpuTime is a process's user and system time, which Linux gives in hundredths of a second.
func cpuTime(t harness.T, pid int) time.Duration {
	_, afterName, _ := strings.Cut(procFile(t, pid, "stat"), ") ")
	var user, system int
	_, err := fmt.Sscan(strings.Join(strings.Fields(afterName)[11:13], " "), &user, &system)
	harness.Must(t, err)
	return time.Duration(user+system) * 10 * time.Millisecond
}

func procFile(t harness.T, pid int, name string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	if err != nil {
		t.Fatalf("measuring memory and CPU time needs Linux's /proc: %v", err)
	}
	return string(text)
}

// bytesWritten counts all that a process has written, to files and to sockets.
func bytesWritten(t harness.T, pid int) (written int) {
	_, line, _ := strings.Cut(procFile(t, pid, "io"), "wchar:")
	_, err := fmt.Sscan(line, &written)
	harness.Must(t, err)
	return written
}
