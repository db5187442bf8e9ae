//go:build !unix

package agent

// openFileLimit is nominal: Windows sets no such limit on sockets.
func openFileLimit() uint64 { return 1024 }
