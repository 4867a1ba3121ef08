// Package e2e tests the real binary against real Salt. Its subpackages hold the
// lab, the harness and the simulator; docs/development.md introduces them.
package e2e
