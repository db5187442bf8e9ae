package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/internal/report"
	"muster/internal/store"
	"muster/inventory"
)

type auditFlags struct {
	readFlags
	verdict      verdictFlags
	webhook      webhookFlags
	observing    agent.ObserveOptions
	save, bundle string
	backups      store.Place
}

func (a *app) audit() *cobra.Command {
	var f auditFlags
	cmd := &cobra.Command{
		Use:   "audit -i FILE...",
		Short: "Find what is wrong; change nothing",
		Long: `Read every controller and report whether it serves, agrees with its peers and
would come back from a restart. The cause comes first, with what to do next.

With --target-version, it also reads the listed workers, and begins with how
many clusters are ready for that upgrade, and why the others are not.

Exits 3 on findings, and otherwise 4 if something could not be seen.`,
		Example: `  muster audit -i fleet.yaml
  muster audit -i sites/ --target-version v1.35.4 --fail-on critical
  muster audit -i sites/ --view controllers -o csv
  muster audit -i fleet.yaml --cluster edge-berlin --deep --bundle ticket.tar.gz`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context(), a) },
	}
	f.verdict.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.save, "save", "", "also write what was seen to this `file`; it holds no secret")
	flags.StringVar(&f.bundle, "bundle", "", "also write this .tar.gz `file` for support, with redacted logs and configuration")
	flags.BoolVar(&f.observing.Deep, "deep", false, "also watch each disk for 10 s, and compare the members' data")
	staleBackupFlags(cmd, &f.backups, &f.verdict.criteria.BackupMaxAge)
	shardFlag(cmd, &f.observing.Shard)
	f.webhook.register(cmd)
	f.register(a, cmd)
	return cmd
}

func (f *auditFlags) check() error {
	inputs := append([]string{f.from}, f.paths...)
	switch {
	case f.from != "" && f.observing.Shard.Count > 0:
		return errors.New("--shard divides an inventory, and does not go with --from")
	case f.from != "" && (f.observing.Deep || f.bundle != ""):
		return errors.New("--deep and --bundle ask the hosts, and do not go with --from")
	case f.backups == "" && f.verdict.criteria.BackupMaxAge != 0:
		return errMaxAgeAlone
	case f.save != "" && f.save == f.bundle:
		return errors.New("--save and --bundle name the same file; the bundle has the observations too")
	}
	return errors.Join(f.verdict.check(), checkOutput(f.save, inputs), checkOutput(f.bundle, inputs))
}

func (f *auditFlags) run(ctx context.Context, a *app) error {
	if err := errors.Join(f.webhook.open(a, "muster audit"), f.check()); err != nil {
		return err
	}
	fleet, err := f.fleet(a)
	if err != nil {
		return err
	}
	f.verdict.criteria.Ignores = fleet.Ignores
	f.verdict.Flags = f.repeatable()
	var audit *agent.Audit
	if f.from != "" && f.save == "" && f.backups == "" {
		audit, err = f.reportSaved(a)
	} else {
		audit, err = f.observeAndReport(ctx, a, fleet)
	}
	if err != nil {
		return err
	}
	f.verdict.judge(a, audit)
	a.post(ctx, report.AuditNews(audit))
	return nil
}

// reportSaved reports on the file of --from without holding its observations, which nothing else needs.
func (f *auditFlags) reportSaved(a *app) (*agent.Audit, error) {
	setGCPercent(savedFleetGCPercent)
	audit, err := readFile(a, f.from, func(from io.Reader) (*agent.Audit, error) {
		return agent.AuditSaved(from, f.selection, f.verdict.criteria)
	})
	if err != nil {
		return nil, err
	}
	return audit, report.Audit(a.Out, audit, f.verdict.Options)
}

// observeAndReport reports on the fleet, and then writes the files of --save and --bundle.
func (f *auditFlags) observeAndReport(ctx context.Context, a *app, fleet *inventory.Fleet) (*agent.Audit, error) {
	catalog, err := f.readCatalog(ctx, fleet)
	if err := f.unlessStoreIsDown(err); err != nil {
		return nil, err
	}
	if catalog != nil {
		defer catalog.Close()
	}
	f.observing.Settle = f.settleOr(agent.DefaultSettle)
	f.observing.Upgrade = len(f.verdict.criteria.Targets) > 0
	observations, evidence, err := f.read(ctx, a, fleet)
	if err != nil {
		return nil, err
	}
	if catalog != nil {
		f.verdict.criteria.Backups = catalog
		if err := f.unlessStoreIsDown(catalog.CheckNewest(ctx, observations)); err != nil {
			return nil, err
		}
	}
	audit := agent.NewAudit(observations, f.verdict.criteria)
	err = report.Audit(a.Out, audit, f.verdict.Options)
	if err == nil && f.save != "" {
		err = writeFile(f.save, observations.Save)
	}
	if err == nil && f.bundle != "" {
		err = writeFile(f.bundle, func(w io.Writer) error { return report.Bundle(w, observations, audit, evidence) })
	}
	return audit, err
}

// readCatalog returns nil without --backups.
func (f *auditFlags) readCatalog(ctx context.Context, fleet *inventory.Fleet) (*agent.Catalog, error) {
	if f.backups == "" {
		return nil, nil
	}
	var wanted agent.Wanted
	if f.from == "" {
		wanted = agent.Named(agent.NamesIn(fleet)...)
	}
	return agent.ReadCatalog(ctx, f.backups, wanted, f.storeOptions())
}

// unlessStoreIsDown turns an outage of the store into a gap of the audit, since it must not hide what is wrong with the clusters.
func (f *auditFlags) unlessStoreIsDown(err error) error {
	if !errors.Is(err, store.ErrUnavailable) {
		return err
	}
	f.verdict.criteria.Backups, f.verdict.criteria.BackupsError = nil, err
	return nil
}

// read observes the fleet, and with --bundle also collects each host's logs and configuration.
// One agent does both, so that no password is asked for twice.
func (f *auditFlags) read(ctx context.Context, a *app, fleet *inventory.Fleet) (*agent.Observations, map[string]string, error) {
	if f.bundle == "" {
		observations, err := f.observe(ctx, a, fleet, f.observing)
		return observations, nil, err
	}
	reach, err := f.agent(a)
	if err != nil {
		return nil, nil, err
	}
	defer reach.Close()
	observations, err := reach.Observe(ctx, fleet, f.observing)
	if err != nil {
		return nil, nil, err
	}
	evidence, err := reach.Evidence(ctx, fleet, f.observing.Shard)
	return observations, evidence, err
}
