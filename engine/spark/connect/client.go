// Package connect is the little of Spark Connect's protocol that an executor needs: sessions with settings, SQL over
// files, Parquet writes, Arrow results and interruption. Apache's Go client lacks schemas, options and interruption.
package connect

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
)

const (
	service     = "/spark.connect.SparkConnectService/"
	defaultPort = "15002"
	// moment bounds a reconnection, and a call that only tidies up.
	moment = 5 * time.Second
	// pingEvery finds a cluster that vanished without closing the connection. gRPC servers refuse more frequent pings.
	pingEvery = 5 * time.Minute
)

// Address is where a cluster is.
type Address struct {
	Host  string
	TLS   bool
	token string
}

// ParseAddress reads sc://HOST:PORT, which may end in /;use_ssl=true;token=TOKEN. Its error never shows the token.
func ParseAddress(text string) (Address, error) {
	location, parameters, _ := strings.Cut(text, ";")
	parsed, err := url.Parse(location)
	if err != nil || parsed.Scheme != "sc" || parsed.Hostname() == "" || parsed.User != nil || strings.Trim(parsed.Path, "/") != "" {
		return Address{}, errors.New("a Spark cluster's address is written sc://HOST:PORT")
	}
	address := Address{Host: net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), defaultPort))}
	for parameter := range strings.FieldsFuncSeq(parameters, func(char rune) bool { return char == ';' }) {
		switch key, given, _ := strings.Cut(parameter, "="); key {
		case "use_ssl":
			address.TLS = strings.EqualFold(given, "true")
		case "token":
			address.token = given
		default:
			return Address{}, errors.New("a Spark cluster's address takes only the parameters use_ssl and token")
		}
	}
	if address.token != "" && !address.TLS {
		return Address{}, errors.New("a Spark cluster's token is sent only with use_ssl=true")
	}
	return address, nil
}

// Client is a connection, which is made at the first call and again after a loss. It is safe for several goroutines.
type Client struct {
	address    Address
	connection *grpc.ClientConn
}

// Dial makes a client, which the caller closes.
func Dial(address Address) (*Client, error) {
	transport := insecure.NewCredentials()
	if address.TLS {
		transport = credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12})
	}
	connection, err := grpc.NewClient("passthrough:///"+address.Host, grpc.WithTransportCredentials(transport),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingEvery}),
		grpc.WithDefaultCallOptions(grpc.ForceCodec(codec{}), grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	if err != nil {
		return nil, fmt.Errorf("connect to Spark: %w", err)
	}
	return &Client{address: address, connection: connection}, nil
}

// reconnect gives a lost cluster a moment to answer. Left alone, gRPC repeats its last failure until its own pause ends.
func (c *Client) reconnect(ctx context.Context) {
	if c.connection.GetState() != connectivity.TransientFailure {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, moment)
	defer cancel()
	c.connection.ResetConnectBackoff()
	c.connection.WaitForStateChange(ctx, connectivity.TransientFailure)
}

// Close drops the connection.
func (c *Client) Close() error { return c.connection.Close() }

// Session is a scope of settings on the server, which makes it when it first hears of it.
type Session struct {
	client   *Client
	id       string
	settings map[string]string
}

// Session names a new session.
func (c *Client) Session(settings map[string]string) *Session {
	return &Session{client: c, id: uuid.NewString(), settings: settings}
}

func (s *Session) request() message {
	return message{}.text(1, s.id).with(2, message{}.text(1, "tarn"))
}

func (s *Session) authorized(ctx context.Context) context.Context {
	if token := s.client.address.token; token != "" {
		return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	return ctx
}

func (s *Session) call(ctx context.Context, method string, request message) error {
	return s.client.connection.Invoke(s.authorized(ctx), service+method, request, new(message))
}

// tell makes a call whose failure changes nothing: the server drops what a lost client leaves.
func (s *Session) tell(ctx context.Context, method string, request message) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), moment)
	defer cancel()
	_ = s.call(ctx, method, request)
}

// Release ends the session.
func (s *Session) Release(ctx context.Context) { s.tell(ctx, "ReleaseSession", s.request()) }

// Execution is a running plan. The caller closes it.
type Execution struct {
	stream grpc.ClientStream
	stop   func(interrupt bool)
	ended  bool
}

// Execute starts a plan. The settings are sent each time, since a server that was restarted has forgotten them.
func (s *Session) Execute(ctx context.Context, plan Plan) (*Execution, error) {
	s.client.reconnect(ctx)
	if err := s.call(ctx, "Config", s.request().with(3, message{}.with(1, message{}.pairs(1, s.settings)))); err != nil {
		return nil, err
	}
	operation := uuid.NewString()
	streaming, cancel := context.WithCancel(s.authorized(ctx))
	stream, err := s.client.connection.NewStream(streaming, &grpc.StreamDesc{ServerStreams: true}, service+"ExecutePlan")
	if err == nil {
		err = stream.SendMsg(s.request().with(3, plan.body).text(4, "tarn").text(6, operation))
	}
	if err != nil && !errors.Is(err, io.EOF) {
		cancel()
		return nil, err
	}
	return &Execution{stream: stream, stop: func(interrupt bool) {
		if interrupt {
			const byOperation = 3
			s.tell(ctx, "Interrupt", s.request().number(4, byOperation).text(6, operation))
		}
		cancel()
	}}, nil
}

// Next gives the next batch of rows as an Arrow stream, or io.EOF when the plan has finished.
func (e *Execution) Next() ([]byte, error) {
	for {
		var response message
		if err := e.stream.RecvMsg(&response); err != nil {
			e.ended = errors.Is(err, io.EOF)
			return nil, err
		}
		for batch := range response.parts(2) {
			for data := range batch.parts(2) {
				return data, nil
			}
		}
	}
}

// Close stops the plan's jobs if they still run.
func (e *Execution) Close() { e.stop(!e.ended) }
