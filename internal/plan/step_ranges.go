package plan

import (
	"fmt"
	"strings"
)

// Ranges writes ascending IDs as "1-3, 7".
func Ranges(ids []StepID) string {
	var parts []string
	for len(ids) > 0 {
		n := 1
		for n < len(ids) && ids[n] == ids[n-1]+1 {
			n++
		}
		if n == 1 {
			parts = append(parts, fmt.Sprint(ids[0]))
		} else {
			parts = append(parts, fmt.Sprintf("%d-%d", ids[0], ids[n-1]))
		}
		ids = ids[n:]
	}
	return strings.Join(parts, ", ")
}
