package connect

import (
	"context"
	"errors"
	"io"

	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

const service = "/spark.connect.SparkConnectService/"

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

// configure sends the settings before each plan, since a server that was restarted has forgotten them.
func (s *Session) configure(ctx context.Context) error {
	s.client.reconnect(ctx)
	return s.call(ctx, "Config", s.request().with(3, message{}.with(1, message{}.pairs(1, s.settings))))
}

// Analyze has the server resolve a plan, and runs nothing.
func (s *Session) Analyze(ctx context.Context, plan Plan) error {
	if err := s.configure(ctx); err != nil {
		return err
	}
	return s.call(ctx, "AnalyzePlan", s.request().with(4, message{}.with(1, plan.body)))
}

// Execute starts a plan.
func (s *Session) Execute(ctx context.Context, plan Plan) (*Execution, error) {
	if err := s.configure(ctx); err != nil {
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

// Execution is a running plan. The caller closes it.
type Execution struct {
	// Counted is what a Counting relation counted, once the plan has finished. It is nil if the server did not say.
	Counted *int64

	stream grpc.ClientStream
	stop   func(interrupt bool)
	ended  bool
}

// Next gives the next batch of rows as an Arrow stream, or io.EOF when the plan has finished.
func (e *Execution) Next() ([]byte, error) {
	for {
		var response message
		if err := e.stream.RecvMsg(&response); err != nil {
			e.ended = errors.Is(err, io.EOF)
			return nil, err
		}
		const observedMetrics, values, long = 6, 2, 7
		if count, ok := response.part(observedMetrics).part(values).varint(long); ok {
			e.Counted = &count
		}
		const arrowBatch, data = 2, 2
		if rows := response.part(arrowBatch).part(data); rows != nil {
			return rows, nil
		}
	}
}

// Wait waits for the end of a plan that gives no rows.
func (e *Execution) Wait() (err error) {
	for err == nil {
		_, err = e.Next()
	}
	if e.ended {
		return nil
	}
	return err
}

// Close stops the plan's jobs if they still run.
func (e *Execution) Close() { e.stop(!e.ended) }
