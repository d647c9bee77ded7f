package access

import (
	"fmt"
	"testing"
	"time"

	"tarn/notebook/refusal"
)

func TestOneNetworkSharesItsWrongPasswords(t *testing.T) {
	var a attempts
	now := time.Now()
	for i := range attemptsPerAddress {
		if err := a.begin(fmt.Sprint("user", i), fmt.Sprintf("2001:db8::%x", i), now); err != nil {
			t.Fatal(err)
		}
	}
	if err := a.begin("ada", "2001:db8::ffff", now); !refusal.TooMany.Is(err) {
		t.Errorf("another address of the network gave %v", err)
	}
	if err := a.begin("ada", "2001:db8:0:1::1", now); err != nil {
		t.Errorf("another network gave %v", err)
	}
}
