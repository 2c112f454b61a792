package engine

import (
	"context"
	"log/slog"
	"sync/atomic"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"lanes/internal/home"
)

// Connection is a command's client of one engine process, or of an outside cluster.
type Connection struct {
	client.Client
	// Options has its address, namespace and credentials.
	Options  client.Options
	outside  bool
	home     home.Home
	endpoint Endpoint
	lost     atomic.Bool
}

// Dial makes a connection, which opens with its first call.
func Dial(h home.Home, endpoint Endpoint) (*Connection, error) {
	config, err := TLSConfig(h)
	if err != nil {
		return nil, err
	}
	c := &Connection{home: h, endpoint: endpoint}
	c.Options = client.Options{
		HostPort: endpoint.Address, Namespace: Namespace, Identity: "lanes command",
		Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
		ConnectionOptions: client.ConnectionOptions{
			TLS: config, GrpcCompression: &client.GrpcCompressionNone{}, DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(c.giveUpIfLost)},
		},
	}
	c.Client, err = client.NewLazyClient(c.Options)
	return c, err
}

// Lost reports whether the engine has gone. Its successor listens elsewhere.
func (c *Connection) Lost() bool {
	if !c.lost.Load() && !c.outside {
		pid, running, err := holder(c.home)
		endpoint, _ := published(c.home, pid)
		if err == nil && (!running || endpoint == nil || endpoint.Address != c.endpoint.Address) {
			c.lost.Store(true)
		}
	}
	return c.lost.Load()
}

// giveUpIfLost cuts short the SDK's retries, which would go on calling a dead engine for a minute.
func (c *Connection) giveUpIfLost(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	err := invoke(ctx, method, request, reply, conn, options...)
	if err != nil && c.Lost() {
		return status.Error(codes.FailedPrecondition, "the engine has gone")
	}
	return err
}
