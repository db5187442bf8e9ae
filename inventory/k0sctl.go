package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"muster/inventory/internal/source"

	"github.com/google/shlex"
)

var (
	controllerRoles = []string{"controller", "controller+worker", "single", "manager"}
	workerRoles     = []string{"worker", "msr", "dtr"}
)

func readK0sctl(doc source.Node) {
	top := doc.Fields()
	spec := top.Get("spec").Fields()
	c := Cluster{Format: source.K0sctlFormat, Name: metadataName(top), Source: doc.Position()}
	// A mistake under spec.k0s is k0sctl's business, so this takes only what is there.
	c.VersionAt = top.Get("spec").Position()
	if k0s := spec.Get("k0s"); k0s.IsMap() {
		c.VersionAt = k0s.Fields().Get("version").Position()
	}
	readRoledHosts(c, spec.Get("hosts"), readK0sctlHost)
}

func metadataName(top source.Fields) string {
	return clusterName(top.Get("metadata").Fields().Get("name"))
}

// readRoledHosts reads a list of hosts that each have a role, as k0sctl, MKE 4
// and Launchpad write them.
func readRoledHosts(c Cluster, list source.Node, readHost func(source.Fields) Host) {
	var workers []Host
	before := len(list.File.Errs)
	items := list.Items()
	for _, item := range items {
		f := item.Fields()
		switch role := strings.ReplaceAll(strings.ToLower(f.Get("role").Text()), " ", ""); {
		case slices.Contains(controllerRoles, role):
			h := readHost(f)
			h.Source = item.Position()
			if h.Transport == "" {
				item.Fail("this controller has no ssh, openSSH or localhost block", "add one, and check its spelling and indentation")
			}
			item.RequireAddress(h.Connection)
			c.Hosts = append(c.Hosts, h)
		case slices.Contains(workerRoles, role):
			workers = append(workers, peekWorker(item))
			// MKE 3 has no k0s to upgrade, and muster speaks no WinRM.
			if !c.MKE3 && !f.Has("winRM") {
				c.AddWorker(item.File, item.Position(), func() Host {
					h := readHost(f)
					item.RequireAddress(h.Connection)
					return h
				})
			}
		case role == "":
			item.Fail("this host has no role", "add `role: controller` or `role: worker`")
		default:
			f.Get("role").Fail(fmt.Sprintf("unknown role %q", role), source.Suggest(role, slices.Concat(controllerRoles, workerRoles)))
		}
	}
	switch {
	case len(list.File.Errs) > before:
	case len(items) == 0:
		list.Fail("there are no hosts under spec.hosts, as in a template", "fill the list in, or leave this file out")
	case len(c.Hosts) == 0:
		list.Fail("none of these hosts is a controller", "give the file that lists the controllers")
	}
	list.File.Add(c, workers...)
}

func peekWorker(item source.Node) Host {
	h := Host{Source: item.Position()}
	if ssh := item.Peek("ssh"); ssh.Peek("bastion").Absent() && ssh.Peek("<<").Absent() {
		h.Address = ssh.Peek("address").Raw()
		if port := ssh.Peek("port").Raw(); port != "" && port != "22" {
			h.Address += ":" + port
		}
	}
	return h
}

func readK0sctlHost(f source.Fields) Host {
	h := Host{
		Connection: source.ReadConnection(f, false), Reset: f.Get("reset").Flag(),
		PrivateAddress: f.Get("privateAddress").Optional(), Binary: remotePath(f.Get("k0sInstallPath")),
	}
	h.DataDir = cmp.Or(dataDirFlag(f.Get("installFlags")), remotePath(f.Get("dataDir")))
	return h
}

// dataDirFlag finds --data-dir among flags that may be quoted, or split over items.
func dataDirFlag(flags source.Node) string {
	var words []string
	for _, item := range flags.Items() {
		split, _ := shlex.Split(item.Raw())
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
	if !strings.HasPrefix(dir, "/") || source.UnsetMark.MatchString(dir) {
		return ""
	}
	return dir
}
