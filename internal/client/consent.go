package client

import (
	"lanes/internal/plan"
	"lanes/internal/record"
	"lanes/internal/settings"
)

// consent is how a run comes to be approved without a question, in the words of the record.
type consent string

const (
	noConsent        consent = ""
	consentByFlag    consent = "--yes"
	consentBySetting consent = "delegation_policy: auto"
)

// consent goes by the flags for this run, and then by the settings, which a project can only make stricter.
func (c *Client) consent(yes, ask bool, project plan.Project) consent {
	switch {
	case yes:
		return consentByFlag
	case !ask && project.DelegationPolicy == "" && c.Settings.DelegationPolicy == settings.Auto:
		return consentBySetting
	}
	return noConsent
}

// approval gives nil if a person has to be asked.
func (c *Client) approval(digest string, given consent) *record.Authorization {
	if given == noConsent {
		return nil
	}
	return c.authorization(digest, record.Approve, string(given))
}
