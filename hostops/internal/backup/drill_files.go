package backup

import (
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"muster/cluster"
	"muster/hostops/internal/database"
	"muster/hostops/internal/script"
)

// This file has the checks of a drill that are about the files beside the database.

func (job DrillJob) findFiles(d *Drill, contents *Contents) error {
	var lacking []string
	for _, n := range contents.Named() {
		if n.Found == nil {
			lacking = append(lacking, n.String())
		}
	}
	if job.Lacking != nil && len(lacking) == 0 {
		lacking = job.Lacking(contents)
	}
	switch isBare := len(contents.Files) == 0; {
	case len(lacking) > 0:
		return errors.New("it lacks " + strings.Join(lacking, ", "))
	case isBare && (job.Distribution == cluster.Kubeadm || job.Distribution == cluster.OpenShift):
		return errors.New("it has only etcd's data, and no PKI or configuration of the control plane; take a new backup")
	case isBare:
		d.skipped(checkFiles, "it is a bare snapshot of etcd")
	default:
		d.passed(checkFiles, "it has the configuration, and the files that this names")
	}
	return nil
}

// matchKeyPairs checks on k0s only the CAs and the token key, since k0s issues every other certificate again as it starts.
// Elsewhere it checks every private key that lies beside a certificate or a public key.
func (d *Drill) matchKeyPairs(distribution cluster.Distribution, contents *Contents) error {
	if distribution == cluster.K0s {
		pairs := SharedPairs(contents.Backend)
		if faults := Faults(contents.Files.Below(PKIFolder), pairs...); len(faults) > 0 {
			return errors.New("it lacks " + strings.Join(faults, ", "))
		}
		d.passed(checkKeyPairs, "each of the %d keys that all controllers share is that of its certificate or public key", len(pairs))
		return nil
	}
	files, err := withResourcesUnpacked(contents.Files)
	if err != nil {
		return err
	}
	pairs := 0
	for _, name := range slices.Sorted(maps.Keys(files)) {
		stem, isKey := strings.CutSuffix(name, ".key")
		if !isKey {
			continue
		}
		for _, public := range []string{stem + ".crt", stem + ".pub"} {
			if files[public] == nil {
				continue
			}
			pairs++
			if !belongTogether(files.Data(public), files.Data(name)) {
				return errors.New(script.Printable(name + " is not the key of " + path.Base(public)))
			}
		}
	}
	if pairs == 0 {
		d.skipped(checkKeyPairs, "it has no PKI")
	} else {
		d.passed(checkKeyPairs, "each of its %d keys is that of its certificate or public key", pairs)
	}
	return nil
}

// withResourcesUnpacked adds the files of the inner archive, static_kuberesources_TIME.tar.gz, that a backup of OpenShift has.
func withResourcesUnpacked(files Files) (Files, error) {
	all := Files{}
	for name, file := range files {
		all[name] = file
		if !strings.HasPrefix(name, "static_kuberesources_") {
			continue
		}
		resources := newCollector()
		unzipped, err := gzip.NewReader(bytes.NewReader(file.Data))
		if err == nil {
			err = eachEntry(unzipped, resources.take)
		}
		if err != nil {
			return nil, errors.New(script.Printable(name + " cannot be unpacked: " + err.Error()))
		}
		all.Put(name, resources.all())
	}
	return all, nil
}

// readSecret decrypts a Secret with the archive's keys alone, as a restore must after the loss of every host.
func (d *Drill) readSecret(distribution cluster.Distribution, contents *Contents) (err error) {
	samples := contents.Database.Samples
	isOfAPIServer := func(n *Named) bool { return strings.HasPrefix(n.Setting, "kube-apiserver") }
	if len(contents.Files) == 0 || distribution == cluster.Kubeadm && !slices.ContainsFunc(contents.Named(), isOfAPIServer) {
		d.Needs = needsOfBareEtcd(contents.Database)
		d.skipped(checkSecret, "no API server ran on its host, so it has no keys for Secrets")
		return nil
	}
	if d.Needs, err = TryKeys(contents.Named().First((*Named).HoldsKeys), samples); err != nil {
		return err
	}
	d.Needs = append(d.Needs, contents.Source.Needs()...)
	secrets := slices.DeleteFunc(slices.Clone(samples), func(s database.Sample) bool { return !s.IsSecret() })
	decrypted := slices.IndexFunc(secrets, func(s database.Sample) bool { return s.Provider != "" && s.Provider != "kms" })
	switch {
	case len(secrets) == 0:
		d.skipped(checkSecret, "it has no Secret")
	case slices.ContainsFunc(secrets, func(s database.Sample) bool { return s.Provider == "kms" }):
		d.skipped(checkSecret, "the key for its Secrets is in a KMS")
	case decrypted >= 0:
		d.passed(checkSecret, "the archive's keys decrypt a Secret that is %s", describeScheme(secrets[decrypted].Scheme))
	default:
		d.passed(checkSecret, "its Secrets need no key, since they are not encrypted at rest")
	}
	return nil
}
