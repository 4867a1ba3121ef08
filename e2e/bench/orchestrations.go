package main

import "github.com/saltproof/saltproof/e2e/harness"

func orchestrations(harness.T) {}
