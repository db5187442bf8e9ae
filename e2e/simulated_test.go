package e2e

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

const simulatedClusterSize = 5

// Simulated hosts are addresses on the testbed's loopback: 127.A.B.N is
// controller N of one cluster.
func simulatedAddress(i int) string {
	c := i / simulatedClusterSize
	return fmt.Sprintf("127.%d.%d.%d", 1+c/256, c%256, 1+i%simulatedClusterSize)
}

// simulate serves healthy k0s controllers behind real SSH handshakes. They run
// nothing, and replay fixed answers. Every nth is mute, unless n is 0.
func (s site) simulate(hosts, nth int, roundTrip time.Duration) {
	_, key, _ := ed25519.GenerateKey(nil)
	signer, _ := ssh.NewSignerFromKey(key)
	config := &ssh.ServerConfig{PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) { return &ssh.Permissions{}, nil }}
	config.AddHostKey(signer)
	var addresses []string
	var known strings.Builder
	mute := map[string]bool{}
	for i := range hosts {
		addresses = append(addresses, simulatedAddress(i))
		fmt.Fprintf(&known, "%s %s", addresses[i], ssh.MarshalAuthorizedKey(signer.PublicKey()))
		mute[addresses[i]] = nth > 0 && i%nth == nth-1
	}
	s.fleetOf(addresses, simulatedClusterSize)
	s.Write("known_hosts", known.String())

	// The testbed has no other network than its own.
	listener, err := net.Listen("tcp4", ":22")
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			go func() {
				defer socket.Close()
				if address, _, _ := net.SplitHostPort(socket.LocalAddr().String()); mute[address] {
					_, _ = io.Copy(io.Discard, socket)
				} else {
					serveSimulated(delayed(socket, roundTrip), config, address)
				}
			}()
		}
	}()
}

// A slowLink delivers what is written a round trip later, without holding up the writer.
type slowLink struct {
	net.Conn
	delay time.Duration
	// turn is closed once all earlier writes are delivered.
	turn chan struct{}
}

func delayed(socket net.Conn, roundTrip time.Duration) *slowLink {
	// This stands for TCP's own handshake.
	time.Sleep(roundTrip)
	link := &slowLink{socket, roundTrip, make(chan struct{})}
	close(link.turn)
	return link
}

func (l *slowLink) Write(p []byte) (int, error) {
	data, before, after := slices.Clone(p), l.turn, make(chan struct{})
	l.turn = after
	time.AfterFunc(l.delay, func() {
		<-before
		_, _ = l.Conn.Write(data)
		close(after)
	})
	return len(p), nil
}

func serveSimulated(socket net.Conn, config *ssh.ServerConfig, address string) {
	_, channels, requests, err := ssh.NewServerConn(socket, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offer := range channels {
		channel, requests, err := offer.Accept()
		if err != nil {
			return
		}
		if r := <-requests; r != nil && r.Reply(true, nil) == nil && strings.HasSuffix(string(r.Payload), "hostname") {
			_, _ = io.WriteString(channel, "node\n")
		} else {
			answer(channel, address)
		}
		_, _ = channel.SendRequest("exit-status", false, make([]byte, 4))
		_ = channel.Close()
	}
}

// These stand in the recorded answers for what differs from one probe to the next.
const (
	anyMark    = "\x00"
	anyNetwork = "\x01"
	anyTime    = "\x02"
)

var (
	// recorded has the answers of each controller of a cluster, and the same with the objects.
	recorded = sync.OnceValue(func() (all [simulatedClusterSize][2]string) {
		for i := range all {
			all[i] = [2]string{record(fmt.Sprint(i+1), false), record(fmt.Sprint(i+1), true)}
		}
		return all
	})
	buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
)

// answer does as little as it can, since these hosts take their processor time from the tool that is measured.
func answer(channel ssh.Channel, address string) {
	buffer, _ := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	_, _ = buffer.ReadFrom(channel)
	first, _ := buffer.ReadString('\n')
	last := len(address) - 1
	texts := recorded()[address[last]-'1']
	text := texts[0]
	if bytes.Contains(buffer.Bytes(), []byte("cross_check=yes")) {
		text = texts[1]
	}
	buffer.Reset()
	// Loopback addresses are no peer addresses, so the hosts claim others.
	mark := strings.TrimSpace(strings.TrimPrefix(first, "mark="))
	_, _ = strings.NewReplacer(anyMark, mark, anyNetwork, "10"+address[3:last], anyTime, fmt.Sprint(time.Now().Unix())).WriteString(buffer, text)
	_, _ = buffer.WriteTo(channel)
}

// record gives what a probe of a cluster's nth controller gives, at about the real length.
func record(n string, lister bool) string {
	const network = anyNetwork
	address := network + n
	var members, objects, listed, paths []string
	for i := 1; i <= simulatedClusterSize; i++ {
		members = append(members, fmt.Sprintf(`{"ID":"%d","name":"node-%[1]d","peerURLs":["https://%s%[1]d:2380"],"clientURLs":["https://127.0.0.1:2379"]}`, i, network))
		paths = append(paths, fmt.Sprintf("https://%s%d:2380/version 200 0.001", network, i))
		listed = append(listed, fmt.Sprintf(`"node-%d":"https://%s%[1]d:2380"`, i, network))
		objects = append(objects, fmt.Sprintf(`{"metadata":{"name":"node-%d","uid":"%036[1]d","resourceVersion":"1","managedFields":[{%[3]s}]},`+
			`"status":{"memberID":"%[1]d","peerAddress":"%[2]s%[1]d","conditions":[{"type":"Joined","status":"True"}]}}`, i, network, filler(20)))
	}
	header := `"header":{"cluster_id":"7","member_id":"` + n + `"}`
	frames := []string{
		"hostname", "node-" + n, "distribution", "k0s", "service-init", "systemd", "service-state", "active", "service-enabled", "enabled",
		"k0s-binary", "/usr/local/bin/k0s", "k0s-data-dir", "/var/lib/k0s", "etcd-process", "2", "etcd-data", "yes",
		"process-stat", "1 (k0s) S" + strings.Repeat(" 0", 49), "uptime", "1000.00 0",
		"addresses", "2: eth0 inet 192.0.2.1/24\n3: eth1 inet " + address + "/24",
		"config", "apiVersion: k0s.k0sproject.io/v1beta1\nkind: ClusterConfig\nspec:\n  storage:\n    etcd:\n      peerAddress: " + address,
		"etcd-endpoint", "https://127.0.0.1:2379", "etcd-ca-file", "/var/lib/k0s/pki/etcd/ca.crt",
		"etcd-cert-file", "/var/lib/k0s/pki/client.crt", "etcd-key-file", "/var/lib/k0s/pki/client.key",
		"ca", "-----BEGIN CERTIFICATE-----\n" + strings.Repeat(strings.Repeat("A", 64)+"\n", 16) + "-----END CERTIFICATE-----",
		"status", `{` + header + `,"version":"3.6.7","dbSize":"1000000","leader":"1","raftAppliedIndex":"900"}`,
		"members", `{` + header + `,"members":[` + strings.Join(members, ",") + `]}`, "disk-version", "running",
		"certificates", simulatedCertificates(), "clock", anyTime + " +0000",
		"paths", strings.Join(paths, "\n"), "api-ready", "ok", "dry-run", `{"kind":"Lease"}` + "\x1e" + `{"kind":"ConfigMap"}`,
		"blocks", "Filesystem\n/dev/vda 50000000 10000000 40000000 20% /", "inodes", "Filesystem\n/dev/vda 3000000 100000 2900000 4% /",
		"k0s-status", `{"Version":"v1.35.5+k0s.0","K0sVars":{` + filler(220) + `},"ClusterConfig":{"spec":{"network":{` + settings(80) + `},` +
			`"storage":{"type":"etcd","etcd":{"peerAddress":"` + address + `"}}}}}`,
	}
	if lister {
		frames = append(frames, "objects", `{"kind":"EtcdMemberList","items":[`+strings.Join(objects, ",")+`]}`,
			"member-list", `{"members":{`+strings.Join(listed, ",")+`}}`)
	}
	var text strings.Builder
	for frame := range slices.Chunk(append(frames, "done", "yes"), 2) {
		fmt.Fprintf(&text, "\n%s begin %s\n%s\n%[1]s end 0\n", anyMark, frame[0], frame[1])
	}
	return text.String()
}

// simulatedCertificates are as many as k0s has, each with an RSA key as there.
var simulatedCertificates = sync.OnceValue(func() string {
	key, _ := rsa.GenerateKey(rand.Reader, 2048)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "kubernetes"}, NotAfter: time.Now().AddDate(1, 0, 0)}
	der, _ := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	text := "==> /dev/null <==\n"
	for i := range 14 {
		text += fmt.Sprintf("\n==> /var/lib/k0s/pki/leaf-%d.crt <==\n%s", i, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	}
	return text
})

func filler(fields int) string {
	return strings.Repeat(`"someField":"some value here",`, fields) + `"last":0`
}

// settings are about as many as k0s fills in by itself.
func settings(count int) string {
	var fields []string
	for i := range count {
		fields = append(fields, fmt.Sprintf(`"setting%d":"some value"`, i))
	}
	return strings.Join(fields, ",")
}
