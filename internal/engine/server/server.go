// Package server runs a real Temporal server in this process: on SQLite, on
// loopback, with mutual TLS on every port. It is the only package that imports
// the server, which takes minutes to compile and seconds to link.
package server

import (
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/rpc/encryption"
	"go.temporal.io/server/temporal"
	"go.uber.org/zap"

	"lanes/internal/engine"
)

const (
	clusterName = "active"
	storeName   = "sqlite"
)

// services leaves out Temporal's system worker. Lanes needs none of its jobs, and it costs a second to stop.
var services = []primitives.ServiceName{primitives.FrontendService, primitives.HistoryService, primitives.MatchingService}

// tuning departs from defaults that are made for a cluster.
var tuning = dynamicconfig.StaticClient{
	// By default each hop from task to task takes 50 ms, and a timer up to a second too long.
	dynamicconfig.TransferProcessorMaxPollRPS.Key(): 1000,
	dynamicconfig.TimerProcessorMaxPollRPS.Key():    1000,
	dynamicconfig.TimerProcessorMaxTimeShift.Key():  10 * time.Millisecond,
	// By default a round of a loop takes at least a second.
	dynamicconfig.WorkflowIdReuseMinimalInterval.Key(): time.Duration(0),
	// A row of the list of workflows costs as much as several steps. Written once a second, a short lane has one and not two.
	dynamicconfig.VisibilityProcessorMaxPollRPS.Key(): 1,
	dynamicconfig.VisibilityTaskBatchSize.Key():       5000,
	// Above this number of children, closing them is left to the system worker.
	dynamicconfig.ParentClosePolicyThreshold.Key(): 100000,
	// There is one worker.
	dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
	dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,

	dynamicconfig.FrontendMaxNamespaceVisibilityRPSPerInstance.Key(): 1000,
	// It would call home.
	dynamicconfig.EnableServerVersionCheck.Key(): false,
}

// Start is an engine.StartServer.
func Start(settings engine.ServerConfig) (address string, stop func() error, err error) {
	if err := createDatabase(settings.Database, settings.Keywords); err != nil {
		return "", nil, fmt.Errorf("create %s: %w", settings.Database, err)
	}
	ports, err := freePorts(len(services))
	if err != nil {
		return "", nil, err
	}
	// The server would send traces wherever the user's shell points them.
	if err := os.Unsetenv("OTEL_TRACES_EXPORTER"); err != nil {
		return "", nil, err
	}
	nameOwnerByNumber()
	cfg := &config.Config{Services: map[string]config.Service{}}
	// Fixed hosts spare the minute for which a restarted server would wait for its dead self.
	hosts := map[primitives.ServiceName]static.Hosts{}
	var names []string
	for i, service := range services {
		names = append(names, string(service))
		cfg.Services[string(service)] = config.Service{RPC: config.RPC{GRPCPort: ports[i], BindOnIP: engine.Loopback}}
		hosts[service] = static.SingleLocalHost(net.JoinHostPort(engine.Loopback, strconv.Itoa(ports[i])))
	}
	address = hosts[primitives.FrontendService].Self
	hosts[primitives.WorkerService] = static.SingleLocalHost(address) // it has to be listed, and is never called
	configure(cfg, address, settings.Database)

	server, err := temporal.NewServer(
		temporal.WithConfig(cfg), temporal.ForServices(names), temporal.WithStaticHosts(hosts),
		temporal.WithDynamicConfigClient(tuning),
		temporal.WithLogger(log.NewZapLogger(settings.Log.WithOptions(zap.IncreaseLevel(zap.WarnLevel)))),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		// An authorizer guards only the frontend, so the certificate is the guard on all three.
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithTLSConfigFactory(&encryption.FixedTLSConfigProvider{
			InternodeServerConfig: settings.TLS, InternodeClientConfig: settings.TLS,
			FrontendServerConfig: settings.TLS, FrontendClientConfig: settings.TLS,
		}),
	)
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return "", nil, fmt.Errorf("start Temporal on %s: %w", settings.Database, err)
	}
	return address, server.Stop, nil
}

func configure(cfg *config.Config, address, database string) {
	cfg.Global.Membership.BroadcastAddress = engine.Loopback
	cfg.Persistence = config.Persistence{
		DefaultStore: storeName, VisibilityStore: storeName, NumHistoryShards: 1,
		DataStores: map[string]config.DataStore{storeName: {SQL: connection(database, map[string]string{"journal_mode": "wal", "synchronous": "full"})}},
	}
	cfg.ClusterMetadata = &cluster.Config{
		FailoverVersionIncrement: 10, MasterClusterName: clusterName, CurrentClusterName: clusterName,
		ClusterInformation: map[string]cluster.ClusterInformation{clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: address}},
	}
	cfg.DCRedirectionPolicy.Policy = "noop"
	cfg.PublicClient.HostPort = address
}

// freePorts finds ports to listen on. The server cannot be handed listeners, so
// another program may take one first; the engine then exits and is started again.
func freePorts(n int) ([]int, error) {
	ports := make([]int, n)
	for i := range ports {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.ParseIP(engine.Loopback)})
		if err != nil {
			return nil, fmt.Errorf("listen on loopback: %w", err)
		}
		defer listener.Close()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports, nil
}
