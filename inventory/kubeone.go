package inventory

import (
	"cmp"
	"encoding/base64"
)

// readKubeOne reads a KubeOne manifest. Its first layout had the hosts at the top.
func readKubeOne(doc node) *Error {
	top := doc.fields()
	list := top.get("controlPlane").fields().get("hosts")
	if list.absent() {
		list = top.get("hosts")
	}
	c := Cluster{Format: KubeOneFormat, Name: clusterName(top.get("name")), Source: doc.position()}
	for _, item := range list.items() {
		f := item.fields()
		c.Hosts = append(c.Hosts, kubeOneHost{
			public: f.get("publicAddress"), private: f.get("privateAddress"),
			user: f.get("sshUsername"), port: f.get("sshPort"), key: f.get("sshPrivateKeyFile"),
			bastion: f.get("bastion"), bastionUser: f.get("bastionUser"), bastionPort: f.get("bastionPort"),
			bastionKey: f.get("bastionPrivateKeyFile"),
			hostKey:    decodedKey(f.get("sshHostPublicKey")), bastionHostKey: decodedKey(f.get("bastionHostPublicKey")),
		}.host(item))
	}
	if len(c.Hosts) == 0 {
		return &Error{doc.position(), "this KubeOne manifest lists no hosts", "give muster the output of `terraform output -json`"}
	}
	doc.file.add(c)
	return nil
}

// decodedKey reads a field that KubeOne declares as bytes, which YAML gives in base64.
func decodedKey(n node) string {
	key, err := base64.StdEncoding.DecodeString(n.text())
	if err != nil {
		return n.text()
	}
	return string(key)
}

func controlPlaneOutput(doc node) node {
	return doc.peek("kubeone_hosts").peek("value").peek("control_plane")
}

// readKubeOneOutput reads `terraform output -json`, which has a list of addresses and one login for all.
func readKubeOneOutput(doc node) {
	f := controlPlaneOutput(doc).fields()
	c := Cluster{Format: KubeOneFormat, Name: clusterName(f.get("cluster_name")), Source: doc.position()}
	public, private, keys := f.get("public_address").items(), f.get("private_address").items(), f.get("ssh_hosts_keys").items()
	for i := range max(len(public), len(private)) {
		at := func(list []node) node {
			if i < len(list) {
				return list[i]
			}
			return node{file: f.file, line: f.line}
		}
		c.Hosts = append(c.Hosts, kubeOneHost{
			public: at(public), private: at(private),
			user: f.get("ssh_user"), port: f.get("ssh_port"), key: f.get("ssh_private_key_file"),
			bastion: f.get("bastion"), bastionUser: f.get("bastion_user"), bastionPort: f.get("bastion_port"),
			bastionKey: f.get("bastion_private_key_file"),
			hostKey:    at(keys).text(), bastionHostKey: f.get("bastion_host_key").text(),
		}.host(at(private)))
	}
	if len(c.Hosts) == 0 {
		f.fail("control_plane has no addresses", "run `terraform apply` first")
	}
	doc.file.add(c)
}

// A kubeOneHost is a controller in either of KubeOne's spellings.
type kubeOneHost struct {
	public, private, user, port, key              node
	bastion, bastionUser, bastionPort, bastionKey node
	hostKey, bastionHostKey                       string
}

// host has KubeOne's defaults: the public address if there is one, and the host's own login on the bastion.
func (k kubeOneHost) host(item node) Host {
	login := func(address, user, port, key node) Connection {
		f := item.file
		c := f.target(address.text(), address.position())
		c.User = f.user(user.text(), user.position())
		c.KeyPath = f.keyPath(key.optional())
		// Terraform writes 0 for a port that is not set.
		if port.raw() != "0" {
			c.Port = port.port()
		}
		return c
	}
	address := k.public
	if address.raw() == "" {
		address = k.private
	}
	h := Host{Connection: login(address, k.user, k.port, k.key), PrivateAddress: k.private.optional(), Source: item.position()}
	h.HostKey = k.hostKey
	item.requireAddress(h.Connection)
	if k.bastion.text() != "" {
		h.Bastion = new(login(k.bastion, k.bastionUser, k.bastionPort, k.bastionKey))
		h.Bastion.User = cmp.Or(h.Bastion.User, h.User)
		h.Bastion.KeyPath = cmp.Or(h.Bastion.KeyPath, h.KeyPath)
		h.Bastion.HostKey = k.bastionHostKey
	}
	return h
}
