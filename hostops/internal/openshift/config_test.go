package openshift

import (
	"testing"
)

func TestOnlyADataURLGivesAFileContent(t *testing.T) {
	for _, c := range []struct {
		source, compression, want string
		ok                        bool
	}{
		{"data:,a%20b+c%0A", "", "a b+c\n", true},
		{"data:,", "", "", true},
		{"data:text/plain;charset=utf-8;base64,YWJj", "", "abc", true},
		{"data:;base64,H4sIAAAAAAAAA0tMSgYAwkEkNQMAAAA=", "gzip", "abc", true},
		{"data:;base64,YWJj", "gzip", "", false},
		{"https://example.com/a,b", "", "", false},
		{"", "", "", false},
	} {
		if got, ok := decodeSource(c.source, c.compression); ok != c.ok || string(got) != c.want {
			t.Errorf("%+v gives %q, %t", c, got, ok)
		}
	}
}
