#include "storaged/store/meta/pop_floors.h"

#include "common/bytes/reader.h"
#include "storaged/store/disk/folder.h"
#include "storaged/store/disk/seal.h"

static const struct seal SEAL = {"GANTRYPF", 1};

static char *path_in(const char *state_folder)
{
    return text_format("%s/pop-floors", state_folder);
}

void pop_floors_begin(struct buffer *floors, uint64_t records_offset)
{
    struct writer w = buffer_extend(floors, sizeof records_offset);
    write_be64(&w, records_offset);
}

void pop_floors_add(struct buffer *floors, struct group_offset floor)
{
    struct writer w = buffer_extend(floors, 14 + floor.topic.size + floor.group.size);
    write_u8(&w, (uint8_t)floor.topic.size);
    write_slice(&w, floor.topic);
    write_u8(&w, (uint8_t)floor.group.size);
    write_slice(&w, floor.group);
    write_be32(&w, floor.queue_id);
    write_be64(&w, (uint64_t)floor.value);
}

bool pop_floors_save(const char *state_folder, struct slice floors, struct error *err)
{
    AUTO_FREE char *path = path_in(state_folder);
    return floors.size > 0 ? seal_save(&SEAL, path, floors, err) : path_remove(path, err);
}

bool pop_floors_restore(const char *state_folder, struct offsets *offsets, uint64_t damage_end,
                        struct error *err)
{
    AUTO_FREE char *path = path_in(state_folder);
    AUTO_BUFFER struct buffer floors = {0};
    if (!seal_load(&SEAL, path, &floors, err))
        return false;
    struct reader r = reader_over(buffer_slice(&floors));
    if (floors.size == 0 || read_be64(&r) >= damage_end)
        return true;
    while (r.rest.size > 0) {
        struct slice topic = read_slice(&r, read_u8(&r));
        struct slice group = read_slice(&r, read_u8(&r));
        uint32_t queue_id = read_be32(&r);
        int64_t floor = (int64_t)read_be64(&r);
        int64_t offset = -1;
        if (!r.overrun && offsets_get(offsets, topic, group, queue_id, &offset) && offset > floor)
            offsets_commit(offsets, topic, group, queue_id, floor);
    }
    return offsets_save(offsets, err);
}
