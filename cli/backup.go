package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"tarn/kernel"
	"tarn/lakehouse"
	"tarn/lakehouse/backup"
	"tarn/lakehouse/objstore"
)

func backupCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:     "backup FILE",
		Short:   "Write the home's tables, checkpoints, notebooks and volumes to one file",
		Long:    "Write the home's tables, checkpoints, notebooks and volumes to one file. The server and updates may keep running.",
		Example: "  tarn backup tarn.tar.gz",
		Args:    arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if _, err := os.Stat(filepath.Join(g.home, "lake.db")); err != nil {
				return fmt.Errorf("%s is not a home of Tarn: %w", g.home, err)
			}
			return g.withSession(command.Context(), func(session *kernel.Session) error {
				size, err := backup.Write(command.Context(), session.Engine().Lake, args[0])
				if err == nil {
					fmt.Printf("Backed up %d files (%s) to %s.\n", size.Files, humanize.IBytes(uint64(size.Bytes)), args[0])
				}
				return err
			})
		},
	}
}

func restoreCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:     "restore FILE",
		Short:   "Make a new home from a backup",
		Long:    "Make a new home from a backup. The home must be missing or empty. The tables go to --warehouse.",
		Example: "  tarn restore tarn.tar.gz --home /srv/tarn",
		Args:    arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			size, err := backup.Restore(ctx, args[0], lakehouse.Options{Home: g.home, Warehouse: g.warehouse, S3: objstore.S3FromEnv(os.Getenv)})
			if err != nil {
				return err
			}
			fmt.Printf("Restored %d files (%s) to %s.\n", size.Files, humanize.IBytes(uint64(size.Bytes)), g.home)
			return g.withSession(ctx, func(session *kernel.Session) error { return session.Engine().Tables.Relocate(ctx) })
		},
	}
}
