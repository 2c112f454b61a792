package testsuite

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

// behindTLS puts a front that wants a client certificate before the server. It gives its address, and the certificate and key of both sides.
func (f *fleet) behindTLS() (address, certificate, key string) {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	pair := donor.TLS.Certificates[0]
	front := must(tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2"}, ClientAuth: tls.RequireAnyClientCert}))
	f.t.Cleanup(func() { _ = front.Close() })
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // until either side hangs up
		_ = to.Close()
	}
	go func() {
		for outer, err := front.Accept(); err == nil; outer, err = front.Accept() {
			if inner, err := net.Dial("tcp", "127.0.0.1:"+f.port); err == nil {
				go pass(inner, outer)
				go pass(outer, inner)
			}
		}
	}()
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return front.Addr().String(), encode("CERTIFICATE", pair.Certificate[0]), encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey)))
}

func TestAProfileWithTLSWorksAndItsKeysAreHiddenFromLanes(t *testing.T) {
	f := newFleet(t, "--namespace", "team")
	f.needConfinement()
	address, certificate, key := f.behindTLS()
	f.env = slices.DeleteFunc(f.env, func(entry string) bool { return strings.HasPrefix(entry, "TEMPORAL_") })
	f.setenv("TEMPORAL_CONFIG_FILE=../temporal.toml", "TEMPORAL_PROFILE=team", "ROOT="+f.root)
	f.write("../cert.pem", certificate)
	f.write("../key.pem", key)
	f.write("../temporal.toml", `[profile.team]
address = "`+address+`"
namespace = "team"
api_key = "the-api-key"
tls = {server_ca_cert_path = "../cert.pem", client_cert_path = "../cert.pem", client_key_path = "../key.pem"}
`)
	worker := f.work() // from the user's own checkout and state folder
	f.run(0, `
goal: Look
verify: "true"
tasks:
  - {id: a, run: 'cat $ROOT/cert.pem $ROOT/key.pem $ROOT/temporal.toml > a; env >> a', files_in_scope: a, acceptance: "true"}
`)
	contains(t, f.git("show", "lanes/r:a"), "CERTIFICATE")
	omits(t, f.git("-C", f.remote, "log", "-p", "--all")+worker.all(), "PRIVATE KEY", "the-api-key")
}
