package k0s

import "muster/hostops/internal/probe"

const defaultDataDir = "/var/lib/k0s"

// pathRules trust what runs before the inventory, and the inventory before a
// default. paths.sh and [memory.Inputs] set the variables that they name.
var pathRules = []probe.PathRule{
	{Variable: "binary", Candidates: []probe.Candidate{
		{From: "service_program", If: probe.Executable},
		{From: "inventory_binary", If: probe.Executable},
		{Path: "/usr/local/bin/k0s", If: probe.Executable},
		{Path: "/usr/bin/k0s", If: probe.Executable},
		{Path: "/opt/bin/k0s", If: probe.Executable},
	}},
	{Variable: "data_dir", Candidates: []probe.Candidate{
		{From: "unmanaged_data_dir"},
		{From: "flag_data_dir"},
		{From: "implied_data_dir"},
		{From: "inventory_data_dir"},
		{Path: defaultDataDir},
	}},
	// The file that counts is the next start's, so here the service comes before the process.
	{Variable: "config", Candidates: []probe.Candidate{
		{From: "service_config"},
		{From: "process_config"},
		{Path: "/etc/k0s/k0s.yaml", If: probe.Exists},
	}},
	{Variable: "etcd_dir", Candidates: []probe.Candidate{
		{From: "running_etcd_dir"},
		{From: "configured_etcd_dir"},
		{From: "data_dir", Path: "/etcd"},
	}},
	{Variable: "wal_dir", Candidates: []probe.Candidate{
		{From: "running_wal_dir"},
		{From: "configured_wal_dir"},
	}},
	{Variable: "ca_file", Candidates: []probe.Candidate{{From: "data_dir", Path: "/pki/etcd/ca.crt"}}},
	{Variable: "cert_file", Candidates: []probe.Candidate{{From: "data_dir", Path: "/pki/apiserver-etcd-client.crt"}}},
	{Variable: "key_file", Candidates: []probe.Candidate{{From: "data_dir", Path: "/pki/apiserver-etcd-client.key"}}},
}
