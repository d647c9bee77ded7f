package connect

import "google.golang.org/protobuf/encoding/protowire"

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

// find gives what follows the tag of a field's first occurrence, or nil.
func (m message) find(wanted protowire.Number, wantedKind protowire.Type) []byte {
	for len(m) > 0 {
		field, kind, length := protowire.ConsumeField(m)
		if length < 0 {
			break
		}
		if field == wanted && kind == wantedKind {
			return m[protowire.SizeTag(field):length]
		}
		m = m[length:]
	}
	return nil
}

// part gives a field that holds bytes or a message, or nil.
func (m message) part(field protowire.Number) message {
	content, _ := protowire.ConsumeBytes(m.find(field, protowire.BytesType))
	return content
}

func (m message) varint(field protowire.Number) (n int64, found bool) {
	unsigned, length := protowire.ConsumeVarint(m.find(field, protowire.VarintType))
	return int64(unsigned), length > 0
}

// codec lets gRPC carry messages that are already encoded.
type codec struct{}

func (codec) Name() string { return "proto" }

func (codec) Marshal(v any) ([]byte, error) { return v.(message), nil }

func (codec) Unmarshal(data []byte, v any) error {
	*v.(*message) = append(message{}, data...)
	return nil
}
