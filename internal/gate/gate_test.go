package gate

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"io"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

// newKey makes a key, so that the repository holds none.
func newKey(t *testing.T) (whole, body string) {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		t.Fatal(err)
	}
	whole = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	return whole, strings.Split(whole, "\n")[1]
}

func scan(t *testing.T, content io.Reader) keySet {
	t.Helper()
	keys, err := new(keyScanner).scan(content)
	if err != nil {
		t.Fatal(err)
	}
	return keys
}

func TestKeysAreToldFromMentions(t *testing.T) {
	key, body := newKey(t)
	as := func(kind, fields string) string {
		return strings.Replace(strings.ReplaceAll(key, "PRIVATE KEY", kind), "\n", "\n"+fields, 1)
	}
	const header, footer = "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----"
	for want, texts := range [][]string{
		0: {
			`if strings.HasPrefix(s, "` + header + `") { return errors.New("no keys") }`,
			`pem := "` + header + `\n" + body + "\n` + footer + `"`,
			"header = '" + header + "'\nfooter = '" + footer + "'\n",
			"const h = `" + header + "`\n\n" + strings.Repeat("/", 80),
			header + "\n...\n" + footer, header + "\n<your key here>\n" + footer, header + "\n",
			as("PUBLIC KEY", ""), as("CERTIFICATE", ""), "Private-Lines: 14\n",
		},
		1: {
			key, strings.ReplaceAll(key, "\n", "\r\n"), strings.ReplaceAll(key, "\n", " "), "\x00\xff" + key,
			as("OPENSSH PRIVATE KEY", ""), as("EC PRIVATE KEY", ""), as("ENCRYPTED PRIVATE KEY", ""),
			as("RSA PRIVATE KEY", "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00FF\n\n"),
			as("PGP PRIVATE KEY BLOCK", "Comment: Owner <owner@example.com>\n\n"),
			"---- BEGIN SSH2 ENCRYPTED PRIVATE KEY ----\nComment: \"owner\"\n" + body,
			"PuTTY-User-Key-File-3: ssh-ed25519\nPublic-Lines: 1\nAAAA\nPrivate-Lines: 1\n" + body[:48] + "\nPrivate-MAC: 00\n",
			`{"private_key": ` + strconv.Quote(key) + `}`, "key: |\n  " + strings.ReplaceAll(key, "\n", "\n  "),
			`k := "` + strings.ReplaceAll(key, "\n", "\\n\" +\n\t\""), "# " + strings.ReplaceAll(key, "\n", "\n# "),
			header + "\n" + body[:8] + "\n" + footer,
		},
	} {
		for _, text := range texts {
			if got := len(scan(t, strings.NewReader(text))); got != want {
				t.Errorf("found %d keys, want %d, in:\n%s", got, want, text)
			}
		}
	}
}

func TestAKeyIsTheSameKeyWhereverItLies(t *testing.T) {
	key, _ := newKey(t)
	other, _ := newKey(t)
	known := scan(t, strings.NewReader(key))
	for _, edge := range []int{7 * keyWindow, 8 * keyWindow} {
		for offset := edge - len(key) - 9; offset < edge+2; offset++ {
			padding := strings.Repeat("x", offset)
			if found := scan(t, strings.NewReader(padding+strconv.Quote(key)+padding)); len(found) != 1 || found.exceeds(known) {
				t.Fatalf("at offset %d there are %d keys, or another", offset, len(found))
			}
		}
	}
	if !scan(t, strings.NewReader(key+other)).exceeds(known) {
		t.Error("a second key passed for the first")
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestAHugeFileTakesLittleMemory(t *testing.T) {
	key, _ := newKey(t)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	found := scan(t, io.MultiReader(io.LimitReader(zeros{}, 1<<30), strings.NewReader(key)))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; len(found) != 1 || used > 2<<20 {
		t.Errorf("found %d keys with %d bytes", len(found), used)
	}
}

func TestEnvFiles(t *testing.T) {
	for want, names := range map[bool]string{
		true:  ".env app/.env .env.local .env.production.local .env-prod .ENV",
		false: ".env.example .env.sample .env.template .env.local.example .env.dist .envrc .environment env .env/bin/python src/env.go",
	} {
		for name := range strings.FieldsSeq(names) {
			if isEnvFile(name) != want {
				t.Errorf("isEnvFile(%q) is not %t", name, want)
			}
		}
	}
}
