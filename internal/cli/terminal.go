package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"muster/cluster"
)

// descriptorOf returns a stream's descriptor, if it is a terminal.
func descriptorOf(stream any) (int, bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// interactive reports whether there is a person to ask.
func (a *app) interactive() bool {
	_, ok := descriptorOf(a.In)
	return ok
}

func (a *app) askSecret(prompt string) (string, error) {
	a.asking.Lock()
	defer a.asking.Unlock()
	descriptor, _ := descriptorOf(a.In)
	_, _ = fmt.Fprintf(a.Err, "\n%s: ", cluster.Printable(prompt))
	secret, err := term.ReadPassword(descriptor)
	a.tell("")
	return string(secret), err
}

// confirm accepts only the whole word "yes", so that a stray key cannot start a change.
func (a *app) confirm(ctx context.Context, question string) bool {
	_, _ = fmt.Fprintf(a.Err, "\n%s Type yes to go on: ", question)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.In).ReadString('\n')
		answer <- line
	}()
	select {
	case line := <-answer:
		return strings.EqualFold(strings.TrimSpace(line), "yes")
	case <-ctx.Done():
		return false
	}
}

// progress draws a bar on a terminal, and elsewhere logs a line now and then.
func (a *app) progress(logJSON bool) func(done, total int) {
	if _, ok := descriptorOf(a.Err); !ok || logJSON {
		last := time.Now()
		return func(done, total int) {
			if time.Since(last) >= 5*time.Second {
				last = time.Now()
				a.log.Info("reading hosts", "done", done, "total", total)
			}
		}
	}
	var bar *progressbar.ProgressBar
	return func(done, total int) {
		if !a.asking.TryLock() {
			return
		}
		defer a.asking.Unlock()
		if bar == nil {
			bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(a.Err), progressbar.OptionSetDescription("reading hosts"),
				progressbar.OptionShowCount(), progressbar.OptionSetWidth(30), progressbar.OptionClearOnFinish(),
				progressbar.OptionSetPredictTime(false), progressbar.OptionThrottle(100*time.Millisecond))
		}
		_ = bar.Set(done)
	}
}
