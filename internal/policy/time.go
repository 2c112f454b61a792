package policy

import (
	"fmt"
	"time"
)

// precision is that of agent-collab, so that both see the same ties.
const precision = time.Microsecond

func formatTime(at time.Time) string { return at.UTC().Truncate(precision).Format(time.RFC3339Nano) }

// parseTime reads an ISO 8601 calendar date and time with its zone.
func parseTime(label, s string) (time.Time, error) {
	for _, date := range []string{"2006-01-02T", "2006-01-02 ", "2006-01-02t", "20060102T"} {
		for _, clock := range []string{"15:04:05", "15:04", "150405", "1504", "15"} {
			for _, zone := range []string{"Z07:00", "Z0700", "Z07", "Z07:00:00"} {
				if at, err := time.Parse(date+clock+zone, s); err == nil {
					return at.Truncate(precision), nil
				}
			}
		}
	}
	return time.Time{}, fmt.Errorf("%s must be an ISO 8601 date-time with a timezone, such as 2026-08-31T09:30:00Z", label)
}
