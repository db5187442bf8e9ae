package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"muster/agent"
	"muster/internal/notify"
	"muster/internal/report"
	"muster/internal/store"
)

const webhookVariable = "MUSTER_WEBHOOK_URL"

// webhookFlags take a file rather than the URL, which is a secret: every user of a machine can read a command line.
type webhookFlags struct{ file string }

func (f *webhookFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.file, "webhook-file", "", "`file` with the URL of a webhook to post to (default $"+webhookVariable+")")
}

// open sets a.webhook if one is named.
func (f *webhookFlags) open(a *app, title string) (err error) {
	a.title = title
	source := webhookVariable
	address := strings.TrimSpace(os.Getenv(webhookVariable))
	// ssh and a ProxyCommand would inherit it.
	if err := os.Unsetenv(webhookVariable); err != nil {
		return err
	}
	switch {
	case strings.Contains(f.file, "://"):
		return fmt.Errorf("--webhook-file takes a file, since the URL is a secret; put the URL in one, or in %s", webhookVariable)
	case f.file != "":
		source = f.file + ":1"
		if address, err = firstLine(f.file); err != nil {
			return fmt.Errorf("--webhook-file: %w", err)
		}
		if strings.TrimSpace(address) == "" {
			return fmt.Errorf("--webhook-file: the first line of %s is empty; put the URL there", f.file)
		}
	case address == "":
		return nil
	}
	if a.webhook, err = notify.New(strings.TrimSpace(address)); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return nil
}

// openForRun checks the webhook even in a dry run, so that the real run does not fail on it. A dry run posts nothing.
func (f *webhookFlags) openForRun(a *app, title string, dryRun bool) error {
	err := f.open(a, title)
	if dryRun {
		a.webhook = nil
	}
	return err
}

// post sends lines to the webhook, if there is one, even after an interrupt. A failure is only a warning.
func (a *app) post(ctx context.Context, lines []string) {
	if a.webhook == nil || len(lines) == 0 {
		return
	}
	if err := a.webhook.Post(context.WithoutCancel(ctx), a.title+": "+lines[0], lines[1:]); err != nil {
		a.warnOfPost(err)
	}
}

// postFailure posts that the command has failed. It quotes only a bucket's error, since any other may quote an inventory.
func (a *app) postFailure(ctx context.Context, err error) {
	if cause, ofBucket := errors.AsType[*store.Error](err); ofBucket {
		a.post(ctx, []string{"failed before it had a result.", cause.Error()})
	} else {
		a.post(ctx, []string{"failed before it had a result. Its error output says why."})
	}
}

func (a *app) warnOfPost(err error) { a.warn("the message was not posted: " + err.Error()) }

// roundPoster returns a function that posts a round's changes in the background, and one that stops the posting.
func (a *app) roundPoster(ctx context.Context) (post func(agent.Round), stop func()) {
	if a.webhook == nil {
		return func(agent.Round) {}, func() {}
	}
	var news report.WatchNews
	queue := notify.NewQueue(ctx, a.webhook, a.title, a.warnOfPost)
	return func(round agent.Round) { queue.Add(news.Of(round)) }, queue.Close
}

// secretURL matches a URL with a path, as a webhook's, and one with a password. So it leaves a member's peer URL alone.
var secretURL = regexp.MustCompile(`https?://[^/]+/.+|\w+://[^/]*:.*@.*`)

// withoutSecrets keeps an error from repeating a URL that was put on the command line by mistake.
func withoutSecrets(text string, args []string) string {
	for _, arg := range args {
		if address := secretURL.FindString(arg); address != "" {
			text = strings.ReplaceAll(text, address, "(a URL)")
		}
	}
	return text
}
