package view

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/rivo/uniseg"

	"lanes/internal/record"
	"lanes/internal/text"
)

// cost is in tokens where the backend has not told it in dollars.
func cost(usage record.Usage) string {
	switch {
	case usage.USD != nil && *usage.USD > 0 && *usage.USD < 0.005:
		return "<$0.01"
	case usage.USD != nil:
		return fmt.Sprintf("$%.2f", *usage.USD)
	case usage.Tokens() > 0:
		return strings.ReplaceAll(humanize.SIWithDigits(float64(usage.Tokens()), 1, ""), " ", "") + " tok"
	}
	return ""
}

func clock(d time.Duration) string {
	seconds := max(0, int(d.Seconds()))
	if seconds >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	}
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}

// moment names the day only if it is another.
func moment(at, now time.Time) string {
	if at.Local().Format(time.DateOnly) == now.Local().Format(time.DateOnly) {
		return at.Local().Format(time.TimeOnly)
	}
	return at.Local().Format("2006-01-02 15:04")
}

// fit makes any text one line that takes at most so many cells of a terminal.
func fit(s string, width int) string {
	s = strings.TrimRight(strings.NewReplacer("\n", " ", "\t", " ").Replace(text.Safe(s)), " ")
	if uniseg.StringWidth(s) <= width {
		return s
	} else if width < 1 {
		return ""
	}
	end := 0
	for clusters := uniseg.NewGraphemes(s); clusters.Next() && clusters.Width() < width; width -= clusters.Width() {
		_, end = clusters.Positions()
	}
	return s[:end] + "…"
}

// fitEnds is fit that cuts the middle, since ids that begin alike differ at their end.
func fitEnds(s string, width int) string {
	tail := fit(s, math.MaxInt)
	if uniseg.StringWidth(tail) <= width {
		return tail
	}
	head := fit(s, width/2)
	for tail != "" && uniseg.StringWidth(head+tail) > width {
		_, tail, _, _ = uniseg.FirstGraphemeClusterInString(tail, -1)
	}
	return head + tail
}
