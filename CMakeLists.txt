cmake_minimum_required(VERSION 3.22)
project(gantry VERSION 0.2.0 LANGUAGES C)

option(GANTRY_TESTS "Build the tests" OFF)
option(GANTRY_FUZZ "Build the libFuzzer targets; needs clang and GANTRY_TESTS" OFF)
set(GANTRY_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_definitions(_GNU_SOURCE GANTRY_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wvla -Wstrict-prototypes
                    -Wmissing-prototypes -Werror -fstack-protector-strong)
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/generated)
if(GANTRY_SANITIZE)
    # Unoptimised, a sanitized broker is three times slower, and large tests meet its time limits.
    add_compile_options(-fsanitize=${GANTRY_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer -O1)
    add_link_options(-fsanitize=${GANTRY_SANITIZE})
    add_compile_definitions(GANTRY_SANITIZED)
endif()
if(GANTRY_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()

if(GANTRY_TESTS)
    add_compile_definitions(GANTRY_CRASH_POINTS)
else()
    # A send passes through many small functions in many files.
    include(CheckIPOSupported)
    check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
    if(CMAKE_C_COMPILER_ID STREQUAL GNU)
        # By default GCC inlines only the very smallest of them.
        add_compile_options(--param=max-inline-insns-auto=60 --param=inline-unit-growth=100)
    endif()
    if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
        # `rep stos` is slow to start for the small structures that a send zeroes. PREFETCHW does
        # nothing on the processors that lack it.
        add_compile_options(-mstringop-strategy=libcall -mprfchw)
    endif()
endif()

include(cmake/libraries.cmake)
include(cmake/program.cmake)

gantry_messages(control_messages proto/control.proto)
gantry_messages(grpc_messages common/grpc/messaging.proto)
add_subdirectory(common)
gantry_program(brokerd brokerd PkgConfig::EVENT PkgConfig::NGHTTP2)
gantry_page(brokerd_code brokerd/console/page)
gantry_library(store storaged/store)
gantry_program(storaged storaged store)
gantry_program(flushd flushd)
gantry_program(gantry cli store PkgConfig::NGHTTP2)

include(cmake/install.cmake)

if(GANTRY_TESTS)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(tests/fuzz)
    if(GANTRY_SANITIZE STREQUAL "thread")
        target_sources(test_support INTERFACE ${PROJECT_SOURCE_DIR}/tests/driver/thread_runner.c)
    endif()
endif()
