package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/heed/heed/internal/base/exit"
)

func variable(setting string) string {
	return "HEED_" + strings.ToUpper(strings.ReplaceAll(setting, "-", "_"))
}

// Env returns a setting from HEED_<SETTING>, or from the file that
// HEED_<SETTING>_FILE names, less surrounding space. It is empty when neither is set.
func Env(setting string) (string, error) {
	name := variable(setting)
	value, path := os.Getenv(name), os.Getenv(name+"_FILE")
	switch {
	case path == "":
		return value, nil
	case value != "":
		return "", exit.Usagef("both %s and %[1]s_FILE are set; keep one", name)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return "", exit.Usagef("%s_FILE: %w", name, err)
	}
	value = strings.TrimSpace(string(text))
	if value == "" {
		return "", exit.Usagef("%s_FILE: %s is empty", name, path)
	}
	return value, nil
}

// WatchSecret gives set the value of a setting, if it has one, and again whenever its file changes.
func WatchSecret(ctx context.Context, log *slog.Logger, setting string, set func(string) error) (given bool, _ error) {
	text, err := Env(setting)
	if text == "" {
		return false, err
	}
	if err := set(text); err != nil {
		return false, exit.Usagef("%s: %w", variable(setting), err)
	}
	if path := os.Getenv(variable(setting) + "_FILE"); path != "" {
		go Watch(ctx, path, []byte(text), func(text []byte, err error) {
			if err == nil {
				err = set(string(text))
			}
			if err != nil {
				log.Error("keeping the old tokens", "file", path, "error", err)
			}
		})
	}
	return true, nil
}

// fillFromEnv gives each flag that the command line left out its value from Env.
func fillFromEnv(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Changed || f.Name == "help" || f.Name == "version" {
			return
		}
		value, err := Env(f.Name)
		if value == "" {
			errs = append(errs, err)
		} else if err := f.Value.Set(value); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", variable(f.Name), err))
		}
	})
	return exit.Usage(errors.Join(errs...))
}
