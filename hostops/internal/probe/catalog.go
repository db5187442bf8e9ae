package probe

import (
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/network"
	"muster/hostops/internal/script"
)

var (
	// DetectScript defines any_exists and listens.
	//
	//go:embed detect.sh
	DetectScript string
	//go:embed survey.sh
	surveyScript string
	// HelpersScript defines what reads a command line, and what [PathScript] calls.
	//
	//go:embed helpers.sh
	HelpersScript string
	//go:embed vitals.sh
	vitalsScript string
	// BootScript defines cloud_init_sets_name and report_boot.
	//
	//go:embed boot.sh
	BootScript string
	//go:embed static_pod.sh
	staticPodScript string
	// ProcessesScript defines find_control_plane, find_process and find_mention.
	//
	//go:embed processes.sh
	ProcessesScript string
	// MountsScript defines report_mounts, and needs DetectScript.
	//
	//go:embed mounts.sh
	MountsScript string
	//go:embed memory_kills.sh
	memoryKillsScript string
	//go:embed keys.sh
	keysScript string
	//go:embed api.sh
	apiScript string
	//go:embed leftovers.sh
	leftoversScript string
	//go:embed probe.sh
	probeScript string
)

// A Catalog is a list of distributions, joined into one probe.
type Catalog struct {
	distributions      []Distribution
	survey, privileged string
}

// NewCatalog takes the distributions in the order in which they are detected.
func NewCatalog(distributions ...Distribution) *Catalog {
	detection := DetectScript
	probes := etcd.ProbeScript + HelpersScript + vitalsScript + BootScript + ProcessesScript + staticPodScript + leftoversScript +
		MountsScript + apiScript + script.InhibitorsScript + network.PathsScript + memoryKillsScript + keysScript
	for _, d := range distributions {
		detection += d.Detection.Script
		probes += d.Script
	}
	return &Catalog{
		distributions: distributions,
		survey:        detection + surveyScript,
		privileged:    detection + probes + probeScript,
	}
}

func (c *Catalog) find(name cluster.Distribution) (Distribution, bool) {
	for _, d := range c.distributions {
		if d.Name == name {
			return d, true
		}
	}
	return Distribution{}, false
}

// detectionInputs lists the tests that detect.sh and survey.sh run, in order.
// The inventory may name the distribution, or leave it empty.
func (c *Catalog) detectionInputs(named cluster.Distribution, expected *cluster.Expected) script.Inputs {
	var strong, weak, workers, running []string
	for _, d := range c.distributions {
		tests := d.Detection
		prefix := string(d.Name) + ":"
		if named == "" {
			strong = append(strong, prefix+tests.Installed)
		}
		if tests.Traces != "" && (named == "" || named == d.Name) {
			weak = append(weak, prefix+tests.Traces)
		}
		if tests.Traces == "" && named == d.Name {
			strong = append(strong, prefix+"true")
		}
		workers = append(workers, tests.Worker)
		running = append(running, tests.Running)
	}
	var expectedDir string
	if expected != nil {
		if d, _ := c.find(expected.Distribution); d.Detection.Programs != "" && named == "" {
			weak = append(weak, string(d.Name)+":"+d.Detection.Programs)
		}
		expectedDir = expected.EtcdDir
	}
	return script.Inputs{
		"expected_etcd_dir": expectedDir,
		"detectors":         strings.Join(append(strong, weak...), "\n"),
		"worker_tests":      strings.Join(workers, "\n"),
		"running_tests":     strings.Join(running, "\n"),
	}
}

// ReadHost fills in a host from the answers of a probe that ran to its end.
func (c *Catalog) ReadHost(h *cluster.Host, found script.Answers, trip Trip) {
	h.Distribution = cluster.NoDistribution
	h.Worker = h.Worker || found.Has("worker")
	if d, ok := c.find(cluster.Distribution(found.Fact("distribution"))); ok {
		h.Addresses = ReadAddresses(found)
		readClock(&h.Vitals, found, trip)
		d.Read(h, found)
		if h.Distribution == cluster.NoDistribution {
			h.Traces = d.Name
		}
		readVitals(h, found)
		readBoot(h, found)
		readAPI(h, found)
		h.Unmounted = ReadUnmounted(found)
		h.Vitals.Time = h.Vitals.Time.UTC().Truncate(time.Millisecond)
	}
	if h.Distribution == cluster.NoDistribution || h.Worker {
		h.Vitals = cluster.Vitals{}
	}
	if h.Distribution == cluster.NoDistribution || h.Pod.ExternalEtcd {
		h.Unaudited = cluster.Distribution(found.Fact("unaudited"))
	}
	readLeftovers(h, found)
	if boot := found.Fact("instance"); boot != "" {
		firstAddress := h.Addresses[:min(1, len(h.Addresses))]
		sum := sha256.Sum256(fmt.Append(nil, boot, " ", h.Hostname, firstAddress))
		h.Instance = cluster.Instance(hex.EncodeToString(sum[:8]))
	}
}

// ReadListing reads what a host's Kubernetes API answered.
func (c *Catalog) ReadListing(host cluster.Host, found script.Answers) cluster.Listing {
	d, ok := c.find(host.Distribution)
	if !ok {
		return cluster.Listing{}
	}
	return d.ReadListing(host.ID, found)
}
