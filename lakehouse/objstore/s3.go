package objstore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	// s3LeastPart is the size of an upload's parts, which the client raises where S3's 10,000 would not do.
	s3LeastPart     = 16 << 20
	s3Attempts      = 4
	s3DialTimeout   = 5 * time.Second
	s3SilentTimeout = 60 * time.Second
)

// S3Config says how to reach an S3 store.
type S3Config struct {
	// Endpoint is a URL such as http://127.0.0.1:9000. Empty means Amazon's.
	Endpoint                           string
	AccessKey, SecretKey, SessionToken string
	// Region defaults to us-east-1.
	Region string
	// Silence is how long a connection may move nothing. Zero means a minute.
	Silence time.Duration
}

// S3FromEnv reads the AWS_* variables through getenv, such as os.Getenv.
func S3FromEnv(getenv func(string) string) S3Config {
	return S3Config{
		Endpoint:     cmp.Or(getenv("AWS_ENDPOINT_URL_S3"), getenv("AWS_ENDPOINT_URL")),
		AccessKey:    getenv("AWS_ACCESS_KEY_ID"),
		SecretKey:    getenv("AWS_SECRET_ACCESS_KEY"),
		SessionToken: getenv("AWS_SESSION_TOKEN"),
		Region:       cmp.Or(getenv("AWS_REGION"), getenv("AWS_DEFAULT_REGION")),
	}
}

type s3 struct {
	endpoint string
	client   func() (*minio.Client, error)
}

func newS3(config S3Config) *s3 {
	return &s3{
		endpoint: cmp.Or(config.Endpoint, "https://s3.amazonaws.com"),
		client:   sync.OnceValues(config.connect),
	}
}

func (c S3Config) connect() (*minio.Client, error) {
	if c.Endpoint == "" && c.AccessKey == "" {
		return nil, errors.New("no S3 store is set up: set AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	endpoint, err := url.Parse(cmp.Or(c.Endpoint, "https://s3.amazonaws.com"))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, fmt.Errorf("AWS_ENDPOINT_URL is %q, which is not a URL like http://127.0.0.1:9000", c.Endpoint)
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.DialContext = c.dialWatched
	return minio.New(endpoint.Host, &minio.Options{
		Creds:      credentials.NewStaticV4(c.AccessKey, c.SecretKey, c.SessionToken),
		Secure:     secure,
		Region:     cmp.Or(c.Region, "us-east-1"),
		Transport:  transport,
		MaxRetries: s3Attempts,
	})
}

// watchedConn fails once nothing has moved in either direction for a while, so a stalled store cannot hang
// an update while a slow one may take as long as it needs.
type watchedConn struct {
	net.Conn
	silence time.Duration
}

func (c S3Config) dialWatched(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: s3DialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn, cmp.Or(c.Silence, s3SilentTimeout)}, nil
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Write(p)
}

// call runs one operation on a location and explains its failure.
func (s *s3) call(location string, do func(client *minio.Client, bucket, key string) error) error {
	client, err := s.client()
	if err != nil {
		return fmt.Errorf("%s: %w", location, err)
	}
	_, rest, _ := strings.Cut(location, "://")
	bucket, key, _ := strings.Cut(rest, "/")
	return s.explain(location, do(client, bucket, key))
}

func (s *s3) explain(location string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	response := minio.ToErrorResponse(err)
	_, network := errors.AsType[net.Error](err)
	_, onDisk := errors.AsType[*fs.PathError](err)
	switch {
	case response.Code == "NoSuchKey":
		return &fs.PathError{Op: "open", Path: location, Err: fs.ErrNotExist}
	case response.Code == "NoSuchBucket":
		return fmt.Errorf("%s: the bucket does not exist at %s; create it first", location, s.endpoint)
	case response.Code == "PermanentRedirect", response.Code == "AuthorizationHeaderMalformed", response.Code == "InvalidRegion":
		return fmt.Errorf("%s: the bucket is in another region; set AWS_REGION (%s says: %w)", location, s.endpoint, err)
	case response.Code == "RequestTimeTooSkewed":
		return fmt.Errorf("%s: %s refused access because its clock and this machine's differ", location, s.endpoint)
	case response.Code == "ExpiredToken", response.Code == "InvalidToken":
		return fmt.Errorf("%s: %s refused access (%s); renew AWS_SESSION_TOKEN and its keys", location, s.endpoint, response.Code)
	case response.StatusCode == http.StatusForbidden || response.StatusCode == http.StatusUnauthorized:
		return fmt.Errorf("%s: %s refused access (%s); check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
			location, s.endpoint, response.Code)
	case network && !onDisk, errors.Is(err, io.ErrUnexpectedEOF), response.Code == "RequestTimeout", response.Code == "BadDigest",
		response.StatusCode >= http.StatusInternalServerError, response.StatusCode == http.StatusTooManyRequests:
		if request, ok := errors.AsType[*url.Error](err); ok {
			err = request.Err
		}
		return fmt.Errorf("%s: %w at %s (AWS_ENDPOINT_URL): %w", location, ErrUnavailable, s.endpoint, err)
	default:
		return fmt.Errorf("%s at %s: %w", location, s.endpoint, err)
	}
}

// body explains a failure in the middle of a download.
type body struct {
	io.ReadCloser
	store    *s3
	location string
}

func (b body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	return n, b.store.explain(b.location, err)
}

func (s *s3) Get(ctx context.Context, location string) (io.ReadCloser, error) {
	reader := body{store: s, location: location}
	err := s.call(location, func(client *minio.Client, bucket, key string) (err error) {
		reader.ReadCloser, _, _, err = minio.Core{Client: client}.GetObject(ctx, bucket, key, minio.GetObjectOptions{})
		return err
	})
	if err != nil {
		return nil, err
	}
	return reader, nil
}

func describe(location string, info minio.ObjectInfo) Object {
	return Object{Location: location, Size: info.Size, Modified: info.LastModified, Version: info.ETag}
}

func (s *s3) Stat(ctx context.Context, location string) (Object, error) {
	var info minio.ObjectInfo
	err := s.call(location, func(client *minio.Client, bucket, key string) (err error) {
		if key == "" {
			return fs.ErrNotExist
		}
		info, err = client.StatObject(ctx, bucket, key, minio.StatObjectOptions{})
		return err
	})
	return describe(location, info), err
}

func (s *s3) List(ctx context.Context, folder string) iter.Seq2[Object, error] {
	folder = strings.TrimSuffix(folder, "/") + "/"
	return func(yield func(Object, error) bool) {
		err := s.call(folder, func(client *minio.Client, bucket, prefix string) error {
			for info := range client.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
				if info.Err != nil {
					return info.Err
				}
				isFolderMarker := strings.HasSuffix(info.Key, "/")
				if !isFolderMarker && !yield(describe(folder+strings.TrimPrefix(info.Key, prefix), info), nil) {
					return nil
				}
			}
			// The client ends a cancelled listing in silence, which would pass for a complete one.
			return ctx.Err()
		})
		if err != nil {
			yield(Object{}, err)
		}
	}
}

// putOptions has the store check an object that goes in one request by its MD5. Hashing a larger one would cost more
// than the rest of its upload on a local network, so there TLS is the only check.
func putOptions(size int64) minio.PutObjectOptions {
	return minio.PutObjectOptions{DisableContentSha256: true, SendContentMd5: size < s3LeastPart}
}

func (s *s3) Put(ctx context.Context, location string, data []byte) error {
	return s.put(ctx, location, bytes.NewReader(data), int64(len(data)))
}

func (s *s3) PutFile(ctx context.Context, location, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return s.put(ctx, location, file, info.Size())
}

func (s *s3) put(ctx context.Context, location string, content io.Reader, size int64) error {
	return s.call(location, func(client *minio.Client, bucket, key string) error {
		_, err := client.PutObject(ctx, bucket, key, content, size, putOptions(size))
		return err
	})
}

func (s *s3) Delete(ctx context.Context, location string) error {
	return s.call(location, func(client *minio.Client, bucket, key string) error {
		return client.RemoveObject(ctx, bucket, key, minio.RemoveObjectOptions{})
	})
}
