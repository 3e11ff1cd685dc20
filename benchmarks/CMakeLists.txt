find_package(benchmark REQUIRED)

add_executable(kernel_benchmark kernels.cc)
add_executable(lock_benchmark locks.cc)
add_executable(order_benchmark order.cc)
foreach(target kernel_benchmark lock_benchmark order_benchmark)
  target_link_libraries(${target} PRIVATE infeed::infeed infeed_internals benchmark::benchmark)
endforeach()

foreach(function pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock
    pthread_cond_clockwait _ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE)
  target_link_options(lock_benchmark PRIVATE LINKER:--wrap=${function})
endforeach()
