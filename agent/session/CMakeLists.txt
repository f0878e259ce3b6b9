cprof_room(session USES cprof_events cprof_link cprof_output cprof_perfmap)
