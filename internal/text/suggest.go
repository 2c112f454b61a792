package text

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Suggest says what to write in place of an unknown word: the known word that
// it is a slip for, or else the choices.
func Suggest(word string, known []string) string {
	known = slices.Sorted(slices.Values(known))
	word = strings.ToLower(Head(word, 64))
	best, bestDistance := "", min(utf8.RuneCountInString(word)/2, 2)+1
	for _, candidate := range known {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of: " + List(known, 24)
}
