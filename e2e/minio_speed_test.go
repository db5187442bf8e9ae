package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
)

// script writes a command of muster for [site.measure].
func (m *minioServer) script(args string) string {
	var words []string
	for name, value := range m.variables {
		words = append(words, name+"="+value)
	}
	return strings.Join(words, " ") + " TMPDIR=" + m.Dir + " " + m.Command().Path + " " + args
}

// BenchmarkMinIOCatalog gives the cost of one backup, which stays the same if the whole grows linearly.
func BenchmarkMinIOCatalog(b *testing.B) {
	const days = 30
	for _, clusters := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint(clusters, "-clusters"), func(b *testing.B) {
			m := startMinIO(newSite(b), "http", "127.0.0.1", minio.MakeBucketOptions{})
			for b.Loop() {
				m.fill(clusters, days)
				for _, c := range []contender{
					{"list", m.script("backups list " + inBucket), occurs(1, fmt.Sprint(clusters*days, " proven backups"))},
					{"prune", m.script("backups prune --keep-daily 7 " + inBucket), occurs(1, fmt.Sprint("Deleted ", clusters*(days-7)))},
				} {
					used := m.measure(c)
					b.ReportMetric(used.wall*1000/float64(clusters*days), c.name+"-ms/backup")
					b.ReportMetric(used.cpu*1000/float64(clusters*days), c.name+"-cpu-ms/backup")
					b.ReportMetric(used.megabytes, c.name+"-MB")
				}
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkK0sEightLargeBackups lists one cluster under eight names. It needs about 35 GB of disk.
func BenchmarkK0sEightLargeBackups(b *testing.B) {
	c := newK0s(b, "node-1")
	h := c.hosts[0]
	// Half of each value is random, so that gzip halves the database.
	h.growTo2GB("{ head -c 500000 /dev/urandom; head -c 500000 /dev/zero; }")
	m := startMinIO(c.site, "https", "127.0.0.1", minio.MakeBucketOptions{})
	c.Sh("ssh-keygen -q -t ed25519 -N '' -f backup-key")
	c.Sh("printf 'Host site-*\\nHostName " + h.Address + "\\n' >>ssh_config")
	c.fleetOf(strings.Fields("site-1 site-2 site-3 site-4 site-5 site-6 site-7 site-8"), 1)
	for b.Loop() {
		used := m.measure(contender{"backup", m.script("backup -i fleet.yaml --ssh-config ssh_config --state-dir state " +
			"--encrypt-to backup-key.pub --keep 1 --to " + inBucket), occurs(1, "verified: 8 of 8")})
		b.ReportMetric(used.megabytes, "backup-MB")
		b.ReportMetric(used.wall, "backup-s")
		used = m.measure(contender{"drill", m.script("backups verify --cluster c1 --decrypt-key backup-key " + inBucket), occurs(1, "1 of 1")})
		b.ReportMetric(used.megabytes, "drill-MB")
		b.ReportMetric(used.wall, "drill-s")
	}
	size, _ := strconv.ParseFloat(h.Sh("stat -c %s "+h.dataDir+"/etcd/member/snap/db"), 64)
	b.ReportMetric(size/1e6, "database-MB")
	b.ReportMetric(0, "ns/op")
}
