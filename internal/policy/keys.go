package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// KeysVariable is the environment variable that holds the user's Keys.
const KeysVariable = "AGENT_COLLAB_HUMAN_KEYS_JSON"

// Keys maps a key id to its secret.
type Keys map[string]string

// Format prints the ids alone, whatever the verb.
func (k Keys) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, slices.Sorted(maps.Keys(k))) }

// ParseKeys reads the value of KeysVariable. An empty one gives no keys.
func ParseKeys(value string) (Keys, error) {
	keys := Keys{}
	if strings.TrimSpace(value) == "" {
		return keys, nil
	}
	// Any part of a malformed value may be a secret, so these errors quote none.
	document, err := parseObject([]byte(value))
	if err != nil {
		return nil, fmt.Errorf(`%s must be a JSON object that has each key id once, such as {"owner": "SECRET"}`, KeysVariable)
	}
	for id, entry := range document {
		if keys[id], _ = entry.(string); !isKeyID(id) || keys[id] == "" {
			return nil, fmt.Errorf("%s must map key ids without whitespace to non-empty strings", KeysVariable)
		}
	}
	return keys, nil
}

func isKeyID(id string) bool { return id != "" && !strings.ContainsFunc(id, unicode.IsSpace) }

func sha256Hex(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

var hashPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// checkHash does not quote the value: the likely slip is a secret in place of its hash.
func checkHash(label, hash string) error {
	if !hashPattern.MatchString(hash) {
		return fmt.Errorf("%s must be a SHA-256 digest in 64 lowercase hex digits", label)
	}
	return nil
}
