package gate

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"regexp"
	"sync"
)

const (
	// keyWindow is how much is looked at from a key's first line on. It holds an RSA key of 16,384 bits.
	keyWindow = 16 << 10
	// maxKeys bounds what is remembered of one file.
	maxKeys = 1000
)

// keyOpeners are found far faster than keyPattern, which is tried only where one is.
var keyOpeners = [][]byte{[]byte("BEGIN "), []byte("Private-Lines: ")}

// keyPattern wants key material after the header, which tells a key from code that mentions one.
var keyPattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		header = `^(?:BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)? ?-{4,5}|Private-Lines: \d+)` // PEM, OpenSSH, PGP and SSH2; PuTTY
		// gap is what comes between a key's lines, also in a string or a comment.
		gap   = `(?:\\+[nr]|[\s"'` + "`" + `+,.;#*>/\\])`
		field = `(?:Proc-Type|DEK-Info|Version|Comment|Subject|Hash|Charset): [^\n\\]*`
		long  = `(?:` + gap + `|` + field + `)*([A-Za-z0-9][A-Za-z0-9+/]{43}(?:` + gap + `|[A-Za-z0-9=])*)`
		// block is a body of any length, with nothing else on its lines.
		block = `\s*\n((?:[ \t]*[A-Za-z0-9+/=]+\s*\n)+)[ \t]*(?:-{4,5} ?END |Private-MAC)`
	)
	return regexp.MustCompile(header + `(?:` + long + `|` + block + `)`)
})

var keyLayout = regexp.MustCompile(`\\+[nr]|[^A-Za-z0-9]`)

// keySet has the hashes of keys' material, so that no key is held on to.
type keySet map[[sha256.Size]byte]bool

// exceeds reports whether the set has a key that known lacks, or too many to tell.
func (s keySet) exceeds(known keySet) bool {
	for key := range s {
		if !known[key] {
			return true
		}
	}
	return len(s) >= maxKeys
}

// keyScanner finds private keys in streams of any size, with one buffer.
type keyScanner struct{ buffer []byte }

func (s *keyScanner) scan(content io.Reader) (keySet, error) {
	if s.buffer == nil {
		s.buffer = make([]byte, 8*keyWindow)
	}
	keys := keySet{}
	for kept := 0; ; kept = copy(s.buffer, s.buffer[len(s.buffer)-keyWindow:]) {
		n, err := io.ReadFull(content, s.buffer[kept:])
		if data := s.buffer[:kept+n]; err == nil {
			keys.addFrom(data, len(data)-keyWindow) // the rest comes again, with what follows it
		} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			keys.addFrom(data, len(data))
			return keys, nil
		} else {
			return nil, err
		}
	}
}

// addFrom adds the keys that begin before end.
func (s keySet) addFrom(data []byte, end int) {
	for _, opener := range keyOpeners {
		for at := 0; len(s) < maxKeys; at++ {
			next := bytes.Index(data[at:], opener)
			if at += next; next < 0 || at >= end {
				break
			}
			if match := keyPattern().FindSubmatch(data[at:min(at+keyWindow, len(data))]); match != nil {
				s[sha256.Sum256(keyLayout.ReplaceAll(bytes.Join(match[1:], nil), nil))] = true
			}
		}
	}
}
