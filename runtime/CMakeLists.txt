# These libraries load into the user's program, whose C++ runtime may be older than ours.
function(cuopt_runtime_library name)
  add_library(${name} SHARED ${ARGN})
  target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
  install(TARGETS ${name} LIBRARY DESTINATION ${CUOPT_SUPPORT_DIR})
endfunction()

add_library(cuopt_trace STATIC trace/Recorder.cpp)
target_link_libraries(cuopt_trace PRIVATE nlohmann_json::nlohmann_json)

add_subdirectory(cpu)
