set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
    OUTPUT ${generated}/proto/control.pb-c.c ${generated}/proto/control.pb-c.h
    COMMAND ${PROTOC_C} --c_out=${generated} -I ${PROJECT_SOURCE_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/control.proto
    DEPENDS control.proto)

add_library(control_messages STATIC ${generated}/proto/control.pb-c.c)
target_compile_options(control_messages PRIVATE -w)
target_link_libraries(control_messages PUBLIC PkgConfig::PROTOBUF_C)
