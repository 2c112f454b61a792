package server

import (
	"errors"
	"net/url"
	"os"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/server/common/config"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/types/known/durationpb"

	"lanes/internal/engine"
	"lanes/internal/statefile"
)

// retention is how long closed runs stay in Temporal. Its default is one day.
const retention = 100 * 365 * 24 * time.Hour

func connection(path string, pragmas map[string]string) *config.SQL {
	// The plugin puts the name into a URI as it is, where a # or ? would cut it short.
	return &config.SQL{PluginName: sqliteplugin.PluginName, DatabaseName: (&url.URL{Path: path}).EscapedPath(), ConnectAttributes: pragmas}
}

// createDatabase makes the database if there is none. It builds it under
// another name, so that a crash cannot leave half a schema to be taken for a whole one.
func createDatabase(path string, keywords []string) error {
	if statefile.Exists(path) {
		return nil
	}
	draft := path + ".new"
	// A write-ahead log from a database that was removed would be applied to the new one.
	if err := errors.Join(os.RemoveAll(draft), os.RemoveAll(path+"-wal"), os.RemoveAll(path+"-shm")); err != nil {
		return err
	}
	sql := connection(draft, map[string]string{"journal_mode": "off", "synchronous": "off"})
	if err := sqlite.SetupSchema(sql); err != nil {
		return err
	}
	attributes := map[string]enums.IndexedValueType{}
	for _, name := range keywords {
		attributes[name] = enums.INDEXED_VALUE_TYPE_KEYWORD
	}
	namespace, err := sqlite.NewNamespaceConfig(clusterName, engine.Namespace, false, attributes)
	if err != nil {
		return err
	}
	namespace.Detail.Config.Retention = durationpb.New(retention)
	if err := sqlite.CreateNamespaces(sql, namespace); err != nil {
		return err
	}
	// Written out as a copy, because the plugin never closes the draft.
	content, err := os.ReadFile(draft)
	if err != nil {
		return err
	}
	if err := statefile.WriteBytes(path, content); err != nil {
		return err
	}
	return os.Remove(draft)
}
