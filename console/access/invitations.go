package access

import (
	"context"
	"errors"
	"slices"
	"time"
)

const (
	// InvitationLife is how long an invitation waits to be used.
	InvitationLife = 3 * 24 * time.Hour
	firstOperator  = "admin"
)

// Invite returns a secret with which a user can choose a password, once. It
// takes the place of any earlier one.
func (d *Directory) Invite(ctx context.Context, name string) (string, error) {
	if _, err := d.db.ExecContext(ctx, `DELETE FROM access_credentials WHERE user_name = ? AND kind = ?`, foldName(name), string(invitation)); err != nil {
		return "", err
	}
	return d.issue(ctx, invitation, name, "", InvitationLife)
}

// Invited returns whom an invitation is for.
func (d *Directory) Invited(ctx context.Context, secret string) (User, error) {
	return d.holder(ctx, invitation, secret)
}

// Accept spends an invitation on a new password. A refused password spends nothing.
func (d *Directory) Accept(ctx context.Context, secret, password string) (User, error) {
	u, err := d.Invited(ctx, secret)
	if err != nil {
		return User{}, err
	}
	if err := CheckNewPassword(password); err != nil {
		return User{}, err
	}
	if err := d.spend(ctx, invitation, secret); err != nil {
		return User{}, err
	}
	return u, d.SetPassword(ctx, u.Name, password)
}

// FirstWayIn returns an invitation for the operator "admin", whom it adds, as long
// as nobody has set up an operator. Afterwards it returns "".
func (d *Directory) FirstWayIn(ctx context.Context) (string, error) {
	users, err := d.Users(ctx)
	if err != nil {
		return "", err
	}
	waiting := User{Name: firstOperator, Role: Operator}
	if slices.ContainsFunc(users, func(u User) bool { return u != waiting && (u.Role == Operator || u.Name == firstOperator) }) {
		return "", nil
	}
	if !slices.Contains(users, waiting) {
		// A refusal says that another console, starting at the same time, was first.
		if err := d.Add(ctx, waiting); err != nil && !errors.As(err, new(RefusedError)) {
			return "", err
		}
	}
	return d.Invite(ctx, firstOperator)
}
