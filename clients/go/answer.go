package clockwarden

import (
	"encoding/json"
	"math"
	"time"
)

// An answer is what a guard uses of the agent's.
type answer struct {
	safe    bool
	state   State
	reasons []Reason
	epoch   string
	// It is negative if it is not known.
	errorBound                    time.Duration
	slewPpm                       float64
	holdoverRemaining, retryAfter time.Duration
}

// parseAnswer gives nil for all but a whole verdict that agrees with itself.
func parseAnswer(text []byte) *answer {
	var body struct {
		Version float64
		Safe    *bool
		State   State
		Epoch   *string
		Reasons []struct{ Code, Message *string }
		// A number that is of the wrong type is only unknown.
		ErrorBoundMs, SlewPpm, HoldoverRemainingMs, RetryAfterMs any
	}
	if json.Unmarshal(text, &body) != nil || body.Version != 1 || body.Safe == nil || body.Epoch == nil || body.Reasons == nil {
		return nil
	}
	a := answer{
		safe:              *body.Safe,
		state:             body.State,
		epoch:             *body.Epoch,
		errorBound:        milliseconds(body.ErrorBoundMs, -1),
		holdoverRemaining: milliseconds(body.HoldoverRemainingMs, never),
		retryAfter:        milliseconds(body.RetryAfterMs, never),
	}
	a.slewPpm, _ = body.SlewPpm.(float64)
	for _, reason := range body.Reasons {
		if reason.Code == nil || reason.Message == nil {
			return nil
		}
		a.reasons = append(a.reasons, Reason{*reason.Code, *reason.Message})
	}
	agrees := a.state == StateOverride
	switch a.state {
	case StateOK, StateHoldover:
		agrees = a.safe
	case StateSettling, StateUntrusted, StateUnknown:
		agrees = !a.safe
	}
	if !agrees {
		return nil
	}
	return &a
}

func milliseconds(value any, unknown time.Duration) time.Duration {
	if ms, isNumber := value.(float64); isNumber && math.Abs(ms) <= float64(longestSpan.Milliseconds()) {
		return time.Duration(math.Round(ms * 1e6))
	}
	return unknown
}
