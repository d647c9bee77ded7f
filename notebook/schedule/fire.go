package schedule

import (
	"errors"
	"time"

	"tarn/engine/report"
	"tarn/notebook/api"
	"tarn/notebook/refusal"
	"tarn/notebook/workspace"
)

const (
	// filePoll is how often a watched folder is listed. Its files must look the same twice before a run starts.
	filePoll = 10 * time.Second
	// continuousPause is the least time between two starts of a continuous schedule.
	continuousPause = time.Minute
)

// Digest sums up the files of a watched folder. It is empty when there are none.
type Digest func(path string) string

// JobFor describes a run of a schedule's published revision.
func JobFor(schedule api.Schedule) Job {
	job := Job{
		Run: api.Run{
			Notebook: schedule.Notebook, Schedule: schedule.ID, Revision: schedule.Revision, User: schedule.Publisher,
			Request: report.Request{Cause: "JOB_TASK", Continuous: schedule.Trigger == api.TriggerContinuous},
		},
		Parameters: schedule.Parameters,
	}
	if !job.Request.Continuous {
		job.Timeout = time.Duration(schedule.TimeoutMinutes) * time.Minute
	}
	return job
}

// Fire queues a run for each schedule that is due, and returns them. One schedule's fault does not hold up the others.
func (s *Store) Fire(digest Digest) ([]Job, error) {
	due, err := workspace.List(s.db.Querier, scheduleFields,
		selectSchedules+"WHERE NOT s.paused AND s.next BETWEEN 1 AND ? ORDER BY s.next", s.db.Now())
	var queued []Job
	for _, schedule := range due {
		files := ""
		if schedule.Trigger == api.TriggerFiles {
			files = digest(schedule.Path)
		}
		var job Job
		fault := s.db.Write(func(tx workspace.Querier) (err error) {
			job, err = s.fire(tx, schedule.ID, files)
			return err
		})
		if fault == nil && job.State == report.Queued {
			queued = append(queued, job)
		}
		err = errors.Join(err, fault)
	}
	return queued, err
}

// fire reads the schedule again, since it may have been changed or fired since it was listed.
func (s *Store) fire(tx workspace.Querier, id, files string) (Job, error) {
	now := s.db.Now()
	due, err := workspace.List(tx, scheduleFields, selectSchedules+"WHERE s.id = ? AND NOT s.paused AND s.next <= ?", id, now)
	if len(due) == 0 {
		return Job{}, err
	}
	schedule := due[0]
	next, err := firstFiring(schedule.ScheduleSpec, now)
	if err != nil {
		return Job{}, err
	}
	wait := map[api.Trigger]time.Duration{api.TriggerFiles: filePoll, api.TriggerContinuous: continuousPause}
	settled, err := workspace.Value[bool](tx,
		"SELECT ?1 <> '' AND files_seen = ?1 AND files_run <> ?1 FROM schedules WHERE id = ?2", files, id)
	if err != nil {
		return Job{}, err
	}
	err = tx.Exec("UPDATE schedules SET next = ?, files_seen = ? WHERE id = ?", next.Add(wait[schedule.Trigger]), files, id)
	if err != nil || schedule.Trigger == api.TriggerFiles && !settled {
		return Job{}, err
	}
	job, err := s.queue(tx, JobFor(schedule), "")
	if refusal.Conflict.Is(err) {
		return s.overlap(tx, schedule)
	}
	if err != nil {
		return job, err
	}
	return job, tx.Exec("UPDATE schedules SET files_run = ? WHERE id = ?", files, id)
}

// overlap records a cron firing that met another run. The other triggers just try again later.
func (s *Store) overlap(tx workspace.Querier, schedule api.Schedule) (Job, error) {
	if schedule.Trigger != api.TriggerCron {
		return Job{}, nil
	}
	job := JobFor(schedule)
	job.State, job.Ended = report.Skipped, s.db.Now()
	job.Message = "Skipped, because an earlier run was still going."
	return s.insert(tx, job, "")
}
