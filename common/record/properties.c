#include "common/record/properties.h"

struct slice properties_find(struct slice properties, struct slice name)
{
    struct slice value = {0};
    for (struct property property; properties_next(&properties, &property);)
        if (slice_equals(property.name, name))
            value = property.value;
    return value;
}

void properties_add(struct buffer *properties, struct slice name, struct slice value)
{
    if (properties->size > 0)
        buffer_add_u8(properties, PROPERTY_END);
    buffer_add(properties, name);
    buffer_add_u8(properties, PROPERTY_NAME_END);
    buffer_add(properties, value);
}
