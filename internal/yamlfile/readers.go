package yamlfile

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"lanes/internal/text"
)

// Parsed reads text through parse, and gives parse's error a position.
func Parsed[T any](field *T, parse func(string) (T, error)) Reader {
	return func(v Value) error {
		s, err := v.Text()
		if err != nil {
			return err
		}
		if *field, err = parse(s); err != nil {
			return v.Errorf("%s: %w", v.name, err)
		}
		return nil
	}
}

// List reads one value or a list of them, each with the reader that item makes.
func List[T any](field *[]T, item func(*T) Reader) Reader {
	return func(v Value) error {
		if v.isTagged() {
			return v.tagError()
		}
		items := v.Items()
		*field = make([]T, len(items))
		for i, value := range items {
			if err := item(&(*field)[i])(value); err != nil {
				return err
			}
		}
		return nil
	}
}

// Text reads a scalar.
func Text(field *string) Reader {
	return func(v Value) (err error) {
		*field, err = v.Text()
		return err
	}
}

// checked reads text that valid accepts, and else says what is wanted.
func checked(wanted string, valid func(string) bool) Reader {
	return func(v Value) error {
		s, err := v.Text()
		if err == nil && !valid(s) {
			return v.Errorf("%s is %q; %s", v.name, text.Head(s, 60), wanted)
		}
		return err
	}
}

// OneOf reads one of a fixed set of words.
func OneOf[T ~string](field *T, choices ...T) Reader {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	return checked("use one of: "+strings.Join(words, ", "), func(s string) bool {
		*field = T(s)
		return slices.Contains(words, s)
	})
}

// Bool reads true or false.
func Bool(field *bool) Reader {
	return checked("write true or false", func(s string) bool {
		*field = strings.EqualFold(s, "true")
		return *field || strings.EqualFold(s, "false")
	})
}

// Count reads a whole number from 1 up.
func Count(field *int) Reader {
	return checked("write a whole number, 1 or more", func(s string) bool {
		n, err := strconv.Atoi(s)
		*field = n
		return err == nil && n >= 1
	})
}

// Amount reads a number above 0.
func Amount(field *float64) Reader {
	return checked("write a number above 0, such as 2.50", func(s string) bool {
		n, err := strconv.ParseFloat(s, 64)
		*field = n
		return err == nil && n > 0 && !math.IsInf(n, 0)
	})
}

// Duration reads a length of time.
func Duration(field *time.Duration) Reader {
	return checked("write a time with its unit, such as 90s, 15m or 2h", func(s string) bool {
		d, err := time.ParseDuration(strings.ReplaceAll(s, " ", ""))
		*field = d
		return err == nil && d > 0
	})
}
