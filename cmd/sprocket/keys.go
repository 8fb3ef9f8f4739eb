package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/printer"
)

func keysCommand(app *app) *cobra.Command {
	return group("keys", "List and rotate the keys that protect beacon and click URLs", keysListCommand(app), keysRotateCommand(app))
}

func keysListCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the keys, without their secrets", Args: cobra.NoArgs}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := app.openHome(); err != nil {
			return err
		}
		c, err := app.catalog(cmd.Context())
		if err != nil {
			return err
		}
		keys, err := c.SigningKeys(cmd.Context())
		if err != nil {
			return err
		}
		now := adlog.Millis(time.Now().UnixMilli())
		rows := make([][]printer.Cell, len(keys))
		for i, key := range keys {
			status := "verifying"
			if i == keys.Signing(now) {
				status = "signing"
			}
			rows[i] = printer.Row(fmt.Sprint(key.ID), status, key.SignsFrom.Time().Format(time.RFC3339))
		}
		return printRows(cmd.OutOrStdout(), *format, "#id status signs_from", rows)
	}
	return cmd
}

func keysRotateCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "rotate",
		Short: "Add a key, which verifies at once and signs after a day",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := app.openHome(); err != nil {
				return err
			}
			c, err := app.catalog(cmd.Context())
			if err != nil {
				return err
			}
			key, err := c.RotateSigningKey(cmd.Context(), time.Now())
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "key %d signs from %s\n", key.ID, key.SignsFrom.Time().Format(time.RFC3339))
			return app.pushChange(cmd.Context(), cmd.ErrOrStderr())
		},
	}
}
