package backup

import (
	"io/fs"
	"regexp"
	"strconv"
	"strings"
)

// A folder is one on the way to a file.
type folder struct {
	mode         fs.FileMode
	owner, group string
}

// parseFolder reads "MODE:OWNER:GROUP".
func parseFolder(text string) (f folder, isSound bool) {
	fields := strings.Split(text, ":")
	mode, err := strconv.ParseUint(fields[0], 8, 32)
	if err != nil || len(fields) != 3 {
		return f, false
	}
	return folder{fs.FileMode(mode), fields[1], fields[2]}, true
}

// onlyPublicKeys matches a file that has nothing to hide.
var onlyPublicKeys = regexp.MustCompile(`^(\s*-----BEGIN (CERTIFICATE|PUBLIC KEY)-----[^-]*-----END [A-Z ]+-----)+\s*$`)

// within returns a copy that keeps out by its own mode and owner whomever those folders keep out. They are the innermost first.
// An archive keeps no folder's mode, and the folders that muster makes on a host are open to all.
func (f *File) within(folders []folder) *File {
	file := *f
	for _, d := range folders {
		if d.mode&0o001 != 0 || onlyPublicKeys.Match(f.Data) {
			continue
		}
		others, groupEnters := file.Mode&0o007, d.mode&0o010 != 0
		// The folder's owner may have read the file by the bits that are cleared here.
		if (others != 0 || !groupEnters && file.Mode&0o070 != 0) && d.owner != "root" && d.owner != "UNKNOWN" && d.owner != "" {
			file.Owner = d.owner
		}
		file.Mode &^= 0o007
		if !groupEnters {
			file.Mode &^= 0o070
		} else if others != 0 && file.Group != d.group {
			file.Group, file.Mode = d.group, file.Mode&^0o070|others<<3
		}
	}
	return &file
}
