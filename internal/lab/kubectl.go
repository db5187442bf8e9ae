package lab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"
	"text/tabwriter"
)

const emptyList = `{"apiVersion": "v1", "items": [], "kind": "List", "metadata": {"resourceVersion": ""}}`

const apiDown = "/.api-down"

// BreakAPI has the host's Kubernetes API refuse connections while its etcd is well, an hour after its start.
func (h *Host) BreakAPI() error { return h.WriteFile(apiDown, "") }

func (p *process) kubectl(ctx context.Context) int {
	raw, _ := p.option("--raw")
	format, _ := p.option("-o")
	status := 1
	switch r := p.host.current(); {
	case !p.root:
		return p.fail(1, "error: error loading config file: permission denied")
	case r == nil || !r.ready.Load() || p.host.exists(apiDown):
		p.fail(1, "The connection to the server localhost:6443 was refused - did you specify the right host or port?")
	case raw == "/readyz", strings.HasPrefix(raw, "/api/v1/secrets?"):
		return p.print("ok")
	case raw == "/metrics":
		return p.print("process_start_time_seconds 1")
	case strings.HasSuffix(raw, "?dryRun=All"), strings.HasSuffix(raw, "/events"):
		return p.print("{}")
	case slices.Contains(p.args, "delete") && raw != "":
		return p.change(func() int { return p.answer(raw, p.delete(ctx, raw)) })
	case slices.Contains(p.args, "get") && (raw == membersPath || slices.Contains(p.args, "etcdmembers")):
		status = p.answer(membersPath, p.getMembers(ctx, raw != "" || format == "json"))
	case slices.Contains(p.args, "nodes"), slices.Contains(p.args, "node") && slices.Contains(p.args, "--ignore-not-found"):
		// No practice host is a worker.
		return 0
	case slices.Contains(p.args, "get") && raw != "":
		o, err := p.host.get(ctx, raw)
		if err == nil {
			err = json.NewEncoder(p.stdout).Encode(o)
		}
		return p.answer(raw, err)
	default:
		return p.check(errUsage)
	}
	// A failed `get -o json` prints a list all the same.
	if status != 0 && format == "json" {
		p.print("%s", emptyList)
	}
	return status
}

func (p *process) answer(resource string, err error) int {
	switch kind, name := path.Base(path.Dir(resource)), path.Base(resource); {
	case err == nil:
		return 0
	case errors.Is(err, errNotFound):
		return p.fail(1, "Error from server (NotFound): %s %q not found", kind, name)
	case errors.Is(err, errConflict):
		return p.fail(1, "Error from server (Conflict): Operation cannot be fulfilled on %s %q: %v", kind, name, err)
	}
	return p.fail(1, "Error from server (Timeout): %v", err)
}

func (p *process) getMembers(ctx context.Context, asJSON bool) error {
	objects, err := p.host.collection(ctx, membersPath)
	if err != nil {
		return err
	}
	if asJSON {
		return json.NewEncoder(p.stdout).Encode(struct {
			Kind  string   `json:"kind"`
			Items []Object `json:"items"`
		}{"EtcdMemberList", objects})
	}
	table, row := tabwriter.NewWriter(p.stdout, 0, 0, 3, ' ', 0), *p
	row.stdout = table
	row.print("NAME\tPEER ADDRESS\tMEMBER ID\tJOINED\tRECONCILE STATUS")
	for _, o := range objects {
		s := o.Status
		row.print("%s\t%s\t%s\t%s\t%s", o.Metadata.Name, s.PeerAddress, s.MemberID,
			append(s.Conditions, condition{})[0].Status, s.ReconcileStatus)
	}
	return table.Flush()
}

func (p *process) delete(ctx context.Context, key string) error {
	var options struct {
		Preconditions struct {
			UID             string `json:"uid"`
			ResourceVersion string `json:"resourceVersion"`
		} `json:"preconditions"`
	}
	if file, _ := p.option("-f"); file == "-" {
		if err := json.NewDecoder(p.stdin).Decode(&options); err != nil {
			return err
		}
	}
	o, err := p.host.get(ctx, key)
	if err != nil {
		return err
	}
	if cmp.Or(options.Preconditions.UID, o.Metadata.UID) != o.Metadata.UID {
		return errConflict
	}
	return p.host.erase(ctx, key, cmp.Or(options.Preconditions.ResourceVersion, o.Metadata.ResourceVersion))
}
