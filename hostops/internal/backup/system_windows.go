package backup

import "golang.org/x/sys/windows"

// deleteAfterExit leaves the folder to the next run, since Windows has no shell to rely on.
func deleteAfterExit(string) (dismiss func()) { return func() {} }

// On Windows, a workspace is known to be in use by its process ID alone.
func markInUse(string) (release func()) { return func() {} }

func mayBeInUse(string) bool { return false }

func freeBytes(folder string) (free uint64, err error) {
	name, err := windows.UTF16PtrFromString(folder)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	}
	return free, err
}
