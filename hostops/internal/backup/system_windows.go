package backup

import "golang.org/x/sys/windows"

// deleteAfterExit leaves the folder to the next run, since Windows has no shell to rely on.
func deleteAfterExit(string) (dismiss func()) { return func() {} }

func freeBytes(folder string) (free uint64, err error) {
	name, err := windows.UTF16PtrFromString(folder)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	}
	return free, err
}
