package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"muster/internal/store/storetest"
)

func TestEachRefusalNamesItsCauseAndIsRepeatedOnlyIfThatMayHelp(t *testing.T) {
	server := storetest.Start(t)
	t.Setenv("AWS_REGION", "us-east-1")
	for _, c := range []struct {
		status        int
		code, message string
		want          string
		tries         int
		kind          error
	}{
		{404, "NoSuchBucket", "", "there is no such bucket at 127.0.0.1", 1, nil},
		{403, "InvalidAccessKeyId", "No " + storetest.AccessKey + " here", "does not know the access key", 1, nil},
		{403, "SignatureDoesNotMatch", "Not " + storetest.SecretKey, "the secret key is wrong", 1, nil},
		{400, "ExpiredToken", "", "renew AWS_SESSION_TOKEN", 1, nil},
		{403, "RequestTimeTooSkewed", "", "clocks", 1, nil},
		{400, "AuthorizationHeaderMalformed", "", "set AWS_REGION", 1, nil},
		{403, "AccessDenied", "two\nlines", `no permission (AccessDenied: two\nlines)`, 1, fs.ErrPermission},
		{403, "AccessDenied", "Not for arn:aws:s3:::etcd-worm/quota/objectlock", "no permission", 1, fs.ErrPermission},
		{403, "AccessDenied", strings.Repeat(".", 190) + storetest.SecretKey, "(withheld)", 1, fs.ErrPermission},
		{403, "InvalidObjectState", "", "archive tier", 1, nil},
		{507, "XMinioStorageFull", "", "the store is full", 1, ErrUnavailable},
		{400, "XMinioAdminBucketQuotaExceeded", "", "the store is full", 1, ErrUnavailable},
		{503, "SlowDown", "", "the store has failed (SlowDown", tries, ErrUnavailable},
	} {
		server.Inject(storetest.Refusing("", c.status, c.code, c.message))
		err := open(t, testPlace).Prepare(t.Context(), nil)
		expectError(t, err, c.want)
		if requests := server.Requests(); len(requests) != c.tries || !errors.Is(errors.Unwrap(err), c.kind) {
			t.Errorf("%s: %v, of the kind %v, after %q", c.code, err, errors.Unwrap(err), requests)
		}
	}
	server.Close()
	_, err := open(t, testPlace).List(t.Context(), "")
	if expectError(t, err, "refused"); !errors.Is(err, ErrUnavailable) {
		t.Error(err)
	}
}

func TestAStoreThatIsMuteOrTricklesIsGivenUp(t *testing.T) {
	server := storetest.Start(t)
	t.Setenv("AWS_REGION", "us-east-1")
	mute := func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}
	trickle := func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
		for r.Context().Err() == nil {
			_, _ = w.Write([]byte(" "))
			_ = http.NewResponseController(w).Flush()
			time.Sleep(5 * time.Millisecond)
		}
	}
	for _, fault := range []storetest.Fault{mute, trickle} {
		s, _ := Open(testPlace, Options{Timeout: 100 * time.Millisecond, firstPause: time.Millisecond})
		server.Inject(fault)
		expectError(t, s.Prepare(t.Context(), nil), "is too slow")
		if requests := server.Requests(); len(requests) > triesWhenStuck {
			t.Error(requests)
		}
		_, err := get(t, s, "file")
		expectError(t, err, "is too slow")
	}
}

func TestAReaderThatIsBusyDoesNotMakeTheStoreSlow(t *testing.T) {
	server := storetest.Start(t)
	content := noise(1 << 20)
	server.Put("fleet/file", content)
	const timeout = 2 * time.Second
	err := ReadFile(t.Context(), testPlace+"/file", Options{Timeout: timeout}, func(r io.Reader) error {
		_, errFirst := r.Read(make([]byte, 1))
		time.Sleep(timeout + timeout/4)
		_, errRest := io.Copy(io.Discard, r)
		return errors.Join(errFirst, errRest)
	})
	if requests := server.Requests("/file"); err != nil || len(requests) != 1 {
		t.Error(requests, err)
	}
}

func TestADownloadGoesOnAfterADropAndNeverPassesForADamagedFile(t *testing.T) {
	server := storetest.Start(t)
	content := noise(1000)
	server.Put("fleet/file", content)
	s := open(t, testPlace)
	cutAfter := func(size int, meanwhile func(r *http.Request)) {
		server.Inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			meanwhile(r)
			storetest.CutAfter(size, w, r, next)
		})
	}
	cutAfter(400, func(*http.Request) {})
	if got, err := get(t, s, "file"); err != nil || !bytes.Equal(got, content) {
		t.Errorf("got %d bytes: %v", len(got), err)
	}
	cutAfter(10, func(*http.Request) {})
	_, err := get(t, s, "file")
	if expectError(t, err, "has dropped"); len(server.Requests()) > tries || !errors.Is(err, ErrUnavailable) {
		t.Error(server.Requests(), err)
	}
	cutAfter(600, func(r *http.Request) { r.Header.Del("Range") })
	_, err = get(t, s, "file")
	expectError(t, err, errReplaced.Error())
	cutAfter(600, func(r *http.Request) {
		if r.Header.Get("Range") != "" {
			server.Put("fleet/file", make([]byte, len(content)))
		}
	})
	_, err = get(t, s, "file")
	expectError(t, err, errReplaced.Error())
}

func TestAListingThatBreaksOffIsRepeatedOrFailsAsAWhole(t *testing.T) {
	server := storetest.Start(t)
	for i := range 1500 {
		server.Put(fmt.Sprintf("fleet/%04d", i), nil)
	}
	var cuts atomic.Int32
	server.Inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Get("continuation-token") != "" && cuts.Add(-1) >= 0 {
			storetest.CutAfter(5000, w, r, next)
		}
		next.ServeHTTP(w, r)
	})
	s := open(t, testPlace)
	cuts.Store(1)
	if got := names(t, s, ""); len(got) != 1500 {
		t.Errorf("got %d files", len(got))
	}
	cuts.Store(tries)
	if objects, err := s.List(t.Context(), ""); objects != nil || !errors.Is(err, ErrUnavailable) {
		t.Errorf("got %d files: %v", len(objects), err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.List(ctx, ""); !errors.Is(err, context.Canceled) {
		t.Error("an interrupted listing gives", err)
	}
}

func isCompletion(r *http.Request) bool {
	return r.Method == http.MethodPost && r.URL.Query().Has("uploadId")
}

func isLastWrite(r *http.Request) bool {
	return isCompletion(r) || r.Method == http.MethodPut && !r.URL.Query().Has("uploadId")
}

func TestAnUploadSurvivesADropAndALostReply(t *testing.T) {
	server := storetest.Start(t)
	s := open(t, testPlace)
	for name, content := range map[string][]byte{"small": noise(100), "large": noise(chunkSize + 1)} {
		var dropped, lost atomic.Bool
		server.Inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			switch {
			case r.Method == http.MethodPut && r.Header.Get("Content-MD5") == "":
				storetest.Refuse(w, http.StatusBadRequest, "InvalidRequest", "Content-MD5 is required")
			case r.Method == http.MethodPut && !dropped.Swap(true):
				_, _ = io.CopyN(io.Discard, r.Body, 50)
				storetest.Drop()
			case isLastWrite(r) && !lost.Swap(true):
				next.ServeHTTP(httptest.NewRecorder(), r)
				storetest.Drop()
			default:
				next.ServeHTTP(w, r)
			}
		})
		if err := put(t, s, name, content); err != nil || !lost.Load() || !bytes.Equal(server.Get("fleet/"+name), content) {
			t.Error(name, err)
		}
	}
}

func TestACutUploadLeavesNothingInTheBucketOrHere(t *testing.T) {
	server := storetest.Start(t)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	server.Inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if left, _ := os.ReadDir(temporary); len(left) > 0 {
			t.Errorf("a kill would leave %v", left)
		}
		if r.URL.Query().Get("partNumber") == "2" {
			storetest.Drop()
		}
		next.ServeHTTP(w, r)
	})
	expectError(t, put(t, open(t, testPlace), "large", noise(chunkSize+1)), "cannot write "+testPlace+"/large: the connection")
	if keys, aborts := server.Keys(), server.Requests("DELETE", "uploadId"); len(keys) > 0 || len(aborts) != 1 {
		t.Errorf("the bucket has %q, after %q", keys, aborts)
	}
}

func TestAFileThatAppearsDuringTheUploadIsNotOverwritten(t *testing.T) {
	server := storetest.Start(t)
	s := open(t, testPlace)
	for name, content := range map[string][]byte{"small": noise(5), "large": noise(chunkSize + 1)} {
		server.Inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if isLastWrite(r) {
				server.Put("fleet/"+name, []byte("first"))
			}
			if isCompletion(r) && r.Header.Get("If-None-Match") == "*" {
				storetest.Refuse(w, http.StatusPreconditionFailed, "PreconditionFailed", "")
			} else {
				next.ServeHTTP(w, r)
			}
		})
		if err := put(t, s, name, content); !errors.Is(err, fs.ErrExist) || string(server.Get("fleet/"+name)) != "first" {
			t.Error(name, err)
		}
	}
}

func TestAStoreWithoutConditionsStillHasNothingOverwritten(t *testing.T) {
	server := storetest.Start(t)
	s := open(t, testPlace)
	for name, fault := range map[string]storetest.Fault{
		"ignored": func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			r.Header.Del("If-None-Match")
			next.ServeHTTP(w, r)
		},
		"rejected": func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Header.Get("If-None-Match") != "" {
				storetest.Refuse(w, http.StatusNotImplemented, "NotImplemented", "")
			} else {
				next.ServeHTTP(w, r)
			}
		},
	} {
		server.Inject(fault)
		first, second := put(t, s, name, []byte("first")), put(t, s, name, []byte("second"))
		if first != nil || !errors.Is(second, fs.ErrExist) || string(server.Get("fleet/"+name)) != "first" {
			t.Error(name, first, second)
		}
	}
}

func TestAStoreThatAcceptsAFileAndLosesItHasFailed(t *testing.T) {
	server := storetest.Start(t)
	server.Inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodPut {
			next.ServeHTTP(w, r)
		}
	})
	expectError(t, put(t, open(t, testPlace), "file", noise(5)), "does not have it as it was sent")
}

func TestAKeyThatMayOnlyWriteCanStoreAFile(t *testing.T) {
	server := storetest.Start(t)
	server.Inject(storetest.Refusing(http.MethodHead, http.StatusForbidden, "AccessDenied", ""))
	if err := put(t, open(t, testPlace), "file", noise(5)); err != nil || len(server.Keys()) != 1 {
		t.Error(err)
	}
}

func TestOnlyOurOwnOldUploadsAreAborted(t *testing.T) {
	server := storetest.Start(t)
	server.Inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodGet || !r.URL.Query().Has("uploads") {
			next.ServeHTTP(w, r)
			return
		}
		fmt.Fprint(w, "<ListMultipartUploadsResult>")
		for name, age := range map[string]time.Duration{"ours-old": 25 * time.Hour, "ours-new": time.Hour, "theirs-old": 25 * time.Hour} {
			fmt.Fprintf(w, "<Upload><Key>fleet/%s</Key><UploadId>1</UploadId><Initiated>%s</Initiated></Upload>",
				name, time.Now().Add(-age).UTC().Format(time.RFC3339))
		}
		fmt.Fprint(w, "</ListMultipartUploadsResult>")
	})
	err := open(t, testPlace).Prepare(t.Context(), func(name string) bool { return strings.HasPrefix(name, "ours") })
	aborted := server.Requests("DELETE")
	if err != nil || len(aborted) != 2 || !strings.Contains(aborted[0], "probe") || !strings.Contains(aborted[1], "ours-old") {
		t.Error(aborted, err)
	}
}

func TestFilesWithALockAreNeitherDeletedNorHidden(t *testing.T) {
	server := storetest.Start(t)
	tomorrow, yesterday := time.Now().AddDate(0, 0, 1).Format(time.RFC3339), time.Now().AddDate(0, 0, -1).Format(time.RFC3339)
	for want, lock := range map[string]http.Header{
		"locked until":           {"X-Amz-Object-Lock-Retain-Until-Date": {tomorrow}},
		"locked by a legal hold": {"X-Amz-Object-Lock-Legal-Hold": {"ON"}},
		// This key may not read locks, so only the store's refusal shows one.
		"protected by object lock": {},
		"":                         {"X-Amz-Object-Lock-Retain-Until-Date": {yesterday}},
	} {
		server.Put("fleet/file", nil)
		server.Put("fleet/record", nil)
		server.Inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			switch {
			case r.URL.Query().Has("object-lock"):
				fmt.Fprint(w, "<ObjectLockConfiguration><ObjectLockEnabled>Enabled</ObjectLockEnabled></ObjectLockConfiguration>")
			case r.Method == http.MethodHead:
				w.Header().Set("X-Amz-Version-Id", "v1")
				for name := range lock {
					// The younger of two files is locked for longer.
					if strings.HasSuffix(r.URL.Path, "record") {
						w.Header()[name] = lock[name]
					}
				}
				next.ServeHTTP(w, r)
			case len(lock) == 0 && r.URL.Query().Has("versionId"):
				storetest.Refuse(w, http.StatusForbidden, "AccessDenied", "Access Denied because object protected by object lock.")
			default:
				r.URL.RawQuery = strings.ReplaceAll(r.URL.RawQuery, "versionId=v1", "")
				next.ServeHTTP(w, r)
			}
		})
		err := open(t, testPlace).Delete(t.Context(), "file", "record")
		if want == "" {
			if err != nil || len(server.Keys()) > 0 || len(server.Requests("DELETE", "versionId=v1")) != 2 {
				t.Error(server.Requests(), err)
			}
		} else if expectError(t, err, want); !errors.Is(err, ErrLocked) || len(server.Keys()) != 2 {
			t.Error(want, server.Keys(), err)
		}
	}
}

func TestNoVersionIsDeletedUnlessTheBucketIsSeenToHaveLocks(t *testing.T) {
	server := storetest.Start(t)
	for _, c := range []struct {
		code    string
		status  int
		version string
		// stays is part of the error, if the file is to stay.
		stays string
	}{
		{"ObjectLockConfigurationNotFoundError", 404, "v1", ""},
		{"AccessDenied", 403, "", ""},
		{"AccessDenied", 403, "v1", "s3:GetBucketObjectLockConfiguration"},
		{"SlowDown", 503, "v1", "cannot read the settings of"},
	} {
		server.Put("fleet/file", nil)
		server.Inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if w.Header().Set("X-Amz-Version-Id", c.version); r.URL.Query().Has("object-lock") {
				storetest.Refuse(w, c.status, c.code, "")
			} else {
				next.ServeHTTP(w, r)
			}
		})
		err := open(t, testPlace).Delete(t.Context(), "file")
		isDown, stays := c.status == http.StatusServiceUnavailable, c.stays != ""
		if len(server.Requests("versionId")) > 0 || errors.Is(err, ErrUnavailable) != isDown || len(server.Keys()) > 0 != stays {
			t.Error(c, server.Requests(), err)
		}
		if (err != nil) != stays || stays && !strings.Contains(err.Error(), c.stays) {
			t.Error(c, err)
		}
	}
}
