# Looks for everything before it gives up, so that one message names all that is missing.
set(infeed_missing "")

# Takes the arguments of find_package, after the Debian package that provides it.
macro(infeed_find debian_package name version)
  find_package(${name} ${version} QUIET ${ARGN})
  # Some packages, such as simdjson, call themselves incompatible with all their older versions.
  if(NOT ${name}_FOUND AND "${${name}_CONSIDERED_VERSIONS}" VERSION_GREATER ${version})
    find_package(${name} QUIET ${ARGN})
  endif()
  if(NOT ${name}_FOUND)
    string(APPEND infeed_missing "  ${name} ${version} or later (${debian_package})\n")
  endif()
endmacro()

macro(infeed_find_by_pkg_config debian_package target name version)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${target} QUIET IMPORTED_TARGET ${name}>=${version})
    if(NOT ${target}_FOUND)
      string(APPEND infeed_missing "  ${name} ${version} or later (${debian_package})\n")
    endif()
  endif()
endmacro()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  string(APPEND infeed_missing "  GCC 12 or later, not ${CMAKE_CXX_COMPILER_VERSION} (g++)\n")
endif()
find_package(Threads REQUIRED)
infeed_find(pkg-config PkgConfig 0.29)
infeed_find(libfmt-dev fmt 9)
infeed_find(libhwy-dev hwy 1.0.3 CONFIG)
infeed_find(libsimdjson-dev simdjson 3)
infeed_find(nlohmann-json3-dev nlohmann_json 3.10)
infeed_find(zlib1g-dev ZLIB 1.2)
infeed_find(libbz2-dev BZip2 1)
infeed_find(liblzma-dev LibLZMA 5)
infeed_find_by_pkg_config(libzstd-dev ZSTD libzstd 1.4)
infeed_find_by_pkg_config(libbrotli-dev BROTLI libbrotlidec 1)
infeed_find_by_pkg_config(libzip-dev ZIP libzip 1.7)
infeed_find(libcurl4-openssl-dev CURL 7.85) # The first that takes protocols by their names.
infeed_find(libssl-dev OpenSSL 3 COMPONENTS Crypto)
infeed_find(libpugixml-dev pugixml 1.11)
infeed_find_by_pkg_config(libyaml-dev YAML yaml-0.1 0.2)
infeed_find(libgif-dev GIF 5)
infeed_find(libjpeg-dev JPEG 62)
infeed_find(libpng-dev PNG 1.6.32) # The first that reads EXIF.
infeed_find(libtiff-dev TIFF 4.5) # The first with error handlers for each file.
infeed_find_by_pkg_config(libwebp-dev WEBP libwebpdemux 1)
infeed_find_by_pkg_config(libwebp-dev WEBP_DECODER libwebp 1)
infeed_find_by_pkg_config(libflac-dev FLAC flac 1.4)
infeed_find_by_pkg_config(libmpg123-dev MPG123 libmpg123 1.27) # The first that needs no setting up.
infeed_find_by_pkg_config(libogg-dev OGG ogg 1.3)
infeed_find_by_pkg_config(libsndfile1-dev SNDFILE sndfile 1.1)
infeed_find_by_pkg_config(libxxhash-dev XXHASH libxxhash 0.8)
infeed_find_by_pkg_config(libisal-dev ISAL libisal 2.30)
if(INFEED_BUILD_CLI)
  infeed_find(libcli11-dev CLI11 2.1)
endif()

if(infeed_missing)
  message(FATAL_ERROR
    "infeed cannot be compiled here. These are missing or too old (Debian's names follow):\n"
    "${infeed_missing}"
    "On Debian 12 or later, run tools/install-packages.sh. On any other Linux, Ubuntu 22.04 "
    "among them, run `make wheel` in a checkout and install the wheel from dist/. That brings its "
    "own compiler and libraries.")
endif()
