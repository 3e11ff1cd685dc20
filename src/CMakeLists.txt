file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/src/cli/[^/]*$")
add_library(infeed STATIC ${sources})
add_library(infeed::infeed ALIAS infeed)
infeed_unity_by_folder(infeed)
target_compile_features(infeed PUBLIC cxx_std_20)
target_include_directories(infeed PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_definitions(infeed PRIVATE INFEED_VERSION="${PROJECT_VERSION}")

# What the library's own code needs, and so the tests that reach inside it.
add_library(infeed_internals INTERFACE)
target_include_directories(infeed_internals INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_link_libraries(infeed_internals INTERFACE
  fmt::fmt GIF::GIF JPEG::JPEG PNG::PNG TIFF::TIFF simdjson::simdjson ZLIB::ZLIB
  BZip2::BZip2 LibLZMA::LibLZMA PkgConfig::BROTLI PkgConfig::ZSTD PkgConfig::ZIP
  CURL::libcurl OpenSSL::Crypto pugixml::pugixml nlohmann_json::nlohmann_json
  PkgConfig::ISAL PkgConfig::WEBP PkgConfig::WEBP_DECODER PkgConfig::XXHASH PkgConfig::YAML
  PkgConfig::FLAC PkgConfig::MPG123 PkgConfig::OGG PkgConfig::SNDFILE Threads::Threads)
target_link_libraries(infeed PRIVATE infeed_internals)

if(INFEED_PORTABLE)
  target_sources(infeed PRIVATE ${PROJECT_SOURCE_DIR}/tools/wheel/highway_runtime.cc)
  target_include_directories(infeed_internals SYSTEM INTERFACE
    $<TARGET_PROPERTY:hwy::hwy,INTERFACE_INCLUDE_DIRECTORIES>)
else()
  target_link_libraries(infeed_internals INTERFACE hwy::hwy)
endif()

# The kernels work on whole 128-bit parts of vectors whose size is known when they are compiled.
# The targets are named by what is kept, since each release of Highway adds some.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_definitions(infeed_internals INTERFACE
    HWY_WANT_SSSE3 HWY_WANT_AVX3_DL
    "HWY_DISABLED_TARGETS=(~(HWY_SSSE3|HWY_AVX2|HWY_AVX3|HWY_AVX3_DL|HWY_EMU128|HWY_SCALAR))")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_compile_definitions(infeed_internals INTERFACE
    "HWY_DISABLED_TARGETS=(~(HWY_NEON|HWY_EMU128|HWY_SCALAR))")
  # Highway's NEON asks for this, and GCC inlines its vectors only into code that has it too. No
  # kernel uses a cryptographic instruction.
  target_compile_options(infeed_internals INTERFACE $<BUILD_INTERFACE:-march=armv8-a+crypto>)
else()
  message(FATAL_ERROR "infeed needs x86-64 or aarch64, not ${CMAKE_SYSTEM_PROCESSOR}.")
endif()

# No race depends on the instruction set, so ThreadSanitizer's build has only one.
if(INFEED_SANITIZE STREQUAL "thread" AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(infeed_internals INTERFACE -mssse3 -DHWY_COMPILE_ONLY_STATIC)
endif()

# Optimizing is half of what AddressSanitizer's build takes, and only the loops over samples need it.
if(INFEED_SANITIZE MATCHES "address")
  infeed_optimize_folders(infeed "/src/(audio|image|text)/")
endif()

if(INFEED_BUILD_CLI)
  add_subdirectory(cli)
endif()
