package access

import (
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/internal/sqldb"
)

const password = "correct horse"

var (
	home, away = netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")
	finance    = User{Name: "finance", Role: Viewer, Network: 7}
)

// onBoth runs a test on each database, with one user and a clock that it moves.
func onBoth(t *testing.T, test func(t *testing.T, d *Directory, pass func(time.Duration))) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		d, err := Open(t.Context(), source)
		require.NoError(t, err)
		defer d.Close()
		now := time.Now().Truncate(time.Second)
		d.now = func() time.Time { return now }
		require.NoError(t, d.Add(t.Context(), finance))
		test(t, d, func(by time.Duration) { now = now.Add(by) })
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func failure[T any](_ T, err error) error { return err }

func TestASecretIsGoodForOneThingUntilItEnds(t *testing.T) {
	onBoth(t, func(t *testing.T, d *Directory, pass func(time.Duration)) {
		ctx := t.Context()
		session, invitation := must(d.StartSession(ctx, "Finance")), must(d.Invite(ctx, "finance"))
		lasting, brief := must(d.CreateToken(ctx, "finance", "", 0)), must(d.CreateToken(ctx, "finance", "brief", time.Hour))
		assert.Equal(t, finance, must(d.SessionUser(ctx, session)))
		assert.Equal(t, finance, must(d.TokenUser(ctx, brief)))
		assert.ErrorIs(t, failure(d.TokenUser(ctx, session)), ErrUnknown)
		assert.ErrorIs(t, failure(d.SessionUser(ctx, invitation)), ErrUnknown)
		assert.ErrorIs(t, failure(d.Accept(ctx, lasting, password)), ErrUnknown)

		pass(SessionLife)
		assert.ErrorIs(t, failure(d.SessionUser(ctx, session)), ErrUnknown)
		assert.ErrorIs(t, failure(d.Invited(ctx, invitation)), ErrUnknown)
		assert.ErrorIs(t, failure(d.TokenUser(ctx, brief)), ErrUnknown)

		promoted := User{Name: "finance", Role: Operator}
		require.NoError(t, d.Change(ctx, promoted))
		assert.Equal(t, promoted, must(d.TokenUser(ctx, lasting)))
		tokens := must(d.Tokens(ctx, ""))
		require.Len(t, tokens, 1)
		assert.Error(t, d.RevokeToken(ctx, "another", tokens[0].ID))
		require.NoError(t, d.RevokeToken(ctx, "finance", tokens[0].ID))
		assert.ErrorIs(t, failure(d.TokenUser(ctx, lasting)), ErrUnknown)

		orphan := must(d.CreateToken(ctx, "finance", "", 0))
		require.NoError(t, d.Remove(ctx, "finance"))
		require.NoError(t, d.Add(ctx, finance))
		assert.ErrorIs(t, failure(d.TokenUser(ctx, orphan)), ErrUnknown, "a namesake inherits nothing")
	})
}

func TestNoSecretIsStored(t *testing.T) {
	onBoth(t, func(t *testing.T, d *Directory, _ func(time.Duration)) {
		ctx := t.Context()
		require.NoError(t, d.SetPassword(ctx, "finance", password))
		assert.ErrorIs(t, d.CheckPassword(ctx, password, "", home), ErrWrongPassword, "typed in the wrong field")
		secrets := []string{password, must(d.StartSession(ctx, "finance")), must(d.Invite(ctx, "finance")), must(d.CreateToken(ctx, "finance", "", 0))}
		var stored string
		require.NoError(t, d.db.QueryRowContext(ctx, `SELECT group_concat(x) FROM (SELECT password x FROM access_users
			UNION ALL SELECT hash FROM access_credentials UNION ALL SELECT subject FROM access_attempts) everything`).Scan(&stored))
		assert.Contains(t, stored, "$2a$")
		for _, secret := range secrets {
			assert.NotContains(t, stored, secret)
		}
	})
}

func TestConsolesThatStartTogetherAllGetAWayIn(t *testing.T) {
	onBoth(t, func(t *testing.T, d *Directory, _ func(time.Duration)) {
		for range 5 {
			var consoles sync.WaitGroup
			for range 8 {
				consoles.Go(func() {
					secret, err := d.FirstWayIn(t.Context())
					assert.NoError(t, err)
					assert.NotEmpty(t, secret)
				})
			}
			consoles.Wait()
			assert.ElementsMatch(t, []User{{Name: firstOperator, Role: Operator}, finance}, must(d.Users(t.Context())))
			require.NoError(t, d.Remove(t.Context(), firstOperator))
		}
	})
}

func TestTheFirstWayInWorksOnceAndEndsWithTheFirstOperator(t *testing.T) {
	onBoth(t, func(t *testing.T, d *Directory, _ func(time.Duration)) {
		ctx := t.Context()
		unused, secret := must(d.FirstWayIn(ctx)), must(d.FirstWayIn(ctx))
		assert.ErrorIs(t, failure(d.Invited(ctx, unused)), ErrUnknown)
		assert.ErrorContains(t, failure(d.Accept(ctx, secret, "short")), "at least 10")

		var accepted atomic.Int32
		var racers sync.WaitGroup
		for range 4 {
			racers.Go(func() {
				if failure(d.Accept(ctx, secret, password)) == nil {
					accepted.Add(1)
				}
			})
		}
		racers.Wait()
		assert.EqualValues(t, 1, accepted.Load())
		assert.NoError(t, d.CheckPassword(ctx, "Admin ", password, home))
		assert.Empty(t, must(d.FirstWayIn(ctx)))
	})
}

func TestWrongPasswordsAreThrottledWithoutLockingTheUserOut(t *testing.T) {
	onBoth(t, func(t *testing.T, d *Directory, pass func(time.Duration)) {
		ctx := t.Context()
		assert.ErrorIs(t, d.CheckPassword(ctx, "finance", "", away), ErrWrongPassword, "before there is one")
		session, longest := must(d.StartSession(ctx, "finance")), strings.Repeat("x", maxPassword)
		require.NoError(t, d.SetPassword(ctx, "finance", longest))
		assert.ErrorIs(t, failure(d.SessionUser(ctx, session)), ErrUnknown)

		var looked atomic.Int32
		var guessers sync.WaitGroup
		for i := range 60 {
			guessers.Go(func() {
				if err := d.CheckPassword(ctx, "finance", fmt.Sprint(longest, i), home); assert.Error(t, err) && err == ErrWrongPassword { //nolint:errorlint // it is never wrapped
					looked.Add(1)
				}
			})
		}
		guessers.Wait()
		assert.EqualValues(t, 5, looked.Load())
		assert.Equal(t, ThrottledError{throttleWindow}, d.CheckPassword(ctx, "finance", longest, home))
		assert.NoError(t, d.CheckPassword(ctx, "finance", longest, away))
		pass(throttleWindow)
		assert.NoError(t, d.CheckPassword(ctx, "finance", longest, home))
	})
}

func TestAUserHasOneNameAndTheNetworkThatFitsTheRole(t *testing.T) {
	onBoth(t, func(t *testing.T, d *Directory, _ func(time.Duration)) {
		for problem, user := range map[string]User{
			"already":              {Name: "FINANCE", Role: Operator},
			"not a user name":      {Name: "a/b", Role: Operator},
			"belongs to none":      {Name: "a", Role: Operator, Network: 1},
			"belongs to a network": {Name: "a", Role: Trafficker},
			"needs a role":         {Name: "a", Network: 1},
		} {
			assert.ErrorContains(t, d.Add(t.Context(), user), problem)
		}
		assert.Equal(t, []User{finance}, must(d.Users(t.Context())))
	})
}
