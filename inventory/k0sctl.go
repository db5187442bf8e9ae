package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/shlex"
)

var (
	controllerRoles = []string{"controller", "controller+worker", "single", "manager"}
	workerRoles     = []string{"worker", "msr", "dtr"}
)

func readK0sctl(doc node) {
	top := doc.fields()
	spec := top.get("spec").fields()
	readRoledHosts(Cluster{Format: K0sctlFormat, Name: metadataName(top), Source: doc.position()}, spec.get("hosts"), readK0sctlHost)
}

func metadataName(top fields) string { return clusterName(top.get("metadata").fields().get("name")) }

// readRoledHosts reads a list of hosts that each have a role, as k0sctl, MKE 4
// and Launchpad write them.
func readRoledHosts(c Cluster, list node, readHost func(fields) Host) {
	var workers []Host
	before := len(list.file.errs)
	items := list.items()
	for _, item := range items {
		f := item.fields()
		switch role := strings.ReplaceAll(strings.ToLower(f.get("role").text()), " ", ""); {
		case slices.Contains(controllerRoles, role):
			h := readHost(f)
			h.Source = item.position()
			if h.Transport == "" {
				item.fail("this controller has no ssh, openSSH or localhost block", "add one, and check its spelling and indentation")
			}
			item.requireAddress(h.Connection)
			c.Hosts = append(c.Hosts, h)
		case slices.Contains(workerRoles, role):
			workers = append(workers, peekWorker(item))
			// MKE 3 has no k0s to upgrade, and muster speaks no WinRM.
			if !c.MKE3 && !f.has("winRM") {
				c.addWorker(item.file, item.position(), func() Host {
					h := readHost(f)
					item.requireAddress(h.Connection)
					return h
				})
			}
		case role == "":
			item.fail("this host has no role", "add `role: controller` or `role: worker`")
		default:
			f.get("role").fail(fmt.Sprintf("unknown role %q", role), suggest(role, slices.Concat(controllerRoles, workerRoles)))
		}
	}
	switch {
	case len(list.file.errs) > before:
	case len(items) == 0:
		list.fail("there are no hosts under spec.hosts, as in a template", "fill the list in, or leave this file out")
	case len(c.Hosts) == 0:
		list.fail("none of these hosts is a controller", "give the file that lists the controllers")
	}
	list.file.add(c, workers...)
}

func peekWorker(item node) Host {
	h := Host{Source: item.position()}
	if ssh := item.peek("ssh"); ssh.peek("bastion").absent() && ssh.peek("<<").absent() {
		h.Address = ssh.peek("address").raw()
		if port := ssh.peek("port").raw(); port != "" && port != "22" {
			h.Address += ":" + port
		}
	}
	return h
}

func readK0sctlHost(f fields) Host {
	h := Host{
		Connection: readConnection(f, false), Reset: f.get("reset").flag(),
		PrivateAddress: f.get("privateAddress").optional(), Binary: remotePath(f.get("k0sInstallPath")),
	}
	h.DataDir = cmp.Or(dataDirFlag(f.get("installFlags")), remotePath(f.get("dataDir")))
	return h
}

// dataDirFlag finds --data-dir among flags that may be quoted, or split over items.
func dataDirFlag(flags node) string {
	var words []string
	for _, item := range flags.items() {
		split, _ := shlex.Split(item.raw())
		words = append(words, split...)
	}
	dir := ""
	for i, word := range words {
		if value, ok := strings.CutPrefix(word, "--data-dir="); ok {
			dir = value
		} else if word == "--data-dir" && i+1 < len(words) {
			dir = words[i+1]
		}
	}
	if !strings.HasPrefix(dir, "/") || unsetMark.MatchString(dir) {
		return ""
	}
	return dir
}
