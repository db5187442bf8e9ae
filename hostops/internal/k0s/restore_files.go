package k0s

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"muster/hostops/internal/backup"
	"muster/hostops/internal/rebuild"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

// A restoration is the difference between an archive and one host, while it is being worked out.
type restoration struct {
	rebuild.Difference
	session *script.Session
	o       op.RestoreFiles
	archive *backup.Contents
	// own is the host's installation, with the configuration that it will have.
	own installation
}

// compareFiles takes empty contents in recover, where the host keeps all its files.
func compareFiles(ctx context.Context, session *script.Session, o op.RestoreFiles, archive *backup.Contents) (*rebuild.Difference, error) {
	r := &restoration{session: session, o: o, archive: archive}
	if o.OwnOnly && o.Installed {
		r.archive = &backup.Contents{Database: archive.Database, Files: backup.Files{}}
		if !o.KeepsPKI {
			r.archive.Files.Put(backup.PKIFolder, archive.Files.Below(backup.PKIFolder))
		}
	}
	for _, compare := range []func(context.Context) error{r.config, r.namedFiles, r.keys, r.manifests, r.images} {
		if err := compare(ctx); err != nil {
			return nil, err
		}
	}
	return &r.Difference, nil
}

func (r *restoration) config(ctx context.Context) error {
	archived, err := installationIn(r.archive)
	if err != nil {
		return fmt.Errorf("in the archive, %w", err)
	}
	if !r.o.Installed {
		r.own = archived
		return nil
	}
	found, err := askInstallation(ctx, r.session)
	if err != nil {
		return err
	}
	// A configuration that is lost or broken is replaced whole. If the archive has none, the guard of the start reports the fault.
	r.own, _ = readInstallation(found)
	present := r.own.config
	if present == nil {
		r.own.config, _ = parseEditable(nil)
	}
	if r.archive.Config == nil {
		return nil
	}
	archived.config.restoredFor(present, r.o.Adaptation)
	diff := r.own.config.diffTo(archived.config)
	if len(diff) == 0 && present != nil {
		return nil
	}
	text, err := archived.config.text()
	if err != nil {
		return err
	}
	file := op.ConfigFileOf(r.own.flags)
	r.AddFile(file, &backup.File{Mode: 0o600, Data: []byte(text)})
	r.AddDiff(file, diff)
	r.own.config = archived.config
	r.NewConfig = true
	r.Invalid, err = validate(ctx, r.session, r.o.K0s.Binary, text, archived.secrets)
	return err
}

func (r *restoration) namedFiles(ctx context.Context) error {
	named, err := r.own.named(r.o.K0s.DataDir).Read(ctx, r.session, backup.ReadOptions{Give: func(n *backup.Named) *backup.File {
		archived := r.archive.Named().ForHostAt(r.o.PeerAddress, n)
		if n.Found != nil && (n.Own || archived == nil || sameContent(n.Found, archived)) {
			return nil
		}
		// The host may have been given a key that the archive lacks.
		if n.HoldsKeys() && n.Found != nil && r.decrypts(n.Found) && !r.decrypts(archived) {
			return nil
		}
		return archived
	}})
	if err != nil {
		return err
	}
	for _, n := range named {
		// A host without k0s lacks the users that own these files. It is given them once it is installed.
		if r.o.Installed {
			r.Replace(n.Path, n.Found, n.Given)
		}
		// If the archive has a file that the host was not given, that file is made out to another host.
		if n.IsLacking() && r.archive.Named().For(n) != nil {
			r.LacksOwn = append(r.LacksOwn, n.String())
		}
	}
	r.Lacks = named.Lacking()
	r.Quota = r.own.quota()
	if keys := named.First((*backup.Named).HoldsKeys); keys == nil || !keys.IsLacking() {
		if r.Needs, err = backup.TryKeys(keys, r.archive.Database.Samples); err != nil {
			r.WrongKey = err.Error()
		}
	}
	return nil
}

func (r *restoration) decrypts(keys *backup.File) bool {
	_, err := backup.TryKeys(&backup.Named{Found: keys}, r.archive.Database.Samples)
	return err == nil
}

// keys puts back a CA or a token key that has changed since the backup. etcd's CA is the same, or the plan would be refused.
func (r *restoration) keys(ctx context.Context) error {
	archived, pairs := r.archive.Files.Below(backup.PKIFolder), backup.SharedPairs(r.archive.Backend)
	if !r.o.KeepsPKI {
		r.Lacks = append(r.Lacks, backup.Faults(archived, pairs...)...)
		return nil
	}
	folder := path.Join(r.o.K0s.DataDir, backup.PKIFolder)
	var wanted backup.Selection
	for _, pair := range pairs {
		wanted.Files = append(wanted.Files, path.Join(folder, pair.Public), path.Join(folder, pair.Private))
	}
	files, err := backup.Fetch(ctx, r.session, wanted)
	own := files.Below(folder)
	for _, pair := range pairs {
		switch fault := pair.Fault(own); {
		case pair.Fault(archived) == "" && (fault != "" || pair != backup.EtcdCA):
			for _, name := range []string{pair.Public, pair.Private} {
				r.Replace(path.Join(folder, name), own[name], archived[name])
			}
		case fault != "":
			r.Lacks = append(r.Lacks, fault)
		}
	}
	return err
}

// manifests replaces whole stacks, since k0s deletes every object of a stack that its files no longer have.
func (r *restoration) manifests(ctx context.Context) error {
	archived := stacksOf(r.archive.Files.Below(backup.ManifestsFolder))
	if len(archived) == 0 {
		// k0s writes stacks of its own, unless it is 1.36 or later and CoreDNS and the like are all disabled.
		// So an archive without any may have left them out, and says nothing of the host's.
		return nil
	}
	files, err := fetchManifests(ctx, r.session, r.o.K0s.DataDir)
	own := stacksOf(files)
	folder := path.Join(r.o.K0s.DataDir, backup.ManifestsFolder)
	var diff []string
	for _, name := range keysOfBoth(own, archived) {
		if own[name].Equal(archived[name]) {
			continue
		}
		r.AddFolder(path.Join(folder, name), archived[name])
		files := keysOfBoth(own[name], archived[name])
		if len(files) > 3 && (own[name] == nil || archived[name] == nil) {
			sign := "-"
			if own[name] == nil {
				sign = "+"
			}
			diff = append(diff, script.Printable(fmt.Sprintf("%s %s/ with %d files", sign, name, len(files))))
			continue
		}
		for _, file := range files {
			diff = append(diff, rebuild.DescribeChange(path.Join(name, file), own[name][file], archived[name][file])...)
		}
	}
	r.AddDiff(folder, diff)
	return err
}

// images adds the bundles that the host lacks. It replaces none, since a bundle that is there can only help.
func (r *restoration) images(ctx context.Context) error {
	folder := path.Join(r.o.K0s.DataDir, backup.ImagesFolder)
	var wanted backup.Selection
	for _, name := range r.archive.Images {
		wanted.Files = append(wanted.Files, path.Join(folder, name))
	}
	present, err := backup.List(ctx, r.session, wanted)
	var diff []string
	for _, name := range r.archive.Images {
		if file := path.Join(folder, name); !slices.Contains(present, file) {
			r.AddImage(file, name)
			diff = append(diff, script.Printable("+ "+name))
		}
	}
	r.AddDiff(folder, diff)
	return err
}

func keysOfBoth[M ~map[string]V, V backup.Files | *backup.File](a, b M) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

// quota is in bytes, and 0 if it is switched off.
func (own installation) quota() int64 {
	text, _ := own.config.text()
	given := parseConfig([]byte(text)).etcdFlag("quota-backend-bytes")
	for _, variable := range own.environment {
		if value, isQuota := strings.CutPrefix(variable, "ETCD_QUOTA_BACKEND_BYTES="); isQuota {
			given = cmp.Or(given, value)
		}
	}
	return rebuild.QuotaOf(given)
}
