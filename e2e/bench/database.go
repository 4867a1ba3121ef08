package main

import "github.com/saltproof/saltproof/e2e/harness"

func database(harness.T) {}
