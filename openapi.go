// Package saltproof holds the HTTP contract, which the service serves and its tests check.
package saltproof

import _ "embed"

// OpenAPI is openapi.yaml.
//
//go:embed openapi.yaml
var OpenAPI []byte
