package ansible

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"muster/inventory/internal/source"
)

// A part is an Ansible file that was found in a folder or by a glob.
// It becomes a cluster only in assemble, since the files beside it may belong to the same inventory.
type part struct {
	*ansible
	folder string
	// controllers are the hosts that this file alone puts in a controller group.
	controllers []string
	// slot is the index reserved for its cluster in the fleet, to keep the order of the files. It is -1 without controllers.
	slot int
	used bool
}

// finish makes a cluster of a file that was named, and keeps any other for assemble.
func (a *ansible) finish() *source.Error {
	plane, etcdOnly := a.controllers()
	p := &part{ansible: a, folder: filepath.Dir(a.Path), controllers: slices.Concat(plane, etcdOnly), slot: -1}
	switch {
	case a.Named && len(p.controllers) == 0:
		return a.noControllers()
	case a.Named:
		a.Add(a.cluster([]string{p.folder}))
		return nil
	case len(p.controllers) > 0:
		p.slot = a.Reserve()
	case len(a.Errs) > a.ErrsBefore && !source.LooksLikeInventory.MatchString(a.Text):
		// The file only has the shape of an inventory, as tox.ini has.
		a.Errs = a.Errs[:a.ErrsBefore]
		return source.ErrUnrecognised
	}
	a.reader.parts = append(a.reader.parts, p)
	return nil
}

// assemble makes clusters of the parts.
//
// Ansible merges all files of a folder. People also keep one whole inventory for each site
// in a folder, and to merge those would hide a site or mix two. So what the files say decides:
//
//	01-hosts has addresses, and 02-groups has the roles.        One cluster.
//	hosts.yaml and hosts.ini list the same controllers.         One cluster.
//	a.ini and b.ini share no controller.                        Two clusters.
//	Both have a cp1, at other addresses or by other bastions.   Two clusters.
//	ansible.cfg names the folder as its inventory.              One cluster, whatever the files say.
//
// top is the folder that was given, whose group_vars hold for all below it.
func (l *Reader) assemble(parts []*part, top string) {
	var folders []string
	byFolder := map[string][]*part{}
	addressed := map[string][]*part{}
	for _, p := range parts {
		if byFolder[p.folder] == nil {
			folders = append(folders, p.folder)
		}
		byFolder[p.folder] = append(byFolder[p.folder], p)
		for name := range p.hosts {
			if len(p.controllers) == 0 && p.address(name) != "" {
				addressed[name] = append(addressed[name], p)
			}
		}
	}
	for _, folder := range folders {
		for _, files := range l.inventoriesIn(byFolder[folder]) {
			l.build(append(addressesElsewhere(files, addressed), files...), top)
		}
	}
	for _, p := range parts {
		if !p.used {
			l.Fleet.PassedOver = append(l.Fleet.PassedOver, p.Path)
			l.WithoutControllers = append(l.WithoutControllers, p.noControllers())
		}
	}
}

// inventoriesIn sorts the parts of one folder into inventories. A part without controllers may be in several.
func (l *Reader) inventoriesIn(parts []*part) [][]*part {
	var inventories [][]*part
	var others []*part
	if len(withControllers(parts)) < 2 || l.projectOf(parts[0].folder).namesAsInventory(parts[0].folder) {
		return [][]*part{parts}
	}
	// seen maps a controller's name, and a route to it, to the index of the inventory that has that route.
	seen := map[string]map[route]int{}
	for _, p := range parts {
		if len(p.controllers) == 0 {
			others = append(others, p)
			continue
		}
		routes := p.routes()
		i := len(inventories)
		for name, own := range routes {
			for earlier, inventory := range seen[name] {
				if own == earlier || own.adds(earlier) || earlier.adds(own) {
					i = min(i, inventory)
				}
			}
		}
		if i == len(inventories) {
			inventories = append(inventories, nil)
		}
		inventories[i] = append(inventories[i], p)
		for name, own := range routes {
			if seen[name] == nil {
				seen[name] = map[route]int{}
			}
			seen[name][own] = i
		}
	}
	if len(inventories) == 1 {
		return [][]*part{parts}
	}
	for i, files := range inventories {
		inventories[i] = withOthers(files, others)
	}
	return inventories
}

func withControllers(parts []*part) []*part {
	return slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return len(p.controllers) == 0 })
}

// withOthers adds the files without controllers to one of a folder's several inventories.
// A file that lists only other hosts may belong to another site, or be common to all sites.
// So its connection variables get the lowest precedence, and a warning.
func withOthers(own, others []*part) []*part {
	files := slices.Clone(own)
	var doubtful []*part
	for _, other := range others {
		if len(other.hosts) == 0 || slices.ContainsFunc(own, other.listsControllerOf) {
			files = append(files, other)
		} else if slices.ContainsFunc(own, other.setsLoginOf) {
			other.Warn(source.Position{File: other.Path},
				"its group variables hold for every cluster in this folder. If they should not, move it")
			doubtful = append(doubtful, other)
		}
	}
	slices.SortStableFunc(files, func(a, b *part) int { return strings.Compare(a.Path, b.Path) })
	return append(doubtful, files...)
}

func (p *part) setsLoginOf(other *part) bool {
	for name, g := range p.groups {
		for key := range g.vars {
			if strings.HasPrefix(key, "ansible_") && (name == "all" || other.groups[name] != nil) {
				return true
			}
		}
	}
	return false
}

func (p *part) listsControllerOf(other *part) bool {
	return slices.ContainsFunc(other.controllers, func(name string) bool { return p.hosts[name] != nil })
}

// address is the one that this file gives beside the host's name.
func (p *part) address(name string) string {
	h := p.hosts[name]
	if h == nil {
		return ""
	}
	newer, _ := findIn(h.vars, "ansible_host")
	older, _ := findIn(h.vars, "ansible_ssh_host")
	return newer.value + older.value
}

// A route is how a host is reached.
// address is empty if the file gives only the host's name. way is the port, bastions and ssh_config, if it gives any.
type route struct{ address, way string }

// adds reports whether r only gives an address to a host that the other has by its name.
func (r route) adds(other route) bool {
	return r.address != "" && other.address == "" && (other.way == "" || other.way == r.way)
}

// routes resolves each controller as if this file were the whole inventory.
// Errors are dropped, since another file may define what is missing.
func (p *part) routes() map[string]route {
	if p.reader.scratch == nil {
		p.reader.scratch = NewReader(source.NewLoader(p.Options))
	}
	p.reader.scratch.Errs = nil
	alone := *p.ansible
	alone.File = &source.File{Loader: p.reader.scratch.Loader, Path: p.Path}
	alone.reader = p.reader.scratch
	r := alone.resolver([]string{p.folder})
	routes := map[string]route{}
	for i := 0; i < len(p.controllers) && alone.Visits <= source.MaxVisits; i++ {
		name := p.controllers[i]
		c := r.scopeOf(name).host().Connection
		own := route{address: c.Address}
		if c.Address == name {
			own.address = ""
		}
		c.Address = ""
		if c.Route() != (source.Connection{}).Route() {
			own.way = c.Route()
		}
		routes[name] = own
	}
	return routes
}

// addressesElsewhere finds the files above and below a folder that give the addresses which its own files lack.
func addressesElsewhere(files []*part, addressed map[string][]*part) (more []*part) {
	for _, p := range files {
		for _, name := range p.controllers {
			if slices.ContainsFunc(files, func(own *part) bool { return own.address(name) != "" }) {
				continue
			}
			for _, other := range addressed[name] {
				if (isBelow(p.folder, other.folder) || isBelow(other.folder, p.folder)) && !slices.Contains(more, other) {
					more = append(more, other)
				}
			}
		}
	}
	return more
}

func isBelow(folder, top string) bool {
	way, err := filepath.Rel(top, folder)
	return err == nil && way != "." && filepath.IsLocal(way)
}

// build merges the files of one inventory. Its cluster is named after the one file that has
// controllers, so that a further file with variables does not rename it.
func (l *Reader) build(files []*part, top string) {
	leading := withControllers(files)
	merged := files[0].ansible
	if len(files) > 1 {
		merged = l.newAnsible(&source.File{Loader: l.Loader, Path: files[len(files)-1].folder})
		for _, p := range files {
			merged.merge(p.ansible)
		}
	}
	if plane, etcdOnly := merged.controllers(); len(plane)+len(etcdOnly) == 0 {
		return
	}
	var folders []string
	if top != "" {
		folders = append(folders, top)
	}
	for _, p := range files {
		p.used = true
		folders = append(folders, p.folder)
	}
	if len(leading) == 1 {
		merged.Path = leading[0].Path
	}
	c := merged.cluster(slices.Compact(folders))
	if len(leading) == 0 {
		l.Add(c)
		return
	}
	l.CheckHosts(c)
	l.Fleet.Clusters[leading[0].slot] = c
}

// ansibleSkips are the extensions that Ansible passes over in a folder.
var ansibleSkips = regexp.MustCompile(`(\.(pyc|pyo|swp|bak|rpm|md|txt|rst|orig|cfg|retry)|~)$`)

// ReadUnusual deals with the files beside an Ansible inventory whose extensions are none of the usual ones.
// Ansible would read them, but a file such as hosts.example is seldom meant to count.
// So they are read only if ansible.cfg names the folder as its inventory.
func (l *Reader) ReadUnusual(paths []string, open func(path string)) {
	hasParts := map[string]bool{}
	for _, p := range l.parts {
		hasParts[p.folder] = true
	}
	for _, path := range paths {
		folder := filepath.Dir(path)
		if !hasParts[folder] || ansibleSkips.MatchString(path) || !source.IsFile(path) {
			continue
		}
		if l.projectOf(folder).namesAsInventory(folder) {
			open(path)
			slices.SortStableFunc(l.parts, func(a, b *part) int { return strings.Compare(a.Path, b.Path) })
		} else if text, _ := source.ReadText(path); IsINI(text) {
			l.Warn(source.Position{File: path},
				"Ansible would read this file, and muster does not. If it counts, give it the extension .ini")
		}
	}
}
