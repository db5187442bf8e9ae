package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"

	"muster/agent"
	"muster/cluster"
	"muster/internal/plan"
	"muster/internal/report"
	"muster/internal/store"
	"muster/inventory"
)

// roundAllowance is how long an audit and a repair may take before /healthz
// calls the watch stuck.
const roundAllowance = 30 * time.Minute

type watchFlags struct {
	connectFlags
	agent.WatchOptions
	webhook webhookFlags
	listen  string
	repair  plan.Play
}

func (a *app) watch() *cobra.Command {
	w := watchFlags{WatchOptions: agent.WatchOptions{Interval: 5 * time.Minute, RepairInterval: 10 * time.Minute}}
	cmd := &cobra.Command{
		Use:   "watch -i FILE...",
		Short: "Audit continuously, and serve the results to Prometheus",
		Long: `Audit at an interval, and serve /metrics and /healthz. The inventory is read
again for each round; if it is faulty, the last good one is kept.

Between two audits of a healthy cluster, each round rechecks its processes,
files, disks and members over connections that stay open. Any change has the
cluster audited in that same round.

With --repair repair-cr, a fault that two rounds have seen is repaired under the
usual guards. A host is not restarted a second time until it has been seen
healthy. No member is ever removed.

A webhook is sent changes only: what is new, cured, repaired or given up on.
/healthz fails when no round has ended for twice the interval plus 30 minutes.`,
		Example: `  muster watch -i fleet.yaml --interval 5m
  muster watch -i fleet.yaml --repair repair-cr --listen :9797
  muster watch -i fleet.yaml --backups s3://ops/etcd`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return w.run(cmd.Context(), a) },
	}
	parsedFlag(cmd, &w.Interval, "interval", "time", "pause between rounds, give or take a tenth (default 5m)",
		plan.DurationFrom(10*time.Millisecond))
	parsedFlag(cmd, &w.AuditEvery, "audit-every", "rounds", "audit a healthy cluster this often, and at least hourly (default 12)",
		plan.NumberFrom(1))
	cmd.Flags().StringVar(&w.listen, "listen", "127.0.0.1:9797", "`address` of /metrics and /healthz")
	choiceFlag(cmd, &w.repair, "repair", "", "play to apply", "none", plan.RepairCR)
	parsedFlag(cmd, &w.RepairInterval, "repair-interval", "time", "minimum time between two repairs (default 10m)", plan.DurationFrom(0))
	targetFlag(cmd, &w.Targets)
	certWarningFlag(cmd, &w.CertWarning)
	staleBackupFlags(cmd, &w.Backups, &w.BackupMaxAge)
	shardFlag(cmd, &w.Observe.Shard)
	w.webhook.register(cmd)
	w.register(a, cmd)
	return cmd
}

func (w *watchFlags) run(ctx context.Context, a *app) error {
	if slices.Contains(w.paths, "-") {
		return errors.New("watch reads its inventory again and again; name a file, not stdin")
	}
	if w.Backups == "" && w.BackupMaxAge != 0 {
		return errMaxAgeAlone
	}
	if err := w.webhook.open(a, "muster watch"); err != nil {
		return err
	}
	fleet, err := w.load(a)
	if ctx.Err() != nil {
		a.log.Info("stopped")
		return nil
	}
	if err != nil {
		return err
	}
	options, err := w.agentOptions(a)
	if err != nil {
		return err
	}
	w.RepairCR = w.repair == plan.RepairCR
	if w.RepairCR {
		if w.StateDir, err = stateFolder(w.stateDir); err != nil {
			return err
		}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", w.listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen, such as 127.0.0.1:9798, or :9798 for every interface", err)
	}
	var metrics report.WatchMetrics
	var lastRound atomic.Pointer[time.Time]
	lastRound.Store(new(time.Now()))
	server := newWatchServer(&metrics, func() bool { return time.Since(*lastRound.Load()) < 2*w.Interval+roundAllowance })
	defer server.Close()
	go func() { _ = server.Serve(listener) }()
	a.log.Info("serving /metrics and /healthz", "address", listener.Addr())
	if err := w.checkBackups(ctx); err != nil && ctx.Err() == nil {
		return err
	}

	// A watch runs unattended, so it must never prompt for a password.
	options.Connect.AskSecret = nil
	w.Observe.Settle = w.settleOr(agent.DefaultSettle)
	w.Load = w.reload
	postRound, stopPosting := a.roundPoster(ctx)
	defer stopPosting()
	var last *agent.Audit
	w.OnRound = func(round agent.Round) {
		metrics.Record(round)
		lastRound.Store(new(time.Now()))
		a.logRound(last, round)
		postRound(round)
		last = round.Audit
	}
	agent.Watch(ctx, fleet, options, w.WatchOptions)
	a.log.Info("stopped")
	return nil
}

// checkBackups finds a wrong place or key at the start. A store that is merely down must not keep the fleet from being watched.
func (w *watchFlags) checkBackups(ctx context.Context) error {
	if w.Backups == "" {
		return nil
	}
	// A store that is slow to answer is left to the first round.
	ctx, cancel := context.WithTimeoutCause(ctx, 3*time.Second, store.ErrUnavailable)
	defer cancel()
	// No cluster has the empty name, so this costs one request.
	catalog, err := agent.ReadCatalog(ctx, w.Backups, agent.Named(""), w.storeOptions())
	if err == nil {
		catalog.Close()
	} else if !errors.Is(err, store.ErrUnavailable) {
		return err
	}
	return nil
}

// reload reads the inventory again. It does not repeat the warnings, which were logged at the start.
func (w *watchFlags) reload() (*inventory.Fleet, error) {
	fleet, err := agent.LoadFleet(w.paths, w.reading)
	if err != nil {
		return nil, err
	}
	return fleet.Select(w.selection)
}

func newWatchServer(metrics prometheus.Collector, alive func() bool) *http.Server {
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if !alive() {
			http.Error(w, "no round has finished for too long", http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	})
	return &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
}

// logRound logs what changed, so that a quiet fleet makes a quiet log.
func (a *app) logRound(last *agent.Audit, round agent.Round) {
	if round.Repair != nil {
		c := round.Repair.Clusters[0]
		a.log.Warn("repair ended", "cluster", c.Name, "outcome", c.Outcome, "detail", cluster.Printable(c.Message))
		return
	}
	if round.LoadError != nil {
		a.log.Error("keeping the last good inventory", "error", cluster.Printable(strings.ReplaceAll(round.LoadError.Error(), "\n", "; ")))
	}
	if round.BackupsError != nil {
		a.log.Error("the backups cannot be read", "error", cluster.Printable(round.BackupsError.Error()))
	}
	if len(round.Lost) > 0 {
		a.log.Warn("the inventory has lost clusters, which are no longer watched", "clusters", round.Lost)
	}
	if last == nil {
		a.log.Info("the first audit is done; from now on only changes are logged", "clusters", len(round.Audit.Clusters))
		last = &agent.Audit{}
	}
	for _, c := range agent.NewChanges(last, round.Audit).Clusters {
		for _, f := range c.New {
			level := hclog.Warn
			if f.Severity == plan.Info {
				level = hclog.Info
			}
			a.log.Log(level, "new finding", "cluster", c.Name, "code", f.Code, "severity", f.Severity, "subject", f.Subject, "detail", f.Message)
		}
		for _, f := range c.Gone {
			a.log.Info("finding no longer seen", "cluster", c.Name, "code", f.Code, "subject", f.Subject)
		}
	}
	a.log.Debug("round ended", "round", round.Number, "rechecked", round.Rechecked, "took", round.Took.Round(time.Millisecond))
}
