package policy

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// canonical gives the bytes that are hashed and signed: what Python's json.dumps
// writes with sorted keys, no spaces and non-ASCII left raw. Neither encoding/json
// nor RFC 8785 gives them: one escapes U+2028, and both write 5.0 as 5.
func canonical(value any) []byte { return appendCanonical(nil, value) }

func appendCanonical(out []byte, value any) []byte {
	switch value := value.(type) {
	case nil:
		return append(out, "null"...)
	case string:
		return appendString(out, value)
	case json.Number:
		return append(out, canonicalNumber(value)...)
	case []any:
		out = append(out, '[')
		for i, item := range value {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendCanonical(out, item)
		}
		return append(out, ']')
	case object:
		out = append(out, '{')
		for i, key := range slices.Sorted(maps.Keys(value)) {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendCanonical(append(appendString(out, key), ':'), value[key])
		}
		return append(out, '}')
	}
	return fmt.Append(out, value)
}

func appendString(out []byte, s string) []byte {
	const special, escapes = "\"\\\b\f\n\r\t", `"\bfnrt`
	out = append(out, '"')
	for _, b := range []byte(s) {
		if i := strings.IndexByte(special, b); i >= 0 {
			out = append(out, '\\', escapes[i])
		} else if b < ' ' {
			out = fmt.Appendf(out, `\u%04x`, b)
		} else {
			out = append(out, b)
		}
	}
	return append(out, '"')
}

func isInteger(n json.Number) bool { return !strings.ContainsAny(string(n), ".eE") }

func toFloat(n json.Number) float64 {
	f, _ := n.Float64() // one that is out of range comes back infinite
	return f
}

func canonicalNumber(n json.Number) json.Number {
	if n == "-0" {
		return "0"
	} else if isInteger(n) {
		return n
	}
	return formatFloat(toFloat(n))
}

// formatFloat writes a float as Python does.
func formatFloat(f float64) json.Number {
	if size := math.Abs(f); size != 0 && (size < 1e-4 || size >= 1e16) {
		return json.Number(strconv.FormatFloat(f, 'e', -1, 64))
	}
	s := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(s, ".") {
		s += ".0"
	}
	return json.Number(s)
}
