package script

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"muster/internal/op"
	"muster/internal/transport"
)

//go:embed stream.sh
var streamScript string

// Stream runs a command as root, and writes its output to w, however long that is.
// The command must change nothing. If w fails, end ctx.
func (s *Session) Stream(ctx context.Context, limit time.Duration, command op.Argv, w io.Writer) error {
	if err := CheckWords(command); err != nil {
		return err
	}
	found, failure := s.run(ctx, limit, Job{
		Inputs:     Inputs{"limit": strconv.Itoa(int(limit.Seconds()))},
		Commands:   Commands{"run_source": command},
		Privileged: streamScript + "ask stream stream_source",
		divert: func(mark string, rest io.Writer) io.Writer {
			return &splitter{marks: [][]byte{[]byte("\n" + mark + " begin stream\n"), []byte("\n" + mark + " end ")}, stream: w, rest: rest}
		},
	})
	if failure != nil {
		return failure
	}
	if _, succeeded := found.Output("stream"); !succeeded {
		return errors.New(found["stream"].Complaint())
	}
	return nil
}

// Pipe is [Session.Stream] for a function that reads.
func (s *Session) Pipe(ctx context.Context, limit time.Duration, command op.Argv, read func(io.Reader) error) error {
	return Connect(ctx, func(ctx context.Context, w io.Writer) error { return s.Stream(ctx, limit, command, w) },
		func(_ context.Context, r io.Reader) error { return read(r) })
}

// Connect runs two functions at once, of which the second reads what the first writes.
// If either fails, the other does not wait for it, and the first error is returned.
func Connect(ctx context.Context, write func(context.Context, io.Writer) error, read func(context.Context, io.Reader) error) error {
	reader, writer := io.Pipe()
	group, ctx := errgroup.WithContext(ctx)
	defer context.AfterFunc(ctx, func() { _ = reader.Close() })()
	group.Go(func() error {
		// SSH sends each write as a packet, so small ones are gathered.
		buffered := bufio.NewWriterSize(writer, 256<<10)
		if err := write(ctx, buffered); err != nil {
			return err
		}
		return errors.Join(buffered.Flush(), writer.Close())
	})
	group.Go(func() error {
		if err := read(ctx, reader); err != nil {
			return err
		}
		_, err := io.Copy(io.Discard, reader)
		return err
	})
	return group.Wait()
}

// A splitter takes what lies between two marks out of a script's output. The marks are
// random, so no file has one in it.
type splitter struct {
	// marks are those that are still to come.
	marks        [][]byte
	stream, rest io.Writer
	// held may be the beginning of the next mark.
	held []byte
}

func (s *splitter) Write(p []byte) (n int, err error) {
	s.held = append(s.held, p...)
	for len(s.marks) > 0 && err == nil {
		mark := s.marks[0]
		to := s.rest
		if len(s.marks) == 1 {
			to = s.stream
		}
		at := bytes.Index(s.held, mark)
		if at < 0 {
			return len(p), s.pass(to, len(s.held)-begun(s.held, mark))
		}
		err = errors.Join(s.pass(to, at), s.pass(s.rest, len(mark)))
		s.marks = s.marks[1:]
	}
	return len(p), errors.Join(err, s.pass(s.rest, len(s.held)))
}

func (s *splitter) pass(to io.Writer, n int) error {
	_, err := to.Write(s.held[:n])
	s.held = append(s.held[:0], s.held[n:]...)
	return err
}

// begun says how much of a mark the data ends in.
func begun(data, mark []byte) int {
	n := min(len(data), len(mark)-1)
	for !bytes.HasSuffix(data, mark[:n]) {
		n--
	}
	return n
}

// uploadNames is the pattern of every upload's name.
const uploadNames = op.UploadFolder + "/muster-upload."

var uploadName = regexp.MustCompile(`^` + regexp.QuoteMeta(uploadNames) + `\w+$`)

// Upload writes to a new file that only the login user can read. It returns the file's path and the
// SHA-256 of what was sent. The caller must hold the host's lock, check the file, and delete it.
//
// This takes no root, because sudo may want the standard input for a password, or a terminal.
func (s *Session) Upload(ctx context.Context, limit time.Duration, r io.Reader) (path, sum string, err error) {
	// A run that was killed may have left its upload.
	found, failure := s.Read(ctx, Job{
		Unprivileged: "rm -f " + uploadNames + "????????; ask file mktemp " + uploadNames + "XXXXXXXX", Privileged: ":",
	})
	if failure != nil {
		return "", "", failure
	}
	if path = found.Fact("file"); !uploadName.MatchString(path) {
		return "", "", fmt.Errorf("cannot make a file in %s: %s", op.UploadFolder, found["file"].Complaint())
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	const written = "muster-upload-written"
	hash := sha256.New()
	command := fmt.Sprintf(`if cat >%s; then echo %s; else rm -f %[1]s; fi`, path, written)
	out, err := s.conn.Run(ctx, transport.Script{Text: [][]byte{[]byte(command)}, Input: io.TeeReader(r, hash), Limit: MaxOutput})
	switch {
	case err != nil:
		s.Close()
		return "", "", failureOf(err)
	case !bytes.Contains(out.Stdout, []byte(written)):
		return "", "", fmt.Errorf("the upload to %s was cut short. %s", op.UploadFolder, LastLine(out.Stderr))
	}
	return path, hex.EncodeToString(hash.Sum(nil)), nil
}
