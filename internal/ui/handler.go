// Package ui serves Temporal's Web UI to one user, read-only, from a process in the background.
package ui

import (
	"io"
	"io/fs"
	"net/http"

	"github.com/labstack/echo/v4"
	"github.com/temporalio/ui-server/v2/server/api"
	"github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/route"
	webui "github.com/temporalio/ui-server/v2/ui"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
)

// contentPolicy keeps a page from loading anything from elsewhere, whatever text it shows.
// The pages' own policies, which hold too, are stricter about scripts.
const contentPolicy = "default-src 'self' data: blob: 'unsafe-inline'; object-src 'none'; frame-ancestors 'self'; form-action 'self'"

// pages mounts the UI's routes. Its own server would listen on a port that no guard stands before.
func pages(conn *grpc.ClientConn, namespace string) (http.Handler, error) {
	settings, err := config.NewConfigProviderWithRefresh(&config.Config{
		DefaultNamespace: namespace, EnableUI: true, DisableWriteActions: true, DisableNewsFetch: true, NavCollapsedByDefault: true,
	})
	if err != nil {
		return nil, err
	}
	assets, err := webui.Assets()
	if err == nil {
		assets, err = fs.Sub(assets, "local")
	}
	if err != nil {
		return nil, err
	}
	e := echo.New()
	e.Logger.SetOutput(io.Discard)
	e.Use(secure)
	// route.SetAPIRoutes would dial by itself, with keys from files only.
	calls := e.Group("/api/v1", route.DisableWriteMiddleware(settings))
	calls.GET("/settings", api.GetSettings(settings))
	calls.GET("/ui-extensions", api.GetUIExtensions(settings, nil))
	calls.GET(api.WorkflowRawHistoryUrl, api.WorkflowRawHistoryHandler(workflowservice.NewWorkflowServiceClient(conn)))
	calls.Any("/*", api.TemporalAPIHandler(settings, nil, conn))
	route.SetRenderRoute(e, "/")
	return e, route.SetUIRoutes(e, "", assets, settings)
}

func secure(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		c.Response().Before(func() { // a route may set a policy of its own, and so replace an earlier one
			header := c.Response().Header()
			header.Add("Content-Security-Policy", contentPolicy)
			header.Set("X-Content-Type-Options", "nosniff")
			header.Set("Referrer-Policy", "no-referrer")
		})
		return next(c)
	}
}
