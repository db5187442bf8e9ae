package ansible

import (
	"path/filepath"
	"regexp"
	"strings"

	"muster/internal/textfile"
	"muster/inventory/internal/source"
)

// A configKey is a section of ansible.cfg, and a key in it.
type configKey struct{ section, key string }

// connectionSettings are the keys of ansible.cfg that bear on connecting.
// The environment variable overrides the key, and the inventory variable overrides both.
var connectionSettings = []struct {
	configKey
	env, variable string
}{
	{configKey{"defaults", "remote_user"}, "ANSIBLE_REMOTE_USER", "ansible_user"},
	{configKey{"defaults", "remote_port"}, "ANSIBLE_REMOTE_PORT", "ansible_port"},
	{configKey{"defaults", "private_key_file"}, "ANSIBLE_PRIVATE_KEY_FILE", "ansible_private_key_file"},
	{configKey{"defaults", "transport"}, "ANSIBLE_TRANSPORT", "ansible_connection"},
	{configKey{"ssh_connection", "ssh_args"}, "ANSIBLE_SSH_ARGS", "ansible_ssh_args"},
	{configKey{"ssh_connection", "ssh_common_args"}, "ANSIBLE_SSH_COMMON_ARGS", "ansible_ssh_common_args"},
	{configKey{"ssh_connection", "ssh_extra_args"}, "ANSIBLE_SSH_EXTRA_ARGS", "ansible_ssh_extra_args"},
	{configKey{"ssh_connection", "ssh_executable"}, "ANSIBLE_SSH_EXECUTABLE", "ansible_ssh_executable"},
	{configKey{"paramiko_connection", "proxy_command"}, "ANSIBLE_PARAMIKO_PROXY_COMMAND", "ansible_paramiko_proxy_command"},
}

var (
	configComment = regexp.MustCompile(`^\s*#.*|(^|\s);.*`)
	configSection = regexp.MustCompile(`^\[(.+)\]`)
	configSetting = regexp.MustCompile(`^(.*?)\s*[=:]\s*(.*)$`)
)

// parseConfig reads ansible.cfg as Python's configparser does. A line continues a value only if it is
// indented deeper than the key, which Go's INI libraries get wrong: they would swallow the next key.
func (l *Reader) parseConfig(path, text string) map[configKey]variable {
	settings := map[configKey]variable{}
	var last configKey
	number, keyIndent := 0, 0
	for line := range strings.Lines(text) {
		number++
		content := strings.TrimSpace(configComment.ReplaceAllString(line, ""))
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		switch section, setting := configSection.FindStringSubmatch(content), configSetting.FindStringSubmatch(content); {
		case content == "":
		case last.key != "" && indent > keyIndent:
			if v := settings[last]; len(v.value) < maxRendered {
				settings[last] = variable{value: strings.TrimSpace(v.value + " " + content), at: v.at}
			}
		case section != nil:
			last = configKey{section: section[1]}
		case setting != nil:
			last.key = strings.ToLower(setting[1])
			keyIndent = indent
			settings[last] = variable{value: setting[2], at: source.Position{File: path, Line: number}}
		default:
			l.Fail(source.Position{File: path, Line: number}, "this line is no section and no setting", "write it as key = value")
		}
	}
	return settings
}

func (l *Reader) readConfig(p *project, path string) {
	text, problem := source.ReadText(path)
	if problem != nil {
		l.Fail(source.Position{File: path, Line: problem.Line}, problem.Cause, problem.Fix)
		return
	}
	settings := l.parseConfig(path, text)
	for _, c := range connectionSettings {
		if v := settings[c.configKey]; strings.Contains(v.value, source.StrayMark) {
			l.Fail(v.at, source.NotTextCause, textfile.Fix)
		} else if v.value != "" {
			p.config[c.variable] = variable{value: source.Unquote(v.value), at: v.at}
		}
	}
	resolve := func(value string) string {
		if filepath.IsAbs(value) {
			return value
		}
		return filepath.Join(filepath.Dir(path), value)
	}
	if folder := source.Unquote(settings[configKey{"defaults", "playbook_dir"}].value); folder != "" {
		p.playbooks = resolve(folder)
	}
	for named := range strings.SplitSeq(source.Unquote(settings[configKey{"defaults", "inventory"}].value), ",") {
		if named = strings.TrimSpace(named); named != "" {
			absolute, _ := filepath.Abs(resolve(named))
			p.inventories = append(p.inventories, absolute)
		}
	}
}
