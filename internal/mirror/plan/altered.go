package plan

import "github.com/reflector/reflector/internal/mirror/rules"

// AlteredWrite is a write whose data a mutating webhook changed on the way in.
type AlteredWrite struct {
	Sent, Stored Digest
	Keys         []string
}

// skipAlteredRepeat cancels a write that would only repeat an altered one, and so come out the same.
func skipAlteredRepeat(w World, d Decision) Decision {
	if w.Altered == nil || d.Action != Update && d.Action != Replace || d.ChangesMetadata {
		return d
	}
	have, want := d.Current.Body, d.Desired.Body
	last, ok := w.Altered(d.Mirror)
	if !ok || last.Sent != want.Digest || last.Stored != have.Digest || want.Type != have.Type || have.Digest == last.Sent {
		return d
	}
	d.Action = None
	return d.block(rules.Problem{
		Reason: rules.AlteredByAdmission, Cause: "a mutating webhook or policy changes the key " + Enumerate(last.Keys) + " of the mirror, so that is not what the source gives",
		Fix: "exempt the mirror from it, and then change the data of the mirror or its source, to have it written again",
	})
}
