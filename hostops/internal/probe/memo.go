package probe

import lru "github.com/hashicorp/golang-lru/v2"

// memoSize is well above the number of settings that a controller has.
const memoSize = 4096

// Memoize remembers the latest results of a pure function.
// Nearly all settings are the same on every host of a fleet, and matching each against the patterns anew took a third of an audit's time.
func Memoize[V comparable](compute func(string) V) func(string) V {
	// This fails only for a size below 1.
	results, _ := lru.New[string, V](memoSize)
	return func(key string) V {
		result, known := results.Get(key)
		if !known {
			result = compute(key)
			results.Add(key, result)
		}
		return result
	}
}
