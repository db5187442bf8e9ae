package plan

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// remotePlace matches s3://bucket and user@host:folder, and no drive letter.
var remotePlace = regexp.MustCompile(`^[^/\\:]{2,}:`)

// CheckFolder refuses a URL, which would otherwise become a local folder with a name such as s3: in it.
func CheckFolder(text string) error {
	if remotePlace.MatchString(text) {
		return errors.New("this names a place elsewhere, and muster takes only a folder on this machine; " +
			"if the name of one has a colon, begin it with ./")
	}
	return nil
}

// CheckPlace accepts a local folder or an S3 bucket.
func CheckPlace(text string) error {
	switch {
	case text == "":
		return errors.New("name a folder, or s3://BUCKET/PREFIX")
	case remotePlace.MatchString(text) && !strings.HasPrefix(text, "s3://"):
		return errors.New("this names a place elsewhere, and muster takes only s3://BUCKET/PREFIX or a folder on this machine; " +
			"if the name of a folder has a colon, begin it with ./")
	}
	return nil
}

// ParseMoment takes a date, a time, or an age as of now. A date means its midnight, and a time without a zone is in UTC.
func ParseMoment(text string, now time.Time) (time.Time, error) {
	for _, layout := range []string{
		time.DateOnly, time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", "20060102T150405Z",
	} {
		if moment, err := time.Parse(layout, strings.Replace(strings.TrimSuffix(text, " UTC"), " ", "T", 1)); err == nil {
			return moment, nil
		}
	}
	if age, err := DaysFrom(time.Minute)(text); err == nil && strings.ContainsAny(text, "dhm") {
		return now.Add(-age), nil
	}
	return time.Time{}, errors.New("write a date such as 2026-12-01, a time such as 2026-12-01T03:00:00Z, or an age such as 7d or 12h")
}

func checkMoment(text string) error {
	_, err := ParseMoment(text, time.Time{})
	return err
}

// NumberFrom returns a parser for a count.
func NumberFrom(least int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > 100_000 {
			return 0, fmt.Errorf("write a whole number from %d to 100000", least)
		}
		return n, nil
	}
}

// DurationFrom returns a parser for a time with its unit.
func DurationFrom(least time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		d, err := time.ParseDuration(text)
		if err != nil || d < least {
			return 0, fmt.Errorf("write a time with its unit, such as 30s or 5m, of at least %v", least)
		}
		return d, nil
	}
}

const day = 24 * time.Hour

// DaysFrom returns a parser for 45, 45d, or a time such as 72h.
func DaysFrom(least time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		d, err := time.ParseDuration(text)
		if days, daysErr := strconv.ParseFloat(strings.TrimSuffix(text, "d"), 64); daysErr == nil && days >= 0 && days <= 36500 {
			d, err = time.Duration(days*float64(day)), nil
		}
		if err != nil || d < least {
			return 0, fmt.Errorf("write a number of days such as 45d, or a time such as 72h, of at least %gh", least.Hours())
		}
		return d, nil
	}
}

func formatDays(d time.Duration) string {
	if d%day != 0 {
		return d.String()
	}
	return fmt.Sprintf("%dd", d/day)
}
