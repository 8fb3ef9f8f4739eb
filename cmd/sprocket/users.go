package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/sprocket/console/access"
	"example.com/sprocket/console/account"
	"example.com/sprocket/formats/printer"
	"example.com/sprocket/internal/sqldb"
)

// access returns the users of the home, which must be open itself.
func (a *app) access(ctx context.Context) (*access.Directory, error) {
	return openOnce(a, func() (*access.Directory, error) { return access.Open(ctx, sqldb.UsersOf(a.config)) })
}

// withUsers makes a command's body of a function that needs the home's users.
func (a *app) withUsers(open func() error, body func(*cobra.Command, *access.Directory, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := open(); err != nil {
			return err
		}
		users, err := a.access(cmd.Context())
		if err != nil {
			return err
		}
		return body(cmd, users, args)
	}
}

func usersCommand(app *app) *cobra.Command {
	invite := &cobra.Command{
		Use: "invite NAME", Short: "Print a one-time link by which a user chooses a new password", Args: cobra.ExactArgs(1),
		RunE: app.withUsers(app.openHome, app.printInvitation),
	}
	password := &cobra.Command{
		Use: "password NAME", Short: "Set a user's password from standard input, and end their sessions", Args: cobra.ExactArgs(1),
		RunE: app.withUsers(app.openHome, func(cmd *cobra.Command, users *access.Directory, args []string) error {
			password, err := readPassword(cmd)
			if err != nil {
				return err
			}
			return users.SetPassword(cmd.Context(), args[0], password)
		}),
	}
	remove := &cobra.Command{
		Use: "remove NAME", Short: "Remove a user, with every session and token", Args: cobra.ExactArgs(1),
		RunE: app.withUsers(app.openHome, func(cmd *cobra.Command, users *access.Directory, args []string) error {
			return users.Remove(cmd.Context(), args[0])
		}),
	}
	return group("users", "Manage who may use the console", usersAddCommand(app), usersListCommand(app), usersChangeCommand(app), invite, password, remove)
}

func usersAddCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "add NAME --role ROLE [--network ID]",
		Short:   "Add a user, and print a one-time link by which they choose a password",
		Example: "  sprocket users add finance --role viewer --network 2\n  sprocket users add ops --role operator",
		Args:    cobra.ExactArgs(1),
	}
	describe := app.userFlags(cmd)
	cmd.RunE = app.withUsers(app.createHome, func(cmd *cobra.Command, users *access.Directory, args []string) error {
		user, err := describe(args[0])
		if err != nil {
			return err
		}
		if err := users.Add(cmd.Context(), user); err != nil {
			return err
		}
		cmd.PrintErrf("Added %s. Pass this link on, or set a password with 'sprocket users password'.\n", user.Name)
		return app.printInvitation(cmd, users, args)
	})
	return cmd
}

func usersChangeCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "change NAME --role ROLE [--network ID]", Short: "Give a user another role or network", Args: cobra.ExactArgs(1)}
	describe := app.userFlags(cmd)
	cmd.RunE = app.withUsers(app.openHome, func(cmd *cobra.Command, users *access.Directory, args []string) error {
		user, err := describe(args[0])
		if err != nil {
			return err
		}
		return users.Change(cmd.Context(), user)
	})
	return cmd
}

// userFlags adds --role and --network, and returns a function that reads them.
func (a *app) userFlags(cmd *cobra.Command) func(name string) (access.User, error) {
	role := cmd.Flags().String("role", "", "viewer, trafficker or operator")
	network := cmd.Flags().Int64("network", 0, "`ID` of a viewer's or trafficker's network")
	_ = cmd.MarkFlagRequired("role")
	return func(name string) (user access.User, err error) {
		user.Name, user.Network = name, *network
		if user.Role, err = access.ParseRole(*role); err != nil {
			return user, misusef("--role: %w", err)
		}
		if (user.Role == access.Operator) != (user.Network == 0) {
			return user, misusef("a viewer or trafficker needs --network, and an operator takes none")
		}
		return user, a.checkNetwork(cmd.Context(), user.Network)
	}
}

func usersListCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the users", Args: cobra.NoArgs}
	format := formatFlag(cmd)
	cmd.RunE = app.withUsers(app.openHome, func(cmd *cobra.Command, users *access.Directory, _ []string) error {
		all, err := users.Users(cmd.Context())
		if err != nil {
			return err
		}
		rows := make([][]printer.Cell, len(all))
		for i, u := range all {
			if rows[i] = printer.Row(u.Name, u.Role.String(), strconv.FormatInt(u.Network, 10), strconv.FormatBool(u.HasPassword)); u.Network == 0 {
				rows[i][2] = nil
			}
		}
		return printRows(cmd.OutOrStdout(), *format, "name role #network_id #has_password", rows)
	})
	return cmd
}

func (a *app) printInvitation(cmd *cobra.Command, users *access.Directory, args []string) error {
	secret, err := users.Invite(cmd.Context(), args[0])
	if err == nil {
		_, err = fmt.Fprintln(cmd.OutOrStdout(), account.InvitationURL(a.config.Console.Origin(), secret))
	}
	return err
}

// readPassword reads a line, unseen if it is typed. A flag would show in the list of processes.
func readPassword(cmd *cobra.Command) (string, error) {
	if terminal := int(os.Stdin.Fd()); term.IsTerminal(terminal) {
		cmd.PrintErr("New password: ")
		defer cmd.PrintErrln()
		password, err := term.ReadPassword(terminal)
		return string(password), err
	}
	lines := bufio.NewScanner(os.Stdin)
	if !lines.Scan() {
		return "", errors.Join(errors.New("standard input holds no password"), lines.Err())
	}
	return lines.Text(), nil
}
