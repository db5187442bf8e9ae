package cli

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"filippo.io/age"
	"github.com/rogpeppe/go-internal/testscript"

	"muster/internal/lab"
	"muster/internal/lab/labtest"
	"muster/internal/store/storetest"
)

func TestMain(m *testing.M) {
	labtest.SetParallel(4)
	testscript.Main(m, map[string]func(){"muster": func() { os.Exit(Main()) }})
}

// TestScripts runs testdata/script. Beside testscript's own commands there are:
//
//	exits N COMMAND...   run a command, which must exit with N
//	lab                  start the practice fleet, as fleet.yaml and ~/.ssh/config
//	webhook              name a server on loopback in MUSTER_WEBHOOK_URL, which adds each text to the file posts
//	bucket               name an S3 server on loopback in the AWS_* variables, and write the age keys key and key.pub
//	bucket HOW [M END]   make it refuse or lock each request of the method M for a name with that END, or mend it
//	mirror VERSION       name a server on loopback in MIRROR, which has that k0s, and adds each download to the file downloads
//	untouched            no practice host has been changed
//	fits FILE            no line is wider than 80 columns, a long word aside
func TestScripts(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	// Under nohup every child would ignore the hang-up that one script sends. A signal that is caught here is not ignored there.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	type fleetKey struct{}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("ROOT", root)
			// The race detector would otherwise sleep a second at each exit.
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values[fleetKey{}] = new(*lab.Fleet)
			env.Values[bucketKey{}] = new(*storetest.Server)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "fits": fits, "commands-in": commandsIn, "webhook": startWebhook, "mirror": startMirror, "bucket": bucket,
			"lab": func(ts *testscript.TestScript, _ bool, _ []string) {
				*ts.Value(fleetKey{}).(**lab.Fleet) = startLab(ts)
			},
			"untouched": func(ts *testscript.TestScript, _ bool, _ []string) {
				for _, name := range []string{"edge-athens", "edge-berlin", "edge-cork", "edge-delft"} {
					if changes := (*ts.Value(fleetKey{}).(**lab.Fleet)).Cluster(name).Changes(); len(changes) > 0 {
						ts.Fatalf("%s was changed: %v", name, changes)
					}
				}
			},
		},
	})
}

func startLab(ts *testscript.TestScript) *lab.Fleet {
	fleet, err := lab.Practice(ts.MkAbs("lab"))
	ts.Check(err)
	ts.Defer(fleet.Close)
	ts.Check(errors.Join(os.Mkdir(ts.MkAbs(".ssh"), 0o700), os.Symlink(fleet.SSHConfig(), ts.MkAbs(".ssh/config")),
		os.WriteFile(ts.MkAbs("fleet.yaml"), []byte(ts.ReadFile(fleet.Inventory())), 0o600)))
	return fleet
}

func startWebhook(ts *testscript.TestScript, _ bool, _ []string) {
	posts, err := os.Create(ts.MkAbs("posts"))
	ts.Check(err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message struct{ Text string }
		if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
		_, _ = posts.WriteString(message.Text + "\n")
	}))
	ts.Defer(func() {
		server.Close()
		posts.Close()
	})
	ts.Setenv(webhookVariable, server.URL+"/hunter2")
}

type bucketKey struct{}

func bucket(ts *testscript.TestScript, _ bool, args []string) {
	server := ts.Value(bucketKey{}).(**storetest.Server)
	switch {
	case len(args) == 0:
		*server = storetest.New()
		(*server).Start()
		ts.Defer((*server).Close)
		for name, value := range (*server).Environment(ts.MkAbs(".")) {
			ts.Setenv(name, value)
		}
		key, err := age.GenerateX25519Identity()
		ts.Check(errors.Join(err, os.WriteFile(ts.MkAbs("key"), []byte(key.String()), 0o600),
			os.WriteFile(ts.MkAbs("key.pub"), []byte(key.Recipient().String()), 0o600)))
	case args[0] == "mends":
		(*server).Inject(nil)
	default:
		message := map[string]string{"refuses": "Access Denied", "locks": "Access Denied because object protected by object lock"}[args[0]]
		(*server).Inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == args[1] && strings.HasSuffix(r.URL.Path, args[2]) {
				storetest.Refuse(w, http.StatusForbidden, "AccessDenied", message)
			} else {
				next.ServeHTTP(w, r)
			}
		})
	}
}

// startMirror serves a k0s for the practice fleet, which is a file that holds its version.
func startMirror(ts *testscript.TestScript, _ bool, args []string) {
	version, log := args[0], ts.MkAbs("downloads")
	name := "k0s-" + version + "-amd64"
	var downloads string
	routes := http.NewServeMux()
	routes.HandleFunc("/"+version+"/sha256sums.txt", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "%x *%s\n", sha256.Sum256([]byte(lab.Binary(version))), name)
	})
	routes.HandleFunc("/"+version+"/"+name, func(w http.ResponseWriter, _ *http.Request) {
		downloads += name + "\n"
		_ = os.WriteFile(log, []byte(downloads), 0o600)
		fmt.Fprint(w, lab.Binary(version))
	})
	server := httptest.NewServer(routes)
	ts.Defer(server.Close)
	ts.Setenv("MIRROR", server.URL)
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	got, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exited %d", got)
	}
}

// commandsIn runs a document's muster commands. One may end in "# exits N".
func commandsIn(ts *testscript.TestScript, _ bool, args []string) {
	for line := range strings.Lines(ts.ReadFile(args[0])) {
		if command, comment, _ := strings.Cut(line, "#"); strings.HasPrefix(line, "muster ") && strings.Contains(line, " -i ") {
			_, status, _ := strings.Cut(strings.TrimSpace(comment), "exits ")
			exits(ts, false, append([]string{cmp.Or(status, "0")}, strings.Fields(command)...))
		}
	}
}

func fits(ts *testscript.TestScript, _ bool, args []string) {
	for line := range strings.SplitSeq(ts.ReadFile(args[0]), "\n") {
		// A command breaks between its arguments only.
		if len([]rune(line)) > 80 && len(strings.Fields(strings.TrimSuffix(line, `\`))) > 2 {
			ts.Fatalf("too wide: %s", line)
		}
	}
}
