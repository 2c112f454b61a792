package engine

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/google/uuid"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"gopkg.in/natefinch/lumberjack.v2"

	"lanes/internal/home"
	"lanes/internal/statefile"
)

// ServerConfig is what the embedded Temporal server needs.
type ServerConfig struct {
	Database string
	TLS      *tls.Config
	Log      *zap.Logger
	// Keywords are the search attributes of a new database.
	Keywords []string
}

// StartServer starts the embedded server. The program's main supplies it, so
// that only that links the server.
type StartServer func(ServerConfig) (address string, stop func() error, err error)

// ErrRunning says that the home has an engine already.
var ErrRunning = errors.New("an engine is running already")

// Host is this process in the role of a home's engine.
type Host struct {
	Home   home.Home
	Log    *zap.Logger
	Client client.Client
	// Identity is this process's name in Temporal. No other process ever has it.
	Identity string

	address    string
	lock       *os.File
	stopServer func() error
}

// Become takes the home's lock, migrates its state and starts the server.
// Commands find the engine once Publish is called.
func Become(h home.Home, start StartServer, keywords []string) (*Host, error) {
	host := &Host{Home: h, Identity: fmt.Sprintf("lanes engine %d %s", os.Getpid(), uuid.NewString()[:8])}
	if err := host.claim(); err != nil {
		return nil, err
	}
	host.Log = NewLog(&lumberjack.Logger{Filename: path(h, logFile), MaxSize: 10, MaxBackups: 2})
	if err := host.start(start, keywords); err != nil {
		host.Log.Error("the engine cannot start", zap.Error(err))
		return nil, errors.Join(err, host.Close())
	}
	return host, nil
}

// NewLog gives a log of JSON lines.
func NewLog(w io.Writer) *zap.Logger {
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime = zapcore.RFC3339NanoTimeEncoder
	return zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(encoding), zapcore.Lock(zapcore.AddSync(w)), zapcore.InfoLevel))
}

// claim takes the lock, which is all that keeps two servers off one database.
func (host *Host) claim() (err error) {
	if err := os.MkdirAll(host.Home.Engine(), 0o700); err != nil {
		return err
	}
	if host.lock, err = os.OpenFile(path(host.Home, lockFile), os.O_CREATE|os.O_RDWR, 0o600); err != nil {
		return err
	}
	err = syscall.FcntlFlock(host.lock.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK})
	if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) {
		return ErrRunning
	}
	return err
}

func (host *Host) start(start StartServer, keywords []string) error {
	h := host.Home
	// The engine's scratch files must be where no lane can reach them.
	temp := path(h, tempFolder)
	if err := errors.Join(os.RemoveAll(path(h, endpointFile)), os.RemoveAll(temp), os.MkdirAll(temp, 0o700), os.Setenv("TMPDIR", temp)); err != nil {
		return err
	}
	if err := h.Migrate(); err != nil {
		return err
	}
	config, err := TLSConfig(h)
	if err != nil {
		if err := generateKey(h); err != nil {
			return err
		}
		if config, err = TLSConfig(h); err != nil {
			return err
		}
	}
	host.address, host.stopServer, err = start(ServerConfig{Database: path(h, databaseFile), TLS: config, Keywords: keywords, Log: host.Log.Named("temporal")})
	if err != nil {
		return err
	}
	host.Client, err = client.Dial(client.Options{
		HostPort: host.address, Namespace: Namespace, Identity: host.Identity,
		Logger: SDKLogger(host.Log.Named("worker")),
		// The server is in this very process: compressing for it, or telling it that the worker lives, is wasted.
		ConnectionOptions: client.ConnectionOptions{TLS: config, GrpcCompression: &client.GrpcCompressionNone{}}, WorkerHeartbeatInterval: -1,
	})
	return err
}

// Publish tells commands where the engine is.
func (host *Host) Publish() (Endpoint, error) {
	endpoint := Endpoint{PID: os.Getpid(), Address: host.address, Build: ThisBuild()}
	host.Log.Info("the engine is ready", zap.Any("endpoint", endpoint))
	return endpoint, statefile.Write(path(host.Home, endpointFile), endpoint)
}

// Withdraw makes commands wait for the next engine.
func (host *Host) Withdraw() error { return os.RemoveAll(path(host.Home, endpointFile)) }

// Close stops the server. The lock goes with the process, which is when the database is closed too.
func (host *Host) Close() error {
	if host.Client != nil {
		host.Client.Close()
	}
	if host.stopServer == nil {
		return nil
	}
	return host.stopServer()
}

// SDKLogger sends the Temporal SDK's log to zap.
func SDKLogger(to *zap.Logger) log.Logger { return sdkLogger{to.Sugar()} }

type sdkLogger struct{ log *zap.SugaredLogger }

func (l sdkLogger) Debug(message string, pairs ...any) { l.log.Debugw(message, pairs...) }
func (l sdkLogger) Info(message string, pairs ...any)  { l.log.Infow(message, pairs...) }
func (l sdkLogger) Warn(message string, pairs ...any)  { l.log.Warnw(message, pairs...) }
func (l sdkLogger) Error(message string, pairs ...any) { l.log.Errorw(message, pairs...) }
