cprof_room(base)
