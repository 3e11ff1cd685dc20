# ThreadSanitizer must be in the program itself, so this is a Python that has it.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Embed)
add_executable(sanitized_python python.cc)
set_target_properties(sanitized_python PROPERTIES ENABLE_EXPORTS ON)
target_link_libraries(sanitized_python PRIVATE Python::Python)

add_test(NAME Mailbox.ServesManyWorkersAtOnce
  COMMAND sanitized_python ${CMAKE_CURRENT_SOURCE_DIR}/mailbox.py $<TARGET_FILE:_native>)
set_tests_properties(Mailbox.ServesManyWorkersAtOnce PROPERTIES
  ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/python:${Python_SITELIB};OPENBLAS_NUM_THREADS=1")
