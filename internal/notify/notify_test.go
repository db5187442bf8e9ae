package notify

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// serve answers with each status in turn, and sends on every text that it gets.
func serve(t *testing.T, statuses ...int) (*Webhook, chan string) {
	t.Helper()
	texts := make(chan string, len(statuses)+1)
	turns := make(chan int, len(statuses))
	for _, status := range statuses {
		turns <- status
	}
	close(turns)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message map[string]string
		if err := json.NewDecoder(r.Body).Decode(&message); err != nil || r.Header.Get("Content-Type") != "application/json" {
			t.Error(err, r.Header)
		}
		texts <- message["text"]
		w.Header().Set("Location", "/elsewhere")
		http.Error(w, "no hook at "+r.URL.Path, max(<-turns, http.StatusOK))
	}))
	t.Cleanup(server.Close)
	webhook, err := New(server.URL + "/hunter2")
	if err != nil {
		t.Fatal(err)
	}
	return webhook, texts
}

func TestAPostIsTriedAgainOnlyWhereThatMayHelp(t *testing.T) {
	for _, test := range []struct {
		statuses []int
		fails    bool
	}{
		{[]int{200}, false}, {[]int{503, 429, 200}, false}, {[]int{500, 500, 500}, true}, {[]int{404}, true}, {[]int{307}, true},
	} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			webhook, texts := serve(t, test.statuses...)
			err := webhook.Post(t.Context(), "title", nil)
			if len(texts) != len(test.statuses) || (err != nil) != test.fails || err != nil && strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%v: %d tries, %v", test.statuses, len(texts), err)
			}
		})
	}
}

func TestTextFromAHostMentionsNobodyAndLinksToNothing(t *testing.T) {
	for text, want := range map[string]string{
		"<!channel> <@U1> @here ~town #1": "‹!channel› ‹(at)U1› (at)here ∼town ♯1",
		"[a](http://evil.example)":        "(a)(http[:]//evil[.]example)",
		"www.пример.рф tel:1 ssh2://1":    "www[.]пример[.]рф tel[:]1 ssh2[:]//1",
		"&lt;!all&gt; *a* `b`":            "＆lt;!all＆gt; ∗a∗ 'b'",
		"edge-1: 192.0.2.1:22, v1.35.5.":  "edge-1: 192.0.2.1:22, v1.35.5.",
	} {
		if got := plain(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := compose("a\nb", []string{"c\r\nd"}); strings.Count(got, "\n") != 1 {
		t.Errorf("a host has begun a line of its own: %q", got)
	}
}

func TestALongMessageIsCutToWhatAChatTakes(t *testing.T) {
	got := compose("title", slices.Repeat([]string{strings.Repeat("é.", 1000)}, 200))
	if n := utf8.RuneCountInString(got); n > 16383 || !strings.HasSuffix(got, "and 160 more.") {
		t.Errorf("%d characters, ending in %q", n, got[len(got)-20:])
	}
}

func TestAQueueSendsWhatFailedWithItsNextMessage(t *testing.T) {
	webhook, texts := serve(t, 404, 200)
	failed := make(chan error, 1)
	queue := NewQueue(t.Context(), webhook, "title", func(err error) { failed <- err })
	queue.Add([]string{"first"})
	<-failed
	<-texts
	queue.Add([]string{"second"})
	if got := <-texts; got != "title\n• first\n• second" {
		t.Errorf("got %q", got)
	}
	queue.Add(nil)
	queue.Close()
	if len(texts) > 0 {
		t.Errorf("it also sent %q", <-texts)
	}
}

func TestAQueueLosesNoLineThatDoesNotFitOneMessage(t *testing.T) {
	webhook, texts := serve(t, 200, 200, 200)
	queue := NewQueue(t.Context(), webhook, "title", func(err error) { t.Error(err) })
	queue.Add(slices.Repeat([]string{"news"}, 2*mostLines+1))
	got := <-texts
	queue.Close()
	for len(texts) > 0 {
		got += <-texts
	}
	if n := strings.Count(got, "news"); n != 2*mostLines+1 {
		t.Errorf("%d lines were posted", n)
	}
}
