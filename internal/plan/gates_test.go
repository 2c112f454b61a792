package plan

import "testing"

func TestTheSecretsGateIsSwitchedInAnyCase(t *testing.T) {
	for word, allowed := range map[string]bool{"true": false, "True": false, "ON": false, "false": true, "False": true, "OFF": true} {
		if set, err := ParseGates(ProjectFile, []byte("gates: {secrets: "+word+"}")); err != nil || set.AllowSecrets != allowed {
			t.Errorf("%s: got %+v, %v", word, set, err)
		}
	}
}
