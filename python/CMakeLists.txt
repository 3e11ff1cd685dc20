find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
  ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
nanobind_add_module(_native STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS NB_DOMAIN infeed NOSTRIP
  ${sources})
infeed_unity_by_folder(_native)
foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    target_compile_options(${library} PRIVATE -w)
  endif()
endforeach()
target_link_libraries(_native PRIVATE infeed_commands infeed_internals)
# Pillow and TensorFlow bring their own copies of our libraries, so only the init function shows.
target_link_options(_native PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map")
install(TARGETS _native DESTINATION infeed)
