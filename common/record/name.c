#include "common/record/name.h"

#include "common/record/record.h"

static bool is_name_character(uint8_t c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '-' || c == '%' || c == '|';
}

static bool is_name(struct slice name, size_t size_limit)
{
    if (name.size == 0 || name.size > size_limit)
        return false;
    for (size_t i = 0; i < name.size; i++)
        if (!is_name_character(name.data[i]))
            return false;
    return true;
}

bool topic_name_is_valid(struct slice name)
{
    return is_name(name, RECORD_TOPIC_MAX);
}

bool group_name_is_valid(struct slice name)
{
    return is_name(name, GROUP_NAME_MAX);
}
