/* The commands on a broker whose table of topics is larger than a frame. */
#include "tests/system/commands.h"

#define TOPIC_ENTRY                                                                                \
    "\"&\":{\"order\":false,\"perm\":6,\"readQueueNums\":1,\"topicFilterType\":\"SINGLE_TAG\","    \
    "\"topicName\":\"&\",\"topicSysFlag\":0,\"writeQueueNums\":1}"

/* Long names fill a frame with fewer topics. */
static struct rig *rig_with_many_topics(void)
{
    struct rig *rig = rig_new("");
    rig_do(rig, "mkdir -p %s/config", rig->store);
    rig_do(rig,
           "{ echo '{\"topicConfigTable\":{'; seq -f 'T%%0126.0f' 50000 | "
           "sed 's/.*/" TOPIC_ENTRY "/; $!s/$/,/'; echo '}}'; } > %s/config/topics.json",
           rig->store);
    rig_start(rig);
    return rig;
}

Test(many_topics, commands_about_one_topic_do_not_need_the_table)
{
    struct rig *rig = rig_with_many_topics();
    cr_assert_neq(ask(&rig->client, REQUEST_GET_ALL_TOPIC_CONFIG, NULL, " ")->head.code,
                  RESPONSE_SUCCESS);
    ASSERT_EXIT(rig_shell(rig, "gantry send -c broker.conf New hello"), 0, "sent to New");
    ASSERT_EXIT(rig_shell(rig, "gantry consume -c broker.conf New"), 0, "hello");
    ASSERT_EXIT(rig_shell(rig, "gantry topic describe -c broker.conf New"), 0, "New");
    ASSERT_EXIT(rig_shell(rig, "gantry bench send -c broker.conf --count 10 --json"), 0,
                "\"messages\":10");
    ASSERT_EXIT(rig_shell(rig, "gantry topic list -c broker.conf"), 1, "more than a frame holds");
}
