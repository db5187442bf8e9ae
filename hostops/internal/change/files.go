package change

import (
	"context"
	_ "embed"
	"strconv"
	"time"

	"muster/hostops/internal/script"
)

// FileLimit bounds a change that only moves or writes small files.
const FileLimit = 15 * time.Second

// FilesScript defines backup_name, set_aside and check_room.
//
//go:embed files.sh
var FilesScript string

// Stamp is the input $stamp, which makes the name of a kept copy unique.
func Stamp() string { return time.Now().UTC().Format("20060102T150405.000Z") }

// NeededKiB is the input $needed_kib for a database of that many bytes. It
// leaves a margin, because the disk may be etcd's own and must not be filled.
func NeededKiB(dbSize int64) string { return strconv.FormatInt((2*dbSize+256<<20)>>10, 10) }

// CheckRoom fails unless neededKiB are free in the folder, or where it would be made.
func (h *Host) CheckRoom(ctx context.Context, folder, neededKiB string) error {
	_, err := h.Call(ctx, FileLimit, "check_room", script.Job{
		Inputs:     script.Inputs{"folder": folder, "needed_kib": neededKiB},
		Privileged: FilesScript,
	})
	return err
}
