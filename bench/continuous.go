package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"tarn/bench/harness"
)

const (
	arrivals = 10

	continuousPipeline = `
CREATE STREAMING TABLE bronze AS SELECT * FROM STREAM read_files('in', format => 'csv');
CREATE STREAMING TABLE silver (CONSTRAINT positive EXPECT (n > 0) ON VIOLATION DROP ROW) AS SELECT n FROM STREAM bronze;
CREATE MATERIALIZED VIEW gold AS SELECT sum(n) AS total FROM silver;`
)

// continuous times how long a new file takes to reach gold. Each comes just as a round ends, which is the worst moment.
func continuous(ctx context.Context, b *harness.Bench) error {
	arrive := func(n int) error { return b.Write(fmt.Sprintf("in/%d.csv", n), "n\n1\n-1\n") }
	if err := errors.Join(b.Write("live.sql", continuousPipeline), arrive(0)); err != nil {
		return err
	}
	command := exec.CommandContext(ctx, b.Binary, "run", "live.sql", "--continuous")
	command.Dir = b.Dir
	progress, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return err
	}
	var slowest time.Duration
	var arrived time.Time
	reached := 0
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		if !strings.Contains(lines.Text(), ".gold wrote") {
			continue
		}
		if reached++; reached > 1 {
			slowest = max(slowest, time.Since(arrived))
		}
		if arrived = time.Now(); reached <= arrivals {
			err = errors.Join(err, arrive(reached))
		}
		if reached > arrivals || err != nil {
			err = errors.Join(err, command.Process.Signal(os.Interrupt))
		}
	}
	if err = errors.Join(err, command.Wait()); err != nil {
		return err
	}
	b.Time("from a new file to gold, the slowest of 10", slowest, 2*time.Second)
	return b.Expect(ctx, nil, nil, "SELECT total FROM gold", arrivals+1)
}
