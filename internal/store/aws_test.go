package store

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"muster/internal/store/storetest"
)

func writeTo(t *testing.T, variable, text string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv(variable, path)
}

func withoutKeys(t *testing.T) {
	t.Helper()
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
}

// signature lists the bucket, and returns how that request was signed. other answers the requests that are not for the bucket.
func signature(t *testing.T, server *storetest.Server, other http.HandlerFunc) string {
	t.Helper()
	var signed atomic.Value
	server.Inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasPrefix(r.URL.Path, "/"+storetest.Bucket) {
			other(w, r)
			return
		}
		signed.Store(r.Header.Get("Authorization") + " " + r.Header.Get("X-Amz-Security-Token"))
		next.ServeHTTP(w, r)
	})
	names(t, open(t, testPlace), "")
	return signed.Load().(string)
}

func TestSettingsComeFromVariablesAndElseFromTheSharedFiles(t *testing.T) {
	server := storetest.Start(t)
	expect := func(phrases ...string) {
		t.Helper()
		for _, phrase := range phrases {
			if signed := signature(t, server, nil); !strings.Contains(signed, phrase) {
				t.Errorf("%q is not in %q", phrase, signed)
			}
		}
	}
	writeTo(t, "AWS_SHARED_CREDENTIALS_FILE", "\ufeff[default]\r\naws_access_key_id = usual\r\naws_secret_access_key = x\r\n"+
		"[ops]\naws_access_key_id=ops\naws_secret_access_key=a#b;c\naws_session_token = token\n")
	writeTo(t, "AWS_CONFIG_FILE", fmt.Sprintf("[default]\nendpoint_url = %s\nregion = eu-north-1 # Stockholm\n\n"+
		"[profile ops]\nservices = ours\ns3 =\n  addressing_style = path\n[services ours]\ns3 =\n  endpoint_url = %[1]s/\n", server.URL))
	t.Setenv("AWS_ACCESS_KEY_ID", "variable\n")
	t.Setenv("AWS_REGION", "ap-south-1")
	expect("Credential=variable/", "/ap-south-1/")

	withoutKeys(t)
	t.Setenv("AWS_REGION", "")
	// The endpoint is checked before any request, so that a mistake in muster cannot send one to AWS.
	t.Setenv("AWS_ENDPOINT_URL", "")
	for profile, phrases := range map[string][]string{"": {"Credential=usual/", "/eu-north-1/"}, "ops": {"Credential=ops/", " token"}} {
		t.Setenv("AWS_PROFILE", profile)
		b := open(t, testPlace).(*bucket)
		if endpoint := b.client.EndpointURL(); endpoint.String() != server.URL {
			t.Fatalf("the profile %q leads to %s", profile, endpoint)
		}
		expect(phrases...)
		if keys, _ := b.keys.RetrieveWithCredContext(nil); profile == "ops" && keys.SecretAccessKey != "a#b;c" {
			t.Errorf("the secret key is %q", keys.SecretAccessKey)
		}
	}
}

func TestBadSettingsAreNamedAndNotQuoted(t *testing.T) {
	const secret = storetest.SecretKey
	for want, spoil := range map[string]func(t *testing.T){
		"there are no credentials": withoutKeys,
		"half of the credentials":  func(t *testing.T) { t.Helper(); t.Setenv("AWS_ACCESS_KEY_ID", "") },
		`no profile "gone"`:        func(t *testing.T) { t.Helper(); t.Setenv("AWS_PROFILE", "gone") },
		"file:3: a line is neither": func(t *testing.T) {
			t.Helper()
			writeTo(t, "AWS_SHARED_CREDENTIALS_FILE", "[default]\naws_secret_access_key = x\n"+secret+"\n")
		},
		"with no path and no password": func(t *testing.T) { t.Helper(); t.Setenv("AWS_ENDPOINT_URL_S3", "http://id:"+secret+"@127.0.0.1") },
		"has no certificate":           func(t *testing.T) { t.Helper(); writeTo(t, "AWS_CA_BUNDLE", secret) },
		"assumes no role": func(t *testing.T) {
			t.Helper()
			withoutKeys(t)
			writeTo(t, "AWS_CONFIG_FILE", "[default]\nrole_arn = arn\naws_access_key_id = a\naws_secret_access_key = b\n")
		},
	} {
		t.Run(want, func(t *testing.T) {
			server := storetest.Start(t)
			spoil(t)
			_, err := Open(testPlace, Options{})
			if expectError(t, err, want); len(server.Requests()) > 0 {
				t.Error(server.Requests())
			}
		})
	}
}

func TestTheMetadataServiceIsAskedOnlyIfThatIsSwitchedOn(t *testing.T) {
	server := storetest.Start(t)
	withoutKeys(t)
	role := func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/role") {
			fmt.Fprintf(w, `{"Code": "Success", "AccessKeyId": "lent", "SecretAccessKey": "x", "Expiration": %q}`,
				time.Now().Add(time.Hour).Format(time.RFC3339))
		} else {
			fmt.Fprint(w, "role")
		}
	}
	for _, container := range []string{"", server.URL + "/container/role"} {
		t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", container)
		for _, setting := range []string{"", "true"} {
			t.Setenv(askMetadata, setting)
			_, err := Open(testPlace, Options{})
			expectError(t, err, "set "+askMetadata+"=false")
		}
		t.Setenv(askMetadata, "false")
		if signed := signature(t, server, role); !strings.Contains(signed, "Credential=lent/") {
			t.Error(signed)
		}
	}
}

func TestKeysComeFromAWebIdentityOrFromAProgram(t *testing.T) {
	server := storetest.Start(t)
	withoutKeys(t)
	writeTo(t, "PROGRAM", `echo ran >>"$0.log"; [ "$1" != hang ] || exec sleep 60
		[ "$1" = "all well" ] || { echo `+storetest.SecretKey+`; exit 0; }
		echo '{"Version": 1, "AccessKeyId": "made", "SecretAccessKey": "x"}'`)
	writeTo(t, "AWS_CONFIG_FILE", fmt.Sprintf("[default]\ncredential_process = \"sh\" %s \"all well\"\n"+
		"[profile bad]\ncredential_process = sh %[1]s\n[profile mute]\ncredential_process = sh %[1]s hang\n", os.Getenv("PROGRAM")))
	signed := signature(t, server, nil)
	if runs, _ := os.ReadFile(os.Getenv("PROGRAM") + ".log"); !strings.Contains(signed, "Credential=made/") || string(runs) != "ran\n" {
		t.Errorf("%s, after %q", signed, runs)
	}
	t.Setenv("AWS_PROFILE", "bad")
	_, err := open(t, testPlace).List(t.Context(), "")
	expectError(t, err, `"bad" has given no credentials: its output is not the JSON`)
	t.Setenv("AWS_PROFILE", "mute")
	expectError(t, ReadFile(t.Context(), testPlace+"/file", Options{Timeout: 50 * time.Millisecond}, nil), "has not ended within 50ms")

	writeTo(t, "AWS_WEB_IDENTITY_TOKEN_FILE", "token")
	signed = signature(t, server, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleWithWebIdentityResult>
			<Credentials><AccessKeyId>assumed</AccessKeyId><SecretAccessKey>x</SecretAccessKey></Credentials>
			</AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`)
	})
	if !strings.Contains(signed, "Credential=assumed/") {
		t.Error(signed)
	}
}

func TestAServerWithItsOwnCAIsTrustedOnlyByTheBundle(t *testing.T) {
	plain := storetest.Start(t)
	t.Setenv("AWS_ENDPOINT_URL", plain.Listener.Addr().String())
	_, err := open(t, testPlace).List(t.Context(), "")
	expectError(t, err, "does not speak TLS")

	server := storetest.New()
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	_, err = open(t, testPlace).List(t.Context(), "")
	expectError(t, err, "name its CA in AWS_CA_BUNDLE")
	writeTo(t, "AWS_CA_BUNDLE", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	if err := put(t, open(t, testPlace), "file", noise(1<<20)); err != nil || len(server.Keys()) != 1 {
		t.Error(err)
	}
}
