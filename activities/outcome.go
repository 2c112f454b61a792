package activities

import (
	"errors"

	"go.temporal.io/sdk/temporal"
)

// NotSuccess ends an activity or workflow that did its job, with an outcome that Temporal is not to show as green.
func NotSuccess(message, kind string, details ...any) error {
	return temporal.NewApplicationErrorWithOptions(message, kind, temporal.ApplicationErrorOptions{
		NonRetryable: true, Details: details, Category: temporal.ApplicationErrorCategoryBenign,
	})
}

// IsOutcome reports whether err is a NotSuccess, and decodes its details.
func IsOutcome(err error, details ...any) bool {
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	return ok && failure.Category() == temporal.ApplicationErrorCategoryBenign && (details == nil || failure.Details(details...) == nil)
}
