package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/heed/heed/internal/record/store/stall"
)

const (
	// s3Tries rides out a hiccup within about a second. A longer outage is the caller's to report.
	s3Tries = 4
	// stallTimeout is how long, in each try, a connection may carry nothing either way.
	stallTimeout = 20 * time.Second
	// roleTimeout bounds a request for a role's credentials, which hangs where nothing gives them.
	roleTimeout = 5 * time.Second
)

// An s3Address is what an s3:// URL and the environment say together.
type s3Address struct {
	bucket, prefix string
	host           string
	secure         bool
	region         string // empty to ask the server
}

func openBucket(ctx context.Context, u *url.URL) (Store, error) {
	a, err := parseS3(u, os.Getenv)
	if err != nil { // u is not quoted: what is wrong with it may be a secret
		return nil, fmt.Errorf("%w: %w", ErrBadURL, err)
	}
	b := bucket{name: a.bucket, prefix: a.prefix}
	b.client, err = a.connect(stallTimeout)
	if err == nil {
		err = checkFormat(ctx, b)
	}
	if err != nil {
		return nil, fmt.Errorf("open store %s: %w", b.URL(""), err)
	}
	return b, nil
}

func parseS3(u *url.URL, getenv func(string) string) (s3Address, error) {
	if u.User != nil {
		return s3Address{}, errors.New("credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not in the URL")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil || u.Fragment != "" || s3utils.CheckValidBucketNameStrict(u.Host) != nil {
		return s3Address{}, errors.New("want s3://BUCKET/PREFIX?endpoint=URL, with the server's address in endpoint and a valid bucket name")
	}
	for name := range query {
		if name != "endpoint" && name != "region" {
			return s3Address{}, fmt.Errorf("unknown parameter %q: an s3:// URL takes endpoint and region", name)
		}
	}
	a := s3Address{bucket: u.Host, region: cmp.Or(query.Get("region"), getenv("AWS_REGION"), getenv("AWS_DEFAULT_REGION"))}
	if prefix := strings.Trim(u.Path, "/"); prefix != "" {
		if err := ValidKey(prefix); err != nil {
			return s3Address{}, fmt.Errorf("its prefix is an %w", err)
		}
		a.prefix = prefix + "/"
	}
	endpoint, err := url.Parse(cmp.Or(query.Get("endpoint"), getenv("AWS_ENDPOINT_URL_S3"), getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Host == "" ||
		endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" {
		return s3Address{}, errors.New("the endpoint must be http://HOST:PORT or https://HOST, with no path or password")
	}
	a.host, a.secure = endpoint.Host, endpoint.Scheme == "https"
	return a, nil
}

func (a s3Address) connect(silence time.Duration) (*minio.Client, error) {
	creds, err := findCredentials()
	if err != nil {
		return nil, err
	}
	transport, err := minio.DefaultTransport(a.secure)
	if err != nil {
		return nil, err
	}
	stall.Limit(transport, silence)
	return minio.New(a.host, &minio.Options{Creds: creds, Transport: transport, Secure: a.secure, Region: a.region, MaxRetries: s3Tries})
}

// findCredentials takes the first that the environment, the shared files or a role gives.
// minio-go's own chain would hide why each failed, and carry on unsigned.
func findCredentials() (*credentials.Credentials, error) {
	providers := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	if mayAskForRole(os.Getenv) {
		providers = append(providers, &credentials.IAM{Client: &http.Client{Timeout: roleTimeout}})
	}
	var failures strings.Builder
	for _, provider := range providers {
		creds := credentials.New(provider)
		_, files := provider.(*credentials.FileAWSCredentials) // whose errors can quote a line of them
		switch found, err := creds.GetWithContext(nil); {
		case err == nil && found.AccessKeyID != "":
			return creds, nil
		case err == nil:
		case files && os.Getenv("AWS_PROFILE") != "": // the machine's role would be somebody else
			return nil, errors.New("AWS_PROFILE names a profile that the shared AWS files lack, or whose login failed")
		case errors.Is(err, os.ErrNotExist):
		case files:
			failures.WriteString("; the profile in the shared AWS files gave none")
		default:
			failures.WriteString("; asking for a role: " + err.Error())
		}
	}
	return nil, fmt.Errorf("no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or run with a role%s", &failures)
}

// mayAskForRole honours AWS_EC2_METADATA_DISABLED, which minio-go does not read.
// A pod's or a container's role does not come from that service.
func mayAskForRole(getenv func(string) string) bool {
	named := cmp.Or(getenv("AWS_WEB_IDENTITY_TOKEN_FILE"), getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"), getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI"))
	return named != "" || !strings.EqualFold(getenv("AWS_EC2_METADATA_DISABLED"), "true")
}
