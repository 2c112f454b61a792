package ui

import (
	"context"
	"path"
	"reflect"
	"regexp"
	"strings"
	"sync"

	"go.temporal.io/api/serviceerror"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"lanes/internal/client"
)

// reading matches the calls that change nothing. The UI's own check goes by the URL, of which a workflow's id is part.
var reading = regexp.MustCompile(`^(Get|List|Describe|Count|Query)[A-Z]`)

// relay gives a connection that dials nothing, and hands each call to the client's own. So the
// UI reaches what the commands reach, with their credentials, and follows an engine that restarts.
func relay(c *client.Client) (*grpc.ClientConn, error) {
	var mu sync.Mutex
	pass := func(ctx context.Context, method string, request, reply any, _ *grpc.ClientConn, _ grpc.UnaryInvoker, _ ...grpc.CallOption) error {
		mu.Lock()
		temporal, _, err := c.Temporal(ctx)
		mu.Unlock()
		if err != nil {
			return status.Error(codes.Unavailable, err.Error())
		}
		service, name := path.Split(method)
		call := reflect.ValueOf(temporal.WorkflowService()).MethodByName(name)
		if strings.HasSuffix(service, ".OperatorService/") {
			call = reflect.ValueOf(temporal.OperatorService()).MethodByName(name)
		}
		if !call.IsValid() || !reading.MatchString(name) {
			return status.Error(codes.PermissionDenied, "this UI is read-only")
		}
		ctx = metadata.NewOutgoingContext(ctx, nil) // the browser's headers, with its cookie, stay here
		results := call.Call([]reflect.Value{reflect.ValueOf(ctx), reflect.ValueOf(request)})
		if err, failed := results[1].Interface().(error); failed {
			return serviceerror.ToStatus(err).Err()
		}
		proto.Merge(reply.(proto.Message), results[0].Interface().(proto.Message))
		return nil
	}
	return grpc.NewClient("passthrough:relay", grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithUnaryInterceptor(pass))
}
