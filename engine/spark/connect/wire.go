package connect

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// message is an encoded Protobuf message. The field numbers in this package are those of Spark Connect's
// base.proto, relations.proto, commands.proto and expressions.proto, which Spark keeps stable.
type message []byte

func (m message) with(field protowire.Number, content []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), content)
}

func (m message) text(field protowire.Number, texts ...string) message {
	for _, text := range texts {
		m = m.with(field, []byte(text))
	}
	return m
}

func (m message) number(field protowire.Number, n uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), n)
}

func (m message) pairs(field protowire.Number, pairs map[string]string) message {
	for key, text := range pairs {
		m = m.with(field, message{}.text(1, key).text(2, text))
	}
	return m
}

// parts gives each occurrence of a field that holds bytes or a message.
func (m message) parts(wanted protowire.Number) iter.Seq[message] {
	return func(yield func(message) bool) {
		for rest := m; len(rest) > 0; {
			field, kind, length := protowire.ConsumeField(rest)
			if length < 0 {
				return
			}
			if field == wanted && kind == protowire.BytesType {
				content, _ := protowire.ConsumeBytes(rest[protowire.SizeTag(field):])
				if !yield(content) {
					return
				}
			}
			rest = rest[length:]
		}
	}
}

// codec lets gRPC carry messages that are already encoded.
type codec struct{}

func (codec) Name() string { return "proto" }

func (codec) Marshal(v any) ([]byte, error) { return v.(message), nil }

func (codec) Unmarshal(data []byte, v any) error {
	*v.(*message) = append(message{}, data...)
	return nil
}
