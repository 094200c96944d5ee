# What `cmake --install` puts where. gantry finds the daemons relative to itself, so any prefix works.
target_compile_definitions(cli_code PRIVATE DAEMON_FOLDER_FROM_BIN="../libexec/gantry")
install(TARGETS gantry DESTINATION bin)
install(TARGETS brokerd storaged flushd DESTINATION libexec/gantry)
