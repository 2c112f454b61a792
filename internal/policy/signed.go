package policy

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	scheme      = "hmac-sha256"
	humanPrefix = "human:"
)

// What a person can decide at a gate.
const (
	Approve = "approve"
	Decline = "decline"
	Revise  = "revise"
)

// Authorization is the signature of a record.
type Authorization struct {
	Scheme    string `json:"scheme"`
	KeyID     string `json:"key_id"`
	Signature string `json:"signature"`
}

// Signed is a person's decision about one action at one gate.
type Signed struct {
	Gate     string `json:"gate"`
	Actor    string `json:"actor"`
	Decision string `json:"decision"`
	// Timestamp stays text because the signature covers its spelling.
	Timestamp     string        `json:"timestamp"`
	Rationale     string        `json:"rationale"`
	ActionHash    string        `json:"affected_action_hash"`
	Authorization Authorization `json:"authorization"`
}

// Override is a person's leave to raise one limit for one action.
type Override struct {
	Limit string `json:"limit"`
	Value int64  `json:"value"`
	// Observed is the metric when this was signed. The signature tells 5 from 5.0.
	Observed      json.Number   `json:"observed_value"`
	Reason        string        `json:"reason"`
	Actor         string        `json:"actor"`
	Timestamp     string        `json:"timestamp"`
	ActionHash    string        `json:"affected_action_hash"`
	Authorization Authorization `json:"authorization"`
}

// signedRecord is a Signed or an Override.
type signedRecord interface {
	seal() seal
	check(label string) error
}

// seal is what both kinds of record have.
type seal struct {
	actor, timestamp, actionHash string
	Authorization
}

func (s Signed) seal() seal   { return seal{s.Actor, s.Timestamp, s.ActionHash, s.Authorization} }
func (o Override) seal() seal { return seal{o.Actor, o.Timestamp, o.ActionHash, o.Authorization} }

func (s Signed) check(label string) error {
	if choices := []string{Approve, Decline, Revise}; !slices.Contains(choices, s.Decision) {
		return fmt.Errorf("%s.decision must be one of: %s", label, join(choices))
	}
	if strings.TrimSpace(s.Gate) == "" || strings.TrimSpace(s.Rationale) == "" {
		return fmt.Errorf("%s needs a gate and a rationale", label)
	}
	return s.seal().check(label)
}

func (o Override) check(label string) error {
	if !slices.ContainsFunc(rules(&Limits{}, &Checkpoint{}), o.raises) {
		return fmt.Errorf("%s.limit is not the name of a limit", label)
	}
	return o.seal().check(label)
}

func (o Override) raises(r rule) bool { return r.limitName == o.Limit }

func (s seal) check(label string) error {
	if id, human := strings.CutPrefix(s.actor, humanPrefix); !human || !isKeyID(id) {
		return fmt.Errorf("%s.actor must be in the human: namespace, as human:KEY_ID", label)
	}
	if _, err := parseTime(label+".timestamp", s.timestamp); err != nil {
		return err
	}
	if err := checkHash(label+".affected_action_hash", s.actionHash); err != nil {
		return err
	}
	if s.Scheme != scheme {
		return fmt.Errorf("%s.authorization.scheme must be %s", label, scheme)
	}
	return checkHash(label+".authorization.signature", s.Signature)
}

// Sign records a decision with the first of keys, by id, that the policy pins.
// The decision is Approve, Decline or Revise, and no argument may be blank.
func (p *Policy) Sign(keys Keys, gate, decision, actionHash, rationale string, at time.Time) (Signed, error) {
	id, err := p.signer(keys)
	if err != nil {
		return Signed{}, err
	}
	s := Signed{Gate: gate, Actor: humanPrefix + id, Decision: decision, Timestamp: formatTime(at), Rationale: rationale, ActionHash: actionHash}
	signature, err := sign(s, keys[id])
	if err != nil {
		return Signed{}, err
	}
	s.Authorization = Authorization{Scheme: scheme, KeyID: id, Signature: signature}
	if err := s.check("the decision"); err != nil {
		return Signed{}, err
	}
	return s, nil
}

func (p *Policy) signer(keys Keys) (string, error) {
	pinned := slices.Sorted(maps.Keys(p.KeyHashes))
	if len(pinned) == 0 {
		return "", fmt.Errorf("the policy %s pins no key to sign with", p.ID)
	}
	problem := fmt.Errorf("the policy %s wants a signature, and %s has none of its keys (%s)", p.ID, KeysVariable, join(pinned))
	for _, id := range pinned {
		if err := p.checkKey(id, keys); err == nil {
			return id, nil
		} else if keys[id] != "" {
			problem = err
		}
	}
	return "", problem
}

func (p *Policy) checkKey(id string, keys Keys) error {
	switch pin, pinned := p.KeyHashes[id]; {
	case !pinned:
		return fmt.Errorf("the key %q is not authorized by the canonical policy", id)
	case keys[id] == "":
		return fmt.Errorf("no configured human authorization key %q; put it in %s", id, KeysVariable)
	case !hmac.Equal([]byte(sha256Hex([]byte(keys[id]))), []byte(pin)):
		return fmt.Errorf("the secret for %q in %s does not match the hash that the policy pins", id, KeysVariable)
	}
	return nil
}

// Verify reports why a decision is not one that the holder of a pinned key signed.
// To refuse a replay, the caller also compares Gate and ActionHash with what is pending.
func (p *Policy) Verify(s Signed, keys Keys) error {
	if err := s.check("the decision"); err != nil {
		return err
	}
	return p.verify(s, keys)
}

func (p *Policy) verify(record signedRecord, keys Keys) error {
	s := record.seal()
	if s.actor != humanPrefix+s.KeyID {
		return errors.New("actor must match authorization.key_id, as human:KEY_ID")
	}
	if err := p.checkKey(s.KeyID, keys); err != nil {
		return err
	}
	signature, err := sign(record, keys[s.KeyID])
	if err == nil && !hmac.Equal([]byte(signature), []byte(s.Signature)) {
		return errors.New("invalid human authorization signature: the record was altered, or signed with another key")
	}
	return err
}

// sign gives the HMAC of a record's canonical JSON, less its authorization.
func sign(record signedRecord, secret string) (string, error) {
	fields, err := toObject(record)
	if err != nil {
		return "", err
	}
	delete(fields, "authorization")
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(canonical(fields))
	return hex.EncodeToString(mac.Sum(nil)), nil
}
