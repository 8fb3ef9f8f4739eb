package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/jobs/compact"
)

func logsCompactCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "compact",
		Short: "Join the small log files of closed hours into few",
		Long: `Join the small log files of closed hours into few, as housekeeping does every hour.
No figure changes and nothing is redone. Housekeeping deletes the old files later.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			index, err := app.openArrivals(cmd.Context())
			if err != nil {
				return err
			}
			defer index.Close()
			result, err := compact.Run(cmd.Context(), app.files, index, time.Now().Add(-app.config.Warehouse.ExpireAfter))
			fmt.Fprintln(cmd.OutOrStdout(), result)
			return err
		},
	}
}
