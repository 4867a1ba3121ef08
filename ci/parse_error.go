package ci

import (
	"cmp"
	"fmt"
)

// FieldError says which part of a request is wrong. It never quotes a value, which may be a secret.
type FieldError struct {
	Field   string // a path such as "expect.minions[2]"; empty for the request as a whole
	Message string
}

func (e *FieldError) Error() string { return cmp.Or(e.Field, "request") + ": " + e.Message }

func refuse(field, format string, args ...any) *FieldError {
	return &FieldError{Field: field, Message: fmt.Sprintf(format, args...)}
}

// under names a key of the object at path. A key can be any text, so an odd one is quoted and cut.
func under(path, key string) string {
	if quoted := fmt.Sprintf("%.40q", key); key == "" || quoted != `"`+key+`"` {
		key = quoted
	}
	if path == "" {
		return key
	}
	return path + "." + key
}

// at names an item of the list at path.
func at(path string, index int) string { return fmt.Sprintf("%s[%d]", path, index) }
