package git

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

func emptyRepo(t *testing.T, env ...string) Repo {
	t.Helper()
	checkout, err := Init(t.Context(), t.TempDir(), append(env, "PATH="+os.Getenv("PATH"), "HOME="+t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"))
	if err != nil {
		t.Fatal(err)
	}
	return checkout.Repo
}

func TestAFailureDoesNotShowTheLoginInARemotesAddress(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	repo, host := emptyRepo(t), server.Listener.Addr().String()
	for _, login := range []string{"the-s3cret", "me:the-s3cret", "the%2Bs3cret", "the-s3cret:"} {
		err := repo.Fetch(t.Context(), "http://"+login+"@"+host+"/r.git", "refs/a/*:refs/a/*")
		if err == nil || strings.Contains(err.Error(), "s3cret") || !strings.Contains(err.Error(), host) {
			t.Errorf("with the login %s: %v", login, err)
		}
	}
}

func TestASilentRemoteIsGivenUp(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	err := emptyRepo(t, "GIT_HTTP_LOW_SPEED_TIME=1").Fetch(t.Context(), server.URL+"/r.git", "refs/a/*:refs/a/*")
	if err == nil || !strings.Contains(err.Error(), "too slow") {
		t.Errorf("got %v", err)
	}
}
