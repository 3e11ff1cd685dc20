# Compiles each folder of a target as one translation unit, since parsing the headers is most of
# the work. So the private names in one folder must differ.
function(infeed_unity_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${INFEED_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    file(STRINGS ${source} includes_itself REGEX "foreach_target.h") # Highway does that.
    if(NOT includes_itself)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
      string(MAKE_C_IDENTIFIER ${folder} group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

# Adds -O1 for the sources whose paths match. A file with options of its own would leave its
# translation unit, so they go to the file that CMake writes for that.
function(infeed_optimize_folders target pattern)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX ${pattern})
  foreach(source IN LISTS sources)
    get_source_file_property(group ${source} UNITY_GROUP)
    if(group AND INFEED_UNITY)
      set(source ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/Unity/unity_${group}_cxx.cxx)
    endif()
    set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS -O1)
  endforeach()
endfunction()
