package ansible

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"muster/inventory/internal/source"
)

// A project is what Ansible would know beside the inventory.
type project struct {
	// root is where ansible-playbook is run, and playbooks is where it finds more group_vars. Either may be empty.
	root, playbooks string
	// config holds the settings of ansible.cfg and of the environment, by the variable that would override each.
	config variables
	// inventories are the absolute paths that ansible.cfg names.
	inventories []string
}

func (l *Reader) getenv(name string) string {
	for _, entry := range slices.Backward(l.Env) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// projectOf finds the folder in which Ansible would be run for an inventory.
// That is the nearest one at or above it with an ansible.cfg, or else with a playbook and variables, or else the working directory.
func (l *Reader) projectOf(folder string) *project {
	if l.projects[folder] != nil {
		return l.projects[folder]
	}
	p := &project{config: variables{}}
	l.projects[folder] = p
	p.root = cmp.Or(nearest(folder, l.hasConfig), nearest(folder, hasPlaybookWithVariables))
	if p.root == "" && (l.hasConfig(".") || hasPlaybookWithVariables(".")) {
		p.root = "."
	}
	p.playbooks = p.root
	if below := filepath.Join(p.root, "playbooks"); p.root != "" && !hasVariables(p.root) && hasVariables(below) {
		p.playbooks = below
	}
	if path := l.configFile(p.root); path != "" {
		l.readConfig(p, path)
	}
	for _, c := range connectionSettings {
		if value := l.getenv(c.env); value != "" {
			p.config[c.variable] = variable{value: value, at: source.Position{File: "$" + c.env}}
		}
	}
	return p
}

// nearest searches upwards, and not beyond the top of a git checkout.
func nearest(folder string, fits func(string) bool) string {
	for range source.MaxDepth {
		if fits(folder) {
			return folder
		}
		if absolute, _ := filepath.Abs(folder); source.Exists(filepath.Join(folder, ".git")) || filepath.Dir(absolute) == absolute {
			break
		}
		folder = filepath.Join(folder, "..")
	}
	return ""
}

// hasConfig passes over a folder that anyone can write to, as Ansible does. Someone else may have put the file there.
func (l *Reader) hasConfig(folder string) bool {
	path := filepath.Join(folder, "ansible.cfg")
	if !source.IsFile(path) {
		return false
	}
	if isPublic(folder) {
		l.Warn(source.Position{File: path}, "this file is not used, because anyone can write to its folder. Name it in ANSIBLE_CONFIG")
		return false
	}
	return true
}

func isPublic(folder string) bool {
	info, err := os.Stat(folder)
	return err == nil && info.Mode()&0o002 != 0 && runtime.GOOS != "windows"
}

func hasVariables(folder string) bool {
	return source.Exists(filepath.Join(folder, "group_vars")) || source.Exists(filepath.Join(folder, "host_vars"))
}

var playMark = regexp.MustCompile(`(?m)^(- |  )(hosts: *\S|(ansible\.builtin\.)?import_playbook:)`)

func hasPlaybookWithVariables(folder string) bool {
	if !hasVariables(folder) || isPublic(folder) {
		return false
	}
	entries, _ := os.ReadDir(folder)
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		path := filepath.Join(folder, e.Name())
		if ext := filepath.Ext(path); ext != ".yml" && ext != ".yaml" || !source.IsFile(path) {
			return false
		}
		text, _ := source.ReadText(path)
		return playMark.MatchString(text)
	})
}

// configFile finds ansible.cfg in Ansible's order, but tries the project's root before the working directory.
func (l *Reader) configFile(root string) string {
	var candidates []string
	if named := l.getenv("ANSIBLE_CONFIG"); named != "" {
		candidates = append(candidates, named, filepath.Join(named, "ansible.cfg"))
	}
	for _, folder := range []string{root, "."} {
		if folder != "" && l.hasConfig(folder) {
			candidates = append(candidates, filepath.Join(folder, "ansible.cfg"))
		}
	}
	if home := l.getenv("HOME"); home != "" {
		candidates = append(candidates, filepath.Join(home, ".ansible.cfg"), "/etc/ansible/ansible.cfg")
	}
	if i := slices.IndexFunc(candidates, source.IsFile); i >= 0 {
		return candidates[i]
	}
	return ""
}

func (p *project) namesAsInventory(folder string) bool {
	absolute, _ := filepath.Abs(folder)
	return slices.Contains(p.inventories, absolute)
}
