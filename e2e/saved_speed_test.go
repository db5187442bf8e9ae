package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"muster/agent"
	"muster/cluster"
	"muster/internal/testbed"
)

// multiply saves a fleet of copies of the one cluster in seen.json.
func (s site) multiply(clusters int) {
	s.t.Helper()
	fleet, err := agent.ReadObservations(strings.NewReader(s.Sh("cat seen.json")))
	if err != nil {
		s.t.Fatal(err)
	}
	fleet.Clusters = slices.Repeat(fleet.Clusters, clusters)
	for i := range fleet.Clusters {
		c := &fleet.Clusters[i]
		c.Name = cluster.Name(fmt.Sprint("edge-", i))
		c.Hosts = slices.Clone(c.Hosts)
		for k := range c.Hosts {
			c.Hosts[k].Instance = cluster.Instance(fmt.Sprint(i, "-", k))
		}
	}
	file, err := os.Create(s.Path("fleet.json"))
	if err == nil {
		defer file.Close()
		err = fleet.Save(file)
	}
	if err != nil {
		s.t.Fatal(err)
	}
}

// pageTimer lays the page out, types a search, and lays it out again.
const pageTimer = `<script>
document.body.offsetHeight;
const opened = performance.now();
field("words").value = "edge-777";
field("filters").dispatchEvent(new Event("input"));
document.body.offsetHeight;
document.body.textContent = "took " + opened + " " + (performance.now() - opened) + " for " + field("shown").value;
</script>`

// BenchmarkK0sSavedFleet reads copies of a saved audit of three real controllers, and opens their page in Chromium.
func BenchmarkK0sSavedFleet(b *testing.B) {
	c := newK0s(b, "node-1", "node-2", "node-3")
	c.finds()
	c.Expect(0, "audit", "--save", "seen.json")
	for _, h := range c.hosts {
		h.PowerOff()
	}
	from := testbed.Muster() + " audit --from fleet.json "
	for _, clusters := range []int{30_000, 10_000} {
		c.multiply(clusters)
		b.Run(fmt.Sprint(clusters), func(b *testing.B) {
			c.race(b, 3*clusters, contender{"json", from + "-o json", occurs(3*clusters, `"verdict": "healthy"`)})
		})
	}
	c.Write("timer.html", pageTimer)
	c.Sh(from + "-o html >page.html; cat timer.html >>page.html")
	b.Run("page", func(b *testing.B) {
		for b.Loop() {
			shown := c.Sh("chromium --headless --no-sandbox --user-data-dir=browser --dump-dom page.html 2>/dev/null | grep -o 'took .* of 10000'")
			m := regexp.MustCompile(`^took (\S+) (\S+) for 11 of`).FindStringSubmatch(shown)
			if m == nil {
				b.Fatal(shown)
			}
			for i, unit := range []string{"open-ms", "filter-ms"} {
				took, _ := strconv.ParseFloat(m[i+1], 64)
				b.ReportMetric(took, unit)
			}
		}
	})
}
