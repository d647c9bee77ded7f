package engine

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"tarn/engine/report"
	"tarn/sparksql/diag"
	"tarn/sparksql/syntax"
)

// tuning is the settings that say how an update runs, as opposed to what it computes.
type tuning struct {
	retries, parallel                  int
	firstPause, longestPause, interval time.Duration
	// logDays is how long the event log keeps the pipeline's history. Zero is for ever.
	logDays int
}

func readTuning(conf map[string]string, request report.Request) (tuning, error) {
	t := tuning{retries: 2, parallel: 4, firstPause: time.Second, longestPause: time.Minute, interval: pollInterval}
	err := cmp.Or(
		readCount(conf, "spark.sql.pipelines.maxFlowRetryAttempts", 0, &t.retries),
		readCount(conf, "pipelines.maxFlowRetryAttempts", 0, &t.retries),
		readCount(conf, "spark.sql.pipelines.execution.maxConcurrentFlows", 1, &t.parallel),
		readCount(conf, "tarn.eventLog.retentionDays", 1, &t.logDays),
		readPause(conf, "spark.sql.pipelines.execution.watchdog.minRetryTime", &t.firstPause),
		readPause(conf, "spark.sql.pipelines.execution.watchdog.maxRetryTime", &t.longestPause),
		readPause(conf, "pipelines.trigger.interval", &t.interval),
	)
	if request.Development {
		t.retries = 0
	}
	return t, err
}

func readCount(conf map[string]string, key string, least int, into *int) error {
	text, ok := conf[key]
	if !ok {
		return nil
	}
	count, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || count < least {
		return diag.Errorf(diag.Range{}, "INVALID_CONF_VALUE", "%s must be a whole number from %d, not '%s'.", key, least, text)
	}
	*into = count
	return nil
}

// readPause takes "5" for seconds, "5s" or "5 seconds".
func readPause(conf map[string]string, key string, into *time.Duration) error {
	text, ok := conf[key]
	if !ok {
		return nil
	}
	pause, err := time.ParseDuration(text)
	if err != nil {
		pause, err = time.ParseDuration(text + "s")
	}
	if interval, intervalErr := syntax.ParseInterval(text); err != nil && intervalErr == nil && interval.Months == 0 {
		pause, err = time.Duration(interval.Days)*24*time.Hour+time.Duration(interval.Micros)*time.Microsecond, nil
	}
	if err != nil || pause <= 0 {
		return diag.Errorf(diag.Range{}, "INVALID_CONF_VALUE", "%s must be a time such as '5 seconds', not '%s'.", key, text)
	}
	*into = pause
	return nil
}
