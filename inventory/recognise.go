package inventory

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"muster/inventory/internal/ansible"
	"muster/inventory/internal/source"
)

// read recognises a file by its content and hands it to its format's reader.
func (l *walker) read(path string, from io.Reader, named bool) {
	f := &source.File{Loader: l.Loader, Path: path, Named: named, ErrsBefore: len(l.Errs)}
	var problem *Error
	if f.Text, problem = source.DecodeText(from); problem == nil {
		f.Text, f.NotText = source.WithoutStrayBytes(f.Text)
	}
	switch {
	case problem != nil || named && f.NotText != nil:
	case isEmpty(f.Text):
		problem = errEmpty
	case strings.HasPrefix(f.Text, "#!") || strings.HasPrefix(f.Text, "$ANSIBLE_VAULT"):
		problem = errNeedsAnsible
	case ansible.IsINI(f.Text):
		problem = l.ansible.ReadINI(f)
	case named && isPlainList(f.Text):
		l.readPlainList(f)
	default:
		problem = l.readYAML(f)
	}
	isOurs := problem == nil || named || !slices.Contains(passedOverFor, problem) && source.LooksLikeInventory.MatchString(f.Text)
	if !isOurs {
		l.Fleet.PassedOver = append(l.Fleet.PassedOver, path)
	} else if problem = cmp.Or(f.NotText, problem); problem != nil {
		l.Fail(Position{File: path, Line: problem.Line}, problem.Cause, problem.Fix)
	}
}

var (
	errEmpty = &Error{Position: Position{Line: 1}, Cause: "the file is empty, or has only comments",
		Fix: "list the controllers in it, or give another"}
	errNeedsAnsible = &Error{Position: Position{Line: 1},
		Cause: "this is a program, a plugin's settings or an encrypted file, which only Ansible can read",
		Fix:   "give muster the output of `ansible-inventory -i FILE --list`"}
	errOwnOutput = &Error{Position: Position{Line: 1}, Cause: "muster wrote this file, and it is no inventory",
		Fix: "a plan goes to `muster show` or `muster apply`, and a file from `audit --save` to --from"}
	// passedOverFor has the reasons for which a file in a folder is passed over, whatever it looks like.
	passedOverFor = []*Error{source.ErrUnrecognised, errEmpty, errNeedsAnsible, errOwnOutput}
)

func (l *walker) readYAML(f *source.File) *Error {
	text, problem := source.Substitute(f.Text, f.Env)
	if problem != nil {
		return problem
	}
	documents, problem := f.Parse(text)
	if problem != nil {
		return problem
	}
	problem = source.ErrUnrecognised
	for _, doc := range documents {
		switch reader := l.readerFor(doc); {
		case reader != nil:
			reader(doc)
			problem = nil
		case strings.EqualFold(doc.Peek("kind").Raw(), "KubeOneCluster"):
			problem = readKubeOne(doc)
		case ansible.IsYAML(doc):
			problem = l.ansible.ReadYAML(doc)
		case strings.HasPrefix(doc.Peek("apiVersion").Raw(), "muster/") && !doc.Peek("digest").Absent() && len(documents) == 1:
			problem = errOwnOutput
		case doc.Peek("plugin").Raw() != "" && len(documents) == 1:
			problem = errNeedsAnsible
		case strings.HasPrefix(doc.Peek("apiVersion").Raw(), "k0sctl."):
			return &Error{Position: doc.Position(), Cause: fmt.Sprintf("kind is %q", doc.Peek("kind").Raw()), Fix: "write `kind: Cluster`"}
		case doc.Peek("clusters").IsList() && doc.Peek("apiVersion").Absent() && len(documents) > 1:
			doc.Fail("this document has clusters but no apiVersion", "begin it with `apiVersion: muster/v1` and `kind: Fleet`")
		}
	}
	return problem
}

func (l *walker) readerFor(doc source.Node) func(source.Node) {
	group, _, _ := strings.Cut(strings.ToLower(doc.Peek("apiVersion").Raw()), "/")
	switch kind := strings.ToLower(doc.Peek("kind").Raw()); {
	case kind == "fleet" && (group == "muster" || group == ""):
		return l.readNative
	case group == "muster" && !doc.Peek("clusters").Absent() && doc.Peek("digest").Absent() && !isOutput(kind):
		// This is a Fleet whose kind is misspelt or missing, which readNative reports.
		return l.readNative
	case group == "k0sctl.k0sproject.io" && kind == "cluster":
		return readK0sctl
	case group == "mke.mirantis.com" && kind == "mkeconfig":
		return readMKE4
	case group == "launchpad.mirantis.com":
		return readLaunchpad
	case controlPlaneOutput(doc).IsMap():
		return readKubeOneOutput
	case kind == "" && isMKEHosts(doc):
		return readMKEHosts
	}
	return nil
}

// isOutput reports whether kind is of a document that muster writes.
func isOutput(kind string) bool {
	return slices.Contains([]string{
		"inventory", "observations", "audit", "plan", "result", "whatif", "changes", "journalentry", "history",
		"backups", "backuprecord", "backuplist", "pruning", "drill",
	}, kind)
}
