package engine

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"slices"
	"time"

	"lanes/internal/home"
	"lanes/internal/statefile"
)

// Loopback is the only address that the engine listens on.
const Loopback = "127.0.0.1"

// TLSConfig serves for both ends of every connection. One self-signed
// certificate is authority, server and client, so whoever can read its file may
// use the engine, and nobody else.
func TLSConfig(h home.Home) (*tls.Config, error) {
	certificate, err := tls.LoadX509KeyPair(path(h, keyFile), path(h, keyFile))
	if err != nil {
		return nil, fmt.Errorf("read the engine's key (`lanes engine stop` has the next engine make a new one): %w", err)
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate.Leaf)
	return &tls.Config{
		Certificates: []tls.Certificate{certificate}, RootCAs: trusted, ClientCAs: trusted,
		ClientAuth: tls.RequireAndVerifyClientCert, ServerName: Loopback, MinVersion: tls.VersionTLS13,
	}, nil
}

func generateKey(h home.Home) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "lanes"}, IPAddresses: []net.IP{net.ParseIP(Loopback)}, DNSNames: []string{"localhost"},
		// No clock, however wrong, should lock the user out.
		NotBefore: time.Unix(0, 0), NotAfter: time.Now().AddDate(100, 0, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	return statefile.WriteBytes(path(h, keyFile), slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
	))
}
