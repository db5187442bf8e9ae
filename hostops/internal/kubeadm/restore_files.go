package kubeadm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/rebuild"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() {
	rebuild.Register(cluster.Kubeadm, rebuild.Distribution{
		Compare: compareFiles, Describe: describeArchive, SetInitialCluster: setInitialCluster, Bundle: Bundle,
		KeepsFilesInEtcdDir: true,
	})
}

// hostFilesIn are those of an archive, by their path on the host.
func hostFilesIn(archive *backup.Contents) backup.Files {
	files := backup.Files{}
	files.Put("/", archive.Files.Below(backup.HostFolder))
	return files
}

func etcdCAOf(files backup.Files) string { return containerOf(files, "etcd").flag("trusted-ca-file") }

// describeArchive leaves an archive without etcd's manifest to count as a bare snapshot.
func describeArchive(snapshot *cluster.Snapshot, archive *backup.Contents) {
	files := hostFilesIn(archive)
	if snapshot.CA, _ = etcd.Fingerprints(files.Data(etcdCAOf(files))); snapshot.CA == "" {
		return
	}
	h := &cluster.Host{ID: "the backup", Hostname: script.Printable(archive.Source.Hostname), Setup: &cluster.Setup{}}
	h.Etcd.DataDir = script.Printable(containerOf(files, "etcd").flag("data-dir"))
	// A node gets this manifest alone, and with its volume corrected.
	h.Etcd.Settings = etcdSettings(backup.Files{manifestOf("etcd"): {Data: withDataAtItsFlag(files)}})
	h.Pod.APIImage = script.Printable(containerOf(files, "kube-apiserver").Image)
	snapshot.Controller = h
}

// A completion is what one node lacks of another's files, while that is being worked out.
type completion struct {
	rebuild.Difference
	session *script.Session
	o       op.RestoreFiles
	archive *backup.Contents
	// own are the node's files, offered are the archive's as they would be on this node, and given are those that it gets.
	own, offered, given backup.Files
	// isIntact is set if the node has its static pods, under the cluster's CA. It then gets only what those cannot start without.
	isIntact bool
}

// compareFiles lets a node keep every file that it has, since its manifests fit the programs and the images that it has.
// There are two exceptions. The files of another cluster are all replaced, and so are keys for Secrets that would not do.
func compareFiles(ctx context.Context, session *script.Session, o op.RestoreFiles, archive *backup.Contents) (*rebuild.Difference, error) {
	c := &completion{session: session, o: o, archive: archive, given: backup.Files{}}
	var err error
	if c.own, err = backup.Fetch(ctx, session, controlPlane); err != nil {
		return nil, err
	}
	if c.offered, err = adapt(hostFilesIn(archive), o); err != nil {
		return nil, err
	}
	c.isIntact = o.KeepsPKI && !slices.ContainsFunc(controlPlanePrograms, func(program string) bool {
		return c.own[manifestOf(program)] == nil && c.offered[manifestOf(program)] != nil
	})
	c.giveKubeadmFiles()
	if err := errors.Join(c.giveNamedFiles(ctx), c.giveKubeletCertificate(ctx)); err != nil {
		return nil, err
	}
	c.finish()
	return &c.Difference, nil
}

// after returns the files that the node will have.
func (c *completion) after() backup.Files {
	files := maps.Clone(c.own)
	maps.Copy(files, c.given)
	return files
}

// give takes a certificate together with its key, since neither would fit the other half that the node has.
func (c *completion) give(file string) *backup.File {
	stem := strings.TrimSuffix(file, path.Ext(file))
	for _, name := range []string{file, stem + ".crt", stem + ".key", stem + ".pub"} {
		if c.offered[name] != nil && c.offered[file] != nil {
			c.given[name] = c.offered[name]
		}
	}
	return c.offered[file]
}

// giveKubeadmFiles gives the node those of the files that kubeadm writes which it lacks, or has from another cluster.
func (c *completion) giveKubeadmFiles() {
	essential := []string{adminConf, kubeletConf, kubeletConfig, kubeletFlags}
	for file := range c.offered {
		isBelow := func(folder string) bool { return strings.HasPrefix(file, folder+"/") }
		isKubeadms := slices.Contains(controlPlane.Files, file) || slices.ContainsFunc(controlPlane.Folders, isBelow)
		if isKubeadms && (c.own[file] == nil || !c.o.KeepsPKI) && (!c.isIntact || slices.Contains(essential, file)) {
			c.give(file)
		}
	}
}

func (c *completion) giveNamedFiles(ctx context.Context) error {
	named, err := readNamed(ctx, c.session, c.after(), func(n *backup.Named) *backup.File {
		if n.Found == nil && (n.Needed || !c.isIntact) {
			return c.give(n.Path)
		}
		return c.given[n.Path]
	})
	if err != nil {
		return err
	}
	for _, n := range named {
		if n.Found != nil {
			c.own[n.Path] = n.Found
		}
	}
	keys := named.First((*backup.Named).HoldsKeys)
	if keys != nil && !c.canReadSecrets(keys) && c.archive.Named().For(keys) != nil {
		keys.Given = c.archive.Named().For(keys)
		c.given[keys.Path] = keys.Given
	}
	c.Lacks = named.Lacking()
	if c.after()[manifestOf("kube-apiserver")] != nil && (keys == nil || !keys.IsLacking()) {
		if c.Needs, err = backup.TryKeys(keys, c.archive.Database.Samples); err != nil {
			c.WrongKey = err.Error()
		}
	}
	return nil
}

// canReadSecrets reports whether the node's keys will do for the data.
// A node that joins needs the very keys of its peer, since the peer may write with any of them.
func (c *completion) canReadSecrets(keys *backup.Named) bool {
	if peers := c.archive.Named().For(keys); c.o.From != "" {
		return peers == nil || bytes.Equal(peers.Data, keys.Content().Data)
	}
	_, err := backup.TryKeys(keys, c.archive.Database.Samples)
	return err == nil
}

// giveKubeletCertificate issues the client certificate that the kubelet renews by itself, and that no backup has.
func (c *completion) giveKubeletCertificate(ctx context.Context) error {
	match := certificateFile.FindSubmatch(c.after().Data(kubeletConf))
	if match == nil {
		return nil
	}
	current := string(match[1])
	present, err := backup.List(ctx, c.session, backup.Selection{Files: []string{current}})
	if err != nil || len(present) > 0 && c.given[kubeletConf] == nil {
		return err
	}
	issued, err := issuersIn(c.offered).forKubelet(c.after().Data(kubeletConf), c.o.Hostname)
	if issued != nil {
		// The kubelet renews a certificate only if it finds a link to it.
		const name = "kubelet-client-muster.pem"
		c.given[path.Join(path.Dir(current), name)] = &backup.File{Mode: 0o600, Data: issued}
		c.given[current] = &backup.File{Mode: fs.ModeSymlink, Data: []byte(name)}
	} else if len(present) == 0 {
		c.Lacks = append(c.Lacks, script.Printable(current)+" (kubelet.conf)")
	}
	return err
}

// finish orders the files, so that a run which is cut off can be resumed. The PKI comes first, since a probe knows the node by it.
// Last come the files from which a later run concludes that the node lacks nothing: its manifests, and etcd's CA if that is replaced.
func (c *completion) finish() {
	files := c.after()
	etcdCA := etcdCAOf(files)
	rank := func(file string) int {
		switch {
		case file == etcdCA && !c.o.KeepsPKI:
			return 4
		case slices.ContainsFunc(controlPlanePrograms, func(program string) bool { return file == manifestOf(program) }):
			return 3
		case file == kubeletConf:
			return 2
		case strings.HasPrefix(file, kubernetesDir+"/pki/"):
			return 0
		}
		return 1
	}
	var diff []string
	inOrder := func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) }
	for _, file := range slices.SortedFunc(maps.Keys(c.given), inOrder) {
		if change := rebuild.DescribeChange(file, c.own[file], c.given[file]); change != nil {
			c.AddFile(file, privateIfSecret(c.given[file]))
			diff = append(diff, change...)
		}
	}
	c.AddDiff("/", diff)
	c.describeStart(files)
}

func (c *completion) describeStart(files backup.Files) {
	needed := []string{manifestOf("etcd")}
	if files[manifestOf("kube-apiserver")] != nil {
		needed = append(needed, kubeletConf)
	}
	for _, file := range needed {
		if files[file] == nil {
			c.Lacks = append(c.Lacks, file)
		}
	}
	etcd := containerOf(files, "etcd")
	c.Etcd, c.APIServer = script.Printable(etcd.Image), script.Printable(containerOf(files, "kube-apiserver").Image)
	c.Quota = rebuild.QuotaOf(etcd.flag("quota-backend-bytes"))
}

var secret = regexp.MustCompile(`PRIVATE KEY|EncryptionConfiguration|client-key-data|\btoken"?:`)

// privateIfSecret takes a file with a secret away from other users.
// An older archive does not show that only its folder's mode has protected it.
func privateIfSecret(file *backup.File) *backup.File {
	private := *file
	if secret.Match(file.Data) {
		private.Mode &^= 0o007
	}
	return &private
}
