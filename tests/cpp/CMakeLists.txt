find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(infeed_tests ${sources})
set_target_properties(infeed_tests PROPERTIES UNITY_BUILD ${INFEED_UNITY} UNITY_BUILD_BATCH_SIZE 8)
target_include_directories(infeed_tests PRIVATE .)
target_compile_definitions(infeed_tests PRIVATE
  INFEED_SHARED_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
target_link_libraries(infeed_tests PRIVATE
  infeed::infeed infeed_internals GTest::gmock_main rapidcheck)

include(GoogleTest)
gtest_discover_tests(infeed_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
  PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)
