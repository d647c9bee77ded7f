package server

import (
	"cmp"
	"slices"
	"time"

	"tarn/notebook/api"
	"tarn/notebook/schedule"
)

func (s *Server) scheduleHandlers() map[string]handler {
	return map[string]handler{
		"createSchedule": answers(s.publish),
		"putSchedule":    answers(s.publish),
		"pauseSchedule":  answers(s.pauseSchedule),
		"deleteSchedule": does(s.deleteSchedule),
		"runSchedule":    gives(s.runSchedule),
		"listSchedules":  gives(s.listSchedules),
		"previewCron":    answers(s.previewCron),
	}
}

// publish is the only way to change what a schedule runs, and it always makes the caller the one who it runs as.
func (s *Server) publish(r *request, wanted api.Publication) (api.Schedule, error) {
	id, spec := r.Param("schedule"), wanted.ScheduleSpec
	if id != "" {
		if _, err := s.schedules.Schedule(r.notebook, id); err != nil {
			return api.Schedule{}, err
		}
	}
	if err := cmp.Or(schedule.Check(spec), s.checkRunnable(r, nil), s.checkWatched(r, spec)); err != nil {
		return api.Schedule{}, err
	}
	revision, err := s.notebooks.Publish(r.notebook, r.caller.Name, wanted.Reviewed)
	if err != nil {
		return api.Schedule{}, err
	}
	published, err := s.schedules.Put(api.Schedule{
		ScheduleSpec: spec, ID: id, Notebook: r.notebook, Revision: revision.Number, Publisher: r.caller.Name,
	})
	if err == nil {
		s.stopContinuous(published.ID, "The schedule was published again.")
	}
	return published, err
}

func (s *Server) checkWatched(r *request, spec api.ScheduleSpec) error {
	if spec.Trigger != api.TriggerFiles {
		return nil
	}
	policy, err := s.access.Policy(r.caller.Account)
	if err == nil {
		_, err = s.lake.Digest(r.ctx, policy, spec.Path)
	}
	return err
}

func (s *Server) stopContinuous(scheduleID, reason string) {
	s.runner.Cancel(reason, func(run api.Run) bool { return run.Schedule == scheduleID && run.Request.Continuous })
}

func (s *Server) pauseSchedule(r *request, pause api.Pause) (api.Schedule, error) {
	changed, err := s.schedules.Pause(r.notebook, r.Param("schedule"), pause.Paused)
	if err == nil && pause.Paused {
		s.stopContinuous(changed.ID, "The schedule was paused.")
	}
	return changed, err
}

func (s *Server) deleteSchedule(r *request) error {
	err := s.schedules.Delete(r.notebook, r.Param("schedule"))
	if err == nil {
		s.stopContinuous(r.Param("schedule"), "The schedule was deleted.")
	}
	return err
}

func (s *Server) runSchedule(r *request) (api.Run, error) {
	found, err := s.schedules.Schedule(r.notebook, r.Param("schedule"))
	if err != nil {
		return api.Run{}, err
	}
	return s.queueRun(r, schedule.JobFor(found))
}

func (s *Server) listSchedules(r *request) ([]api.Schedule, error) {
	notebooks, visibleErr := s.visible(r)
	all, err := s.schedules.Schedules()
	return slices.DeleteFunc(all, func(each api.Schedule) bool { return !slices.Contains(notebooks, each.Notebook) }), cmp.Or(visibleErr, err)
}

func (s *Server) previewCron(_ *request, query api.CronQuery) ([]time.Time, error) {
	cron, err := schedule.ParseCron(query.Cron, query.Zone)
	if err != nil {
		return nil, err
	}
	var times []time.Time
	for next := cron.Next(s.config.Now()); len(times) < 5 && !next.IsZero(); next = cron.Next(next) {
		times = append(times, next)
	}
	return times, nil
}
