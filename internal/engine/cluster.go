package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"lanes/internal/process"
)

// clusterPatience is how long a cluster gets to answer a first call.
const clusterPatience = 5 * time.Second

// WantsCluster reports whether an environment chooses an outside cluster. A default profile alone
// does not: it may be there for other work, and a run on a cluster pushes its code to the remote.
func WantsCluster(env process.Env) bool {
	return env.Get("TEMPORAL_ADDRESS") != "" || env.Get("TEMPORAL_PROFILE") != "" || env.Get("TEMPORAL_CONFIG_FILE") != ""
}

type lookup struct{ process.Env }

func (l lookup) Environ() []string { return l.Env }

func (l lookup) LookupEnv(name string) (string, bool) { return l.Get(name), l.Get(name) != "" }

// ClusterOptions reads Temporal's standard settings.
func ClusterOptions(env process.Env) (client.Options, error) {
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{EnvLookup: lookup{env}})
	if err != nil {
		return options, fmt.Errorf("Temporal's settings: %w", err) //nolint:staticcheck // a name
	} else if options.HostPort == "" {
		return options, errors.New("no cluster is named; set TEMPORAL_ADDRESS, or an address in the profile")
	}
	if options.Namespace == "" {
		options.Namespace = client.DefaultNamespace
	}
	options.Identity, options.Logger = "lanes command", log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	return options, nil
}

// ClusterSecrets lists the paths at which Temporal's settings may have a key.
func ClusterSecrets(env process.Env) []string {
	paths := []string{envconfig.DefaultConfigFilePath(), env.Get("TEMPORAL_CONFIG_FILE")}
	if profile, err := envconfig.LoadClientConfigProfile(envconfig.LoadClientConfigProfileOptions{EnvLookup: lookup{env}}); err == nil && profile.TLS != nil {
		paths = append(paths, profile.TLS.ClientKeyPath)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return path == "" })
	for i := range paths {
		if absolute, err := filepath.Abs(paths[i]); err == nil {
			paths[i] = absolute
		}
	}
	return paths
}

// DialCluster connects, and makes sure that the cluster answers and has the namespace.
func DialCluster(ctx context.Context, options client.Options) (*Connection, error) {
	ctx, cancel := context.WithTimeout(ctx, clusterPatience)
	defer cancel()
	dialled, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the Temporal cluster at %s: %w", options.HostPort, err)
	}
	_, err = dialled.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: options.Namespace})
	if _, missing := errors.AsType[*serviceerror.NamespaceNotFound](err); missing {
		err = fmt.Errorf("the Temporal cluster at %s has no namespace %q; set TEMPORAL_NAMESPACE, or create it", options.HostPort, options.Namespace)
	} else if err != nil {
		err = fmt.Errorf("the Temporal cluster at %s refuses the namespace %q: %w", options.HostPort, options.Namespace, err)
	}
	if err != nil {
		dialled.Close()
		return nil, err
	}
	return &Connection{Client: dialled, Options: options, outside: true}, nil
}

// IsServed reports whether a worker has asked for the workflow tasks of a queue of late.
func (c *Connection) IsServed(ctx context.Context, queue string) (bool, error) {
	// One poll lasts a minute. A cluster takes a moment to hear from a worker when either has just started.
	const lately, moment = 90 * time.Second, 3 * time.Second
	for began, stalls := time.Now(), 0; ; time.Sleep(100 * time.Millisecond) {
		described, err := c.DescribeTaskQueue(ctx, queue, enums.TASK_QUEUE_TYPE_WORKFLOW)
		if _, stalled := errors.AsType[*serviceerror.DeadlineExceeded](err); stalled && stalls == 0 { // as while its services find each other
			stalls++
			continue
		}
		for _, poller := range described.GetPollers() {
			if time.Since(poller.GetLastAccessTime().AsTime()) < lately {
				return true, nil
			}
		}
		if err != nil {
			return false, fmt.Errorf("ask the Temporal cluster at %s for its workers: %w", c.Options.HostPort, err)
		} else if time.Since(began) > moment {
			return false, nil
		}
	}
}

// HasKeywords reports whether search attributes of these names are registered. The engine's own server has them.
func (c *Connection) HasKeywords(ctx context.Context, names []string) bool {
	if !c.outside {
		return true
	}
	listed, _ := c.OperatorService().ListSearchAttributes(ctx, &operatorservice.ListSearchAttributesRequest{Namespace: c.Options.Namespace}) // they are optional
	return !slices.ContainsFunc(names, func(name string) bool { return listed.GetCustomAttributes()[name] != enums.INDEXED_VALUE_TYPE_KEYWORD })
}

// IsPassing reports whether a call has failed as calls do while a cluster restarts.
func IsPassing(err error) bool {
	_, unavailable := errors.AsType[*serviceerror.Unavailable](err)
	_, late := errors.AsType[*serviceerror.DeadlineExceeded](err)
	return unavailable || late || errors.Is(err, context.DeadlineExceeded) // the last is how the SDK gives up on a history
}

// IsUnanswered reports whether a query has failed as it does when no worker takes it.
func IsUnanswered(err error) bool {
	_, late := errors.AsType[*serviceerror.DeadlineExceeded](err)
	_, noPoller := errors.AsType[*serviceerror.FailedPrecondition](err)
	_, cut := errors.AsType[*serviceerror.Canceled](err)
	return late || noPoller || cut || errors.Is(err, context.DeadlineExceeded)
}

// CheckReachable fails if the cluster itself does not answer.
func (c *Connection) CheckReachable(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, clusterPatience)
	defer cancel()
	if _, err := c.CheckHealth(ctx, &client.CheckHealthRequest{}); err != nil {
		return fmt.Errorf("cannot reach the Temporal cluster at %s: %w", c.Options.HostPort, err)
	}
	return nil
}
