package access

import (
	"context"
	"fmt"
	"net/netip"
	"time"
)

// throttleWindow is how long wrong passwords count, from the first of them.
const throttleWindow = 15 * time.Minute

// ThrottledError refuses a login because of the wrong passwords before it.
type ThrottledError struct{ Wait time.Duration }

func (e ThrottledError) Error() string {
	return fmt.Sprintf("too many wrong passwords: try again in %d min", (e.Wait+time.Minute-1)/time.Minute)
}

// limit is how many wrong passwords a subject may give in a window.
type limit struct {
	subject string
	most    int
}

// limitsOn returns the limits on a login, narrowest first. An attempt that one
// refuses does not count towards the next, so one address cannot lock a user out
// from the others.
func limitsOn(name string, from netip.Addr) []limit {
	place := from.String()
	if from.Is6() { // a household has a whole /64
		place = netip.PrefixFrom(from.WithZone(""), 64).Masked().String()
	}
	// Hashed, as people type passwords where the name belongs.
	return []limit{{hashOf(place + " " + name), 5}, {place, 50}, {hashOf(name), 50}}
}

// countAttempt counts an attempt as wrong until it proves right, so that many at
// once cannot all slip under a limit. The counts are in the database to hold across
// restarts and consoles.
func (d *Directory) countAttempt(ctx context.Context, limits []limit) error {
	now := d.now()
	if _, err := d.db.ExecContext(ctx, `DELETE FROM access_attempts WHERE expires <= ?`, now.Unix()); err != nil {
		return err
	}
	for _, l := range limits {
		expires := now.Add(throttleWindow).Unix()
		if _, err := d.db.ExecContext(ctx, d.db.InsertIfNew()+` INTO access_attempts (subject, attempts, expires) VALUES (?, 0, ?)`, l.subject, expires); err != nil {
			return err
		}
		if err := d.db.QueryRowContext(ctx, `SELECT coalesce(max(expires), ?) FROM access_attempts WHERE subject = ?`, expires, l.subject).Scan(&expires); err != nil {
			return err
		}
		if err := d.execOne(ctx, ThrottledError{time.Unix(expires, 0).Sub(now)},
			`UPDATE access_attempts SET attempts = attempts + 1 WHERE subject = ? AND attempts < ?`, l.subject, l.most); err != nil {
			return err
		}
	}
	return nil
}

// forgiveAttempt takes back a right attempt, and the typing errors that led to it.
func (d *Directory) forgiveAttempt(ctx context.Context, limits []limit) error {
	_, err := d.db.ExecContext(ctx, `UPDATE access_attempts SET attempts = CASE subject WHEN ? THEN 0 ELSE attempts - 1 END
		WHERE subject IN (?, ?, ?) AND attempts > 0`, limits[0].subject, limits[0].subject, limits[1].subject, limits[2].subject)
	return err
}
