package ui

import (
	"crypto/subtle"
	"net"
	"net/http"
	"strings"
)

const tokenParameter = "token"

// guard admits only a browser that was given the printed address. The Host check
// stops a name that has been rebound to loopback, and the origin check another site's forms.
func guard(at Site, next http.Handler) http.Handler {
	_, port, _ := net.SplitHostPort(at.Host)
	cookieName := "lanes-ui-" + port // browsers do not keep cookies apart by port
	isToken := func(given string) bool { return subtle.ConstantTimeCompare([]byte(given), []byte(at.Token)) == 1 }
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		switch cookie, err := r.Cookie(cookieName); {
		case r.Host != at.Host:
			http.Error(w, "This page answers only at "+at.Host+".", http.StatusForbidden)
		case isToken(query.Get(tokenParameter)):
			http.SetCookie(w, &http.Cookie{Name: cookieName, Value: at.Token, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode})
			query.Del(tokenParameter)
			http.Redirect(w, r, strings.TrimSuffix("http://"+at.Host+r.URL.EscapedPath()+"?"+query.Encode(), "?"), http.StatusSeeOther)
		case err == nil && isToken(cookie.Value):
			next.ServeHTTP(w, r)
		default:
			http.Error(w, "Open the address that `lanes ui` prints.", http.StatusUnauthorized)
		}
	}))
}
