package k0s

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops/internal/logs"
	"muster/hostops/internal/script"
)

// A logLine is one line of k0s, of a program that k0s runs, or of systemd.
type logLine struct {
	at time.Time
	// component is "systemd" for its lines, and empty for what k0s prints outside its logger.
	component string
	// output is set if k0s only passes the line on from the component.
	output       bool
	level, text  string
	errorMessage string
}

var journalPrefix = regexp.MustCompile(`^(\d+)\.\d+ \S+ ([^\s\[:]+)(?:\[\d+\])?: `)

// parseLog reads the journal, or OpenRC's file, where times are in the host's zone.
func parseLog(log []byte, zone *time.Location) (lines []logLine) {
	for raw := range strings.Lines(string(log)) {
		line := logLine{text: strings.TrimSuffix(raw, "\n")}
		if match := journalPrefix.FindStringSubmatch(raw); match != nil {
			seconds, _ := strconv.ParseInt(match[1], 10, 64)
			line.at = time.Unix(seconds, 0)
			line.text = line.text[len(match[0]):]
			if match[2] == "systemd" {
				line.component = "systemd"
			}
		}
		if strings.HasPrefix(line.text, "time=") {
			line.readFields(zone)
		}
		lines = append(lines, line)
	}
	return lines
}

// logrusField is not read with a library for logfmt, since logrus quotes as Go does, and writes a color as \x1b.
var logrusField = regexp.MustCompile(`([^\s=]+)=("(?:[^"\\]|\\.)*"?|\S*)`)

func (l *logLine) readFields(zone *time.Location) {
	l.component = "k0s"
	for _, field := range logrusField.FindAllStringSubmatch(l.text, -1) {
		key, value := field[1], field[2]
		if unquoted, err := strconv.Unquote(value); err == nil {
			value = unquoted
		}
		switch key {
		case "time":
			if l.at.IsZero() {
				l.at, _ = time.ParseInLocation(time.DateTime, value, zone)
			}
		case "level":
			l.level = value
		case "msg":
			l.text = value
		case "error":
			l.errorMessage = value
		case "component":
			l.component = value
		case "stream":
			l.output = true
		}
	}
}

// settled is how long a program must have run for an exit before that to be forgotten.
const settled = 10 * time.Second

// latestRun leaves out the lines of earlier runs of k0s, whose faults may have been mended.
//
// A run that systemd has only just begun by itself has had no time to fail. The
// run before it counts too, or a crash loop would show only between two starts.
func latestRun(lines []logLine, service cluster.Service, now time.Time) []logLine {
	started := now.Add(-time.Duration(service.AgeSeconds+1) * time.Second)
	begin := 0
	automatic := false
	for i, line := range lines {
		switch fromSystemd := line.component == "systemd"; {
		case fromSystemd && strings.Contains(line.text, "Scheduled restart job"):
			automatic = true
		case fromSystemd && strings.HasPrefix(line.text, "Started "):
			if !automatic || now.Sub(line.at) > settled {
				begin = i
			}
			automatic = false
		case service.Init == cluster.OpenRC && service.Start != "" && !line.at.IsZero() && line.at.Before(started):
			begin = i + 1
		}
	}
	return lines[begin:]
}

// A supervised program is one that k0s starts again five seconds after each exit.
type supervised struct {
	exits     int
	lastWords string
	// started is zero between an exit and the next start.
	started time.Time
	// output and ended are of the present run.
	output []string
	ended  string
}

func (p *supervised) take(line logLine) {
	switch text := line.text; {
	case line.output || strings.HasPrefix(text, "Failed to start: "):
		p.output = append(p.output, text)
	case strings.HasPrefix(text, "Started successfully") || strings.HasPrefix(text, "Restarted ("):
		p.started = line.at
	case strings.HasPrefix(text, "Failed to wait for process") || strings.HasPrefix(text, "Process "):
		p.ended = cmp.Or(line.errorMessage, text)
	case strings.HasPrefix(text, "respawning in"):
		if !p.started.IsZero() && line.at.Sub(p.started) > time.Minute {
			p.exits = 0
		}
		*p = supervised{exits: p.exits + 1, lastWords: cmp.Or(logs.LastWords(p.output), p.ended, "it gave no reason")}
	}
}

func (p *supervised) exit(program string, now time.Time) cluster.Exit {
	if p.exits == 0 || !p.started.IsZero() && now.Sub(p.started) > settled {
		return cluster.Exit{}
	}
	return cluster.Exit{Program: program, Line: p.lastWords, Repeated: p.exits > 1}
}

// waitedInVain is how k0s and the API server end when etcd has no quorum. That is no cause.
var waitedInVain = regexp.MustCompile(`context (deadline exceeded|canceled)|health-check timed out|` +
	`storage factory|etcdserver:|:2379|PostStartHook`)

// findExit blames etcd or kine before the API server, and both before k0s, since each fails for lack of the one before.
func findExit(run []logLine, now time.Time) cluster.Exit {
	var etcd, api supervised
	var kine kineRun
	var own, killed string
	stopping := false
	for _, line := range run {
		switch {
		case line.component == "etcd":
			etcd.take(line)
		case line.component == "kine":
			kine.take(line)
		case line.component == "kube-apiserver":
			api.take(line)
		case line.component == "systemd":
			stopping = stopping || strings.HasPrefix(line.text, "Stopping ")
			if _, how, ended := strings.Cut(line.text, "Main process exited, "); ended && !stopping && strings.Contains(how, "9/KILL") {
				killed = how
			}
		case stopping || line.output:
		case line.level == "fatal":
			own = strings.TrimSuffix(line.text+": "+line.errorMessage, ": ")
		case line.component == "":
			own = cmp.Or(logs.LastWords([]string{line.text}), own)
		}
	}
	ofStorage := cmp.Or(etcd.exit("etcd", now), kine.exit(now))
	if ofStorage.Repeated {
		return ofStorage
	}
	for _, exit := range []cluster.Exit{api.exit("kube-apiserver", now), {Program: "k0s", Line: own, Repeated: true}} {
		if exit.Line != "" && !waitedInVain.MatchString(exit.Line) {
			return exit
		}
	}
	if killed != "" {
		return cluster.Exit{Program: "k0s", Line: killed}
	}
	return ofStorage
}

func readExit(h *cluster.Host, found script.Answers) cluster.Exit {
	log, ok := found.Output("log")
	if !ok {
		return cluster.Exit{}
	}
	now := h.Vitals.Time
	run := latestRun(parseLog(log, now.Location()), h.Service, now)
	exit := findExit(run, now)
	if flagWasMended(exit, run, found) {
		return cluster.Exit{}
	}
	if exit.Line != "" {
		_, secrets := redactedConfig(found)
		exit.Line = logs.Quote(exit.Line, secrets...)
	}
	return exit
}

// flagWasMended reports whether the configuration has been edited since this run of k0s read it, and no longer has the flag
// that a program exits over. k0s goes on starting that program with the old flags until it is restarted itself.
// Without such an edit the flag comes from elsewhere, and is still the cause.
func flagWasMended(exit cluster.Exit, run []logLine, found script.Answers) bool {
	flag, named := logs.BadFlagIn(exit.Line)
	first := slices.IndexFunc(run, func(line logLine) bool { return !line.at.IsZero() })
	edited, err := strconv.ParseInt(found.Fact("config-edited"), 10, 64)
	if !named || first < 0 || err != nil || edited <= run[first].at.Unix() {
		return false
	}
	spec := configOnDisk(found).Spec
	stillSet := func(args programArgs) bool {
		return flag.IsIn(args.ExtraArgs) || strings.Contains(strings.Join(args.RawArgs, " "), flag.Name)
	}
	return !stillSet(spec.API.programArgs) && !stillSet(spec.Storage.Etcd.programArgs)
}
