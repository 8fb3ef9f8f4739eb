package access

import (
	"context"
	"database/sql"
	"regexp"
	"strings"
	"sync"

	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/internal/sqldb"
)

// User is a person or a program that may use the console.
type User struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Network is the one that the user belongs to, or 0 for an operator.
	Network     int64 `json:"network_id,omitzero"`
	HasPassword bool  `json:"has_password"`
}

// namePattern takes milliseconds to compile, which every command would pay as it starts.
var namePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN][\pL\pN._@+'-]{0,59}$`) })

// foldName gives the one spelling of a name, as phones capitalise what is typed.
func foldName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func (u User) check() error {
	switch {
	case !namePattern().MatchString(u.Name):
		return refusef("%s is not a user name: use up to 60 letters, digits and . _ @ + ' -", sheet.Quote(u.Name))
	case u.Role == Nobody:
		return refusef("a user needs a role")
	case u.Role == Operator && u.Network != 0:
		return refusef("an operator sees every network, and so belongs to none")
	case u.Role != Operator && u.Network <= 0:
		return refusef("a %s belongs to a network: name one", u.Role)
	}
	return nil
}

func errNoUser(name string) error { return refusef("there is no user %s", sheet.Quote(name)) }

// Add adds a user, who has no password yet.
func (d *Directory) Add(ctx context.Context, u User) error {
	u.Name = foldName(u.Name)
	if err := u.check(); err != nil {
		return err
	}
	return d.execOne(ctx, refusef("there is a user %s already", sheet.Quote(u.Name)),
		d.db.InsertIfNew()+` INTO access_users (name, role, network_id, password) VALUES (?, ?, ?, '')`, u.Name, u.Role.String(), u.Network)
}

// Change gives a user another role or network, which holds from the next request.
func (d *Directory) Change(ctx context.Context, u User) error {
	u.Name = foldName(u.Name)
	if err := u.check(); err != nil {
		return err
	}
	return d.execOne(ctx, errNoUser(u.Name), `UPDATE access_users SET role = ?, network_id = ? WHERE name = ?`, u.Role.String(), u.Network, u.Name)
}

// Remove removes a user, with every session, token and invitation.
func (d *Directory) Remove(ctx context.Context, name string) error {
	u, err := d.User(ctx, name)
	if err != nil {
		return err
	}
	return d.db.Write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM access_users WHERE name = ?`, u.Name); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM access_credentials WHERE user_name = ?`, u.Name)
		return err
	})
}

// User returns the user of a name.
func (d *Directory) User(ctx context.Context, name string) (User, error) {
	return d.oneUser(ctx, errNoUser(name), `name = ?`, foldName(name))
}

// Users returns every user, in order of name.
func (d *Directory) Users(ctx context.Context) ([]User, error) { return d.users(ctx, `1 = 1`) }

func (d *Directory) oneUser(ctx context.Context, ifNone error, where string, args ...any) (User, error) {
	switch users, err := d.users(ctx, where, args...); {
	case err != nil:
		return User{}, err
	case len(users) == 0:
		return User{}, ifNone
	default:
		return users[0], nil
	}
}

func (d *Directory) users(ctx context.Context, where string, args ...any) (users []User, _ error) {
	var u User
	var role string
	query := `SELECT name, role, network_id, password <> '' FROM access_users WHERE ` + where + ` ORDER BY name`
	err := sqldb.Each(ctx, d.db, query, args, []any{&u.Name, &role, &u.Network, &u.HasPassword}, func() (err error) {
		u.Role, err = ParseRole(role)
		users = append(users, u)
		return err
	})
	return users, err
}
