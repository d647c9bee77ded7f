// Package connect is the little of Spark Connect's protocol that an executor needs: sessions with settings, SQL over
// files, Parquet writes, Arrow results and interruption. Apache's Go client lacks schemas, options and interruption.
package connect

import (
	"context"
	"crypto/tls"
	"fmt"
	"math"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
)

const (
	// moment bounds a reconnection, and a call that only tidies up.
	moment = 5 * time.Second
	// pingEvery finds a cluster that vanished without closing the connection. gRPC servers refuse more frequent pings.
	pingEvery = 5 * time.Minute
)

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
