# Each NAME.c here is the libFuzzer target fuzz_NAME, which starts from the inputs in seeds/NAME.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(fuzz_${name} ${source})
    target_link_libraries(fuzz_${name} PRIVATE common)
    if(GANTRY_FUZZ)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        # Only so that lint finds the compiler's flags for it.
        set_target_properties(fuzz_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
endforeach()

file(GLOB filter_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/brokerd/filter/*.c)
target_sources(fuzz_selector PRIVATE ${filter_sources})
