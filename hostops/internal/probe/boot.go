package probe

import (
	"strings"

	"muster/cluster"
	"muster/hostops/internal/script"
)

// readBoot reads what boot.sh found.
func readBoot(h *cluster.Host, found script.Answers) {
	id, _, _ := strings.Cut(found.Fact("instance"), " ")
	h.Boot = cluster.Boot{ID: cluster.BootID(id), AgeSeconds: int(uptime(found, "uptime").Seconds())}
	h.Boot.Inhibitor = found.Fact("inhibitor")
	h.Vitals.Locked = found.Has("locked")
	short := func(name string) string { return strings.Split(name, ".")[0] }
	static := found.Fact("static-hostname")
	// cloud-init keeps the short or the long form of the name, depending on the system.
	switch cloud := found.Fact("cloud-init"); {
	case cloud != "" && short(cloud) != short(h.Hostname):
		h.Boot.Hostname = cloud
		h.Boot.HostnameFrom = "cloud-init"
	case static != "" && short(static) != "localhost":
		h.Boot.Hostname = static
		h.Boot.HostnameFrom = "/etc/hostname"
	}
	for line := range strings.Lines(string(found["maintenance"].Stdout)) {
		if of, value, _ := strings.Cut(script.Printable(strings.TrimSpace(line)), " "); of == "version" {
			h.StoppedVersion = value
		} else {
			h.Maintenance = append(h.Maintenance, cluster.Maintenance{Of: of, DoneIn: cluster.BootID(value)})
		}
	}
}
