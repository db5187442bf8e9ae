package database

import (
	"bytes"
	"encoding/binary"

	"muster/cluster"
)

const sqliteHeaderSize = 100

// IsSQLite reports whether a file begins as SQLite's do.
func IsSQLite(head []byte) bool { return bytes.HasPrefix(head, []byte("SQLite format 3\x00")) }

// ReadSQLiteHeader returns the application ID, and the size of the free pages. Both are 0 for anything but such a header.
func ReadSQLiteHeader(header []byte) (mark cluster.DatabaseMark, free int64) {
	if len(header) < sqliteHeaderSize || !IsSQLite(header) {
		return 0, 0
	}
	pageSize := int64(binary.BigEndian.Uint16(header[16:]))
	if pageSize == 1 {
		pageSize = 1 << 16
	}
	return cluster.DatabaseMark(binary.BigEndian.Uint32(header[68:])), pageSize * int64(binary.BigEndian.Uint32(header[36:]))
}
