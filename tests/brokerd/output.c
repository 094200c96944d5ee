#include "brokerd/net/output.h"

#include <criterion/criterion.h>

static void destroy(struct shared_bytes *shared)
{
    buffer_free(&shared->bytes);
}

Test(output, gives_own_and_shared_bytes_in_order_in_pieces_of_any_size)
{
    for (size_t piece = 1; piece < 30; piece++) {
        struct shared_bytes shared = {.references = 1, .destroy = destroy};
        buffer_add_text(&shared.bytes, "SHARED");
        struct output output = {0};
        AUTO_BUFFER struct buffer sent = {0};
        for (int round = 0; round < 3 || output_size(&output) > 0; round++) {
            if (round < 3) {
                buffer_add_text(&output.own, round == 1 ? "" : "head");
                output_add_shared(&output, &shared);
            }
            struct iovec pieces[3];
            size_t before = sent.size;
            size_t count = output_gather(&output, piece, pieces, 1 + piece % COUNT_OF(pieces));
            for (size_t i = 0; i < count; i++)
                buffer_add(&sent, slice_of(pieces[i].iov_base, pieces[i].iov_len));
            cr_assert_leq(sent.size - before, piece);
            output_drop(&output, sent.size - before);
        }
        cr_assert_str_eq(buffer_text(&sent), "headSHAREDSHAREDheadSHARED");
        cr_assert_eq(shared.references, 1);
        output_free(&output);
        shared_bytes_release(&shared);
    }
}
