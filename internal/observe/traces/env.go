package traces

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"golang.org/x/net/http/httpguts"
)

// The SDK reads most OTEL_ variables itself, and falls back to a default when one is wrong. Those
// that decide whether, where and as whom traces go are checked here, so that a mistake is refused instead.

func env(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// exporterSetting reads one of the exporter's settings: that for traces, or else that for all signals.
func exporterSetting(setting string) (name, value string) {
	name = "OTEL_EXPORTER_OTLP_TRACES_" + setting
	if env(name) == "" {
		name = "OTEL_EXPORTER_OTLP_" + setting
	}
	return name, env(name)
}

// Wanted reports whether the environment asks for traces.
func Wanted() bool {
	_, endpoint := exporterSetting("ENDPOINT")
	return endpoint != "" && !strings.EqualFold(env("OTEL_SDK_DISABLED"), "true") && !strings.EqualFold(env("OTEL_TRACES_EXPORTER"), "none")
}

// exporterFromEnv connects to nothing yet. No error repeats an endpoint or a header, which may be secret.
func exporterFromEnv(ctx context.Context) (sdk.SpanExporter, error) {
	if kinds := strings.ToLower(env("OTEL_TRACES_EXPORTER")); kinds != "" && !slices.Contains(strings.Split(kinds, ","), "otlp") {
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER: want otlp or none, not %q", kinds)
	}
	name, endpoint := exporterSetting("ENDPOINT")
	if u, err := url.Parse(endpoint); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%s: want a URL such as http://localhost:4318", name)
	}
	if err := cmp.Or(checkHeaders(), checkCertificates()); err != nil {
		return nil, err
	}
	switch name, protocol := exporterSetting("PROTOCOL"); strings.ToLower(protocol) {
	case "", "http/protobuf", "http/json":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("%s: want http/protobuf, http/json or grpc, not %q", name, protocol)
	}
}

func checkHeaders() error {
	name, headers := exporterSetting("HEADERS")
	for header := range strings.SplitSeq(headers, ",") {
		field, value, paired := strings.Cut(header, "=")
		if _, err := url.PathUnescape(value); header != "" && (!paired || err != nil || !httpguts.ValidHeaderFieldName(strings.TrimSpace(field))) {
			return fmt.Errorf("%s: want NAME=VALUE, or several with commas between, and %%25 for a percent sign", name)
		}
	}
	return nil
}

func checkCertificates() error {
	if name, file := exporterSetting("CERTIFICATE"); file != "" {
		if pem, err := os.ReadFile(file); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		} else if !x509.NewCertPool().AppendCertsFromPEM(pem) {
			return fmt.Errorf("%s: %s holds no PEM certificate", name, file)
		}
	}
	name, certificate := exporterSetting("CLIENT_CERTIFICATE")
	if _, key := exporterSetting("CLIENT_KEY"); certificate+key != "" {
		if _, err := tls.LoadX509KeyPair(certificate, key); err != nil {
			return fmt.Errorf("%s: with its key: %w", name, err)
		}
	}
	return nil
}

// samplerFromEnv returns what chooses among the tasks that succeed at once. A task has no parent,
// so a parent-based sampler is its root's.
func samplerFromEnv() (sdk.Sampler, error) {
	name := strings.ToLower(env("OTEL_TRACES_SAMPLER"))
	switch strings.TrimPrefix(name, "parentbased_") {
	case "", "always_on":
		return sdk.AlwaysSample(), nil
	case "always_off":
		return sdk.NeverSample(), nil
	case "traceidratio":
		text := cmp.Or(env("OTEL_TRACES_SAMPLER_ARG"), "1")
		if ratio, err := strconv.ParseFloat(text, 64); err == nil && ratio >= 0 && ratio <= 1 {
			return sdk.TraceIDRatioBased(ratio), nil
		}
		return nil, fmt.Errorf("OTEL_TRACES_SAMPLER_ARG: want a number from 0 to 1, not %q", text)
	}
	return nil, fmt.Errorf("OTEL_TRACES_SAMPLER: want always_on, always_off or traceidratio, with or without parentbased_, not %q", name)
}
