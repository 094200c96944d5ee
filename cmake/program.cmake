# gantry_program(NAME FOLDER [LIBRARY...])
#
# Builds FOLDER/main.c as the executable NAME, and the rest of FOLDER as the library FOLDER_code,
# which the tests link too.
function(gantry_program name folder)
    set(main ${PROJECT_SOURCE_DIR}/${folder}/main.c)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.c)
    list(REMOVE_ITEM sources ${main})
    add_library(${folder}_code STATIC ${sources})
    target_link_libraries(${folder}_code PUBLIC common ${ARGN})
    add_executable(${name} ${main})
    target_link_libraries(${name} PRIVATE ${folder}_code)
endfunction()
