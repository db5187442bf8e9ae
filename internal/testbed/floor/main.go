// Command floor is the least that an SSH tool can do: one connection and one
// trivial command per host. The benchmarks hold muster against it.
//
//	floor KEY HOSTS-FILE PARALLEL
package main

import (
	"errors"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"
)

func main() {
	if err := run(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func run(keyFile, hostsFile, parallel string) error {
	key, errKey := os.ReadFile(keyFile)
	signer, errSigner := ssh.ParsePrivateKey(key)
	hosts, errHosts := os.ReadFile(hostsFile)
	width, errWidth := strconv.Atoi(parallel)
	if err := errors.Join(errKey, errSigner, errHosts, errWidth); err != nil {
		return err
	}
	config := &ssh.ClientConfig{
		User: "ops", Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)},
		HostKeyCallback: ssh.InsecureIgnoreHostKey(), // The floor does no work that it can avoid.
	}
	var group errgroup.Group
	group.SetLimit(width)
	for host := range strings.FieldsSeq(string(hosts)) {
		group.Go(func() error { return visit(host+":22", config) })
	}
	return group.Wait()
}

func visit(address string, config *ssh.ClientConfig) error {
	client, err := ssh.Dial("tcp", address, config)
	if err != nil {
		return err
	}
	defer client.Close()
	session, err := client.NewSession()
	if err != nil {
		return err
	}
	_, err = session.Output("hostname")
	return err
}
