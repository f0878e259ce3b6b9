cprof_room(format USES cprof_base cprof_profile ${NANOPB_ARCHIVE} ${ZLIB_ARCHIVE})
