# The Python module links this too, to run commands on what only Python can open.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/main.cc$")
add_library(infeed_commands STATIC ${sources})
infeed_unity_by_folder(infeed_commands)
target_include_directories(infeed_commands PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(infeed_commands PUBLIC infeed::infeed PRIVATE CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json
  simdjson::simdjson)

file(READ accelerators.json accelerators)
file(CONFIGURE OUTPUT accelerators.inc CONTENT "R\"json(@accelerators@)json\"" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS accelerators.json)
target_include_directories(infeed_commands PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_executable(infeed_command main.cc)
set_target_properties(infeed_command PROPERTIES
  OUTPUT_NAME infeed RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(infeed_command PRIVATE infeed_commands)

if(SKBUILD)
  install(TARGETS infeed_command DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  install(TARGETS infeed_command)
endif()
