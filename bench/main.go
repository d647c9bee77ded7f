// Command bench runs the workloads of docs/performance.md: all but the long ones, or those named as arguments.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"

	"tarn/bench/harness"
)

func main() {
	binary := flag.String("tarn", "bin/tarn", "the binary to measure")
	rounds := flag.Int("rounds", 3, "how many times each timing is taken")
	flag.Parse()
	if err := run(*binary, *rounds, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(binary string, rounds int, names []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	binary, err := filepath.Abs(binary)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !slices.ContainsFunc(workloads, func(w harness.Workload) bool { return w.Name == name }) {
			return fmt.Errorf("there is no workload %q", name)
		}
	}
	var failures []error
	for _, workload := range workloads {
		if slices.Contains(names, workload.Name) || len(names) == 0 && !workload.Long {
			failures = append(failures, measure(ctx, workload, &harness.Bench{Binary: binary, Rounds: rounds, Out: os.Stdout}))
		}
	}
	return errors.Join(failures...)
}

func measure(ctx context.Context, workload harness.Workload, bench *harness.Bench) (err error) {
	if bench.Dir, err = os.MkdirTemp("", "tarn-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(bench.Dir)
	fmt.Println(workload.Name)
	if err := workload.Run(ctx, bench); err != nil {
		return fmt.Errorf("%s: %w", workload.Name, err)
	}
	return nil
}
