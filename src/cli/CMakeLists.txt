file(GLOB commands CONFIGURE_DEPENDS commands/*.cc)
penstock_registry(declared FUNCTION DeclaredCommands TYPE Command HEADER cli/command.h
  SCOPE commands FILES ${commands})
penstock_layer(cli SOURCES ${declared} USES api base cron ipc sandbox)

# libstdc++ has weak references to these symbols, which a static link would leave null.
set(thread_symbols cond_broadcast cond_destroy cond_signal cond_wait create detach join once)
list(TRANSFORM thread_symbols PREPEND -Wl,--undefined=pthread_)

# Static linking keeps startup well under a millisecond, and lets `connection` run in any sandbox.
foreach(program penstock connection)
  penstock_program(${program} ${program}_main.cc OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin
    USES base cli)
  if(PENSTOCK_SANITIZE)
    # Sanitizers require a shared C library, which is the only library that every sandbox has.
    target_link_options(${program} PRIVATE
      -static-libasan -static-libubsan -static-libtsan -static-libstdc++ -static-libgcc)
  else()
    target_link_options(${program} PRIVATE -static ${thread_symbols})
    set_target_properties(${program} PROPERTIES SKIP_BUILD_RPATH ON)
  endif()
endforeach()

# The sandbox mounts this directory at /usr/local/bin.
set(sandbox_commands ${PENSTOCK_LIBEXEC}/commands)
add_custom_command(TARGET connection POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E make_directory ${sandbox_commands}
  COMMAND ${CMAKE_COMMAND} -E create_hardlink $<TARGET_FILE:connection> ${sandbox_commands}/connection
  COMMAND ${CMAKE_COMMAND} -E create_symlink connection ${sandbox_commands}/crontab)
