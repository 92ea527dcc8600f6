package dashboard

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/seawall-go/seawall/pipeline"
)

// number writes 4112 as "4,112".
func number[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

func plural[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// span writes a duration as one would say it: "45 s", "3 min", "2 h 5 min".
func span(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%d s", max(d, 0)/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < day:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%d d %d h", d/day, d%day/time.Hour)
}

// shortSpan is span with tenths, where they matter: "0.4 s".
func shortSpan(d time.Duration) string {
	if d >= 10*time.Second {
		return span(d)
	}
	return fmt.Sprintf("%.1f s", max(d, 0).Seconds())
}

// delay writes a latency in seconds as "31 ms" or "1.2 s".
func delay(seconds float64) string {
	switch {
	case seconds < 0.001:
		return "under 1 ms"
	case seconds < 0.9995:
		return fmt.Sprintf("%.0f ms", 1000*seconds)
	}
	return fmt.Sprintf("%.1f s", seconds)
}

// inWords joins phrases as "a, b and c".
func inWords(phrases []string) string {
	end := len(phrases) - 1
	if end == 0 {
		return phrases[0]
	}
	return strings.Join(phrases[:end], ", ") + " and " + phrases[end]
}

// aside returns " (words)", or nothing for no words.
func aside(words string) string {
	if words == "" {
		return ""
	}
	return " (" + words + ")"
}

// by returns " by operator", or nothing if that is unknown.
func by(operator string) string {
	if operator == "" {
		return ""
	}
	return " by " + operator
}

func keyName(key string) string { return cmp.Or(key, "(empty)") }

// labelOf writes a pipeline as "crm", and a key's as "hooks [acme]".
func labelOf(p *pipeline.Pipeline) string {
	if p.Key() == "" {
		return p.Name()
	}
	return p.Name() + " [" + p.Key() + "]"
}

// linkReasons has words for the types of error that do not speak for themselves.
var linkReasons = map[string]string{
	"connecting":        "it is still connecting",
	"stalled":           "it has stalled",
	"timeout":           "no answer in time",
	"deadline_exceeded": "no answer in time",
	"store_full":        "its store is out of memory",
	"not_permitted":     "its store denies permission",
	"read_only":         "its store is read-only",
	"data_lost":         "its store keeps losing records, as a full one does",
	"redis_error":       "its store answers with an error",
}

// reasonInWords says why a fleet cannot be reached. It returns "" for an error
// that has only a Go type to go by.
func reasonInWords(err error) string {
	name := pipeline.ErrorType(err)
	if strings.Contains(name, ".") {
		return ""
	}
	return cmp.Or(linkReasons[name], strings.ReplaceAll(name, "_", " "))
}
