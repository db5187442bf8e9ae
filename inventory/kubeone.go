package inventory

import (
	"cmp"
	"encoding/base64"

	"muster/inventory/internal/source"
)

// readKubeOne reads a KubeOne manifest. Its first layout had the hosts at the top.
func readKubeOne(doc source.Node) *Error {
	top := doc.Fields()
	list := top.Get("controlPlane").Fields().Get("hosts")
	if list.Absent() {
		list = top.Get("hosts")
	}
	c := Cluster{Format: source.KubeOneFormat, Name: clusterName(top.Get("name")), Source: doc.Position()}
	for _, item := range list.Items() {
		f := item.Fields()
		c.Hosts = append(c.Hosts, kubeOneHost{
			public: f.Get("publicAddress"), private: f.Get("privateAddress"),
			user: f.Get("sshUsername"), port: f.Get("sshPort"), key: f.Get("sshPrivateKeyFile"),
			bastion: f.Get("bastion"), bastionUser: f.Get("bastionUser"), bastionPort: f.Get("bastionPort"),
			bastionKey: f.Get("bastionPrivateKeyFile"),
			hostKey:    decodedKey(f.Get("sshHostPublicKey")), bastionHostKey: decodedKey(f.Get("bastionHostPublicKey")),
		}.host(item))
	}
	if len(c.Hosts) == 0 {
		return &Error{Position: doc.Position(), Cause: "this KubeOne manifest lists no hosts",
			Fix: "give muster the output of `terraform output -json`"}
	}
	doc.File.Add(c)
	return nil
}

// decodedKey reads a field that KubeOne declares as bytes, which YAML gives in base64.
func decodedKey(n source.Node) string {
	key, err := base64.StdEncoding.DecodeString(n.Text())
	if err != nil {
		return n.Text()
	}
	return string(key)
}

func controlPlaneOutput(doc source.Node) source.Node {
	return doc.Peek("kubeone_hosts").Peek("value").Peek("control_plane")
}

// readKubeOneOutput reads `terraform output -json`, which has a list of addresses and one login for all.
func readKubeOneOutput(doc source.Node) {
	f := controlPlaneOutput(doc).Fields()
	c := Cluster{Format: source.KubeOneFormat, Name: clusterName(f.Get("cluster_name")), Source: doc.Position()}
	public, private, keys := f.Get("public_address").Items(), f.Get("private_address").Items(), f.Get("ssh_hosts_keys").Items()
	for i := range max(len(public), len(private)) {
		at := func(list []source.Node) source.Node {
			if i < len(list) {
				return list[i]
			}
			return source.Node{File: f.File, Line: f.Line}
		}
		c.Hosts = append(c.Hosts, kubeOneHost{
			public: at(public), private: at(private),
			user: f.Get("ssh_user"), port: f.Get("ssh_port"), key: f.Get("ssh_private_key_file"),
			bastion: f.Get("bastion"), bastionUser: f.Get("bastion_user"), bastionPort: f.Get("bastion_port"),
			bastionKey: f.Get("bastion_private_key_file"),
			hostKey:    at(keys).Text(), bastionHostKey: f.Get("bastion_host_key").Text(),
		}.host(at(private)))
	}
	if len(c.Hosts) == 0 {
		f.Fail("control_plane has no addresses", "run `terraform apply` first")
	}
	doc.File.Add(c)
}

// A kubeOneHost is a controller in either of KubeOne's spellings.
type kubeOneHost struct {
	public, private, user, port, key              source.Node
	bastion, bastionUser, bastionPort, bastionKey source.Node
	hostKey, bastionHostKey                       string
}

// host has KubeOne's defaults: the public address if there is one, and the host's own login on the bastion.
func (k kubeOneHost) host(item source.Node) Host {
	login := func(address, user, port, key source.Node) Connection {
		f := item.File
		c := f.ParseTarget(address.Text(), address.Position())
		c.User = f.ParseUser(user.Text(), user.Position())
		c.KeyPath = f.KeyPath(key.Optional())
		// Terraform writes 0 for a port that is not set.
		if port.Raw() != "0" {
			c.Port = port.Port()
		}
		return c
	}
	address := k.public
	if address.Raw() == "" {
		address = k.private
	}
	h := Host{Connection: login(address, k.user, k.port, k.key), PrivateAddress: k.private.Optional(), Source: item.Position()}
	h.HostKey = k.hostKey
	item.RequireAddress(h.Connection)
	if k.bastion.Text() != "" {
		h.Bastion = new(login(k.bastion, k.bastionUser, k.bastionPort, k.bastionKey))
		h.Bastion.User = cmp.Or(h.Bastion.User, h.User)
		h.Bastion.KeyPath = cmp.Or(h.Bastion.KeyPath, h.KeyPath)
		h.Bastion.HostKey = k.bastionHostKey
	}
	return h
}
