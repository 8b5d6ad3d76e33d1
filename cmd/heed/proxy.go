package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/api/client/permits"
	"github.com/heed/heed/internal/app/local"
	"github.com/heed/heed/internal/app/proxy"
	"github.com/heed/heed/internal/app/service"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/internal/web/fetch"
	"github.com/heed/heed/internal/wire/address"
)

type proxyFlags struct {
	listen    string
	config    string
	overrides config.Overrides
	patience  time.Duration
}

func proxyCommand() *cobra.Command {
	f := proxyFlags{patience: time.Minute}
	cmd := &cobra.Command{
		Use:   "proxy [flags] [-- COMMAND...]",
		Short: "Put any program's requests under heed's limits",
		Long: `Serves an HTTP and HTTPS proxy. Each request waits for its turn at its source, and is judged and
retried. The client gets the final answer as served, or a JSON error in place of what is not data.

With a COMMAND, it runs the command with the usual proxy and certificate variables set, and exits
with its code. An address that other machines can reach needs HEED_TOKEN, as the proxy's password.`,
		Example: `  heed proxy -- python script.py
  heed proxy --rate 2/s -- scrapy crawl shop
  heed proxy --listen 127.0.0.1:8899 --config heed.yaml
  heed proxy --server http://localhost:8080 -- curl https://example.com/`,
		RunE: f.run,
	}
	cmd.Flags().SetInterspersed(false) // a command's flags are its own
	cmd.Flags().StringVar(&f.listen, "listen", "127.0.0.1:8899", "the `address` to listen on; with a COMMAND, a free port unless this is given")
	cmd.Flags().StringVar(&f.config, "config", "", "the policy, a YAML `file`")
	limitFlags(cmd, &f.overrides)
	parsedFlag(cmd, &f.patience, "patience", "answer 429 in place of a wait longer than this `duration` (default 1m)", config.ParseDuration)
	serverFlag(cmd)
	return cmd
}

func (f *proxyFlags) run(cmd *cobra.Command, command []string) (err error) {
	if len(command) > 0 {
		if _, err := exec.LookPath(command[0]); err != nil {
			return exit.Usage(err)
		}
		if !cmd.Flag("listen").Changed {
			f.listen = "127.0.0.1:0"
		}
	}
	display := progress.New(cmd.ErrOrStderr())
	o := proxy.Options{Patience: f.patience, Log: display.Logger()}
	front, err := proxyListener(f.listen)
	if err != nil {
		return err
	}
	defer func() { _ = front.Close() }()
	o.Tokens, o.Guard.Trusted, o.Upstream = front.tokens, front.private, front.notItself(fetch.EnvironmentProxy())

	stop, err := f.choosePermits(cmd, &o)
	if err != nil {
		return err
	}
	defer func() {
		unstopped := stop()
		if _, silent := errors.AsType[exit.Code](err); silent && unstopped != nil {
			display.Notice(unstopped.Error()) // the command's own exit code is passed on, with no message
		}
		err = errors.Join(err, unstopped)
	}()
	if len(command) > 0 {
		return proxyForCommand(cmd, o, front, command)
	}
	return proxyUntilStopped(cmd, o, front, display)
}

// choosePermits has o take its permits from the fleet that the user named, or else from one that it
// starts in this process.
func (f *proxyFlags) choosePermits(cmd *cobra.Command, o *proxy.Options) (stop func() error, err error) {
	server, token, err := serverAndToken(cmd)
	if err != nil {
		return nil, err
	}
	if server != "" {
		if f.config != "" || f.overrides != (config.Overrides{}) {
			return nil, exit.Usagef("--config, --rate, --max-rate, --concurrency and --max-body do not go with --server: a fleet's limits are in its scheduler's --config")
		}
		o.Permits, err = permits.New(server, token)
		if err != nil {
			return nil, exit.Usagef("--server: %w", err)
		}
		return func() error { return nil }, nil
	}
	options, err := localOptions(f.config, f.overrides)
	if err != nil {
		return nil, err
	}
	if err := requireVariables(options.Config, f.config); err != nil {
		return nil, err
	}
	options.Log, options.Proxy = o.Log, o.Upstream
	fleet, err := local.StartForPermits(cmd.Context(), options)
	if err != nil {
		return nil, err
	}
	o.Permits, o.Guard.Allow = api.Permits{Scheduler: fleet.Scheduler, Trusted: o.Guard.Trusted}, options.Config.AllowNetworks
	return fleet.Stop, nil
}

func proxyForCommand(cmd *cobra.Command, o proxy.Options, front *proxyFront, command []string) (err error) {
	o.Authority, err = proxy.NewAuthority()
	if err != nil {
		return err
	}
	// The proxy outlasts a signal, since the command may have requests to finish.
	ctx, stop := context.WithCancel(context.WithoutCancel(cmd.Context()))
	p, served := proxy.New(o), make(chan error)
	go func() { served <- p.Serve(ctx, front) }()

	child := exec.Command(command[0], command[1:]...)
	child.Stdin, child.Stdout, child.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	code, err := proxy.RunCommand(child, front.url(), o.Authority)
	stop()
	if err := errors.Join(err, <-served); err != nil {
		return err
	}
	_, _ = io.WriteString(cmd.ErrOrStderr(), seenTable(p.Seen()))
	return exitIf(code != 0, exit.Code(code))
}

func proxyUntilStopped(cmd *cobra.Command, o proxy.Options, front *proxyFront, display *progress.Display) error {
	state, err := stateDir()
	if err != nil {
		return err
	}
	var certificate string
	o.Authority, certificate, err = proxy.OpenAuthority(filepath.Join(state, "proxy"))
	if err != nil {
		return err
	}
	display.Notice(fmt.Sprintf("The proxy is at http://%s", front.Addr()))
	display.Notice("For HTTPS, have its clients trust " + certificate)
	p := proxy.New(o)
	err = p.Serve(cmd.Context(), front)
	_, _ = io.WriteString(cmd.ErrOrStderr(), seenTable(p.Seen()))
	return err
}

// A proxyFront is where the proxy listens, and who may use it there.
type proxyFront struct {
	net.Listener
	private bool // only this machine can reach it
	tokens  *api.Tokens
	token   string // one of those, for a command
}

// proxyListener asks for a token only off loopback. On it, HEED_TOKEN is for --server alone.
func proxyListener(listen string) (*proxyFront, error) {
	at, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil {
		return nil, exit.Usagef("--listen: %w", err)
	}
	front := &proxyFront{private: at.IP.IsLoopback(), tokens: &api.Tokens{}}
	if !front.private {
		text, err := service.Env("token")
		if err != nil {
			return nil, err
		}
		if err := front.tokens.Set(text); err != nil {
			return nil, exit.Usagef("--listen %s is open to other machines, so the proxy needs a token: set HEED_TOKEN, or listen on 127.0.0.1", listen)
		}
		front.token = address.Tokens(text)[0]
	}
	front.Listener, err = net.ListenTCP("tcp", at)
	if err != nil {
		return nil, exit.Usagef("--listen: %w", err)
	}
	return front, nil
}

// url is how a program on this machine names the proxy.
func (f *proxyFront) url() *url.URL {
	at := *f.Addr().(*net.TCPAddr)
	if at.IP.IsUnspecified() {
		at.IP = net.IPv4(127, 0, 0, 1)
	}
	u := &url.URL{Scheme: "http", Host: at.String()}
	if f.token != "" {
		u.User = url.UserPassword("heed", f.token)
	}
	return u
}

// notItself keeps the proxy from calling itself, as it would in a shell whose variables name it.
func (f *proxyFront) notItself(choose func(*url.URL) (*url.URL, error)) func(*url.URL) (*url.URL, error) {
	own := f.url()
	return func(site *url.URL) (*url.URL, error) {
		through, err := choose(site)
		if through != nil && (through.Host == own.Host || through.Host == "localhost:"+own.Port()) {
			return nil, nil
		}
		return through, err
	}
}
