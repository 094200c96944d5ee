/* An accepted ACL file prints as one that means the same and draws no warning. That text is what an
 * admin's edit saves. */
#include "common/acl/acl_file.h"

#include "tests/fuzz/fuzz.h"

/* Escapes can spell characters that YAML does not take unescaped. A save refuses those. */
static bool is_plain_ascii(struct slice text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] > '~')
            return false;
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ACL_FILE struct acl_file file = {0};
    AUTO_ACL_FILE struct acl_file copy = {0};
    AUTO_BUFFER struct buffer first = {0};
    AUTO_BUFFER struct buffer second = {0};
    struct error err;
    if (!acl_file_parse(&file, "fuzz.yml", slice_of(data, size), &err)) {
        ASSERT(err.message[0]);
        return 0;
    }
    acl_file_print(&file, &first);
    if (!is_plain_ascii(buffer_slice(&first)))
        return 0;
    ASSERT(acl_file_parse(&copy, "fuzz.yml", buffer_slice(&first), &err));
    acl_file_print(&copy, &second);
    ASSERT(copy.warnings.size == 0 && slice_equals(buffer_slice(&first), buffer_slice(&second)));
    return 0;
}
