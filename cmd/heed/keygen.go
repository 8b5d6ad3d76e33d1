package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/web/botauth"
)

const keyFile = "heed-key.pem"

const keygenAdvice = `The private key:  %[1]s
The public key:   %[2]s

Serve the second file at https://YOUR-SITE/.well-known/%[3]s,
as application/http-message-signatures-directory+json. Give each worker the content of the first in
HEED_KEY, and add to the config:

  signature: {key: "${HEED_KEY}", agent: "https://YOUR-SITE"}
`

func keygenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "keygen",
		Short: "Make a key for signing requests, and the file to publish",
		Long: `Makes an Ed25519 key for the config's signature (Web Bot Auth), and the directory file in which
sites look up its public half. It replaces no file.`,
		Example: "  heed keygen\n  heed keygen --out keys",
		Args:    needsNothing,
	}
	dir := cmd.Flags().String("out", ".", "the `folder` for the two files")
	_ = cmd.MarkFlagDirname("out")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		key, err := botauth.GenerateKey()
		if err != nil {
			return err
		}
		if err := os.MkdirAll(*dir, 0o750); err != nil {
			return exit.Usagef("--out: %w", err)
		}
		private, public := filepath.Join(*dir, keyFile), filepath.Join(*dir, botauth.DirectoryName)
		if err := createFile(private, key.PEM(), 0o600); err != nil {
			return err
		}
		if err := createFile(public, key.Directory(), 0o644); err != nil {
			return errors.Join(err, os.Remove(private))
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), keygenAdvice, private, public, botauth.DirectoryName)
		return err
	}
	return cmd
}

func createFile(path string, content []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return exit.Usagef("%s exists, and may be in use: move it away, or give another --out", path)
	}
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
